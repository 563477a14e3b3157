import json
from dataclasses import replace
from datetime import datetime, timedelta, timezone

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.config import DetectionSettings
from agent.errors import UserError
from agent.pipeline import Pipeline
from agent.pipeline.drawing import draw_boxes
from agent.sources import Frame
from algorithms.background import Diagnostics, create
from algorithms.objects import decode_rle
from algorithms.objects.tracking import Tracker
from algorithms.synthetic import Scene, demo_scene
from tests.agent.recordings import square_images


def play(pipeline, frames):
    return [event for frame in frames for event in pipeline.process(frame).events]


@pytest.mark.parametrize("fps", [5, 10, 25])
def test_durations_are_seconds_at_any_frame_rate(bright_pipeline, film, fps):
    start, _emptied, end = play(
        bright_pipeline(min_duration=0.4), film("." * fps + "#" * (2 * fps + 1) + "." * 6 * fps, fps)
    )
    assert (start.event_type, start.id, start.seq, start.t) == ("start", "1", 0, pytest.approx(1.4))
    assert (end.event_type, end.id, end.seq, end.t) == ("end", "1", 2, pytest.approx(8))
    assert (end.reason, end.duration) == ("quiet", pytest.approx(2))


def test_an_event_ends_at_its_maximum_length_and_another_continues_it(bright_pipeline, film):
    pipeline = bright_pipeline(min_duration=0, max_duration=1)
    observations = [pipeline.process(frame) for frame in film("#" * 15 + "." * 10)]
    events = [event for each in observations for event in each.events if event.event_type != "update"]
    assert [(event.event_type, event.id, event.frame, event.reason, event.continues) for event in events] == [
        ("start", "1", 0, None, None),
        ("end", "1", 10, "max_duration", None),
        ("start", "2", 10, None, "1"),
        ("end", "2", 20, "max_duration", None),
    ]
    assert [each.states.motion for each in observations] == [True] * 20 + [False] * 5


def test_updates_tell_of_tracks_that_come_and_go_at_a_bounded_rate(bright_pipeline, film):
    events = play(bright_pipeline(min_duration=0), film("#" * 50 + "." * 50 + "#." * 50, fps=100))
    assert [(event.seq, event.frame) for event in events] == list(enumerate([0, 50, 100, 125, 150, 175]))
    assert [(event.event_type, len(event.objects)) for event in events[1:3]] == [("update", 0), ("update", 1)]


def test_an_object_that_is_too_large_is_counted_once_and_starts_nothing(bright_pipeline, film):
    pipeline = bright_pipeline(min_duration=0, max_area=0.1)
    assert play(pipeline, film("#####.")) == []
    assert pipeline.suppressed == {"too_large": 1}


def test_unusable_frames_neither_start_nor_end_an_event(bright_pipeline, film):
    class Doubting:
        def apply(self, frame, t):
            self.diagnostics = Diagnostics(unusable=t < 0.25 or 0.45 < t < 0.95)
            return frame

    events = play(bright_pipeline(Doubting(), min_duration=0, off_delay=0), film("#####.....##."))
    assert [(event.event_type, event.frame) for event in events] == [("start", 3), ("end", 12)]


def test_sensitivity_reaches_the_model_and_can_change_while_it_runs(film):
    model, trackers = create("adaptive"), []

    def new_tracker(*arguments):
        trackers.append(Tracker(*arguments))
        return trackers[-1]

    pipeline = Pipeline(DetectionSettings(sensitivity=0.2), model=model, new_tracker=new_tracker)
    pipeline.process(film(".")[0])
    assert (model.sensitivity, trackers[0].sensitivity) == (0.2, 0.2)
    pipeline.adjust(sensitivity=0.5)
    with pytest.raises(UserError, match="sensitivity: should be less than or equal to 1"):
        pipeline.adjust(sensitivity=2)
    assert (model.sensitivity, trackers[0].sensitivity, pipeline.settings.sensitivity) == (0.5, 0.5, 0.5)


@pytest.mark.parametrize(("hold", "is_held"), [(0.5, False), (60, True)])
@pytest.mark.parametrize("is_given", [False, True])
def test_hold_is_how_long_something_that_stopped_stays_foreground(hold, is_held, is_given):
    images = square_images(count=25)
    pipeline = Pipeline(DetectionSettings(hold=hold), model=create("adaptive") if is_given else None)
    for index, image in enumerate(images + images[-1:] * 80):
        observation = pipeline.process(Frame(image, index / 10, index, (96, 64)))
    assert observation.mask.any() == is_held


def test_a_covered_lens_is_tamper_and_not_motion_until_the_view_is_accepted():
    scene, pipeline = Scene(0, (160, 120), 3, 10), Pipeline(DetectionSettings())
    frames = [
        Frame(image if t < 8 else np.full_like(image, 70), t, index, scene.size)
        for index, (t, image, _) in enumerate(scene.frames(14))
    ]
    assert [(event.event_type, event.reason) for event in play(pipeline, frames)] == [("tamper", "covered")]
    assert (pipeline.states.tamper, pipeline.states.motion) == ("covered", False)
    pipeline.relearn()
    assert pipeline.process(replace(frames[-1], t=15)).states.tamper is None


