"""`stillwatch dashboard`."""

from typing import Annotated

import typer

from agent.cli.options import SettingsFile

_LOCAL_BROKER = "mqtt://127.0.0.1:1883"


def dashboard(
    broker: Annotated[
        str | None, typer.Option(metavar="URL", help="mqtt:// or mqtts://. By default, the file's, or 127.0.0.1:1883.")
    ] = None,
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Any address but loopback needs a password.")
    ] = "127.0.0.1:8420",
    config: SettingsFile = None,
    password_file: Annotated[
        str | None, typer.Option(metavar="FILE", help="A file or systemd credential that holds the page's password.")
    ] = None,
) -> None:
    """Serve a live page of every camera on a broker.

    It shows masks, events and health, and lets you draw zones and lines.
    """
    from agent.daemon.signals import event_for

    stop = event_for()

    from agent.config import apply_options, load_settings
    from agent.config.broker import BrokerAddress
    from agent.config.secrets import read_secret
    from agent.dashboard import server
    from agent.mqtt.login import Login

    mqtt = apply_options(load_settings(config), source=None, broker=broker, device=None, loop=False).mqtt
    login = Login.read(mqtt.broker or BrokerAddress.parse(_LOCAL_BROKER), mqtt)
    password = None if password_file is None else read_secret(password_file)
    with server.dashboard(login, mqtt.prefix, listen, password) as url:
        typer.echo(f"The dashboard is at {url}")
        stop.wait()
