"""What a report shows of one model on one sequence: F over time, and the worst frames."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from agent.config import DetectionSettings
from agent.offline.evaluation.sequence import LabelledSequence
from agent.pipeline.blanking import Blanking
from agent.pipeline.drawing import viewable
from agent.sources import Frame
from algorithms.arrays import Array, Mask
from algorithms.metrics import Confusion
from algorithms.metrics.masks import FOREGROUND, SHADOW

ERROR_COLOURS = {"found": (235, 245, 240), "false": (255, 122, 26), "missed": (46, 155, 255)}
"""RGB. Orange and blue stay apart for colour-blind readers."""

_POINTS = 100
_STRETCHES = 8
"""The sequence is cut into this many, with one worst frame each, so that those shown are not neighbours."""
_SHOWN = 3
_PICTURE_SIDE = 480


@dataclass(frozen=True, slots=True)
class WorstFrame:
    number: int
    counts: Confusion
    jpeg: bytes


@dataclass(frozen=True, slots=True)
class Details:
    timeline: list[tuple[float, Confusion]]
    """Runs of scored frames, pooled: the time at which each begins, and its counts."""
    worst: list[WorstFrame]


class DetailCollector:
    """Its memory does not grow with the sequence."""

    def __init__(self, sequence: LabelledSequence, settings: DetectionSettings) -> None:
        self._sequence, self._settings, self._seen = sequence, settings, 0
        self._timeline: dict[int, tuple[float, Confusion]] = {}
        self._worst: dict[int, tuple[Confusion, Frame, Mask, Mask]] = {}

    def take(self, frame: Frame, mask: Mask, truth: Mask, counts: Confusion) -> None:
        point, stretch = (self._seen * parts // len(self._sequence.truths) for parts in (_POINTS, _STRETCHES))
        self._seen += 1
        began, pooled = self._timeline.get(point, (frame.t, Confusion()))
        self._timeline[point] = began, pooled + counts
        if _errors(counts) > (_errors(self._worst[stretch][0]) if stretch in self._worst else 0):
            self._worst[stretch] = counts, replace(frame, image=frame.image.copy()), mask.copy(), truth

    def finish(self, region: Mask | None) -> Details:
        ranked = sorted(self._worst.values(), key=lambda kept: -_errors(kept[0]))[:_SHOWN]
        worst = [
            WorstFrame(self._sequence.numbers[frame.index], counts, self._draw(frame, mask, truth, region))
            for counts, frame, mask, truth in ranked
        ]
        return Details(list(self._timeline.values()), worst)

    def _draw(self, frame: Frame, mask: Mask, truth: Mask, region: Mask | None) -> bytes:
        _, image = Blanking(self._settings, frame.size).conceal(frame, frame.image)
        grey = cv2.cvtColor(cv2.cvtColor(viewable(image), cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
        scored = np.ones(truth.shape, bool) if region is None else region != 0
        positive, negative, found = scored & (truth == FOREGROUND), scored & (truth <= SHADOW), mask != 0
        picture: Array = grey * np.float32(0.6)
        rows, columns = np.ogrid[: truth.shape[0], : truth.shape[1]]
        stripes = (rows + columns) // (1 + max(frame.size) // _PICTURE_SIDE * 2) % 8 < 2
        unscored = ~(positive | negative)
        picture[unscored] *= 0.5
        picture[unscored & stripes] = 110
        for kind, where in {"found": found & positive, "false": found & negative, "missed": ~found & positive}.items():
            picture[where] = 0.2 * grey[where] + 0.8 * np.array(ERROR_COLOURS[kind][::-1])
        if (scale := _PICTURE_SIDE / max(frame.size)) < 1:
            size = [max(round(side * scale), 1) for side in frame.size]
            picture = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
        # Without colour at full resolution, thin errors would turn grey.
        options = [cv2.IMWRITE_JPEG_QUALITY, 80, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
        return cv2.imencode(".jpg", picture.astype(np.uint8), options)[1].tobytes()


def _errors(counts: Confusion) -> int:
    return counts.fp + counts.fn
