"""The progress bar of the commands that work through files."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from rich.console import Console
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress


@contextmanager
def frame_progress(title: str, total: int | None, *, shown: bool = True) -> Iterator[Callable[..., None]]:
    """Gives a function to call after each frame, or with a count. The bar is on standard error, if a terminal."""
    console = Console(stderr=True)
    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
        disable=not (shown and console.is_terminal),
    ) as progress:
        yield partial(progress.advance, progress.add_task(escape(title), total=total))
