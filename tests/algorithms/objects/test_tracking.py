"""Identity on drawn masks, and confirmation on generated footage."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from algorithms.background import Diagnostics, create
from algorithms.objects.tracking import MAX_TRACKS, Tracker
from algorithms.synthetic import Scene, Walker, add_walker
from algorithms.synthetic.disturbances import DISTURBANCES, disturb

SIZE = (320, 240)


def follow(boxes_at, seconds, fps=10, tracker=None, since=4.0):
    """Time: {id: track}, for masks of the (x, y, width, height) boxes that `boxes_at(t)` gives from time 0."""
    tracker, seen = tracker or Tracker(SIZE), {}
    for index in range(round(-since * fps), round(seconds * fps) + 1):
        t, mask = index / fps, np.zeros(SIZE[::-1], np.uint8)
        for x, y, width, height in np.rint(boxes_at(t)).astype(int) if t >= 0 else ():
            mask[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)] = 255
        seen[t] = {track.id: track for track in tracker.update(t + since, mask // 2 + 60, mask)}
    return seen


def ids(seen):
    return {number for tracks in seen.values() for number in tracks}


@pytest.mark.parametrize("fps", [5, 10, 25])
def test_a_track_reports_its_box_area_velocity_and_age(fps):
    seen = follow(lambda t: [(20 + 40 * t, 100 - 10 * t, 20, 50)], 3, fps)
    (track,) = seen[3].values()
    assert (track.id, track.corners, track.area, track.visible) == (1, (140, 70, 160, 120), 1000, True)
    assert track.velocity == pytest.approx((40, -10), abs=2)
    assert track.age == pytest.approx(3)
    assert not seen[0.2]
    assert seen[0.6]


@pytest.mark.parametrize("fps", [5, 25])
def test_ids_survive_a_crossing(fps):
    seen = follow(lambda t: [(20 + 40 * t, 100, 20, 50), (260 - 30 * t, 105, 20, 50)], 6, fps)
    rightward = min(seen[2], key=lambda number: seen[2][number].corners)
    assert ids(seen) == set(seen[3.4]) == {1, 2}
    assert seen[6][rightward].corners[0] == 260


@pytest.mark.parametrize("fps", [10, 25])
def test_someone_who_enters_foot_first_starts_with_their_real_velocity(fps):
    def entering(t):
        height = 20 if t < 0.25 else 100
        return [(40 * t - 26, 200 - height, 30, height)]

    seen = follow(entering, 2, fps)
    velocities = [track.velocity for tracks in seen.values() for track in tracks.values()]
    assert len(velocities) > fps
    assert np.abs(np.subtract(velocities, (40, 0))).max() < 8


def test_an_id_survives_a_pillar():
    def behind_a_pillar(t):
        x = 20 + 40 * t
        return [(x, 100, min(20, 120 - x), 50)] if x < 120 else [(max(x, 170), 100, min(20, x - 150), 50)]

    seen = follow(lambda t: [box for box in behind_a_pillar(t) if box[2] > 0], 6)
    assert ids(seen) == set(seen[6]) == {1}
    assert not seen[3][1].visible


def test_a_body_that_falls_into_pieces_stays_one_track():
    def pieces(t):
        x = 20 + 40 * t
        return [(x, 100, 20, 20), (x, 130, 20, 25)] if t > 2 else [(x, 100, 20, 55)]

    seen = follow(pieces, 5)
    assert ids(seen) == {1}
    assert seen[5][1].corners == (220, 100, 240, 155)


def test_two_who_part_become_two_tracks():
    seen = follow(
        lambda t: [(20 + 40 * t, 100, 20, 50), (38 + 40 * min(t, 3) - 40 * max(t - 3, 0) - 20, 100, 20, 50)], 5
    )
    assert (len(seen[2]), set(seen[5])) == (1, {1, 2})


def test_a_track_stands_still_for_as_long_as_its_blob_and_ends_after_it():
    seen = follow(lambda t: [(20 + 40 * min(t, 2), 100, 20, 50)] if t < 100 else [], 103, fps=5)
    assert ids(seen) == set(seen[99]) == {1}
    assert not seen[103]


@pytest.mark.parametrize(
    "boxes_at",
    [
        lambda t: [(100 + 3 * t, 100, 20, 50)],
        lambda t: [(150 - 2 * t, 100 - 4 * t, 20 + 4 * t, 40 + 8 * t)],
        lambda t: [(-90 + 400 * t, 100, 90, 35)],
        lambda t: [(100, -30 + 100 * t, 14, 14)],
    ],
    ids=["slow", "head-on", "fast car", "small, from above"],
)
def test_in_a_calm_scene_anything_that_moves_is_confirmed(boxes_at):
    assert ids(follow(boxes_at, 4)) == {1}


def test_a_busy_road_does_not_silence_itself():
    def cars(t):
        return [(-60 + 200 * (t - k), 60 + 70 * (k % 2), 60, 28) for k in range(max(int(t) - 2, 0), int(t) + 1)]

    assert len(ids(follow(cars, 29.9))) == 30


@pytest.mark.parametrize(
    ("boxes_at", "rejection"),
    [
        (lambda t: [(100, 100, 60, 60)] if t < 3 else [], "in_place"),
        (lambda t: [(100 + 200 * t, 100, 60, 60)] if t < 0.15 else [], "too_brief"),
        (lambda t: [(100 + 10 * t, 100, 6, 6)] if t < 3 else [], "too_small"),
    ],
)
def test_what_is_not_confirmed_is_counted_by_its_cause(boxes_at, rejection):
    tracker = Tracker(SIZE, min_area=0.001)
    assert not ids(follow(boxes_at, 4, tracker=tracker))
    assert tracker.suppressed == {rejection: 1}


def test_more_sensitivity_confirms_sooner():
    def first(sensitivity):
        seen = follow(lambda t: [(100 + 4 * t, 100, 20, 50)], 12, tracker=Tracker(SIZE, sensitivity=sensitivity))
        return min((t for t, tracks in seen.items() if tracks), default=np.inf)

    assert first(1) < first(0.5) < first(0)


def test_an_unusable_frame_changes_nothing():
    tracker, blank = Tracker(SIZE), np.zeros(SIZE[::-1], np.uint8)
    last = follow(lambda t: [(20 + 40 * t, 100, 20, 50)], 2, tracker=tracker)[2]
    assert tracker.update(6.1, blank, blank, Diagnostics(unusable=True)) == [last[1]]


def test_the_clutter_is_saved_and_anything_else_is_refused():
    tracker, restored = Tracker(SIZE), Tracker(SIZE)
    rng = np.random.default_rng(0)
    follow(lambda t: [(*rng.uniform(0, 220, 2), 6, 6)], 3, tracker=tracker)
    restored.restore(tracker.state())
    assert restored.state()["births"].sum() == tracker.state()["births"].sum() > 1.5
    with pytest.raises(ValueError, match="tracker"):
        restored.restore(tracker.state() | {"births": np.zeros(3)})


def test_a_state_of_version_1_keeps_its_clutter():
    tracker, visits = Tracker(SIZE), np.full((30, 40), 2, np.float32)
    old = {"births": np.ones((6, 8), np.float32), "visits": visits, "watched": np.array(9.0), "version": np.array(1)}
    tracker.restore(old)
    assert np.array_equal(tracker.state()["visits"], visits)
    assert tracker.state()["version"] == 2


@pytest.mark.parametrize(
    "convert",
    [
        lambda image: 8000 + image.astype(np.uint16),
        lambda image: np.where(np.arange(SIZE[0]) % 7, image, np.nan).astype(np.float32) / 255,
        lambda image: np.dstack([image] * 7).astype(float),
    ],
    ids=["thermal", "floats with NaN", "seven bands"],
)
def test_any_kind_of_frame_gives_a_track_with_finite_measurements(convert):
    tracker = Tracker(SIZE)
    for index in range(70):
        mask = np.zeros(SIZE[::-1], np.uint8)
        mask[100:150, 4 * index - 140 : 4 * index - 120] = 255 * (index > 40)
        tracks = tracker.update(index / 10, convert(mask // 2 + 60), mask)
    assert [track.id for track in tracks] == [1]
    assert np.isfinite(list(tracks[0].measurements.values())).all()


@settings(max_examples=30, deadline=None)
@given(seed=st.integers(0, 2**32 - 1), count=st.sampled_from([3, 40, 500]), fps=st.sampled_from([1, 10]))
def test_tracks_are_bounded_unique_and_inside_the_picture(seed, count, fps):
    rng = np.random.default_rng(seed)
    start = np.c_[rng.uniform(0, 300, (count, 2)), rng.uniform(3, 400 / count + 8, (count, 2))]
    velocity = np.c_[rng.normal(0, 30, (count, 2)), np.zeros((count, 2))]
    for tracks in follow(lambda t: start + velocity * t, 15 / fps, fps, Tracker(SIZE, sensitivity=1)).values():
        assert len(tracks) <= MAX_TRACKS
        assert list(tracks) == sorted(tracks)
        for left, top, right, bottom in (track.corners for track in tracks.values()):
            assert 0 <= left < right <= SIZE[0]
            assert 0 <= top < bottom <= SIZE[1]


def first_confirmed(footage):
    model, tracker = create("adaptive"), Tracker(SIZE)
    return next(
        (t for t, frame, _ in footage if tracker.update(t, frame, model.apply(frame, t), model.diagnostics)), None
    )


@pytest.mark.parametrize("name", DISTURBANCES)
def test_a_disturbance_alone_is_no_object(name):
    assert first_confirmed(disturb(Scene(7, fps=10).frames(12), name, seed=7, start=5)) is None


@pytest.mark.parametrize("name", ["lamp_on", "cloud", "sun_patch", "rain", "snow", "shake", "night_noise"])
def test_a_small_walker_who_arrives_with_a_disturbance_is_confirmed_within_a_second(name):
    footage = add_walker(Scene(7, fps=10).frames(7), share=0.003, seed=7, start=5)
    assert 5 < first_confirmed(disturb(footage, name, seed=7, start=5)) <= 6


@pytest.mark.parametrize("name", ["rain", "snow", "foliage"])
def test_a_car_is_confirmed_in_weather(name):
    def road():
        for t, frame, truth in Scene(7, fps=10).frames(11):
            x = round(160 * (t - 8))
            frame[180:215, max(x - 80, 0) : max(x, 0)] = (160, 60, 30)
            yield t, frame, truth

    assert 8 < first_confirmed(disturb(road(), name, seed=7, start=4)) <= 9.5


def test_two_people_who_cross_keep_their_ids():
    walkers = [Walker.crossing(4, 12), Walker([(4, 1.1, 0.88), (12, -0.1, 0.88)])]
    model, tracker, last = create("adaptive"), Tracker(SIZE), {}
    for t, frame, _ in Scene(fps=10, walkers=walkers).frames(11):
        for track in tracker.update(t, frame, model.apply(frame, t), model.diagnostics):
            last.setdefault(track.id, []).append(track.corners[0])
    assert sorted(np.sign(xs[-1] - xs[0]) * (abs(xs[-1] - xs[0]) > 200) for xs in last.values()) == [-1, 1]
