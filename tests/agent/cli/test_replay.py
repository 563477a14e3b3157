import json

import numpy as np
import pytest
import tifffile

from tests.agent.recordings import cut, read_all, square_images, square_scene, write_images, write_video


@pytest.fixture
def replay(stillwatch):
    return lambda *arguments: stillwatch("replay", "--model", "mog2", *arguments)


@pytest.fixture
def frames(tmp_path):
    return write_images(tmp_path / "frames", square_images())


def events(result):
    messages = map(json.loads, result.out.splitlines())
    return [(event["event_type"], event["reason"]) for event in messages if event["event_type"] != "update"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_events_are_json_lines_and_the_same_every_time(replay, frames):
    result = replay(frames)
    assert (result.status, events(result)) == (0, [("start", None), ("end", "end_of_source")])
    assert replay(frames) == result


def test_a_large_video_gives_masks_and_a_video_at_its_own_size(replay, tmp_path):
    images, truths = zip(*square_scene(count=24, size=(640, 360)), strict=True)
    clip = write_video(tmp_path / "in.mkv", images, ticks=[*range(23), 50])
    result = replay(clip, "--masks", tmp_path / "new/masks", "--video", tmp_path / "new/out.mp4")
    assert result == replay(clip)
    masks, annotated = read_all(tmp_path / "new/masks"), read_all(tmp_path / "new/out.mp4")
    assert len(masks) == 24
    assert set(np.unique(masks[15].image)) == {0, 255}
    assert (masks[15].image == truths[15]).mean() > 0.98
    assert [frame.t for frame in annotated] == [frame.t for frame in read_all(clip)]
    assert annotated[15].image[truths[15] > 0][:, 1].mean() < 160, "the square's green, 200, is tinted away"


def test_seven_deep_bands_of_an_odd_size_are_annotated(replay, tmp_path):
    for number, image in enumerate(square_images(size=(97, 63))):
        tifffile.imwrite(tmp_path / f"{number}.tif", np.dstack([image, image, image[..., 0]]).astype(np.uint16) * 16)
    assert replay(tmp_path, "--video", tmp_path / "out.mkv").status == 0
    annotated = read_all(tmp_path / "out.mkv")
    assert (len(annotated), annotated[0].size) == (40, (98, 64))
    assert 40 < annotated[5].image.mean() < 160


def test_a_recording_that_breaks_off_still_ends_its_event(replay, frames, tmp_path):
    cut(frames / "in000038.png", 0)
    result = replay(frames, "--video", tmp_path / "out.mp4")
    assert (result.status, events(result)) == (2, [("start", None), ("end", "error")])
    assert len(read_all(tmp_path / "out.mp4")) == 37


def test_the_settings_file_is_used(replay, frames, tmp_path):
    (tmp_path / "settings.toml").write_text("[detection]\nmin_duration = 60")
    result = replay(frames, "--config", tmp_path / "settings.toml")
    assert (result.status, result.out) == (0, "")


def test_earlier_masks_are_replaced_whole_and_only_on_request(replay, frames, tmp_path):
    masks = tmp_path / "masks"
    replay(frames, "--masks", masks)
    assert "--overwrite" in replay(frames / "*1.png", "--masks", masks).err
    assert len(contents(masks)) == 40
    assert replay(frames / "*1.png", "--masks", masks, "--overwrite").status == 0
    assert len(contents(masks)) == 4


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("in.mp4 --video link.mp4 --overwrite", "one of the inputs"),
        ("masks --masks masks --overwrite", "the source itself"),
        ("in.mp4 --masks frames --overwrite", "other files"),
        ("frames --video in.mp4", "add --overwrite"),
        ("frames --masks masks --overwrite --video out.gif", "end its name in .mp4"),
        ("frames --masks new --video new/out.mp4", "masks alone"),
        ("frames --masks in.mp4", "cannot write in.mp4"),
        ("frames --video in.mp4/out.mp4", "cannot write in.mp4/out.mp4"),
    ],
)
def test_a_refused_output_changes_no_file(replay, frames, tmp_path, monkeypatch, command, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "link.mp4").symlink_to(write_video(tmp_path / "in.mp4", square_images(count=2)))
    write_images(tmp_path / "masks", square_images(count=2), "mask{:08}.png")
    before = contents(tmp_path)
    result = replay(*command.split())
    assert result.status == 2
    assert cause in result.err
    assert contents(tmp_path) == before
