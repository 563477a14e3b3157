"""What a guard must get right, through the whole pipeline with its defaults. Each kind comes in several variations."""

import math

import cv2
import numpy as np
import pytest

from agent.config import DetectionSettings
from agent.pipeline import Pipeline
from agent.sources import Frame
from algorithms.synthetic import Scene, Walker, add_walker
from algorithms.synthetic.disturbances import disturb
from algorithms.synthetic.walker import Outfit

GATE = {"lines": {"gate": [[0.6, 1], [0.6, 0]]}}
OUTFITS = Outfit(), Outfit(jacket=(150, 110, 40, 90)), Outfit(jacket=(60, 170, 190, 150), trousers=(40, 40, 40, 40))


def watch(footage, **settings):
    pipeline = Pipeline(DetectionSettings(**settings))
    return [pipeline.process(Frame(frame, t, n, frame.shape[1::-1])) for n, (t, frame, _) in enumerate(footage)]


def events(seen, kind):
    return [event for each in seen for event in each.events if event.event_type == kind]


def starts(seen):
    return [event.t for event in events(seen, "start")]


def with_car(footage, left_at, colour=(160, 60, 30), width=84):
    for t, frame, truth in footage:
        x, height = round(left_at(t)), width * 2 // 7
        cv2.rectangle(frame, (x, 205 - height), (x + width, 205), colour, -1)
        cv2.rectangle(
            frame, (x + width // 4, 205 - 5 * height // 3), (x + 3 * width // 4, 205 - height), (50, 45, 40), -1
        )
        for wheel in (x + width // 5, x + 4 * width // 5):
            cv2.circle(frame, (wheel, 205), height // 3, (20, 20, 20), -1)
        yield t, frame, truth


@pytest.mark.parametrize(
    ("fps", "colour", "pull"), [(5, (160, 60, 30), 20), (12, (230, 230, 230), 8), (2, (40, 40, 150), 30)]
)
def test_a_car_that_parks_is_said_to_be_absorbed_and_its_leaving_is_an_event(fps, colour, pull):
    def left_at(t):
        return min(-100 + 70 * (t - 4), 110) + pull * max(t - 30, 0) ** 2

    seen = watch(with_car(Scene(11, fps=fps).frames(45), left_at, colour), hold=8)
    (arrival, departure), (parking, end) = events(seen, "start"), events(seen, "end")
    assert (parking.reason, end.reason) == ("absorbed", "quiet")
    assert any(each.state == "parked" for update in events(seen, "update") for each in update.objects)
    assert 30 < departure.t <= 31.5
    assert departure.trigger["follows"] == arrival.trigger["track"]
    assert not seen[-1].working_mask.any()


@pytest.mark.parametrize(("fps", "height", "sway"), [(5, 0.5, 0.004), (10, 0.25, 0.003), (2, 0.7, 0.005)])
def test_someone_who_only_shifts_their_weight_outlasts_the_hold(fps, height, sway):
    standing = [(t, 0.5 + sway * (-1) ** t, 0.9) for t in range(7, 40, 3)]
    walker = Walker([(3, -0.1, 0.9), *standing, (44, 1.2, 0.9)], height)
    seen = watch(Scene(12, fps=fps, walkers=[walker]).frames(52), hold=8)
    assert len(starts(seen)) == 1
    assert events(seen, "end")[0].t > 44
    assert [[track.state for track in seen[fps * t].tracks] for t in (6, 35)] == [["moving"], ["standing"]]


@pytest.mark.parametrize(("fps", "pace"), [(1, 1), (2, 1), (1, 0.1), (2, 0.08)], ids=["1 fps", "2 fps", "10x", "12x"])
@pytest.mark.parametrize("kind", ["walker", "car"])
def test_an_object_that_never_overlaps_itself_is_one_track(kind, fps, pace):
    footage = Scene(13, fps=fps, walkers=[Walker.crossing(30, 37, height=0.25)] * (kind == "walker")).frames(40)
    footage = with_car(footage, lambda t: 55 * (t - 31), width=42) if kind == "car" else footage
    seen = watch((pace * t, frame, truth) for t, frame, truth in footage)
    assert {track.id for each in seen for track in each.tracks} == {1}


@pytest.mark.parametrize(("seed", "fps", "seconds"), [(14, 10, 6), (15, 5, 9), (16, 25, 5)])
def test_someone_who_comes_head_on_is_reported_within_a_second_and_a_half(seed, fps, seconds):
    def hallway():
        for t, frame, truth in Scene(seed, fps=fps).frames(7):
            height = 0.18 / (1 - 0.75 * (t - 4) / seconds)
            walker = Walker([(0, 0.5, 0.55 + 0.6 * height), (9, 0.5, 0.55 + 0.6 * height)], height)
            yield (t, frame, truth) if t < 4 else (t, *Scene(seed, walkers=[walker]).render(t))

    assert 4 < starts(watch(hallway()))[0] <= 5.5


@pytest.mark.parametrize("size", [(320, 240), (384, 216)])
@pytest.mark.parametrize(("seed", "fps"), [(17, 1), (18, 5), (19, 10)])
def test_a_walker_of_a_twentieth_of_the_height_is_reported(size, seed, fps):
    walker = Walker([(10, 0.2, 0.8), (20, 0.5, 0.85)], 0.05, OUTFITS[seed % 3])
    assert starts(watch(Scene(seed, size, fps=fps, walkers=[walker]).frames(16)))[0] > 10


@pytest.mark.parametrize(("fps", "reach"), [(5, 5), (10, 9)])
def test_blinds_that_sway_in_gusts_start_nothing(fps, reach):
    def room():
        for t, frame, truth in Scene(20, fps=fps).frames(60):
            push = reach * math.sin(2.2 * t) * max(math.sin(t / 3), 0) ** 2
            for x in range(200, 290, 12):
                cv2.line(frame, (x, 10), (round(x + push * (1 + x % 5 / 8)), 130), (205, 215, 220), 7, cv2.LINE_AA)
            yield t, frame, truth

    assert not starts(watch(room()))


@pytest.mark.parametrize("name", ["web", "foliage", "water"])
@pytest.mark.parametrize("seed", [21, 22])
def test_restless_scenery_does_not_keep_a_visitors_event_open(name, seed):
    footage = add_walker(Scene(seed, fps=5).frames(45), 0.04, seed, start=12, duration=8)
    seen = watch(disturb(footage, name, 0.7, seed, duration=90))
    assert [12 < t < 17 for t in starts(seen)] == [True]
    assert events(seen, "end")[0].t < 32


@pytest.mark.parametrize(("gain", "seconds", "fps"), [(1.5, 2.5, 10), (0.8, 5, 5), (2.5, 1.5, 25)])
def test_headlights_that_sweep_a_dim_place_start_nothing(gain, seconds, fps):
    y, x = np.indices((240, 320, 1))[:2]

    def place():
        for t, frame, truth in Scene(23, fps=fps, noise=5).frames(12):
            beam = np.exp(-(((x - 500 * (t - 5) / seconds + 90) / 55) ** 2) - ((y - 110) / 50) ** 2)
            yield t, (0.35 * frame * (1 + gain * beam)).clip(0, 255).astype(np.uint8), truth

    assert not starts(watch(place()))


def group(start, offsets, height):
    return [
        Walker(
            [(start, dx * height - 0.3, 0.9 + dy * height), (start + 8, dx * height + 1.3, 0.9 + dy * height)],
            height,
            outfit,
        )
        for (dx, dy), outfit in zip(offsets, OUTFITS, strict=False)
    ]


@pytest.mark.parametrize(("offset", "height"), [((0.16, -0.2), 0.4), ((0.17, 0), 0.3), ((-0.15, -0.12), 0.5)])
def test_two_who_walk_abreast_count_as_two(offset, height):
    seen = watch(Scene(24, fps=10, walkers=group(3, [(0, 0), offset], height)).frames(11), **GATE)
    assert seen[-1].states.lines["gate"].right == 2


@pytest.fixture(scope="module")
def after_three_walkers():
    """They teach the perspective. Then come a group of three, a car and a child."""
    singles = [Walker.crossing(2 + 2 * n, 7 + 2 * n, y, 0.4 * y) for n, y in enumerate((0.7, 0.95, 0.82))]
    walkers = [*singles, *group(13, [(0, 0), (0.17, -0.1), (-0.17, -0.06)], 0.35), Walker.crossing(30, 36, 0.9, 0.2)]
    return watch(with_car(Scene(25, fps=10, walkers=walkers).frames(35), lambda t: 90 * (t - 24), width=150), **GATE)


def test_the_perspective_splits_a_group_and_no_car(after_three_walkers):
    assert [after_three_walkers[10 * t].states.lines["gate"].right for t in (12, 22, 29)] == [3, 6, 7]


def test_the_perspective_tells_that_a_child_is_small(after_three_walkers):
    assert [each.relative_height for each in after_three_walkers[330].objects] == [pytest.approx(0.56, abs=0.08)]
    assert [each.relative_height for each in after_three_walkers[35].objects] == [None]


@pytest.mark.parametrize("fps", [5, 10])
def test_two_who_meet_and_turn_back_keep_their_ids(fps):
    paths = [(3, -0.1, 0.9), (7, 0.48, 0.9), (9, 0.48, 0.9), (13, -0.1, 0.9)]
    walkers = [Walker(paths), Walker([(t, 1 - x, y - 0.03) for t, x, y in paths], outfit=OUTFITS[2])]
    seen = watch(Scene(26, fps=fps, walkers=walkers).frames(12))
    before, after = ([each.id for each in sorted(seen[fps * t].tracks, key=lambda it: it.corners)] for t in (5, 11))
    assert before == after
    assert len(before) == 2


def test_a_walker_who_passes_a_van_that_is_too_large_is_reported():
    scene = Scene(27, fps=5, walkers=[Walker.crossing(12, 20, 0.35, 0.14)])
    seen = watch(with_car(scene.frames(18), lambda t: min(-240 + 90 * (t - 3), 40), width=230), max_area=0.1)
    assert any(track.area < 400 for each in seen[60:] for track in each.tracks)


def test_a_long_hold_ends_once():
    seen = watch(with_car(Scene(28, fps=1).frames(470), lambda t: min(-100 + 40 * (t - 20), 110)), hold=400)
    assert [event.reason for event in events(seen, "end")] == ["absorbed"]
    assert not seen[-1].motion


def test_what_a_model_never_absorbs_is_parked_once():
    class Difference:
        def apply(self, frame, t=None):
            return 255 * (cv2.absdiff(frame, empty).max(2) > 25).astype(np.uint8)

    empty, pipeline = Scene(29).background(), Pipeline(DetectionSettings(hold=5), model=Difference())
    footage = with_car(Scene(29, fps=5).frames(40), lambda t: min(-100 + 70 * (t - 4), 110))
    seen = [pipeline.process(Frame(frame, t, 0, (320, 240))) for t, frame, _ in footage]
    assert (len(starts(seen)), seen[-1].motion) == (1, False)


def test_someone_who_stands_is_still_there_after_a_stall():
    standing = [(t, 0.5 + 0.004 * (-1) ** t, 0.9) for t in range(7, 40, 3)]
    pipeline = Pipeline(DetectionSettings(hold=5))
    for t, frame, _ in Scene(30, fps=5, walkers=[Walker([(3, -0.1, 0.9), *standing], 0.5)]).frames(35):
        if t == 20:
            assert [event.reason for event in pipeline.finish("stalled")] == ["stalled"]
        seen = pipeline.process(Frame(frame, t, 0, (320, 240)))
    assert [track.id for track in seen.tracks] == [1]
    assert seen.motion


def test_frames_that_are_stamped_in_bursts_give_one_track_and_one_count():
    footage = Scene(31, fps=10, walkers=[Walker.crossing(4, 10)]).frames(10)
    seen = watch(((n // 5 / 2 + n % 5 / 1000, *shot[1:]) for n, shot in enumerate(footage)), **GATE)
    assert {track.id for each in seen for track in each.tracks} == {1}
    assert seen[-1].states.lines["gate"].right == 1


def test_a_bag_that_is_put_down_is_an_object_until_it_is_parked():
    def platform():
        walker = Walker([(3, -0.1, 0.9), (6, 0.5, 0.9), (8, 0.5, 0.9), (11, 1.2, 0.9)], 0.5)
        for t, frame, truth in Scene(32, fps=5, walkers=[walker]).frames(32):
            if t > 7:
                frame[186:216, 150:172][truth[186:216, 150:172] == 0] = (120, 40, 30)
            yield t, frame, truth

    seen = watch(platform(), hold=10)
    assert [track.corners for track in seen[5 * 15].tracks] == [pytest.approx((150, 186, 172, 216), abs=3)]
    assert [event.reason for event in events(seen, "end")] == ["absorbed"]
