"""`stillwatch run`."""

import os
import signal
from pathlib import Path
from typing import Annotated

import typer

from agent.cli.options import Background, SettingsFile


def run(
    source: Annotated[
        str | None,
        typer.Argument(metavar="SOURCE", help="A camera, stream or recording. Replaces the configured cameras."),
    ] = None,
    config: SettingsFile = None,
    broker: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="mqtt:// or mqtts://. By default, the file's, or one starts on 127.0.0.1:1883."
        ),
    ] = None,
    device: Annotated[
        str | None, typer.Option(metavar="NAME", help="This device's name in topics. By default, host name and a hash.")
    ] = None,
    state_dir: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="For the outbox and checkpoints. By default, ~/.local/state/stillwatch/DEVICE."
        ),
    ] = None,
    loop: Annotated[bool, typer.Option("--loop", help="Start again at the end of a recording.")] = False,
    background: Background = None,
) -> None:
    """Watch cameras, and publish motion events and masks over MQTT."""
    from agent.daemon.signals import event_for

    # First, so that a signal during the slow imports also ends in a clean exit.
    stop = event_for()
    # With no file to read again, SIGHUP on a terminal means that it was closed.
    hangup = event_for((signal.SIGHUP,)) if config or not os.isatty(2) else None
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGHUP])

    from agent.config import Settings, apply_options, load_settings

    def read_settings() -> Settings:
        return apply_options(
            load_settings(config), source=source, broker=broker, device=device, loop=loop, background=background
        )

    settings = read_settings()

    from agent.daemon.daemon import Reload, serve

    serve(settings, stop, state_dir=state_dir, reload=Reload(hangup, read_settings) if hangup else None)
