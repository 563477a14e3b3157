"""How strongly each cell speaks for foreground, from its residuals and the noise that it has shown."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy import float32 as f32
from numpy import uint64 as u64

from algorithms.arrays import Array, Floats
from algorithms.background.adaptive.grid import DARK, Cells, Flags, Grid
from algorithms.background.adaptive.mrf import UNIT
from algorithms.background.adaptive.shadows import BLACK
from algorithms.background.adaptive.survey import Survey, take_survey
from algorithms.jit import finite_kernel, inline

_FIRST_NOISE, _FIRST_TEXTURE_NOISE = 1.5, 6.0


class EvidenceTuning(NamedTuple):
    """Floors are in levels. The other terms of a tolerance multiply what they are named after."""

    luma_floor: float = 1.4
    luma_noise: float = 1.2
    luma_slack: float = 0.51
    breeze: float = 0.2
    """The gust that lively cells are always allowed."""
    luma_gust: float = 3.0
    darker: float = 0.22
    brighter: float = 0.21
    texture_floor: float = 20.0
    texture_noise: float = 3.3
    texture_relief: float = 0.27
    texture_slack: float = 1.3
    texture_gust: float = 14.0
    texture_light: float = 0.1
    own_residual: float = 6.5
    """Texture counts up to this multiple of the cell's own residual, so that it stays inside an object's outline."""
    shadow_texture: float = 0.56
    """The share of the texture residual that a shadow excuses."""
    cap: float = 5.0
    doubt: float = 1.0
    """A residual within tolerance but clear of the noise speaks this much less for background,"""
    doubt_noise: float = 1.8
    """from this multiple of the noise."""
    kept_texture: float = 1.1
    """The case for background where the scene's own texture shows through,"""
    kept_floor: float = 9.6
    """in full from this relief."""
    kept_colour: float = 0.2
    """How fast a colour residual ends that case."""
    persistence: float = 0.19
    """The case for foreground where it was foreground."""
    unproven: float = 0.75
    """How much less a match speaks for background in the first frames, which may hold people."""
    stir_floor: float = 1.4
    stir_noise: float = 3.4
    stir_wind: float = 3.0
    stir_relief: float = 0.24
    stir_texture: float = 0.42
    """A residual is stirring up to these shares of relief and texture, which is what a shifted edge makes."""


class Leanings(NamedTuple):
    """What moves the evidence of a whole frame."""

    gain: float
    shade: float
    """1 where luma is reflected light, 0 where it is heat."""
    youth: float
    """1 at the start, falling to 0 as the background proves itself."""
    stir: float
    """How far a slight, lasting shift of an edge counts: someone who has stood there since the start, swaying."""


class Evidence:
    def __init__(self, grid: Grid, tuning: EvidenceTuning) -> None:
        self._grid, self._tuning = grid, tuning
        self.noise, self._texture_noise = grid.planes(2)
        """The usual luma and texture residuals."""
        self.flicker = grid.plane()
        """The usual change from frame to frame. It is near a median, so traffic hardly moves it."""
        self.liveliness = grid.plane()
        """Water, leaves and webs: how far the flicker around a cell exceeds the sensor's."""
        self._scratch = grid.plane()

    def learned(self) -> dict[str, Array]:
        return {
            "noise": self.noise,
            "texture_noise": self._texture_noise,
            "flicker": self.flicker,
            "liveliness": self.liveliness,
        }

    def scene_planes(self) -> list[Floats]:
        return list(self.learned().values())

    def start(self) -> None:
        self.noise[:], self._texture_noise[:], self.flicker[:] = _FIRST_NOISE, _FIRST_TEXTURE_NOISE, _FIRST_NOISE
        self.liveliness[:] = 0

    def survey(self, cells: Cells, mean: Floats) -> Survey:
        """Fill `cells.texture` and `cells.relief`, and judge the frame as a whole."""
        _compare_neighbours(
            cells.luma, cells.expected, u64(self._grid.columns), self._scratch, cells.texture, cells.relief
        )
        return take_survey(cells, mean, self.noise, self.liveliness)

    def weigh(self, cells: Cells, mean: Floats, survey: Survey, leanings: Leanings, shadow: Floats) -> None:
        """Fill `cells.score`."""
        _weigh(
            cells.luma, cells.previous, cells.expected, mean, cells.texture, cells.relief, cells.colour,
            cells.foreground, self.noise, self._texture_noise, self.flicker, self.liveliness, survey,
            leanings, shadow, self._tuning, cells.score,
        )  # fmt: skip

    def find_lively_cells(self, grain: float) -> None:
        np.maximum(self.flicker - f32(1.5 * grain + 0.3), 0, out=self._scratch)
        cv2.blur(self._grid.picture(self._scratch), (7, 7), self._grid.picture(self.liveliness))

    def learn(self, cells: Cells, rates: tuple[float, float, float]) -> None:
        _learn(
            cells.luma,
            cells.previous,
            cells.expected,
            cells.texture,
            cells.held,
            rates,
            self.noise,
            self._texture_noise,
            self.flicker,
            cells.restless,
        )


@inline
def _roughness(plane: Floats, q: u64, row: u64) -> f32:
    here, one = plane[q], u64(1)
    return f32(
        abs(here - plane[q - one])
        + abs(here - plane[q + one])
        + abs(here - plane[q - row])
        + abs(here - plane[q + row])
    )


