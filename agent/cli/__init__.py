"""The `stillwatch` command: one short file for each subcommand."""

import signal
import sys


def main() -> None:
    if sys.argv[1:2] == ["run"]:
        # A reload that comes during the imports waits until the daemon handles the signal, and does not kill it.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    from agent.cli.app import run_app

    run_app()
