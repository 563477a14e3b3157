"""A batch method among the online models of an evaluation."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from agent.config import DetectionSettings
from agent.offline.batch.decomposer import Decomposer
from agent.offline.batch.methods import Method
from agent.offline.evaluation.sequence import LabelledSequence
from agent.offline.evaluation.sweep import parameters_of
from agent.pipeline.blanking import Blanking
from agent.pipeline.scaling import enlarge_mask, shrink, working_size
from agent.sources import Frame
from algorithms.arrays import Mask


class BatchRun:
    """Reads ahead in a source of its own, past the last label too, so that its windows are those of `decompose`."""

    def __init__(
        self,
        spec: str,
        settings: DetectionSettings,
        sequence: LabelledSequence,
        bands: Sequence[int] | None,
    ) -> None:
        self.durations: list[float] = []
        self.cpu_durations: list[float] = []
        self.parameters = parameters_of(spec)
        method = Method.parse(spec)
        method.warm_up()
        self._source = source = sequence.open()
        frames = (sequence.select(frame, bands) for frame in source)
        self._decomposer = Decomposer(method, _as_the_pipeline_shows(frames, settings), source.length)
        self._masks = self._decomposer.run(lambda parts: parts.mask)
        self._blanking = Blanking(settings, self._decomposer.plan.size)

    def find(self, frame: Frame, *, wanted: bool) -> Mask | None:
        mask, decomposer = next(self._masks), self._decomposer
        self.durations.append(decomposer.seconds / decomposer.solved_frames)
        self.cpu_durations.append(decomposer.cpu_seconds / decomposer.solved_frames)
        return enlarge_mask(self._blanking.clear(mask), frame.size) if wanted else None

    def close(self) -> None:
        self._masks.close()
        self._source.close()


def _as_the_pipeline_shows(frames: Iterator[Frame], settings: DetectionSettings) -> Iterator[Frame]:
    """At the working size, with the privacy regions blank."""
    blanking = None
    for frame in frames:
        size = working_size(settings, *frame.size)
        blanking = blanking or Blanking(settings, size)
        yield replace(frame, image=blanking.conceal(frame, shrink(frame.image, size))[1])
