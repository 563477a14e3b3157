"""How strongly each cell speaks for foreground, from its residuals and the noise that it has shown."""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as u64

from algorithms.arrays import Array, Floats
from algorithms.background.adaptive.grid import DARK, Cells, Flags, Grid, Indices
from algorithms.background.adaptive.mrf import UNIT
from algorithms.background.adaptive.shadows import BLACK
from algorithms.jit import finite_kernel, inline

_FIRST_NOISE, _FIRST_TEXTURE_NOISE = 1.5, 6.0
_EDGE = 30  # The relief from which a cell tells how well frame and model are aligned.


class EvidenceTuning(NamedTuple):
    """Floors are in levels. The other terms of a tolerance multiply what they are named after."""

    luma_floor: float = 4.0
    luma_noise: float = 2.2
    luma_slack: float = 0.5
    darker: float = 0.3
    brighter: float = 0.15
    texture_floor: float = 12.0
    texture_noise: float = 2.2
    texture_relief: float = 0.2
    texture_slack: float = 1.0
    texture_light: float = 0.2
    own_residual: float = 3.0
    """Texture counts up to this multiple of the cell's own residual, so that it stays inside an object's outline."""
    shadow_texture: float = 0.7
    """The share of the texture residual that a shadow excuses."""
    cap: float = 4.0
    doubt: float = 0.7
    """A residual within tolerance but clear of the noise speaks this much less for background,"""
    doubt_noise: float = 3.0
    """from this multiple of the noise."""
    kept_texture: float = 1.0
    """The case for background where the scene's own texture shows through,"""
    kept_floor: float = 12.0
    """in full from this relief."""
    persistence: float = 0.25
    """The case for foreground where it was foreground."""
    unproven: float = 0.7
    """How much less a match speaks for background in the first frames, which may hold people."""
    stir_floor: float = 2.0
    stir_noise: float = 3.0
    stir_relief: float = 0.3


class Survey(NamedTuple):
    """How the visible scene as a whole fits the model."""

    slack: float
    """The residual per unit of relief: blur, and what registration left."""
    excess: float
    """The residual over the learned noise, at least 1."""
    contradicted: float
    """The share that neither noise nor misalignment explains."""
    relit: float
    """The mean correction for light, as a share of the brightness."""
    contrast: float
    """The frame's contrast over that of the learned scene."""
    grain: float
    """The sensor's noise as this frame shows it, in levels."""
    unchanged: float
    """The share that is as in the frame before."""
    held: float
    """The share that is not visible."""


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
        self.noise, self._texture_noise, self._flicker, self._ratio = grid.planes(4)

    def learned(self) -> dict[str, Array]:
        return {"noise": self.noise, "texture_noise": self._texture_noise, "flicker": self._flicker}

    def scene_planes(self) -> list[Floats]:
        return list(self.learned().values())

    def start(self) -> None:
        self.noise[:], self._texture_noise[:], self._flicker[:] = _FIRST_NOISE, _FIRST_TEXTURE_NOISE, _FIRST_NOISE

    def survey(self, cells: Cells, mean: Floats) -> Survey:
        """Fill `cells.texture` and `cells.relief`, and judge the frame as a whole."""
        _compare_neighbours(
            cells.luma, cells.expected, u64(self._grid.columns), self._ratio, cells.texture, cells.relief
        )
        return Survey(
            *_survey(
                cells.luma,
                cells.previous,
                cells.expected,
                mean,
                cells.texture,
                cells.relief,
                self.noise,
                cells.held,
                self._grid.samples,
            )
        )

    def weigh(self, cells: Cells, mean: Floats, survey: Survey, leanings: Leanings, shadow: Floats) -> None:
        """Fill `cells.score`."""
        _weigh(
            cells.luma, cells.previous, cells.expected, mean, cells.texture, cells.relief, cells.colour,
            cells.foreground, self.noise, self._texture_noise, self._flicker, f32(survey.slack), f32(survey.excess),
            leanings, shadow, self._tuning, cells.score,
        )  # fmt: skip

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
            self._flicker,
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
def _survey(
    luma: Floats, previous: Floats, expected: Floats, mean: Floats, texture: Floats, relief: Floats, noise: Floats,
    held: Flags, samples: Indices,
) -> tuple[float, float, float, float, float, float, float, float]:  # fmt: skip
    count = f32(len(samples))
    smoothness = contrast = learned_contrast = f32(0)
    before = samples[0]
    for q in samples:
        smoothness += f32(1) / (texture[q] + f32(4))
        contrast += abs(luma[q] - luma[before])
        learned_contrast += abs(mean[q] - mean[before])
        before = q
    # A harmonic mean hears only the smoothest cells, where nothing but noise is left.
    grain = (count / smoothness - f32(4)) / f32(5)
    slack = edges = excess = contradicted = relit = unchanged = visible = f32(0)
    for q in samples:
        shown, residual = f32(not held[q]), abs(luma[q] - expected[q])
        edge = shown * f32(relief[q] > _EDGE)
        slack += edge * min((residual - noise[q]) / (relief[q] + f32(1)), f32(0.4))
        edges += edge
        usual = max(noise[q], grain)
        excess += shown * min(residual, f32(3) * (usual + f32(0.5))) / (noise[q] + f32(0.5))
        limit = f32(3) * usual + f32(3) + f32(0.03) * expected[q]
        contradicted += shown * f32(residual > limit)
        unchanged += f32(abs(luma[q] - previous[q]) < limit)
        relit += abs(expected[q] - mean[q]) / (mean[q] + DARK)
        visible += shown
    # A few samples prove nothing, so each count starts from a handful that fit.
    return (
        max(float(slack / (edges + 4)), 0.0),
        max(float(excess / (visible + 4)), 1.0),
        float(contradicted / (visible + 4)),
        float(relit / count),
        float((contrast + count) / (learned_contrast + count)),
        float(grain),
        float(unchanged / count),
        float(1 - visible / count),
    )


