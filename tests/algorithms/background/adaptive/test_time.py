"""Stopping, starting and starting again."""

import cv2
import numpy as np
import pytest

from algorithms.background import GuidedModel, ModelError, create
from algorithms.synthetic import Scene, Walker
from algorithms.synthetic.disturbances import disturb
from tests.algorithms.background.adaptive.watching import altered, counts

SIZE = (192, 144)


def stays(until, fps=5):
    path = [(2, -0.1, 0.9), (4, 0.5, 0.9), (until, 0.5, 0.9), (until + 2, 1.1, 0.9)]
    return Scene(size=SIZE, fps=fps, walkers=[Walker(path, height=0.55)])


def shares(footage, model):
    """Time: the share of the picture that is foreground."""
    return {round(t, 2): np.mean(model.apply(frame, t) > 0) for t, frame, _ in footage}


def test_someone_who_stops_is_held_for_a_minute_then_absorbed_and_leaves_no_ghost():
    found = shares(stays(70).frames(76), create("adaptive"))
    assert found[62] == pytest.approx(found[5], rel=0.1)
    assert found[5] > 0.02
    assert found[66] == found[74] == 0


@pytest.mark.parametrize("fps", [2, 25])
def test_hold_is_in_seconds_at_any_rate(fps):
    found = shares(stays(12, fps).frames(11), create("adaptive", hold=5))
    assert found[8] > 0.02
    assert found[10] == 0


def test_an_object_put_down_just_after_the_start_is_held():
    model = create("adaptive")
    for t, frame, _ in Scene(size=SIZE).frames(4):
        if t > 0.2:
            frame[100:130, 60:90] = (20, 20, 230)
        mask = model.apply(frame, t)
    assert (mask[100:130, 60:90] > 0).mean() > 0.95


@pytest.mark.parametrize("waits", [0.01, 3])
def test_someone_in_the_first_frame_leaves_no_ghost(waits):
    walker = Walker([(0, 0.3, 0.9), (waits, 0.3, 0.9), (waits + 4, 0.95, 0.9)], height=0.5)
    footage = Scene(fps=10, walkers=[walker]).frames(waits + 4)
    assert counts(footage, since=waits + 2).f_measure > 0.9


def test_someone_who_sways_from_the_first_frame_on_is_found():
    walker = Walker([(0, 0.5, 0.9), (1, 0.5, 0.9), (2, 0.512, 0.9), (6, 0.512, 0.9)], height=0.7)
    assert counts(Scene(noise=1, walkers=[walker]).frames(5), since=3).f_measure > 0.8


def tilted(frame):
    return cv2.warpAffine(frame, cv2.getRotationMatrix2D((96, 72), 6, 1), SIZE, borderMode=cv2.BORDER_REFLECT)


def half_lit(frame):
    lit = frame.copy()
    lit[:, : SIZE[0] // 2] = cv2.add(cv2.convertScaleAbs(frame[:, : SIZE[0] // 2], alpha=1.5), (0, 15, 40, 0))
    return lit


LASTING_CHANGES = {
    "dimmed": lambda frame: frame // 4,
    "brightened": lambda frame: cv2.convertScaleAbs(frame, alpha=1.8, beta=20),
    "half lit": half_lit,
    "inverted": lambda frame: 255 - frame,
    "colours swapped": lambda frame: frame[..., ::-1],
    "colourless": lambda frame: frame[..., [2, 2, 2]],
    "nudged": lambda frame: np.roll(frame, (3, -5), (0, 1)),
    "knocked": lambda frame: np.roll(frame, (15, 40), (0, 1)),
    "tilted": tilted,
    "zoomed": lambda frame: cv2.resize(frame[14:, 10:-9], SIZE),
    "defocused": lambda frame: cv2.GaussianBlur(frame, (0, 0), 2),
    "turned over": lambda frame: frame[::-1, ::-1],
}  # fmt: skip


@pytest.mark.parametrize("fps", [5, 25])
@pytest.mark.parametrize("change", LASTING_CHANGES)
def test_is_usable_within_three_seconds_of_a_lasting_change(change, fps):
    scene = Scene(4, SIZE, fps=fps, walkers=[Walker.crossing(7.4, 11, height=0.55)])
    found = shares(altered(scene.frames(9.5), LASTING_CHANGES[change], since=4), create("adaptive"))
    assert max(found[7], found[7.2]) < 0.003
    assert 0.01 < found[9] < 0.08


@pytest.mark.parametrize("name", ["lamp_on", "lamp_off", "infrared_on", "infrared_off", "knock"])
@pytest.mark.parametrize("seed", range(3))
def test_is_clear_within_three_seconds_of_a_severe_switch(name, seed):
    duration = 60 if name.startswith("lamp") else None
    footage = disturb(Scene(seed, SIZE, fps=10).frames(9), name, 1.0, seed=seed, start=4, duration=duration)
    assert counts(footage, since=7).fpr < 0.005


def test_takes_up_the_view_of_a_camera_that_stays_shifted_and_keeps_its_object():
    model = create("adaptive")
    footage = ((t, *(np.roll(a, 6 * (t >= 5), 1) for a in pictures)) for t, *pictures in stays(20).frames(10))
    assert counts(footage, since=8, model=model).f_measure > 0.8
    assert model.diagnostics.shift == (0, 0)


@pytest.mark.parametrize("level", [0, 128, 255])
@pytest.mark.parametrize(("since", "until"), [(0, 0.5), (5, 5.1), (5, 6.5)])
def test_blank_frames_leave_no_trace(level, since, until):
    footage = altered(stays(20, fps=10).frames(8), lambda frame: np.full_like(frame, level), since, until)
    assert counts(footage, since=max(until, 4)).f_measure > 0.88


def test_says_when_it_skips_and_when_it_relearns():
    model, notes = create("adaptive"), {}
    for t, frame, _ in altered(Scene(size=SIZE, fps=10).frames(4), lambda frame: frame[::-1], since=2):
        model.apply(frame, t)
        notes[round(t, 1)] = model.diagnostics
    (relearned,) = [t for t, note in notes.items() if note.relearning]
    assert 2 < relearned < 2.6
    assert [t for t, note in notes.items() if note.unusable] == [t for t in notes if 2 <= t < relearned]


@pytest.mark.parametrize("bands", [[0, 1, 2], [1]])
def test_an_idle_model_misses_no_frame_of_a_small_object(bands):
    model = create("adaptive")
    for index, (t, frame, _) in enumerate(Scene(size=SIZE).frames(24)):
        appears = t > 15 and index % 53 == 0
        if appears:
            frame[110:118, 60:68, bands] = 255
        assert model.apply(frame, t).any() == appears


def test_a_protected_region_outlasts_the_hold():
    scene, model = stays(20), create("adaptive", hold=3)
    assert isinstance(model, GuidedModel)
    counts(scene.frames(5), model=model)
    model.protect(cv2.dilate(scene.render(5)[1], np.ones((5, 5))))
    assert counts((item for item in scene.frames(12) if item[0] >= 5), since=11, model=model).recall > 0.85
    model.protect(None)
    assert counts((item for item in scene.frames(14) if item[0] >= 12), since=13, model=model).recall == 0
    with pytest.raises(ModelError, match="protected region"):
        model.protect(np.zeros((3, 3), np.uint8))
