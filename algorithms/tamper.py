"""Whether a camera still sees the view that it is meant to see."""

import itertools
import math
from collections.abc import Mapping

import numpy as np

from algorithms.arrays import Array, Image
from algorithms.background.white_level import white_level
from algorithms.darkness import is_dim
from algorithms.saved_state import SavedState
from algorithms.view_sketch import SKETCH_SHAPE, TILES, blend, compare, contrasts, draw_sketch, unchanged

CAUSES = ("covered", "blinded", "moved", "defocused")
STATE_VERSION = 1

# Seconds.
_LOOK_EVERY = 0.19
_LONGEST_STEP = 1.0  # A gap in the stream is no evidence of anything.
_CONFIRM, _RELEASE = 3.0, 1.0
_REFERENCE_MEMORY, _WEIGHT_MEMORY = 60.0, 4.0
_FADE = 1.5
_DARK_AFTER, _LIT_AFTER, _PARTLY_LIT_AFTER = 3.0, 2.0, 20.0
_SETTLE, _LONGEST_UPHEAVAL = 1.0, 8.0
_SLIDE = 0.3  # A rolling shutter can show lights going out as one half-dark frame.
_SEARCH_EVERY = 1.0
_KEEP_EVERY, _KEPT_VIEWS = 7200.0, 12

# Shares of the tiles.
_LOST, _FOUND = 0.2, 0.4
_UNCHANGED = 0.45
_ALL_DIM, _MOSTLY_DIM = 0.95, 0.5
_STIRRED, _PART = 0.4, 0.12
_ENOUGH, _ENOUGH_AT_FIRST = 0.12, 0.35  # A young reference may be mostly someone who was passing.

# Shares of the reference's contrast.
_FAINT, _TEXTURED, _BLURRED, _SHARP = 0.3, 0.45, 0.4, 0.55

_OUTLINES = 0.5  # A correlation.
_EDGE_SHARPNESS = 0.45  # Fine texture is sharper than this, but to lose it is no sign of blur while edges stay crisp.
_GRAIN = 0.9  # Noise alone is sharper than this.
_GLARE, _LIT, _BLACK, _NOISE = 190.0, 60.0, 20.0, 6.0  # 8-bit levels.
_OFFSETS = (0.0, -0.02, 0.02, -0.04, 0.04, -0.06, 0.06)  # Picture heights.
_SHIFTS = tuple(itertools.product(_OFFSETS, _OFFSETS))
_ARRAYS = ("reference", "weights", "kept_views", "kept_weights")
_NUMBERS = ("white", "learnt", "since_kept", "level", "faint_for")


