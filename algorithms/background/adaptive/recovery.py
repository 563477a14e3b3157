"""Whether a frame still shows the learned scene. This is what bounds the time of every recovery."""

from dataclasses import dataclass
from enum import Enum, auto

from algorithms.background.adaptive.statistics import FrameStatistics, Onset
from algorithms.background.adaptive.update import UPDATE_SECONDS

TIMEOUT_SECONDS = 2.0
"""The longest that anything may keep the model from its work."""

_CONFIRM_SECONDS = 0.3  # A new scene is steady for this long. No frame counts for more than twice this.
_MOST = 0.75  # Of the cells: unchanged in a steady view, contradicted in the first frames, or hidden by a new scene.
_FIRST_UPDATES = 4  # Until then the noise is unknown, so more has to be contradicted than half.
_BLANK = 0.2  # The share of the learned contrast below which a frame is black, grey, covered or blinded.
_FAINT = 0.35  # Below this share a frame may be a decoder's grey, and is not taken for a new scene in a hurry.
_SUDDEN = 0.08  # No object arrives in one frame in this share of the picture and across most of its width.
_SCATTERED = 0.015  # Nor in this share, scattered over half of the width.
_SWITCHED = 0.06  # The step in the correction for light that only a switch makes.


class Verdict(Enum):
    USE = auto()
    SETTLE = auto()
    """What came with a knock or a switch of light `unsettled` seconds ago, and has not moved, is its doing."""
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
    unsettled: float = 0.0
    """Since a knock or a switch of light, that frame included."""
    last_relit: float = 0.0
    usual_onset: float = 0.0
    """The running mean of the share that comes to differ in a frame, which is large in a crowd or at a low rate."""

    def judge(
        self, frame: FrameStatistics, onset: Onset, shift: tuple[int, int], updates: float, elapsed: float
    ) -> Verdict:
        self.unsettled += elapsed * (self.unsettled > 0)
        step, elapsed = elapsed, min(elapsed, 2 * _CONFIRM_SECONDS)
        blank, steady, starting = frame.contrast < _BLANK, frame.unchanged > _MOST, updates < _FIRST_UPDATES
        # The longer the step between frames, the more can arrive in it.
        unusual = (onset.share - 3 * self.usual_onset) / max(step / UPDATE_SECONDS, 1)
        if starting:
            # One object can multiply the contrast of a plain scene, but leaves most of it as it was.
            wrong = (frame.contrast > 1 / _FAINT and not steady) or frame.contradicted > _MOST
        else:
            sudden = unusual > _SUDDEN and onset.width >= _MOST
            # A room whose lights went out can be fitted as light, and is still another view.
            darkened = frame.contrast < _FAINT and frame.relit > _MOST
            wrong = sudden or darkened or frame.contradicted > 1 / 2
        if blank or wrong:
            self.foreign += elapsed
            self.steady = self.steady + elapsed if steady and frame.contrast > _FAINT else 0.0
            convinced = self.steady >= _CONFIRM_SECONDS or (starting and not blank)
            return Verdict.RELEARN if convinced or self.foreign >= TIMEOUT_SECONDS else Verdict.SKIP
        self.usual_onset += max(1 / (updates + 1), elapsed / TIMEOUT_SECONDS) * (onset.share - self.usual_onset)
        # The timer runs down instead of being reset, so a change that is seen only in some frames still ends it.
        self.foreign, self.steady = max(self.foreign - 2 * elapsed, 0.0), 0.0
        self.swamped = self.swamped + elapsed if frame.excluded > _MOST else 0.0
        if self.swamped >= TIMEOUT_SECONDS and (steady or self.swamped >= 2 * TIMEOUT_SECONDS):
            return Verdict.RELEARN
        if shift == (0, 0) or max(abs(shift[0] - self.shift_x), abs(shift[1] - self.shift_y)) > 1:
            self.shifted, (self.shift_x, self.shift_y) = 0.0, shift
        else:
            self.shifted += elapsed
        if self.shifted >= TIMEOUT_SECONDS:
            return Verdict.REALIGN
        scattered = unusual > _SCATTERED and onset.width > 1 / 2 and onset.density < 1 / 2
        switched, self.last_relit = abs(frame.relit - self.last_relit) > _SWITCHED, frame.relit
        if self.unsettled >= TIMEOUT_SECONDS:
            return Verdict.SETTLE
        if not self.unsettled and not starting and (scattered or switched):
            self.unsettled = step
        return Verdict.USE
