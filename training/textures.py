"""Random fields, colours and places."""

import cv2
import numpy as np
from numpy import float32 as f32
from numpy.random import Generator

from algorithms.arrays import Array, Floats

WIDTH, HEIGHT = SIZE = 160, 128
_SHEET = 256


def floats(array: object) -> Floats:
    return np.asarray(array, f32)


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def field(rng: Generator, across: float, down: float | None = None, size: tuple[int, int] = SIZE) -> Floats:
    """Smooth noise of about unit variance, with features so many pixels wide and high."""
    shape = int(size[1] / (down or across)) + 2, int(size[0] / across) + 2
    return floats(cv2.resize(rng.standard_normal(shape, f32), size, interpolation=cv2.INTER_CUBIC))


def blur(picture: Array, sigma: float) -> Floats:
    return floats(cv2.GaussianBlur(picture, (0, 0), sigma))


def colour(rng: Generator, level: float | None = None, vividness: float = 1.0) -> Floats:
    """BGR. Most things are nearly grey, and a few are vivid."""
    level = 255 * rng.uniform(0.2, 1) ** 1.8 if level is None else level
    tint = np.exp(rng.normal(0, vividness * rng.choice([0.02, 0.08, 0.2, 0.6]), 3))
    return floats(np.minimum(level * tint / tint.mean(), 255))


class Textures:
    """Sheets that are slow to make, of which each clip takes random crops."""

    def __init__(self, rng: Generator, places: int) -> None:
        self._grains = [self._grain(rng) for _ in range(48)]
        self._places = [self._place(rng) for _ in range(places)]
        self.white = rng.standard_normal((2 * _SHEET, 2 * _SHEET, 3), f32)

    def grain(self, rng: Generator, size: tuple[int, int] = SIZE) -> Floats:
        """(height, width) of unit variance: cloth, gravel, stripes or checks."""
        sheet = self._grains[rng.integers(len(self._grains))]
        return crop(rng, sheet, size) if max(size) <= _SHEET else floats(cv2.resize(sheet, size))

    def place(self, rng: Generator) -> Floats:
        """(HEIGHT, WIDTH, 3): clutter, and often a bare floor or road in part of it."""
        zoom = rng.uniform(0.6, 1.6)
        window = crop(rng, self._places[rng.integers(len(self._places))], (int(WIDTH * zoom), int(HEIGHT * zoom)))
        picture = floats(cv2.resize(window, SIZE, interpolation=cv2.INTER_AREA))[..., rng.permutation(3)]
        if rng.random() < 0.55:
            shading = 1 + log_uniform(rng, 0.005, 0.1) * self.grain(rng) + rng.uniform(0, 0.08) * field(rng, 60)
            floor = shading[..., None] * colour(rng, rng.uniform(50, 210), 0.6)
            heading = rng.normal(0, 60, 2)
            for _ in range(rng.choice([0, 0, 2, 5])):
                start = rng.uniform(0, SIZE)
                one, other = (start + rng.choice([0.3, 4]) * np.array([heading, -heading])).astype(int).tolist()
                cv2.line(floor, one, other, colour(rng).tolist(), int(rng.integers(1, 4)))
            y, x = np.indices((HEIGHT, WIDTH))
            bare = (y - HEIGHT / 2) + rng.normal(0, 0.8) * (x - WIDTH / 2) > rng.uniform(-120, 30)
            picture = np.where(bare[..., None], floor, picture)
        return np.ascontiguousarray(picture * log_uniform(rng, 0.7, 1.4), f32)

    @staticmethod
    def _grain(rng: Generator) -> Floats:
        size, slope, stretch = (_SHEET, _SHEET), rng.uniform(-0.4, 1), float(rng.choice([1, 1, 1, 0.3, 3]))
        sheet = floats(sum(scale**slope * field(rng, scale * stretch, scale, size) for scale in (1, 2, 4, 8, 16, 32)))
        if rng.random() < 0.2:
            waves = np.sign(np.sin(np.indices(size) * rng.uniform(0.3, 1.5)))
            sheet = sheet / sheet.std() + waves[0] * rng.uniform(0, 3) + waves[1] * rng.uniform(0, 3)
        return floats((sheet - sheet.mean()) / sheet.std())

    def _place(self, rng: Generator) -> Floats:
        """The dead-leaves model: shapes of every size fall on each other, as things hide each other in a picture."""
        base, variety = colour(rng, rng.uniform(60, 190), 0.7), rng.uniform(0.3, 1)
        paint, roughness = np.full((_SHEET, _SHEET, 3), base), np.full((_SHEET, _SHEET), 0.03, f32)
        vividness, tilt = rng.uniform(0.3, 1.2), rng.choice([0, 0, rng.uniform(0, 90)])
        for radius in np.sort(2 * 60 ** rng.random(int(log_uniform(rng, 12, 300))) ** 1.6)[::-1]:
            corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * (1, log_uniform(rng, 0.03, 1))
            turn = np.radians(tilt + rng.choice([0, 90, rng.uniform(0, 180)]))
            if rng.random() < 0.3:
                angles = np.linspace(0, 2 * np.pi, 14, endpoint=False)
                corners = np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(0.5, 1, (14, 1))
            outline = radius * corners @ [[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]]
            own, rough = base + variety * (colour(rng, None, vividness) - base), log_uniform(rng, 0.005, 0.3)
            centre, step = rng.uniform(0, _SHEET, 2), rng.normal(0, radius + 2, 2)
            for copy in range(rng.choice([1, 1, 1, 3, 8])):
                points = [(outline + centre + copy * step).astype(np.int32)]
                cv2.fillPoly(paint, points, own.tolist())
                cv2.fillPoly(roughness, points, [rough])
        size = (_SHEET, _SHEET)
        shading = np.exp(roughness * self.grain(rng, size) + rng.uniform(0.03, 0.2) * field(rng, 70, size=size))
        return floats(np.minimum(paint * shading[..., None], 270))


def crop(rng: Generator, sheet: Floats, size: tuple[int, int] = SIZE) -> Floats:
    top, left = rng.integers(sheet.shape[0] - size[1] + 1), rng.integers(sheet.shape[1] - size[0] + 1)
    return sheet[top : top + size[1], left : left + size[0]]
