"""`stillwatch compile`."""

import logging
import threading

from agent.cli.options import SettingsFile
from agent.errors import UserError
lazy from agent.config import CameraSettings, load_settings
lazy from agent.daemon.detectors import ready_detectors
lazy from agent.daemon.warmup import first_frame, warm_up_for
lazy from agent.pipeline import Pipeline
lazy from agent.sources.camera import open_camera
lazy from agent.sources.registry import live_kind

logger = logging.getLogger(__name__)


def compile_kernels(config: SettingsFile = None) -> None:
    """Compile the cameras' kernels, so the first start is quick."""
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