class TamperDetector:
    """Compares the layout of the picture with a reference that follows slow change, and holds still during tamper."""

    def __init__(self) -> None:
        self._sketch = np.zeros(SKETCH_SHAPE, np.float32)
        self._clear = np.zeros(TILES, np.float32)
        self._levels_before = np.zeros(SKETCH_SHAPE[1:], np.float32)
        self.dark = False
        """Too dark to see. That is no tamper, unless a cover was seen to bring it."""
        self._dark_pending = 0.0
        self.reset()

    def reset(self) -> None:
        """Accept the present view: the next frame becomes the reference."""
        self.cause: str | None = None
        self.suspicious = False
        """The view was lost at the latest look, or tamper is still on."""
        self.settling = False
        """The view is being lost, changed or given back, so what moves in the picture may be that alone."""
        self._fault_before: str | None = None
        self._calm, self._upheaval, self._sliding = math.inf, 0.0, 0.0
        self._reference = np.zeros(SKETCH_SHAPE, np.float32)
        self._weights = np.zeros(TILES, np.float32)  # How reliably each tile has agreed of late.
        self._kept_views = np.zeros((_KEPT_VIEWS, *SKETCH_SHAPE), np.float32)
        self._kept_weights = np.zeros((_KEPT_VIEWS, TILES), np.float32)
        self._white = self._learnt = self._since_kept = self._level = self._faint_for = 0.0
        self._evidence = self._pending = 0.0
        self._shift = (0.0, 0.0)
        self._looked = self._searched = -math.inf

    def update(self, t: float, image: Image) -> str | None:
        """Take the frame at `t` seconds, (H, W) or (H, W, bands). Gives one of `CAUSES` while tamper lasts."""
        elapsed = t - self._looked
        if not 0 <= elapsed < _LOOK_EVERY:
            self._looked = t
            self._look(image, min(elapsed, _LONGEST_STEP) if 0 < elapsed < math.inf else _LOOK_EVERY)
        return self.cause

    def state(self) -> dict[str, Array]:
        """Copies of all that a restart must not forget. Times are left out, since the clock starts again."""
        return {
            "version": np.array(STATE_VERSION),
            "cause": np.array(-1 if self.cause is None else CAUSES.index(self.cause)),
            **{name: np.array(getattr(self, f"_{name}")) for name in _ARRAYS + _NUMBERS},
        }

    def restore(self, state: Mapping[str, Array]) -> None:
        """Continue from `state()`. Anything else raises ValueError, and changes nothing."""
        saved = SavedState(state, "the tamper state")
        saved.require_version(STATE_VERSION)
        state = saved.like(self.state())
        saved.require(-1 <= (cause := int(state["cause"])) < len(CAUSES), "cause")
        self.reset()
        for name in _ARRAYS:
            getattr(self, f"_{name}")[:] = state[name]
        for name in _NUMBERS:
            setattr(self, f"_{name}", float(state[name]))
        self._evidence = float(self._weights.mean())
        self.cause, self.suspicious = None if cause < 0 else CAUSES[cause], cause >= 0
        self._fault_before = self.cause

    def _look(self, image: Image, step: float) -> None:
        self._white = self._white or white_level(image)
        pixels = np.ascontiguousarray(image, np.float32 if image.dtype.kind == "f" else None)
        pixels = pixels if pixels.ndim == 3 else pixels[:, :, None]
        level, peak = draw_sketch(pixels, 255 / self._white, *self._shift, self._sketch)
        if peak > 256:  # The first frame was too dark to show the sensor's depth.
            white = max(white_level(image), self._white)
            self._reference *= self._white / white
            self._level *= self._white / white
            self._white = white
            level, _ = draw_sketch(pixels, 255 / white, *self._shift, self._sketch)
        fault = self._judge(pixels, level, step)
        is_lost = fault not in (None, "defocused")
        is_dark = (is_lost or level < _LIT) and self._is_dark(pixels, is_lost=is_lost)
        self._note_darkness(pixels, step, is_dark=is_dark)
        if not is_lost:
            self._sliding = self._sliding + step if self._is_partly_blacked_out() else 0.0
        if is_dark and fault:  # Darkness neither raises tamper nor ends it.
            fault = self.cause or ("covered" if self._sliding >= _SLIDE else None)
        self._note_upheaval(fault, step)
        self._confirm(fault, step)
        self.suspicious = fault is not None or self.cause is not None
        if not self.suspicious and not is_lost:
            self._learn(level, step)

    def _confirm(self, fault: str | None, step: float) -> None:
        """Any fault counts towards tamper, but only a steady one changes its cause."""
        if fault == self.cause or (self.cause and fault != self._fault_before):
            self._pending = 0.0
        self._fault_before = fault
        if fault != self.cause:
            self._pending += step
            if self._pending >= (_CONFIRM if fault else _RELEASE):
                self.cause, self._pending = fault, 0.0

    def _is_dark(self, pixels: Image, *, is_lost: bool) -> bool:
        """A torch or a screen lights a part of a dark room, which is too little to know the view by."""
        if pixels.dtype != np.uint8 and 0 < contrasts(self._sketch)[1] < _GRAIN:
            return False  # A deep sensor, such as a thermal one, can see well in a sliver of its range.
        if is_lost and (bands := pixels.shape[2]) > 3:  # The sketch is of this band. A thermal one stays bright.
            pixels = pixels[:, :, bands // 2, None]
        needed = _MOSTLY_DIM if is_lost and self.cause != "moved" else _ALL_DIM
        return is_dim(pixels, 255 / self._white, needed, was_dim=self.dark)

    def _note_darkness(self, pixels: Image, step: float, *, is_dark: bool) -> None:
        self._dark_pending = 0.0 if is_dark == self.dark else self._dark_pending + step
        if self._dark_pending < (_DARK_AFTER if is_dark else _LIT_AFTER):
            return
        # A torch or headlights that pass do not end the night.
        is_passing = not is_dark and self._dark_pending < _PARTLY_LIT_AFTER
        if not (is_passing and is_dim(pixels, 255 / self._white, _MOSTLY_DIM, was_dim=False)):
            self.dark, self._dark_pending = is_dark, 0.0

    def _is_partly_blacked_out(self) -> bool:
        """A cover on its way blacks out a part and leaves the rest as it was. Lights go out everywhere at once."""
        blacked_out = (self._sketch[3] < _BLACK) & (self._reference[3] > 3 * _BLACK)
        return np.count_nonzero(blacked_out) > _PART * blacked_out.size and (
            unchanged(self._sketch, self._reference) > _PART
        )

    def _note_upheaval(self, fault: str | None, step: float) -> None:
        levels, before = self._sketch[3], self._levels_before
        is_stirred = fault != self._fault_before or (
            fault is not None and (np.abs(levels - before) > _NOISE + 0.06 * before).mean() > _STIRRED
        )
        before[:] = levels
        self._calm = 0.0 if is_stirred else self._calm + step
        # A view that never comes to rest must not hold back objects for ever.
        self._upheaval = self._upheaval + step if self._calm < _CONFIRM else 0.0
        self.settling = self._calm < _SETTLE and self._upheaval < _LONGEST_UPHEAVAL

    def _judge(self, pixels: Image, level: float, step: float) -> str | None:
        needed = _FOUND if self.cause else _LOST
        seen = compare(self._sketch, self._reference, self._weights, self._clear) >= needed
        if self._evidence < (_ENOUGH_AT_FIRST if self._learnt < _WEIGHT_MEMORY else _ENOUGH):
            return None
        coarse, sharpness = contrasts(self._sketch)
        usual_coarse, usual_sharpness = contrasts(self._reference)
        faint = coarse < _FAINT * usual_coarse
        if seen:
            self._faint_for = self._faint_for + step if faint else 0.0
            blurred = sharpness < (_SHARP if self.cause else _BLURRED) * min(usual_sharpness, _EDGE_SHARPNESS)
            return "defocused" if blurred and self._same_outlines() else None
        if faint and self._faint_for >= _FADE and not self.cause:  # It faded away, as at dusk or in fog.
            return None
        # Someone may be standing before the only detail of a plain room.
        if not self.cause and unchanged(self._sketch, self._reference) > _UNCHANGED:
            return None
        if self._search(pixels, needed, shifted=not faint):
            return None
        if level > _GLARE and level > 1.2 * self._level:
            return "blinded"
        return "moved" if coarse > (_FAINT if self.cause == "moved" else _TEXTURED) * usual_coarse else "covered"

    def _same_outlines(self) -> bool:
        """Blur keeps the large shapes, which someone who hides the fine detail does not."""
        steps, usual = self._sketch[:2], self._reference[:2]
        return bool((steps * usual).sum() > _OUTLINES * np.sqrt(np.square(steps).sum() * np.square(usual).sum()))

    def _search(self, pixels: Image, needed: float, *, shifted: bool) -> bool:
        """Looks for the view a little to each side, and among those of the past day."""
        if self.suspicious and 0 <= self._looked - self._searched < _SEARCH_EVERY:
            return False
        self._searched = self._looked
        # The best of many tries agrees more by chance than one does.
        best, found, trial = max(needed, _FOUND), None, np.empty_like(self._sketch)
        for shift in _SHIFTS if shifted else _SHIFTS[:1]:
            draw_sketch(pixels, 255 / self._white, *shift, trial)
            if (share := compare(trial, self._reference, self._weights, self._clear)) >= best:
                best, found = share, shift
        if found is not None:
            self._shift = found
            draw_sketch(pixels, 255 / self._white, *found, self._sketch)
            compare(self._sketch, self._reference, self._weights, self._clear)
            return True
        for view, weights in zip(self._kept_views, self._kept_weights, strict=True):
            if compare(self._sketch, view, weights, self._clear) >= best:
                self._reference[:], self._weights[:] = view, weights
                return True
        return False

    def _learn(self, level: float, step: float) -> None:
        # With too little to judge by, start afresh, so that the view is known soon after the light returns.
        self._learnt = min(self._learnt + step, _REFERENCE_MEMORY if self._evidence >= _ENOUGH else 1.0)
        rate = min(step / self._learnt, 1.0)
        blend(self._reference, self._sketch, rate)
        self._level += rate * (level - self._level)
        self._evidence = blend(self._weights, self._clear, min(step / min(self._learnt + step, _WEIGHT_MEMORY), 1.0))
        self._since_kept += step
        if self._since_kept >= _KEEP_EVERY and self._evidence >= _ENOUGH:
            self._since_kept = 0.0
            for kept, newest in ((self._kept_views, self._reference), (self._kept_weights, self._weights)):
                kept[1:] = kept[:-1]
                kept[0] = newest
