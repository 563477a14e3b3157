"""A camera's view of a place with people in it."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from algorithms.arrays import Floats, Image, Mask
from algorithms.synthetic.courtyard import courtyard
from algorithms.synthetic.painting import paint_walker
from algorithms.synthetic.spectra import band_responses
from algorithms.synthetic.walker import Walker

_MAX_BANDS = 32
_NOISE_OFFSETS = 1 << 18


class Scene:
    """Frames and their exact masks, as a pure function of the seed and the time.

    Args:
        seed: Chooses the textures and the noise.
        size: (width, height) in pixels.
        bands: 1 gives (H, W) grey, 3 gives BGR, and further bands, up to 32, step from red to near infrared.
        fps: The rate of `frames`.
        walkers: The people. With none, the place stays empty.
        noise: Standard deviation of the sensor's noise, in 8-bit levels.
        shadows: The share of light that a cast shadow takes away. Shadows are background in the masks.
        bits: Depth of the sensor. Above 8, frames are uint16.
        period: Seconds after which the walkers come again, if ever.
    """

    def __init__(
        self,
        seed: int = 0,
        size: tuple[int, int] = (320, 240),
        bands: int = 3,
        fps: float = 25.0,
        *,
        walkers: Sequence[Walker] = (),
        noise: float = 2.0,
        shadows: float = 0.0,
        bits: int = 8,
        period: float | None = None,
    ) -> None:
        for valid, rule in (
            (min(size) >= 1, f"size must be at least 1x1, not {size}"),
            (1 <= bands <= _MAX_BANDS, f"bands must be from 1 to {_MAX_BANDS}, not {bands}"),
            (fps > 0, f"fps must be positive, not {fps}"),
            (noise >= 0, f"noise must not be negative, not {noise}"),
            (0 <= shadows <= 1, f"shadows must be from 0 to 1, not {shadows}"),
            (8 <= bits <= 16, f"bits must be from 8 to 16, not {bits}"),
            (period is None or period > 0, f"period must be positive, not {period}"),
            (all(w.spectrum is None or len(w.spectrum) == bands for w in walkers), f"spectra must have {bands} bands"),
        ):
            if not valid:
                raise ValueError(f"a scene's {rule}")
        self.seed, self.size, self.bands, self.fps = seed, size, bands, fps
        self.walkers, self.period = tuple(walkers), period
        self._shadows, self._white = shadows, 2**bits - 1
        self._responses = band_responses(bands)
        rng = np.random.default_rng(seed)
        self._place = courtyard(rng, size) @ self._responses
        # Drawing fresh noise would take most of a frame's time, so each frame gets a window of one long draw.
        self._noise = np.float32(noise) * rng.standard_normal(self._place.size + _NOISE_OFFSETS, np.float32)

    def background(self) -> Image:
        """The empty place, free of noise."""
        return self._digitise(self._place.copy())

    def render(self, t: float) -> tuple[Image, Mask]:
        """The frame at `t` seconds, and 255 wherever someone covers half a pixel or more."""
        light = self._place.copy()
        truth = np.zeros(light.shape[:2], np.uint8)
        moment = t % self.period if self.period else t
        present = [
            (walker, pose) for walker in self.walkers if (pose := walker.pose(moment, self.size[0] / self.size[1]))
        ]
        for walker, pose in sorted(present, key=lambda entry: entry[1].y):
            paint_walker(walker, pose, light, truth, self._responses, self._shadows)
        offset = np.random.default_rng([self.seed, round(t * 1e6) % 2**63]).integers(_NOISE_OFFSETS)
        light += self._noise[offset : offset + light.size].reshape(light.shape)
        return self._digitise(light), truth

    def frames(self, seconds: float = math.inf) -> Iterator[tuple[float, Image, Mask]]:
        """(t, frame, truth) at the scene's rate, from 0 up to but excluding `seconds`."""
        index = 0
        while (t := index / self.fps) < seconds:
            yield t, *self.render(t)
            index += 1

    def _digitise(self, light: Floats) -> Image:
        light *= self._white / 255
        np.rint(light, out=light).clip(0, self._white, out=light)
        frame = light.astype(np.uint8 if self._white == 255 else np.uint16)
        return frame[:, :, 0] if self.bands == 1 else frame
