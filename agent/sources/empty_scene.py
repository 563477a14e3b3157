"""The picture of a camera's empty scene, from which its model starts."""

from agent.config import CameraSettings, DetectionSettings
from agent.errors import UserError
from agent.sources.camera import open_recording
from agent.sources.frame import Frame, WorkingSize


def read_empty_scene(settings: DetectionSettings, working_size: WorkingSize, spec: str | None = None) -> Frame | None:
    """The picture that `spec` or else the camera's `background` names, turned and stacked as its frames are."""
    camera = settings if isinstance(settings, CameraSettings) else None
    if (spec := spec or (camera.background if camera else None)) is None:
        return None
    if camera and camera.stack and not spec.lower().startswith("stack:"):
        raise UserError("background: a stack needs a picture from each source; write stack:FIRST.png+SECOND.png")
    try:
        with open_recording(spec, settings, None, working_size) as source:
            if source.length == 1:
                return next(iter(source))
    except UserError as cause:
        raise UserError(f"background: {cause}") from None
    raise UserError(f"background: {spec} is not one picture; make one from it with `stillwatch background`")