@finite_kernel
def _weigh(
    luma: Floats, previous: Floats, expected: Floats, mean: Floats, texture: Floats, relief: Floats, colour: Floats,
    was_foreground: Flags, noise: Floats, texture_noise: Floats, flicker: Floats, slack: f32, excess: f32,
    leanings: Leanings, shadow: Floats, k: EvidenceTuning, score: Array,
) -> None:  # fmt: skip
    """score = min(‖z‖, cap) - 1, over the residuals z of luma, texture, colour and stirring in their tolerances."""
    zero, one = f32(0), f32(1)
    darker, brighter = f32(k.darker * leanings.shade), f32(k.brighter * leanings.shade)
    deepest_shadow, shadow_belief = shadow[0], shadow[1] * f32(leanings.shade)
    match_worth = f32(1 - k.unproven * leanings.youth)
    for q in range(len(luma)):
        residual = abs(luma[q] - expected[q])
        dimmed = luma[q] < expected[q]
        shaded = dimmed & (colour[q] < one) & (luma[q] + BLACK > deepest_shadow * (expected[q] + BLACK))
        excused = shadow_belief if shaded else zero

        quiet = f32(k.luma_floor) + f32(k.luma_noise) * excess * noise[q]
        tolerance = quiet + f32(k.luma_slack) * slack * relief[q] + expected[q] * (darker if dimmed else brighter)
        z_luma = (one - excused) * residual / tolerance

        tolerance = f32(k.texture_floor) + f32(k.texture_noise) * excess * texture_noise[q]
        tolerance += (f32(k.texture_relief) + f32(k.texture_slack) * slack) * relief[q]
        tolerance += f32(k.texture_light) * abs(expected[q] - mean[q])
        z_texture = (
            (one - f32(k.shadow_texture) * excused) * min(texture[q], f32(k.own_residual) * residual) / tolerance
        )

        tolerance = (
            f32(k.stir_floor) + f32(k.stir_noise) * max(flicker[q], abs(luma[q] - previous[q])) + slack * relief[q]
        )
        z_stir = f32(leanings.stir) * min(residual, f32(k.stir_relief) * relief[q]) / tolerance

        length = f32(leanings.gain) * np.sqrt(z_luma * z_luma + z_texture * z_texture + colour[q] + z_stir * z_stir)
        case = min(length, f32(k.cap)) - one
        doubted = one - f32(k.doubt) * min(residual / (f32(k.doubt_noise) * quiet), one)
        case *= min(match_worth, doubted) if case < zero else one
        kept = min(max((relief[q] - texture[q]) / (f32(k.kept_floor) + texture_noise[q]), zero), one)
        case -= f32(k.kept_texture) * kept * max(one - z_stir, zero)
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
        flicker[q] += seen_rate * (min(change, most_growth * (flicker[q] + f32(1))) - flicker[q])
