"""`stillwatch compile`."""

import logging
import threading

from agent.cli.options import SettingsFile
from agent.errors import UserError

logger = logging.getLogger(__name__)


def compile_kernels(config: SettingsFile = None) -> None:
    """Compile the cameras' kernels, so the first start is quick."""
    from agent.config import CameraSettings, load_settings
    from agent.daemon.detectors import ready_detectors
    from agent.daemon.warmup import first_frame, warm_up_for
    from agent.pipeline import Pipeline
    from agent.sources.camera import open_camera
    from agent.sources.registry import live_kind

    settings = load_settings(config)
    cameras = settings.cameras or {"any": CameraSettings(source="unknown", **dict(settings.detection))}
    for name, camera in cameras.items():
        size, like = Pipeline(camera).working_size, None
        # Whatever is read from a pipe is lost to the daemon.
        if settings.cameras and all(live_kind(layer.source) != "raw" for layer in (camera, *camera.stack)):
            try:
                with open_camera(camera, size) as source:
                    like = first_frame(source)
            except UserError as cause:
                logger.warning("%s: compiling for a colour camera, since it cannot be read now: %s", name, cause)
        warm_up_for(camera, threading.Event(), like)
    ready_detectors(cameras)
