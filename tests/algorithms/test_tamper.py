import io
from functools import cache

import numpy as np
import pytest

from agent.sources import open_source
from algorithms.synthetic import Scene, add_walker
from algorithms.synthetic.disturbances import DISTURBANCES, disturb
from algorithms.synthetic.tampering import ATTACKS, HARMLESS, obscure
from algorithms.tamper import TamperDetector
from tests.public_data import DATA, needs_data

CAUSE = {"torch": "blinded", "turned": "moved", "defocus": "defocused"}


@cache
def empty(seconds=12, **scene):
    return list(Scene(3, fps=5, **scene).frames(seconds))


def watch(shots, detector=None):
    """The causes in the order of their appearance, and the times of the suspicious frames."""
    detector, changes, doubts = detector or TamperDetector(), [(0, None)], []
    for t, image, _ in shots:
        if (cause := detector.update(t, image)) != changes[-1][1]:
            changes.append((t, cause))
        if detector.suspicious:
            doubts.append(t)
    return changes[1:], doubts


def hold(detector, image, start, seconds, step=0.2):
    return [detector.update(t, image) for t in np.arange(start, start + seconds, step)][-1]


@pytest.mark.parametrize("attack", ATTACKS)
def test_an_attack_is_named_and_ends_when_the_view_returns(attack):
    ((on, cause), (off, after)), _ = watch(obscure(empty(), attack, 5, 3, 10))
    assert (cause, after) == (CAUSE.get(attack, "covered"), None)
    assert 5.5 < on < 8
    assert 10 < off < 11.5


@pytest.mark.parametrize("scene", [{"bands": 1}, {"bands": 7, "bits": 12}, {"size": (96, 64)}])
@pytest.mark.parametrize("unit_floats", [False, True])
def test_any_bands_type_and_size_will_do(scene, unit_floats):
    shots = obscure(empty(7, **scene), "torch", start=2)
    if unit_floats:
        shots = ((t, image / 2 ** scene.get("bits", 8), truth) for t, image, truth in shots)
    assert [cause for _, cause in watch(shots)[0]] == ["blinded"]


@pytest.mark.parametrize("name", HARMLESS)
def test_a_harmless_loss_of_view_is_not_even_suspicious(name):
    assert watch(obscure(empty(40), name, 5, 3, 37)) == ([], [])


@pytest.mark.parametrize("name", DISTURBANCES)
def test_a_disturbance_is_not_tamper_and_holds_back_no_walker(name):
    changes, doubts = watch(disturb(add_walker(empty(), 0.05, start=4), name, 0.5, 5, 3))
    assert changes == []
    assert doubts == [] or name == "grey_frames"


def test_suspicion_comes_within_a_quarter_of_a_second_and_a_brief_cover_is_no_tamper():
    view = empty()[0][1]
    changes, doubts = watch((i / 25, view // 255 + 70 if 51 <= i < 100 else view, None) for i in range(150))
    assert changes == []
    assert (doubts[0], doubts[-1]) == pytest.approx((51 / 25, 4), abs=0.25)


def test_privacy_regions_and_a_caption_hide_no_cover():
    def overlaid():
        for t, image, truth in obscure(empty(), "cloth", start=6):
            shown = image.copy()
            shown[:14, :130] = np.random.default_rng(0).integers(1, 256, (14, 130, 1))
            shown[40:110, 30:150] = shown[130:220, 170:300] = shown[150:200, 20:90] = 0
            yield t, shown, truth

    assert [cause for _, cause in watch(overlaid())[0]] == ["covered"]


def test_someone_before_the_only_detail_of_a_plain_room_is_not_suspicious():
    room = np.full((240, 320, 3), 150, np.uint8)
    room[60:190, 110:230] = np.random.default_rng(0).integers(1, 256, (130, 120, 1))
    visited, covered = room.copy(), np.full_like(room, 40)
    visited[30:, 95:245] = 40
    assert watch((i / 5, room if i < 50 else visited, None) for i in range(100)) == ([], [])
    assert watch((i / 5, room if i < 50 else covered, None) for i in range(100))[0][0][1] == "covered"


def test_tamper_outlasts_an_hour_and_a_restart_until_it_is_reset():
    view, first, second = empty()[0][1], TamperDetector(), TamperDetector()
    turned = np.roll(view, (90, 120), (0, 1))
    hold(first, view, 0, 5)
    assert hold(first, turned, 5, 3600, step=5) == "moved"
    np.savez(file := io.BytesIO(), **first.state())
    second.restore(np.load(io.BytesIO(file.getvalue())))
    assert second.update(0, turned) == hold(second, turned, 1, 10) == "moved"
    assert hold(second, view, 11, 2) is None
    first.reset()
    assert hold(first, turned, 4000, 10) is None
    assert hold(first, view, 4010, 5) == "moved"


def test_a_cover_from_the_day_can_come_off_at_night():
    night, detector = empty()[0][1], TamperDetector()
    day = np.roll(night, (90, 120), (0, 1))
    hold(detector, night, 0, 7300, step=1)
    for second in range(600):
        assert detector.update(7300 + second, night + second / 600 * (day - night.astype(float))) is None
    assert hold(detector, np.full_like(day, 70), 7900, 5) == "covered"
    assert hold(detector, night, 7905, 4) is None


@pytest.mark.parametrize("damage", [{"version": np.array(2)}, {"weights": np.zeros(3)}, {"cause": np.array(9)}])
def test_a_foreign_state_is_refused(damage):
    with pytest.raises(ValueError, match=next(iter(damage))):
        TamperDetector().restore(TamperDetector().state() | damage)


@pytest.mark.parametrize("image", [np.ones((1, 1), np.uint8), np.full((9, 9), np.nan), np.zeros((50, 2, 4), np.uint16)])
def test_a_view_with_nothing_to_judge_by_is_never_tamper(image):
    assert hold(TamperDetector(), image, 0, 10) is None


@needs_data
def test_people_who_fill_much_of_a_real_view_are_not_suspicious():
    with open_source(str(DATA / "masks/Board/input")) as source:
        assert watch((frame.t, frame.image, None) for frame in source) == ([], [])
