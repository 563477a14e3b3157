"""The loops of `adaptive` that LLVM vectorises, for x86-64 and for the Raspberry Pi 4's Cortex-A72.

numba's IR for each kernel is optimised here once per target, so no ARM machine is needed. Exits with status 1 if a
kernel has fewer vector loops than passes over the cells.
"""

import os
import re
import sys
import tempfile
import warnings

import llvmlite.binding as llvm

from benchmarks.tables import print_table

_TARGETS = {"x86-64-v3": "x86_64-unknown-linux-gnu", "cortex-a72": "aarch64-unknown-linux-gnu"}
_PASSES = {
    "bands.pool": 2,
    "registration._best_shift": 1,
    "light._light_whole_scene": 2,
    "light._tile_sums": 1,
    "light._light_tiles": 1,
    "light._learn": 2,
    "colour._compare": 1,
    "colour._learn": 1,
    "idle._count_changes": 1,
    "features.find_active_tiles": 1,
    "features.fill_features": 8,
    "network._run": 5,
    "update._choose_rates": 3,
    "update._learn_noise": 3,
}


def _kernel_sources() -> dict[str, str]:
    """The IR of each kernel, before any vectoriser has seen it."""
    from algorithms.background import adaptive, create
    from algorithms.synthetic import Scene, Walker

    model = create("adaptive")
    for t, frame, _ in Scene(fps=5, walkers=[Walker.crossing(0.2, 2)]).frames(15):
        model.apply(frame, t)
    sources = {}
    for name in _PASSES:
        module, function = name.split(".")
        kernel = (
            adaptive.bands.pooling_kernel(3, 2, True)
            if function == "pool"
            else getattr(getattr(adaptive, module), function)
        )
        sources[name] = next(iter(kernel.inspect_llvm().values()))
    return sources


def _is_vector_loop(block: llvm.ValueRef) -> bool:
    """A block that loads vectors and branches back to itself."""
    *body, branch = block.instructions
    return any(block == target for target in branch.operands) and any(re.search(r"load <\d+ x", str(i)) for i in body)


def _vector_loops(source: str, name: str, cpu: str) -> int:
    machine = llvm.Target.from_triple(_TARGETS[cpu]).create_target_machine(cpu=cpu, opt=3)
    module = llvm.parse_assembly(re.sub(r'"target-(cpu|features)"="[^"]*"', "", source))
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    options = llvm.create_pipeline_tuning_options(speed_level=3)
    options.loop_vectorization = True
    builder = llvm.create_pass_builder(machine, options)
    builder.getModulePassManager().run(module, builder)
    # The first function of that name is the kernel; the others wrap it for Python.
    kernel = next(function for function in module.functions if name.split(".")[1] in function.name)
    return sum(map(_is_vector_loop, kernel.blocks))


def main() -> None:
    with tempfile.TemporaryDirectory() as empty_cache:
        # Cached kernels keep no IR. numba reads these when it is first imported.
        os.environ.update(NUMBA_CACHE_DIR=empty_cache, NUMBA_LOOP_VECTORIZE="0", NUMBA_SLP_VECTORIZE="0", NUMBA_OPT="0")
        warnings.filterwarnings("ignore", "Cannot cache")
        sources = _kernel_sources()
    llvm.initialize_all_targets()
    found = {name: [_vector_loops(source, name, cpu) for cpu in _TARGETS] for name, source in sources.items()}
    rows = [[name, str(_PASSES[name]), *map(str, loops)] for name, loops in found.items()]
    print_table("Vector loops", ["Kernel", "Passes over the cells", *_TARGETS], rows)
    sys.exit(any(min(loops) < _PASSES[name] for name, loops in found.items()))


if __name__ == "__main__":
    main()
