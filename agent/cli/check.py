"""`stillwatch check`."""

from pathlib import Path
from typing import Annotated

import typer

from agent.cli.options import SettingsFile
from agent.errors import UserError
lazy from agent.cli.camera_check import try_camera
lazy from agent.config import load_settings
lazy from agent.config.identity import default_device_name
lazy from agent.daemon.detectors import SAMPLE_HEIGHT, pose_seconds, ready_detectors
lazy from agent.mqtt.probe import probe_broker
lazy from agent.state.locations import LastRun, default_state_dir
lazy from agent.state.overrides import Overrides


def check(
    config: SettingsFile = None,
    seconds: Annotated[float, typer.Option(min=0.1, max=600, metavar="S", help="How long to try each camera.")] = 3.0,
    state_dir: Annotated[
        Path | None, typer.Option(metavar="DIR", help="That of `run`, to show what commands have changed.")
    ] = None,
) -> None:
    """Try the settings, the broker and each camera.

    It also measures the frame rate that this device reaches.
    """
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
    state_dir = state_dir or default_state_dir(settings.device or default_device_name())
    settings = LastRun.read(state_dir).with_views(settings)
    overrides = Overrides(settings.cameras, state_dir, settings.mqtt)
    if settings.cameras and settings.mqtt.commands is not False and not state_dir.is_dir():
        typer.echo(f"note    commands: {state_dir} does not exist; to see the service's, give its --state-dir")
    for name in settings.cameras:
        camera = overrides.camera(name)
        typer.echo(f"note    camera {name}: {overrides.origins(name)}")
        try:
            if detector := ready_detectors({name: camera}).get(name):
                cost = pose_seconds(detector)
                typer.echo(
                    f"ok      camera {name}: a pose of {len(detector.parts)} parts, {SAMPLE_HEIGHT} pixels high, takes "
                    f"{1000 * cost:.0f} ms, so parts_budget allows {camera.parts_budget / cost:.2g} a second"
                )
            trial = try_camera(camera, seconds)
        except UserError as cause:
            fail(f"camera {name}", cause)
            continue
        typer.echo(f"ok      camera {name}: {trial.summary()}")
        for advice in trial.advice():
            typer.echo(f"note    camera {name}: {advice}")
    if failed:
        raise UserError(f"the check failed for: {', '.join(failed)}")
