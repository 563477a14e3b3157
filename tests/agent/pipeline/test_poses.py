import json
from itertools import pairwise

import cv2
import numpy as np
import pytest

from agent.config import DetectionSettings
from agent.pipeline import Pipeline
from agent.pipeline.pose_search import ImmediateSearch, Turns
from agent.pipeline.poses import Poses, TrackedFrame
from agent.sources import Frame
from agent.state.outbox.clock import Moment
from agent.state.outbox.queued import as_sent
from algorithms.objects.tracking import Track
from tests.agent.detectors import Corners
from tests.agent.pipeline.test_privacy import WINDOW, with_secret
from tests.agent.recordings import read_all, square_images, write_video


def late(search, frames):
    """The search, with each result held back."""
    waiting = [[] for _ in range(frames)]

    def delayed(tracked):
        waiting.append(search(tracked))
        return waiting.pop(0)

    return delayed


def messages(pipeline, frames):
    return [json.loads(event.to_json()) for frame in frames for event in pipeline.process(frame).events]


def test_without_a_model_no_message_mentions_a_pose(bright_pipeline, film):
    events = messages(bright_pipeline(off_delay=0.2), film(".#####...."))
    assert events[0]["objects"]
    assert "pose" not in json.dumps(events)


@pytest.mark.parametrize(("max_pixels", "bands"), [("native", 3), (5000, 1)])
def test_parts_are_found_in_a_crop_and_reported_in_the_sources_pixels(bright_pipeline, film, max_pixels, bands):
    pipeline, detector = bright_pipeline(min_duration=0, max_pixels=max_pixels), Corners()
    pipeline.find_poses_with(ImmediateSearch(detector))
    (start,) = messages(pipeline, film(".#", size=(320, 240), bands=bands))
    assert start["objects"][0]["pose"] == start["best_pose"]
    assert start["best_pose"] == {
        "score": 0.6,
        "parts": {"first": [80, 60, 0.9], "2": [159, 179, 0.9], "hidden": None},
        "bones": [[0, 1], [1, 2]],
        "track": 1,
        "frame": 1,
        "t": 0.1,
        "box": [80, 60, 80, 120],
    }
    ((image, size, within, _),) = detector.calls
    assert (image.shape, size) == ((180, 140, 3), 120)
    assert 80 * 120 < np.count_nonzero(within) < 100 * 140


def test_a_late_pose_makes_one_update_and_the_end_has_the_best(bright_pipeline, film):
    pipeline = bright_pipeline(min_duration=0, off_delay=1)
    pipeline.find_poses_with(late(ImmediateSearch(Corners(confidence=lambda call: 0.9 if call == 20 else 0.3)), 4))
    start, posed, gone, end = messages(pipeline, film("#" * 40 + "." * 12))
    assert "pose" not in json.dumps(start)
    assert (posed["frame"], posed["objects"][0]["pose"]["frame"]) == (4, 0)
    assert (gone["objects"], end["event_type"]) == ([], "end")
    assert (end["best_pose"]["frame"], end["best_pose"]["score"]) == (19, 0.6)


def test_a_late_pose_is_not_given_to_the_next_event_or_track(bright_pipeline, film):
    pipeline = bright_pipeline(min_duration=0, off_delay=0)
    pipeline.find_poses_with(late(ImmediateSearch(Corners()), 4))
    seen = [pipeline.process(frame) for frame in film("#..###.")]
    assert [event.event_type for each in seen for event in each.events] == ["start", "end"] * 2
    assert not any(each.poses or any(event.best_pose for event in each.events) for each in seen)


def test_a_recording_is_searched_by_its_own_time(bright_pipeline, film):
    pipeline = bright_pipeline(min_duration=0)
    pipeline.find_poses_with(ImmediateSearch(Corners()))
    frames = [pipeline.process(frame).poses[1].frame for frame in film("#" * 30, fps=30)]
    assert {after - before for before, after in pairwise(sorted(set(frames)))} == {3}


def test_tracks_take_turns_unless_hidden_or_tiny():
    mask, turns = np.zeros((100, 100), np.uint8), Turns()
    kinds = [(1, 30, True), (2, 50, True), (3, 40, True), (4, 60, False), (5, 10, True)]
    tracks = [Track(number, (0, 0, side, side), side**2, (0, 0), 1, visible, {}) for number, side, visible in kinds]
    taken = [turns.take(TrackedFrame(Frame(mask, t, t, (100, 100)), mask, tracks)).id for t in range(6)]
    assert taken == [2, 3, 1, 2, 3, 1]


def test_a_shared_frame_is_converted_once():
    conversions = []
    frame = Poses.shareable(Frame(np.zeros((2, 2)), 0, 0, (4, 4), lambda: conversions.append(1) or np.zeros((4, 4))))
    assert (frame.full_image().shape, frame.full_image().shape, conversions) == ((4, 4), (4, 4), [1])


@pytest.mark.parametrize("max_pixels", ["native", 20_000])
def test_privacy_regions_never_reach_the_detector(tmp_path, max_pixels):
    def given(seed):
        images = list(with_secret(square_images(count=30, size=(326, 182)), seed))
        video = write_video(tmp_path / f"{seed}.mkv", images, codec="ffv1")
        pipeline, detector = Pipeline(DetectionSettings(max_pixels=max_pixels, privacy={"w": WINDOW})), Corners()
        pipeline.find_poses_with(ImmediateSearch(detector))
        messages(pipeline, read_all(video, working_size=pipeline.working_size))
        assert any(cv2.countNonZero(image[:, :, 0]) < within.size for image, _, within, _ in detector.calls), (
            "no overlap"
        )
        return [(image.tobytes(), size, within.tobytes()) for image, size, within, _ in detector.calls]

    assert given(0) == given(1)


def test_an_event_that_is_too_large_goes_without_its_best_pose(event):
    now = Moment.now()
    pose = {"score": 0, "parts": {"a" * 5000: None}, "bones": (), "track": 1, "frame": 0, "t": 0, "box": (0, 0, 1, 1)}
    payload = event("end", best_pose=pose)
    assert "best_pose" in json.loads(as_sent(payload, now, now, 6000))
    assert "best_pose" not in json.loads(as_sent(payload, now, now, 4000))