@finite_kernel
def _compare_neighbours(
    luma: Floats, expected: Floats, row: u64, ratio: Floats, texture: Floats, relief: Floats
) -> None:
    """Texture is the roughness of (I - B) / (I + B), a cheap log ratio: zero under any smooth change of light."""
    for cell in range(len(luma)):
        ratio[cell] = (luma[cell] - expected[cell]) / (luma[cell] + expected[cell] + f32(2) * DARK)
    for q in range(row, u64(len(luma)) - row):
        texture[q] = _roughness(ratio, u64(q), row) * (luma[q] + expected[q] + f32(2) * DARK)
        relief[q] = _roughness(expected, u64(q), row)


@finite_kernel
def _weigh(
    luma: Floats, previous: Floats, expected: Floats, mean: Floats, texture: Floats, relief: Floats, colour: Floats,
    was_foreground: Flags, noise: Floats, texture_noise: Floats, flicker: Floats, liveliness: Floats,
    survey: Survey, leanings: Leanings, shadow: Floats, k: EvidenceTuning, score: Array,
) -> None:  # fmt: skip
    """score = min(‖z‖, cap) - 1, over the residuals z of luma, texture, colour and stirring in their tolerances."""
    zero, one = f32(0), f32(1)
    gust, slack, excess = f32(survey.gust), f32(survey.slack), f32(survey.excess)
    darker, brighter = f32(k.darker * leanings.shade), f32(k.brighter * leanings.shade)
    deepest_shadow, shadow_belief = shadow[0], shadow[1] * f32(leanings.shade)
    match_worth = f32(1 - k.unproven * leanings.youth)
    for q in range(len(luma)):
        residual = abs(luma[q] - expected[q])
        dimmed = luma[q] < expected[q]
        shaded = dimmed & (colour[q] < one) & (luma[q] + BLACK > deepest_shadow * (expected[q] + BLACK))
        excused = shadow_belief if shaded else zero

        wind = (gust + f32(k.breeze)) * liveliness[q]
        quiet = f32(k.luma_floor) + f32(k.luma_gust) * wind + f32(k.luma_noise) * excess * noise[q]
        tolerance = quiet + f32(k.luma_slack) * slack * relief[q] + expected[q] * (darker if dimmed else brighter)
        z_luma = (one - excused) * residual / tolerance

        tolerance = f32(k.texture_floor) + f32(k.texture_noise) * excess * texture_noise[q]
        tolerance += (f32(k.texture_relief) + f32(k.texture_slack) * slack) * relief[q]
        tolerance += f32(k.texture_gust) * wind + f32(k.texture_light) * abs(expected[q] - mean[q])
        textured = min(texture[q], f32(k.own_residual) * residual)
        z_texture = (one - f32(k.shadow_texture) * excused) * textured / tolerance

        change = max(flicker[q], abs(luma[q] - previous[q]))
        tolerance = f32(k.stir_floor) + f32(k.stir_noise) * change + slack * relief[q] + f32(k.stir_wind) * wind
        stirred = min(residual, f32(k.stir_relief) * relief[q], f32(k.stir_texture) * texture[q])
        z_stir = f32(leanings.stir) * stirred / tolerance

        length = f32(leanings.gain) * np.sqrt(z_luma * z_luma + z_texture * z_texture + colour[q] + z_stir * z_stir)
        case = min(length, f32(k.cap)) - one
        doubted = one - f32(k.doubt) * min(residual / (f32(k.doubt_noise) * quiet), one)
        case *= min(match_worth, doubted) if case < zero else one
        kept = min(max((relief[q] - texture[q]) / (f32(k.kept_floor) + texture_noise[q]), zero), one)
        case -= f32(k.kept_texture) * kept * max(one - z_stir - f32(k.kept_colour) * colour[q], zero)
        case += f32(k.persistence) if was_foreground[q] else zero
        score[q] = np.int16(np.int32(f32(UNIT) * case))


@finite_kernel
def _learn(
    luma: Floats, previous: Floats, expected: Floats, texture: Floats, held: Flags, rates: tuple[float, float, float],
    noise: Floats, texture_noise: Floats, flicker: Floats, restless: Floats,
) -> None:  # fmt: skip
    """Running means of the residuals, clipped so that one missed object does not deafen its cells.

    A held cell learns as far as it changes from frame to frame as much as it differs: water does, a person does not.
    """
    seen_rate, held_rate, most_growth = f32(rates[0]), f32(rates[1]), f32(rates[2])
    tiny = f32(1e-3)  # Keeps a noiseless scene out of denormal numbers, which are many times slower.
    for q in range(len(luma)):
        residual, change = abs(luma[q] - expected[q]) + tiny, abs(luma[q] - previous[q]) + tiny
        restless[q] = min(change / residual, f32(1)) ** 2
        rate = held_rate * restless[q] if held[q] else seen_rate
        noise[q] += rate * (min(residual, most_growth * (noise[q] + f32(2))) - noise[q])
        texture_noise[q] += rate * (
            min(texture[q] + tiny, most_growth * (texture_noise[q] + f32(6))) - texture_noise[q]
        )
        flicker[q] += seen_rate * (min(change, f32(1.6) * flicker[q] + f32(0.5)) - flicker[q])
