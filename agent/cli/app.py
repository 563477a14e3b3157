"""Gathers the subcommands. Each command's file imports its heavy libraries only when it runs."""

import atexit
import errno
import gc
import logging
import os
import sys
from typing import Annotated
lazy from importlib.metadata import version

import typer

from agent.cli.actions import actions
from agent.cli.background import background
from agent.cli.check import check
from agent.cli.compile import compile_kernels
from agent.cli.dashboard import dashboard
from agent.cli.decompose import decompose
from agent.cli.demo import demo
from agent.cli.evaluate import evaluate
from agent.cli.parts import parts
from agent.cli.repeats import RepeatLimit
from agent.cli.replay import replay
from agent.cli.run import run
from agent.cli.solve import solve
from agent.errors import UserError
from agent.thread_pools import THREAD_POOLS

app = typer.Typer(
    help="Turns cameras into motion events and foreground masks on MQTT.",
    no_args_is_help=True,
    add_completion=False,
    # Plain help is quicker than rich's, and a plain traceback shows no local variable, which may be a password.
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (demo, run, check, dashboard, replay, evaluate, background, decompose, solve):
    app.command()(command)
app.command("compile")(compile_kernels)
app.add_typer(parts, name="parts")
app.add_typer(actions, name="actions")


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"stillwatch {version('stillwatch')}")
        raise typer.Exit


@app.callback()
def _prepare(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Set what libraries read from the environment as they load."""
    # At the working size, a pool's threads burn more time waiting than they save.
    for pool in THREAD_POOLS:
        os.environ.setdefault(pool, "1")
    from algorithms.background.base import MAX_PIXELS

    # OpenCV then refuses a huge image by its header. Its own log would only repeat our messages.
    os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", str(MAX_PIXELS))
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")


def run_app() -> None:
    """Run the command line. Typer itself ends quietly on Ctrl-C and on a closed pipe."""
    atexit.register(gc.freeze)  # The last collection would walk all of numba's objects, just to exit.
    log = logging.StreamHandler(sys.stderr)
    log.addFilter(RepeatLimit())
    logging.basicConfig(handlers=[log], format="%(levelname)s: %(message)s")
    logging.getLogger("agent").setLevel(logging.INFO)
    try:
        app(prog_name="stillwatch")
    except Exception as error:
        disk_is_full = isinstance(error, OSError) and error.errno == errno.ENOSPC
        if not (disk_is_full or isinstance(error, UserError)):
            raise
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2)
