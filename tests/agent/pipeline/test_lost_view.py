"""Tamper and darkness are reported, give no motion of their own, and hide no one."""

from functools import cache

import cv2
import numpy as np
import pytest

from agent.config import DetectionSettings
from agent.pipeline import Pipeline
from agent.sources import Frame
from algorithms.synthetic import Scene
from algorithms.synthetic.tampering import ATTACKS, obscure

SIZE, FPS = (240, 180), 10


@cache
def view(turned=False):
    return np.roll(Scene(3, SIZE).render(0)[0], (70 * turned, 90 * turned), (0, 1)).astype(np.float32)


def place(t, start):
    return round((t - start) * 45)


def crossed(image, t, start):
    """Someone takes five seconds to cross."""
    image = image.copy()
    if t >= start:
        left = place(t, start)
        image[70:115, left : left + 24], image[115:160, left : left + 24] = (30, 40, 230), (235, 200, 170)
    return image


def play(light, seconds, pipeline=None, begin=0, noise=2):
    """What was reported, in order, and when it first was."""
    pipeline, rng, told = pipeline or Pipeline(DetectionSettings()), np.random.default_rng(0), []
    grain = rng.normal(0, noise, (8, *view().shape)).astype(np.float32)
    for index in range(begin * FPS, seconds * FPS):
        before, t = pipeline.states, index / FPS
        image = (light(t) + grain[rng.integers(8)]).clip(0, 255).astype(np.uint8)
        seen = pipeline.process(Frame(image, t, index, SIZE))
        told += [(e.reason or "start", t) for e in seen.transitions if e.event_type in ("start", "tamper")]
        told += [("dark" if seen.states.dark else "lit", t)] * (seen.states.dark != before.dark)
        told += [("clear", t)] * (before.tamper is not None and seen.states.tamper is None)
    return [name for name, _ in told], dict(reversed(told))


@pytest.mark.parametrize("tamper", [True, False])
@pytest.mark.parametrize("black", [1, 25])
def test_lights_that_go_out_each_evening_are_darkness_and_nothing_else(tamper, black):
    pipeline = Pipeline(DetectionSettings(tamper=tamper))
    told, _ = play(lambda t: view() if t % 12 < 6 else view() * 0.01 + black, 40, pipeline)
    assert told == ["dark", "lit"] * 3


@pytest.mark.parametrize(("start", "width"), [(6.5, 40), (14, 20), (14, 40), (14, 50)])
def test_someone_with_a_torch_is_seen_and_does_not_end_the_night(start, width):
    def light(t):
        y, x = np.ogrid[: SIZE[1], : SIZE[0]]
        beam = np.exp(-(((x - place(t, start)) / width) ** 2) - ((y - 110) / width) ** 2)[..., None] * (t >= start)
        return crossed(view(), t, start) * (1 if t < 6 else 0.01 + 0.8 * beam)

    told, when = play(light, 25)
    assert sorted(told) == ["dark", "start"]
    assert start < when["start"] < start + 3


def test_someone_is_seen_by_infrared_that_comes_on_late():
    def light(t):
        image = crossed(view(), t, 15)
        return image if t < 6 else image * 0.01 if t < 14 else image.mean(2, keepdims=True) * 0.6

    told, when = play(light, 20)
    assert sorted(told) == ["dark", "lit", "start"]
    assert 15 < when["start"] < 18


@pytest.mark.parametrize("attack", ATTACKS)
def test_an_attack_gives_no_motion_and_someone_who_comes_after_it_does(attack):
    shots = ((i / FPS, crossed(view(), i / FPS, 14).astype(np.uint8), None) for i in range(190))
    images = [image for _, image, _ in obscure(shots, attack, 5, 6, 13)]
    told, when = play(lambda t: images[round(t * FPS)], 19, noise=0)  # The attacks bring their own.
    cause = {"torch": "blinded", "turned": "moved", "defocus": "defocused"}.get(attack, "covered")
    told = [name for name in told if name not in ("dark", "lit")]
    if attack == "tape" and told[0] == "start":  # It slides in, as someone close to the lens would.
        del told[0]
    assert told == [cause, "clear", "start"]
    assert 14 < when["start"] < 17 or (attack, when["start"] < 7) == ("tape", True)


@pytest.mark.parametrize("cause", ["moved", "defocused"])
def test_someone_who_crosses_a_spoilt_view_at_once_gives_one_event(cause):
    def light(t):
        image = crossed(view(t >= 6 and cause == "moved"), t, 6.5)
        return cv2.GaussianBlur(image, (0, 0), 5) if t >= 6 and cause == "defocused" else image

    told, when = play(light, 12)
    assert sorted(told) == [cause, "start"]
    assert 6.5 < when["start"] < 9.5


def test_a_half_cover_hides_no_one_in_the_other_half():
    def light(t):
        image = crossed(view(), t, 14)
        image[:, 120:] = image[:, 120:] if t < 6 else 10
        return image

    told, when = play(light, 17)
    assert told == ["start"]
    assert when["start"] > 14


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize(("cover", "first"), [(70, ["covered"]), (5, ["dark"])])
def test_a_camera_turned_under_cover_is_moved_and_sees(cover, first, restarts):
    def light(t):
        return view() if t < 6 else np.full_like(view(), cover) if t < 11 else crossed(view(turned=True), t, 16)

    pipeline = Pipeline(DetectionSettings())
    assert play(light, 11, pipeline)[0] == first
    if restarts:
        state, pipeline = pipeline.state(), Pipeline(DetectionSettings())
        pipeline.restore(state, SIZE)
    told, when = play(light, 20, pipeline, begin=11)
    assert (told[-2:], pipeline.states.tamper, pipeline.states.dark) == (["moved", "start"], "moved", False)
    assert when["start"] > 16


def test_a_night_neither_ends_nor_repeats_the_tamper_of_a_moved_camera():
    told, _ = play(lambda t: view() if t < 6 else view(turned=True) * (0.01 if 11 < t < 17 else 1), 23)
    assert told == ["moved", "dark", "lit"]


def test_a_thermal_band_that_sees_is_not_dark():
    night = np.dstack([view() * 0.01, view()[..., 0]]).astype(np.uint8)
    sliver = (view()[..., 0] + 3000).astype(np.uint16)
    sliver[0, 0] = 65535
    for image in (night, sliver):
        pipeline = Pipeline(DetectionSettings())
        assert not any(pipeline.process(Frame(image, i / 2, i, SIZE)).states.dark for i in range(12))


def test_a_cover_ends_the_open_event():
    pipeline, told = Pipeline(DetectionSettings(off_delay=30)), []
    for index in range(130):
        t = index / FPS
        image = crossed(view(), t, 5) if t < 8 else np.full_like(view(), 70)
        told += pipeline.process(Frame(image.astype(np.uint8), t, index, SIZE)).events
    reasons = [(event.event_type, event.reason) for event in told if event.event_type != "update"]
    assert reasons == [("start", None), ("end", "tamper"), ("tamper", "covered")]


def test_lights_that_go_out_beside_a_thermal_band_are_darkness_and_no_tamper():
    pipeline, rng, thermal = Pipeline(DetectionSettings()), np.random.default_rng(0), view()[::-1, :, 1] / 2 + 80
    for index in range(14 * FPS):
        image = np.dstack([view() * (1 if index < 8 * FPS else 0.01), thermal]) + rng.normal(0, 2, (*SIZE[::-1], 1))
        states = pipeline.process(Frame(image.clip(0, 255).astype(np.uint8), index / FPS, index, SIZE)).states
        assert states.tamper is None
    assert states.dark