def test_a_pause_shorter_than_the_off_delay_does_not_split_an_event(bright_pipeline, film):
    events = play(bright_pipeline(off_delay=1), film("####....####..........####"))
    assert [(event.event_type, event.id, event.frame) for event in events if event.event_type != "update"] == [
        ("start", "1", 3),
        ("end", "1", 21),
        ("start", "2", 25),
    ]


def test_a_speck_is_in_the_mask_but_is_no_object(bright_pipeline, film):
    observation = bright_pipeline(min_area=0.5, min_duration=0).process(film("#")[0])
    assert observation.mask.any()
    assert (observation.objects, observation.motion) == ((), False)


@given(st.text("#.", max_size=40), st.floats(0, 0.5), st.floats(0, 0.5))
def test_every_start_gets_exactly_one_end(bright_pipeline, film, script, min_duration, off_delay):
    pipeline = bright_pipeline(min_duration=min_duration, off_delay=off_delay)
    events = play(pipeline, film(script)) + pipeline.finish("shutdown") + pipeline.finish("shutdown")
    events = [event for event in events if event.event_type != "update"]
    expected = [(str(number + 1), kind) for number in range(len(events) // 2) for kind in ("start", "end")]
    assert [(event.id, event.event_type) for event in events] == expected


def test_an_event_is_one_line_of_json_in_the_sources_pixels(bright_pipeline, film):
    frame = film("#", size=(640, 480))[0]
    time = datetime(2027, 1, 2, 11, 15, 4, 120_000, timezone(timedelta(hours=1)))
    message = json.loads(bright_pipeline(min_duration=0).process(frame, time).events[0].to_json())
    mask = message.pop("mask")
    np.testing.assert_array_equal(decode_rle(mask["counts"], *mask["size"]), frame.image)
    assert message == {
        "schema": 1,
        "event_type": "start",
        "id": "1",
        "seq": 0,
        "camera": "camera",
        "reason": None,
        "time": "2027-01-02T10:15:04.120Z",
        "t": 0,
        "frame": 0,
        "size": [640, 480],
        "duration": 0,
        "zones": [],
        "entered_zones": [],
        "crossings": [],
        "continues": None,
        "trigger": {"track": 1, "seconds": 0},
        "objects": [
            {"track": 1, "box": [160, 120, 160, 240], "area": 160 * 240, "velocity": [2, 4]}
            | {"age": 0, "visible": True, "state": "moving", "zones": [], "dwell": {}}
        ],
    }


@given(st.integers(40, 900), st.integers(40, 700), st.sampled_from([1, 3, 7]))
def test_boxes_fit_the_mask_at_any_size(bright_pipeline, film, width, height, bands):
    observation = bright_pipeline(max_pixels=5000, min_duration=0).process(
        film("#", size=(width, height), bands=bands)[0]
    )
    assert observation.working_mask.size <= 5000
    assert observation.mask.shape == (height, width)
    assert [found.box for found in observation.objects] == [cv2.boundingRect(observation.mask)]


@pytest.mark.parametrize(
    ("max_pixels", "source", "working"),
    [(120_000, (400, 300), (400, 300)), (120_000, (1920, 1080), (384, 216)), ("native", (1920, 1080), (1920, 1080))],
)
def test_only_large_frames_are_scaled(max_pixels, source, working):
    assert Pipeline(DetectionSettings(model="mog2", max_pixels=max_pixels)).working_size(*source) == working


@pytest.mark.parametrize(("bands", "dtype"), [(1, np.uint8), (3, np.uint8), (3, np.uint16), (7, np.uint16)])
def test_any_frame_can_be_drawn_and_is_left_as_it_was(bright_pipeline, film, bands, dtype):
    frame = film("#", bands=bands, dtype=dtype)[0]
    before = frame.image.copy()
    picture = draw_boxes(bright_pipeline(min_duration=0).process(frame))
    outside, box, inside = [0, 0, 0], [60, 220, 60], [255, 255, 255]
    np.testing.assert_allclose(picture[[0, 12, 20], [0, 16, 20]], [outside, box, inside], atol=1)
    np.testing.assert_array_equal(frame.image, before)


def test_track_numbers_go_on_after_a_change_of_size():
    pipeline, numbers = Pipeline(DetectionSettings()), []
    for start, size in ((0, (320, 240)), (10, (240, 180))):
        pipeline.relearn()
        frames = (Frame(image, start + t, 0, size) for t, image, _ in demo_scene(size=size, fps=10).frames(4))
        numbers.append({found.track for frame in frames for found in pipeline.process(frame).objects})
    assert max(numbers[0]) < min(numbers[1])
