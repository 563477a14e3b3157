import json
from datetime import datetime, timedelta, timezone

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.config import DetectionSettings
from agent.pipeline import Pipeline
from agent.pipeline.drawing import draw_boxes
from algorithms.objects import decode_rle


def play(pipeline, frames):
    return [event for frame in frames for event in pipeline.process(frame).events]


@pytest.mark.parametrize("fps", [5, 10, 25])
def test_durations_are_seconds_at_any_frame_rate(bright_pipeline, film, fps):
    start, end = play(bright_pipeline(min_duration=0.4), film("." * fps + "#" * (2 * fps + 1) + "." * 6 * fps, fps))
    assert (start.event_type, start.id, start.seq, start.t) == ("start", "1", 0, pytest.approx(1.4))
    assert (end.event_type, end.id, end.seq, end.t) == ("end", "1", 1, pytest.approx(8))
    assert (end.reason, end.duration) == ("quiet", pytest.approx(2))


def test_a_flicker_is_counted_but_starts_no_event(bright_pipeline, film):
    pipeline = bright_pipeline()
    assert play(pipeline, film(".##.#..##.")) == []
    assert pipeline.suppressed == {"too_brief": 3}


def test_a_pause_shorter_than_the_off_delay_does_not_split_an_event(bright_pipeline, film):
    events = play(bright_pipeline(off_delay=0.5), film("####....#.....####"))
    assert [(event.event_type, event.id, event.frame) for event in events] == [
        ("start", "1", 3),
        ("end", "1", 13),
        ("start", "2", 17),
    ]


def test_a_speck_is_in_the_mask_but_is_no_object(bright_pipeline, film):
    observation = bright_pipeline(min_area=0.5, min_duration=0).process(film("#")[0])
    assert observation.mask.any()
    assert (observation.objects, observation.motion) == ((), False)


@given(st.text("#.", max_size=40), st.floats(0, 0.5), st.floats(0, 0.5))
def test_every_start_gets_exactly_one_end(bright_pipeline, film, script, min_duration, off_delay):
    pipeline = bright_pipeline(min_duration=min_duration, off_delay=off_delay)
    events = play(pipeline, film(script)) + pipeline.finish("shutdown") + pipeline.finish("shutdown")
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
        "objects": [{"box": [160, 120, 160, 240], "area": 160 * 240}],
    }


@given(st.integers(40, 900), st.integers(40, 700), st.sampled_from([1, 3, 7]))
def test_boxes_fit_the_mask_at_any_size(bright_pipeline, film, width, height, bands):
    observation = bright_pipeline(max_pixels=5000).process(film("#", size=(width, height), bands=bands)[0])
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
    picture = draw_boxes(bright_pipeline().process(frame))
    outside, box, inside = [0, 0, 0], [60, 220, 60], [255, 255, 255]
    np.testing.assert_allclose(picture[[0, 12, 20], [0, 16, 20]], [outside, box, inside], atol=1)
    np.testing.assert_array_equal(frame.image, before)
