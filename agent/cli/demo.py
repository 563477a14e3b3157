"""`stillwatch demo`."""

import math
from typing import Annotated

import typer


def demo(
    seconds: Annotated[
        float | None, typer.Option(min=0, metavar="S", help="Stop after this much of the scene, instead of at Ctrl-C.")
    ] = None,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, metavar="N", help="The broker's port. By default, any free one.")
    ] = None,
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="The dashboard's address, on loopback. Port 0 is any free one.")
    ] = "127.0.0.1:0",
) -> None:
    """Watch a generated scene, with no camera and no broker.

    It plays in the dashboard, and a sample of its MQTT messages is printed.
    """
    from agent.daemon.signals import event_for

    stop = event_for()

    from agent.cli.demo_run import run_demo
    from agent.mqtt.embedded import free_port

    run_demo(port or free_port(), listen, math.inf if seconds is None else seconds, stop, typer.echo)
