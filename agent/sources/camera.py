"""Opens what a camera's settings describe: its sources, live or recorded, and the picture of its empty scene."""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from agent.config.cameras import MAX_STACK, CameraSettings, LayerSettings, SourceSettings
from agent.config.detection import DetectionSettings
from agent.errors import UserError
from agent.sources.frame import Frame, Source, WorkingSize, check_rate
from agent.sources.listing import folders_of_images
from agent.sources.live.feed import Feed
from agent.sources.orientation import Orientation
from agent.sources.registry import live_class
from agent.sources.spec import open_source
from agent.sources.stacking import StackedRecordings, needs_stacker


def open_camera(settings: CameraSettings, working_size: WorkingSize | None = None) -> Source:
    """A `Feed` if it is live. Wrong settings are reported now, but a live camera may come later."""
    layers = _layers(settings.with_view())
    classes = [live_class(layer.source) for layer in layers]
    for layer, source_class in zip(layers, classes, strict=True):
        check_rate(layer.fps)
        if layer.size and not (source_class and source_class.accepts_size):
            raise UserError("size is asked of a V4L2, Pi or Jetson camera only; scale other sources with max_pixels")
        if layer.view and not (source_class and source_class.accepts_view):
            raise UserError("view is asked of a Pi or Jetson camera only; leave it out for other sources")
    if not any(classes):
        return _open_recordings(layers, working_size)
    if not all(classes):
        raise UserError("a stack holds live sources or recordings, but not both")
    pairs = zip(filter(None, classes), layers, strict=True)
    return Feed([source_class(layer, _unturned(layer, working_size)) for source_class, layer in pairs])


def open_recording(spec: str, settings: DetectionSettings, fps: float | None, working_size: WorkingSize) -> Source:
    """A recording from the camera with these settings, turned and stacked as it is, so that its regions fit."""
    if isinstance(settings, CameraSettings):
        camera = settings.model_copy(update={"source": spec, "fps": fps})
    else:
        camera = CameraSettings.model_construct(source=spec, fps=fps)
    return _open_recordings(_layers(camera), working_size)


def _layers(camera: CameraSettings) -> list[SourceSettings]:
    """`stack:A+B` names the sources. The camera's own `stack` then gives only their other settings, in order."""
    kind, _, names = camera.source.partition(":")
    if kind.lower() != "stack":
        return [camera, *camera.stack]
    if re.search(":/|@", names):
        raise UserError("stack: takes recordings; give each stream a [[cameras.NAME.stack]] table")
    folder = Path(names).expanduser()
    specs = [str(inner) for inner in folders_of_images(folder)] if names and folder.is_dir() else names.split("+")
    if not 2 <= len(specs) <= MAX_STACK + 1 or not all(specs):
        raise UserError(f"a stack is stack:FIRST+SECOND, or stack:FOLDER with 2 to {MAX_STACK + 1} folders of images")
    tables = [camera, *camera.stack, *[LayerSettings(source="-")] * len(specs)]
    changes = ({"source": spec, "fps": camera.fps} for spec in specs)
    return [table.model_copy(update=change) for table, change in zip(tables, changes, strict=False)]


def _open_recordings(layers: Sequence[SourceSettings], working_size: WorkingSize | None) -> Source:
    with ExitStack() as opened:
        sources = [
            opened.enter_context(
                open_source(layer.source, fps=layer.fps or layers[0].fps, working_size=_unturned(layer, working_size))
            )
            for layer in layers
        ]
        opened.pop_all()
    return StackedRecordings(sources, layers) if needs_stacker(layers) else sources[0]


def _unturned(settings: SourceSettings, working_size: WorkingSize | None) -> WorkingSize | None:
    return Orientation(settings.rotation, settings.flip).before(working_size)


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
