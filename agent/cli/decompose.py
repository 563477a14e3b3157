"""`stillwatch decompose`"""

from pathlib import Path
from typing import Annotated

import typer

from agent.cli.options import Fps, Recording
lazy from agent.cli.progress import frame_progress
lazy from agent.offline.batch.decomposer import Decomposer
lazy from agent.offline.batch.methods import Method
lazy from agent.offline.batch.part_files import open_part_files
lazy from agent.offline.batch.windows import DEFAULT_MEMORY_MB
lazy from agent.sources import open_source

DEFAULT_METHOD = "stable-pcp"

_SOLVING_SHARE = 0.75
"""Of the progress bar. The rest is for writing."""


def decompose(
    source: Recording,
    output: Annotated[Path, typer.Option(metavar="DIR", help="Where to write low_rank/, sparse/, masks/ and a video.")],
    method: Annotated[
        str, typer.Option(metavar="NAME", help="A method (pcp, scm-rpca, horpca...), with parameters (godec,rank=2).")
    ] = DEFAULT_METHOD,
    memory: Annotated[
        int | None,
        typer.Option(metavar="MB", min=10, help="What one window may take, 600 by default. More keeps more detail."),
    ] = None,
    fps: Fps = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier decomposition.")] = False,
) -> None:
    """Split a recording into background, foreground and masks.

    The background is of low rank, and the foreground is sparse.
    """
    chosen = Method.parse(method)
    with open_source(source, fps=fps) as frames, open_part_files(frames, output, overwrite=overwrite) as writers:
        # On the output's disk, since the system's temporary folder may be in memory.
        scratch = next(filter(Path.exists, (output, *output.absolute().parents)))
        decomposer = Decomposer(chosen, frames, frames.length, memory or DEFAULT_MEMORY_MB, scratch)
        if (size := decomposer.plan.size) != decomposer.source_size:
            typer.echo(f"Solving at {size[0]}x{size[1]} to fit in memory; raise --memory for more detail.", err=True)
        try:
            with frame_progress("Decomposing", frames.length) as advance:
                for parts in decomposer.run(lambda parts: parts, lambda count: advance(count * _SOLVING_SHARE)):
                    for writer in writers:
                        writer.write(parts)
                    advance(1 - _SOLVING_SHARE)
        finally:
            if decomposer.unconverged:
                typer.echo(
                    f"Warning: {decomposer.unconverged} of {decomposer.windows} windows did not converge; "
                    "raise the method's max_iterations.",
                    err=True,
                )
