"""`stillwatch compile`."""

import logging
import threading

from agent.cli.options import SettingsFile
from agent.errors import UserError

logger = logging.getLogger(__name__)


def compile_kernels(config: SettingsFile = None) -> None:
    """Compile the cameras' kernels, so the first start is quick."""
    from agent.config import CameraSettings, load_settings
    from agent.service.detectors import ready_detectors
    from agent.service.rehearsal import colour_frame, likely_frame, rehearse

    settings = load_settings(config)
    samples = []
    for name, camera in settings.cameras.items():
        try:
            samples.append((camera, likely_frame(camera, connect=True)))
        except UserError as cause:  # noqa: PERF203
            logger.warning("%s: compiling for a colour camera, since it cannot be read now: %s", name, cause)
            samples.append((camera, colour_frame(camera)))
    if not samples:
        usual = CameraSettings(source="unknown", **dict(settings.detection))
        samples.append((usual, colour_frame(usual)))
    rehearse(samples, threading.Event())
    ready_detectors(settings.cameras or {"any": settings.detection})
