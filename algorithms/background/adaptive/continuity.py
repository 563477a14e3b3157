"""Whether a frame still shows the learned scene. This is what bounds the time of every recovery."""

from dataclasses import dataclass
from enum import Enum, auto

from algorithms.background.adaptive.evidence import Survey

_CONTRADICTED = 0.5  # The share of the visible scene beyond which a frame is no view of it.
_CONTRADICTED_AT_START = 0.8  # Until the noise is known, more has to be wrong.
_START_LESSONS = 4
_BLANK = 0.1  # The share of the learned contrast below which a frame is black, grey or blinded.
_STEADY = 0.75  # A new scene repeats itself from frame to frame in this share of the cells. Torn frames do not.
_NEW_SCENE_SECONDS = 0.3
_PATIENCE_SECONDS = 2.0  # The longest that anything may keep the model from its work.
_SWAMPED = 0.7  # The share of the picture under objects from which they may be a new scene.


class Verdict(Enum):
    USE = auto()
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

    def judge(self, survey: Survey, shift: tuple[int, int], lessons: float, elapsed: float) -> Verdict:
        blank, steady = survey.contrast < _BLANK, survey.unchanged > _STEADY
        starting = lessons < _START_LESSONS
        if blank or survey.contradicted > (_CONTRADICTED_AT_START if starting else _CONTRADICTED):
            self.foreign += elapsed
            self.steady = self.steady + elapsed if steady and not blank else 0.0
            convinced = self.steady >= _NEW_SCENE_SECONDS or (starting and not blank)
            return Verdict.RELEARN if convinced or self.foreign >= _PATIENCE_SECONDS else Verdict.SKIP
        # A count that only runs down also catches a change that hovers around the limits.
        self.foreign, self.steady = max(self.foreign - 2 * elapsed, 0.0), 0.0
        self.swamped = self.swamped + elapsed if survey.held > _SWAMPED else 0.0
        if self.swamped >= _PATIENCE_SECONDS and (steady or self.swamped >= 2 * _PATIENCE_SECONDS):
            return Verdict.RELEARN
        if shift == (0, 0) or max(abs(shift[0] - self.shift_x), abs(shift[1] - self.shift_y)) > 1:
            self.shifted, (self.shift_x, self.shift_y) = 0.0, shift
        else:
            self.shifted += elapsed
        return Verdict.REALIGN if self.shifted >= _PATIENCE_SECONDS else Verdict.USE
