"""`stillwatch compile`."""

import logging
import threading
from contextlib import suppress

from agent.cli.options import SettingsFile
from agent.errors import UserError
from algorithms.errors import ModelError

logger = logging.getLogger(__name__)


def compile_kernels(config: SettingsFile = None) -> None:
    """Compile the cameras' kernels, so the first start is quick."""
    from agent.config import CameraSettings, load_settings
    from agent.daemon.detectors import ready_detectors
    from agent.daemon.warmup import guessed_frame, warm_up, warm_up_for
    from agent.sources.camera import open_camera

    settings, never = load_settings(config), threading.Event()
    for name, camera in settings.cameras.items():
        try:
            warm_up_for(camera, open_camera, never, connect=True)
        except UserError as cause:  # noqa: PERF203
            logger.warning("%s: compiling for a colour camera, since it cannot be read now: %s", name, cause)
            with suppress(ModelError):
                warm_up([(camera, guessed_frame(camera))], never)
    if not settings.cameras:
        usual = CameraSettings(source="unknown", **dict(settings.detection))
        warm_up([(usual, guessed_frame(usual))], never)
    ready_detectors(settings.cameras or {"any": settings.detection})
