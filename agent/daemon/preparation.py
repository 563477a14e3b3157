"""All that is slow or can fail in starting a camera or changing its settings, done while the cameras run on."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, cast

from agent.config import CameraSettings, DetectionSettings
from agent.config.cameras import SourceSettings
from agent.config.secrets import read_secret
from agent.daemon.detectors import model_file
from agent.daemon.warmup import first_frame, guessed_frame, warm_up, warm_up_for
from agent.errors import UserError
from agent.pipeline import Pipeline
from agent.pipeline.scaling import working_size
from agent.sources import Frame, Source, WorkingSize
from agent.sources.camera import read_empty_scene
from agent.sources.input import FrameInput
from agent.sources.live.feed import Feed
from agent.sources.playback import Playback
from agent.sources.registry import live_kind
from agent.state.checkpoints import shows_same_view

if TYPE_CHECKING:  # Not lazy: a dataclass evaluates its annotations, which would load it.
    from algorithms.parts import PartDetector

type SourceOpener = Callable[[CameraSettings, WorkingSize], Source]

_SOURCE_FIELDS = CameraSettings.model_fields.keys() - DetectionSettings.model_fields.keys() | {"max_pixels"}


@dataclass(frozen=True, slots=True)
class Plan:
    """A camera as the file describes it, with what the files that it names held at the time."""

    settings: CameraSettings
    logins: tuple[tuple[str, str | None, int], ...]
    """For each source: its address, its certificates, and a hash of its password."""
    parts_file: object

    @classmethod
    def read(cls, settings: CameraSettings) -> Plan:
        layers = (settings, *settings.stack)
        logins = tuple(
            (it.source, it.ca_file, hash(it.password_file and read_secret(it.password_file))) for it in layers
        )
        parts_file: object = None
        if settings.parts_model:
            with suppress(OSError):  # Loading it says what is wrong.
                parts_file = path = model_file(settings.parts_model)
                parts_file = path, (status := os.stat(path)).st_mtime_ns, status.st_size  # noqa: PTH116
        return cls(settings, logins, parts_file)

    def has_source_of(self, other: Plan) -> bool:
        mine, others = (plan.settings.model_dump(include=_SOURCE_FIELDS) for plan in (self, other))
        return self.logins == other.logins and mine == others


@dataclass(slots=True)
class Prepared:
    """What a camera needs to follow a plan. Without an `input` or a `detector`, it keeps the one it has."""

    plan: Plan
    input: FrameInput | None = None
    empty_scene: Frame | None = None
    detector: PartDetector | None = None
    trial: Pipeline | None = None
    """One to throw away, if the model or the source is new."""

    def close(self) -> None:
        if self.input is not None:
            self.input.close()


def prepare(plan: Plan, running: Plan | None, opener: SourceOpener, stop: threading.Event) -> Prepared:
    """Raises a `UserError` for a wrong model or source. No live source is touched yet."""
    settings, prepared = plan.settings, Prepared(plan)
    keeps_source = running is not None and plan.has_source_of(running)
    if running and keeps_source and settings.model == running.settings.model:
        return prepared
    prepared.trial = Pipeline(settings)
    size = partial(working_size, settings)
    with opener(settings, size) as source:  # A live one may be away.
        warm_up_for(settings, stop, None if isinstance(source, Feed) else first_frame(source))
    if not keeps_source:
        prepared.empty_scene = read_empty_scene(settings, size)
        prepared.trial.start_from(prepared.empty_scene)
        source, reopen = opener(settings, size), partial(opener, settings, size) if settings.loop else None
        prepared.input = source if isinstance(source, Feed) else Playback(source, reopen)
    return prepared


def try_out(prepared: Prepared, running: Plan, seen: Frame | None, opener: SourceOpener, stop: threading.Event) -> None:
    """Raises unless each new address gives a picture, and the model takes it. `seen` is the running camera's latest."""
    settings, logins = prepared.plan.settings, prepared.plan.logins
    # An address that is in use is not tried, since it may not take a second reader.
    new = [it for it, login in zip((settings, *settings.stack), logins, strict=True) if login not in running.logins]
    if not shows_same_view(running.settings, settings.model_copy(update={"background": running.settings.background})):
        if prepared.trial and (settings.stack or not new):
            prepared.trial.start_from(None)  # `seen` has the right bands, but may not have the right shape.
        if logins != running.logins:
            kinds = {live_kind(layer.source) for layer in (settings, *settings.stack)}
            seen = None if kinds & {None, "watch"} else guessed_frame(settings)  # Files can have any bands.
    if isinstance(prepared.input, Feed) and new and not settings.stack:
        seen = _await_frame(prepared.input, stop)  # It stays connected, so that no frame is missed at the change.
    elif isinstance(prepared.input, Feed):
        for layer in new:
            alone = CameraSettings(**{key: getattr(layer, key) for key in SourceSettings.model_fields})
            with opener(alone, lambda width, height: (width, height)) as source:
                _await_frame(cast(Feed, source), stop)
    if seen and prepared.trial:
        warm_up(settings, seen, stop)
        prepared.trial.process(seen)


def _await_frame(feed: Feed, stop: threading.Event) -> Frame | None:
    while not stop.is_set():
        if frame := feed.poll():
            return frame
        if feed.is_stalled or feed.has_ended:
            raise UserError(f"the new source gives no picture ({feed.problems.get('offline', 'it has ended')})")
    return None
