"""`stillwatch run`."""

from pathlib import Path
from typing import Annotated

import typer


def run(
    source: Annotated[
        str | None, typer.Argument(help="A video file, or a folder or glob of images. Replaces the configured cameras.")
    ] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="A TOML settings file.")] = None,
    broker: Annotated[
        str | None, typer.Option(metavar="URL", help="mqtt:// or mqtts://. With none, one starts on 127.0.0.1:1883.")
    ] = None,
    device: Annotated[
        str | None, typer.Option(metavar="NAME", help="This device's name in topics. By default, host name and a hash.")
    ] = None,
    state_dir: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to keep what outlasts a run: the stored events.")
    ] = None,
    loop: Annotated[bool, typer.Option("--loop", help="Start again at the end of a recording.")] = False,
) -> None:
    """Watch cameras, and publish motion events and masks over MQTT."""
    from agent.service.signals import stop_on_signals

    # First, so that a signal during the slow imports also ends in a clean exit.
    stop = stop_on_signals()

    from agent.config import apply_options, load_settings

    settings = apply_options(load_settings(config), source=source, broker=broker, device=device, loop=loop)

    from agent.service.daemon import serve

    serve(settings, stop, state_dir=state_dir)
