"""HoRPCA beside TensorLy's robust PCA, and each completion solver on a generated clip. Times are CPU seconds."""

from collections.abc import Callable
from functools import partial
from time import process_time

import numpy as np
from scipy.ndimage import gaussian_filter
from tensorly.decomposition import robust_pca

from algorithms.arrays import Array
from algorithms.lowrank import solve
from benchmarks.tables import print_table

SOLVERS = ("lrgeomcg", "lmafit", "ialm", "grouse", "mc-nmf", "tmac", "t-svd", "falrtc", "spc", "horpca", "cp", "tucker")
_SHAPES = ((50, 50, 50), (30, 72, 96))
_RANK, _OUTLIER_SHARE = 3, 0.05
_TARGET_ERROR = 1e-4
_GROWTHS = (1.3, 1.2, 1.5)
_MOST_ITERATIONS = 64


def _horpca(data: Array, sparsity: float, growth: float, iterations: int) -> Array:
    settings = {"sparsity": sparsity, "spatial_weight": 1, "growth": growth}
    return solve("horpca", data, tolerance=0, max_iterations=iterations, **settings).low_rank


def _tensorly(data: Array, sparsity: float, growth: float, iterations: int) -> Array:
    """From the same first penalty as horpca. TensorLy's default is far lower, and would only add iterations."""
    settings = {"reg_E": sparsity, "mu_init": 10 / np.linalg.norm(data), "learning_rate": growth}
    return robust_pca(data, tol=0, n_iter_max=iterations, verbose=0, **settings)[0]


def _shortest_run(run: Callable[[float, int], Array], truth: Array) -> tuple[int, float, float]:
    """The fewest iterations that reach the target at the method's best growth of the penalty, their error and time."""
    enough, best = _MOST_ITERATIONS, None
    for growth in _GROWTHS:
        too_few, iterations = 0, enough - 1
        while iterations > too_few:
            start = process_time()
            found = run(growth, iterations)
            seconds, error = process_time() - start, float(np.linalg.norm(found - truth) / np.linalg.norm(truth))
            if error <= _TARGET_ERROR:
                enough, best = iterations, (iterations, error, seconds)
            else:
                too_few = iterations
            iterations = (too_few + enough) // 2
    if best is None:
        raise SystemExit(f"no run of under {_MOST_ITERATIONS} iterations reached an error of {_TARGET_ERROR}")
    return best


def _race(shape: tuple[int, int, int]) -> list[str]:
    random = np.random.default_rng(0)
    truth = np.einsum("ir,jr,kr", *(random.normal(size=(length, _RANK)) for length in shape))
    truth /= np.abs(truth).max()
    data = truth + (random.random(shape) < _OUTLIER_SHARE) * random.uniform(-1, 1, shape)
    # Twice PCP's weight for each unfolding: at PCP's own, TensorLy stalls short of the target.
    sparsity = 2 * sum(np.sqrt(length / data.size) for length in shape)
    ours, theirs = (_shortest_run(partial(method, data, sparsity), truth) for method in (_horpca, _tensorly))
    cells = [f"{seconds:.2f} s, {count} iterations, error {error:.1e}" for count, error, seconds in (ours, theirs)]
    return ["x".join(map(str, shape)), *cells, f"{theirs[2] / ours[2]:.1f}"]


def _clip() -> tuple[Array, Array, Array]:
    """Noisy frames of a texture in changing light with a block that crosses it, the block's mask, and the texture."""
    random, count = np.random.default_rng(0), 30
    texture = gaussian_filter(random.normal(size=(240, 320, 3)), (2, 2, 1))
    truth = (128 + 20 * texture / texture.std()) * np.linspace(0.9, 1.1, count)[:, None, None, None]
    moving = np.zeros(truth.shape[:3], bool)
    for time in range(count):
        moving[time, 80:180, 9 * time : 9 * time + 50] = True
    frames = np.where(moving[..., None], 30, truth) + random.normal(0, 2, truth.shape)
    return frames.astype(np.float32), moving, truth


def _complete(name: str, frames: Array, moving: Array, truth: Array) -> list[str]:
    start = process_time()
    found = solve(name, frames, ~moving)
    seconds, error = process_time() - start, np.abs(found.low_rank - truth)[moving].mean()
    return [name, f"{error:.2f}", f"{seconds:.1f}", str(found.iterations), "yes" if found.converged else "no"]


def main() -> None:
    print_table(
        f"Rank {_RANK} with {_OUTLIER_SHARE:.0%} outliers, in double precision, to an error of {_TARGET_ERROR}",
        ["Shape", "horpca", "TensorLy", "Times faster"],
        [_race(shape) for shape in _SHAPES],
    )
    clip = _clip()
    print_table(
        "30 colour frames of 320x240 with noise of 2 levels, default parameters",
        ["Method", "Mean error in the gaps, levels", "Seconds", "Iterations", "Converged"],
        [_complete(name, *clip) for name in SOLVERS],
    )


if __name__ == "__main__":
    main()
