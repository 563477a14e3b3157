"""Whether a frame still shows the learned scene. This is what bounds the time of every recovery."""

from dataclasses import dataclass
from enum import Enum, auto

from algorithms.background.adaptive.statistics import FrameStatistics

TIMEOUT_SECONDS = 2.0
"""The longest that anything may keep the model from its work."""

_CONFIRM_SECONDS = 0.3  # A new scene is steady for this long. No frame counts for more than twice this.
_MOST = 0.75  # Of the cells: unchanged in a steady view, contradicted in the first frames, or hidden by a new scene.
_FIRST_UPDATES = 4  # Until then the noise is unknown, so more has to be contradicted than half.
_BLANK = 0.1  # The share of the learned contrast below which a frame is black, grey or blinded.
_FAINT = 0.35  # Below this share a frame may be a decoder's grey, and is not taken for a new scene in a hurry.
_SUDDEN = 0.08  # No object arrives in one frame in this share of the picture and across most of its width.


class Verdict(Enum):
    USE = auto()
    SKIP = auto()
    RELEARN = auto()
    REALIGN = auto()
    """The same scene, seen from where the camera now points."""


@dataclass(slots=True)
class Recovery:
    """Seconds for which each sign of a change has lasted."""

    foreign: float = 0.0
    steady: float = 0.0
    swamped: float = 0.0
    shifted: float = 0.0
    shift_x: float = 0.0
    shift_y: float = 0.0
    usual_onset: float = 0.0
    """The running mean of the share that comes to differ in a frame, which is large in a crowd or at a low rate."""

    def judge(self, frame: FrameStatistics, shift: tuple[int, int], updates: float, elapsed: float) -> Verdict:
        elapsed = min(elapsed, 2 * _CONFIRM_SECONDS)
        blank, steady, starting = frame.contrast < _BLANK, frame.unchanged > _MOST, updates < _FIRST_UPDATES
        if starting:
            # One object can multiply the contrast of a plain scene, but leaves most of it as it was.
            wrong = (frame.contrast > 1 / _FAINT and not steady) or frame.contradicted > _MOST
        else:
            sudden = frame.onset > _SUDDEN + 3 * self.usual_onset and frame.onset_width > _MOST
            wrong = sudden or frame.contradicted > 1 / 2
        if blank or wrong:
            self.foreign += elapsed
            self.steady = self.steady + elapsed if steady and frame.contrast > _FAINT else 0.0
            convinced = self.steady >= _CONFIRM_SECONDS or (starting and not blank)
            return Verdict.RELEARN if convinced or self.foreign >= TIMEOUT_SECONDS else Verdict.SKIP
        self.usual_onset += max(1 / (updates + 1), elapsed / TIMEOUT_SECONDS) * (frame.onset - self.usual_onset)
        # The timer runs down instead of being reset, so a change that is seen only in some frames still ends it.
        self.foreign, self.steady = max(self.foreign - 2 * elapsed, 0.0), 0.0
        self.swamped = self.swamped + elapsed if frame.excluded > _MOST else 0.0
        if self.swamped >= TIMEOUT_SECONDS and (steady or self.swamped >= 2 * TIMEOUT_SECONDS):
            return Verdict.RELEARN
        if shift == (0, 0) or max(abs(shift[0] - self.shift_x), abs(shift[1] - self.shift_y)) > 1:
            self.shifted, (self.shift_x, self.shift_y) = 0.0, shift
        else:
            self.shifted += elapsed
        return Verdict.REALIGN if self.shifted >= TIMEOUT_SECONDS else Verdict.USE
