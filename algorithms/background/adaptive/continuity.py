"""Whether a frame still shows the learned scene. This is what bounds the time of every recovery."""

from dataclasses import dataclass
from enum import Enum, auto

from algorithms.background.adaptive.survey import Onset, Survey

_CONTRADICTED = 0.5  # The share of the visible scene beyond which a frame is no view of it.
_CONTRADICTED_AT_START = 0.8  # Until the noise is known, more has to be wrong.
_START_LESSONS = 4
_BLANK = 0.1  # The share of the learned contrast below which a frame is black, grey or blinded.
_FAINT = 0.35  # Below this share a frame may be a decoder's grey, and is not taken for a new scene in a hurry.
_STEADY = 0.75  # A new scene repeats itself from frame to frame in this share of the cells. Torn frames do not.
_SUDDEN, _WIDESPREAD = 0.08, 0.7  # No object arrives in one frame in this share of the picture and of its width.
_SCATTERED, _SCATTERED_SPREAD = 0.015, 0.55
_SOLID = 0.6  # An onset that fills so much of its box is one thing.
_SWITCHED = 0.06  # The step in the correction for light that only a switch makes.
_NEW_SCENE_SECONDS = 0.3
_PATIENCE_SECONDS = 2.0  # The longest that anything may keep the model from its work.
_SWAMPED = 0.7  # The share of the picture under objects from which they may be a new scene.


class Verdict(Enum):
    USE = auto()
    DOUBT = auto()
    """The same scene, but what changed in this frame is likely the doing of a knock or a switch of light."""
    SKIP = auto()
    RELEARN = auto()
    REALIGN = auto()
    """The same scene, seen from where the camera now points."""


@dataclass(slots=True)
class Continuity:
    """Seconds for which each sign of a change has lasted."""

    foreign: float = 0.0
    steady: float = 0.0
    swamped: float = 0.0
    shifted: float = 0.0
    shift_x: float = 0.0
    shift_y: float = 0.0
    relit: float = 0.0
    usual_onset: float = 0.0
    """The running mean of the share that comes to differ in a frame, which is large in a crowd."""

    def judge(self, survey: Survey, onset: Onset, shift: tuple[int, int], lessons: float, elapsed: float) -> Verdict:
        blank, steady = survey.contrast < _BLANK, survey.unchanged > _STEADY
        starting = lessons < _START_LESSONS
        if starting:
            # One object can multiply the contrast of a plain scene, but leaves most of it as it was.
            unveiled = survey.contrast > 1 / _FAINT and not steady
            wrong = unveiled or survey.contradicted > _CONTRADICTED_AT_START
        else:
            sudden = onset.share > _SUDDEN + 3 * self.usual_onset and onset.spread > _WIDESPREAD
            wrong = sudden or survey.contradicted > _CONTRADICTED
        if blank or wrong:
            self.foreign += elapsed
            self.steady = self.steady + elapsed if steady and survey.contrast > _FAINT else 0.0
            convinced = self.steady >= _NEW_SCENE_SECONDS or (starting and not blank)
            return Verdict.RELEARN if convinced or self.foreign >= _PATIENCE_SECONDS else Verdict.SKIP
        scattered = onset.share > _SCATTERED + 3 * self.usual_onset and onset.spread > _SCATTERED_SPREAD
        scattered &= onset.density < _SOLID
        upheaval = not starting and (scattered or abs(survey.relit - self.relit) > _SWITCHED)
        self.relit = survey.relit
        self.usual_onset += max(1 / (lessons + 1), min(elapsed, 0.5)) * (onset.share - self.usual_onset)
        # A count that only runs down also catches a change that hovers around the limits.
        self.foreign, self.steady = max(self.foreign - 2 * elapsed, 0.0), 0.0
        self.swamped = self.swamped + elapsed if survey.held > _SWAMPED else 0.0
        if self.swamped >= _PATIENCE_SECONDS and (steady or self.swamped >= 2 * _PATIENCE_SECONDS):
            return Verdict.RELEARN
        if shift == (0, 0) or max(abs(shift[0] - self.shift_x), abs(shift[1] - self.shift_y)) > 1:
            self.shifted, (self.shift_x, self.shift_y) = 0.0, shift
        else:
            self.shifted += elapsed
        if self.shifted >= _PATIENCE_SECONDS:
            return Verdict.REALIGN
        return Verdict.DOUBT if upheaval else Verdict.USE
