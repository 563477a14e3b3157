"""`stillwatch check`."""

from typing import Annotated

import typer

from agent.cli.options import SettingsFile
from agent.errors import UserError


def check(
    config: SettingsFile = None,
    seconds: Annotated[float, typer.Option(min=0.1, max=600, metavar="S", help="How long to try each camera.")] = 3.0,
) -> None:
    """Try the settings, the broker and each camera, and measure the frame rate that this device reaches."""
    from agent.config import load_settings
    from agent.mqtt.probe import probe_broker
    from agent.service.trial import try_camera
    from algorithms.background import ModelError

    settings = load_settings(config)
    typer.echo(f"ok      settings: {config or 'the defaults'}")
    failed = []

    def fail(part: str, cause: object) -> None:
        typer.echo(f"FAILED  {part}: {cause}")
        failed.append(part)

    try:
        typer.echo(f"ok      broker: {probe_broker(settings)}")
    except UserError as cause:
        fail("broker", cause)
    if not settings.cameras:
        fail("cameras", "there are none; give a --config file with a [cameras.NAME] table")
    for name, camera in settings.cameras.items():
        try:
            trial = try_camera(camera, seconds)
        except (UserError, ModelError) as cause:
            fail(f"camera {name}", cause)
            continue
        typer.echo(f"ok      camera {name}: {trial.summary()}")
        for advice in trial.advice():
            typer.echo(f"note    camera {name}: {advice}")
    if failed:
        raise UserError(f"the check failed for: {', '.join(failed)}")
