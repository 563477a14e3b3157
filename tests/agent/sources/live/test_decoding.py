"""What comes out of real encoders and demuxers: timestamps, frozen pictures, and memory that is safe to keep."""

import io
import time
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest

from agent.config.cameras import SourceSettings
from agent.errors import UserError
from agent.sources import Frame
from agent.sources.live.decoding import DecodedSource
from agent.sources.live.folder import WatchedFolder
from agent.sources.live.freeze import FreezeDetector

FPS = 5
ROOM = cv2.resize(np.random.default_rng(0).integers(30, 220, (12, 16, 3), np.uint8), (128, 96))


class Decoded(DecodedSource):
    name, _can_pile_up = "decoded", False

    def __init__(self, container, working_size=None):
        super().__init__(SourceSettings(source="-"), working_size)
        self._container = container

    def connect(self):
        return self._decode(self._container)


def encoded(images, codec="libx264", container="mpegts", **options):
    with av.open(data := io.BytesIO(), "w", container) as output:
        stream = output.add_stream(codec, FPS, {"g": str(2 * FPS), "bf": "0", "threads": "1"} | options)
        codec_context = stream.codec_context
        codec_context.width, codec_context.height = 128, 96
        codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for image in images:
            output.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        output.mux(stream.encode())
    return av.open(io.BytesIO(data.getvalue()), format=container)


def decoded(*arguments, **options):
    with encoded(*arguments, **options) as container:
        return list(filter(None, Decoded(container).connect()))


def noisy(seconds, sigma=2.0):
    rng = np.random.default_rng(seconds)
    return [np.uint8(np.clip(ROOM + rng.normal(0, sigma, ROOM.shape), 0, 255)) for _ in range(seconds * FPS)]


def frozen_seconds(frames, fps=FPS):
    detector, seconds = FreezeDetector(10.0), []
    for tick, frame in enumerate(frames):
        detector.observe(frame, tick / fps)
        seconds += [tick / fps] * detector.is_frozen
    return seconds


def raw(images):
    return [Frame(image, 0, 0, image.shape[1::-1]) for image in images]


def test_a_streams_own_timestamps_are_passed_on_and_invented_ones_are_not():
    assert np.diff([frame.stamp for frame in decoded(noisy(2))]) == pytest.approx([1 / FPS] * 9)
    assert [frame.stamp for frame in decoded(noisy(2), "mjpeg", "mjpeg")] == [None] * 10


@pytest.mark.parametrize(
    "through",
    [
        raw,
        lambda images: decoded(images, "mjpeg", "mjpeg", qmin="3", qmax="3"),
        lambda images: decoded(images, crf="20"),
    ],
    ids=["raw", "mjpeg", "h264"],
)
def test_a_frozen_sensor_is_noticed_and_so_is_its_recovery(through):
    seconds = frozen_seconds(through(noisy(30) + [ROOM] * 50 * FPS + noisy(10)))
    assert 60 <= seconds[0] <= 70
    assert 79 <= seconds[-1] <= 82


@pytest.mark.parametrize("rate", [{"crf": "23"}, {"qp": "30"}, {"b": "20k"}, {"b": "500k", "tune": "zerolatency"}])
@pytest.mark.parametrize("scene", ["noiseless", "quiet", "visited"])
def test_a_still_scene_from_a_good_encoder_is_not_frozen(scene, rate):
    images = noisy(100, 0.5) if scene == "quiet" else [ROOM.copy() for _ in range(100 * FPS)]
    if scene == "visited":
        for tick, image in enumerate(images[: 30 * FPS]):
            image[30:70, tick % 110 : tick % 110 + 15] = 255
    assert not frozen_seconds(decoded(images, **rate))


def test_a_black_night_with_a_caption_is_not_frozen():
    night = cv2.putText(np.full((240, 320, 3), (16, 2, 30), np.uint8), "Yard", (5, 20), 0, 0.6, (255, 255, 255))
    assert not frozen_seconds(raw([night] * 60 * FPS))


@pytest.mark.parametrize("image", [ROOM, np.uint16(ROOM[..., 0] // 64) + 29000, np.where(ROOM > 200, np.nan, ROOM)])
def test_a_picture_that_is_frozen_from_the_start_is_noticed_at_a_low_rate(image):
    assert frozen_seconds(raw([image] * 5), fps=1 / 60) == [180, 240]


def test_what_ffmpeg_hands_over_after_a_timeout_is_no_sign_of_life(monkeypatch):
    def demux(stream):
        for count, packet in enumerate(container.demux(stream)):
            now[0] += 10 if count == 4 else 0.2
            yield packet

    now, frames = [0.0], []
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    with encoded(noisy(2), "mjpeg", "mjpeg") as container:
        stalling = SimpleNamespace(streams=container.streams, format=container.format, demux=demux)
        with pytest.raises(UserError, match="no answer for 10 s"):
            frames.extend(Decoded(stalling).connect())
    assert len(frames) == 4


def test_a_devices_picture_follows_a_damaged_one_and_does_not_share_the_drivers_buffer():
    with av.open(
        io.BytesIO(ROOM.tobytes()), "r", "rawvideo", {"video_size": "128x96", "pixel_format": "bgr24"}
    ) as file:
        buffer = next(file.demux())
        kind = SimpleNamespace(name="video4linux2,v4l2", flags=0)
        device = SimpleNamespace(streams=file.streams, format=kind, demux=lambda _: iter([av.Packet(), buffer]))
        (frame,) = filter(None, Decoded(device, lambda *_: (64, 48)).connect())
        buffer.update(bytes(buffer.size))
    assert frame.index == 1
    assert np.array_equal(frame.full_image(), ROOM)


def test_a_watched_folder_gives_every_file_of_a_batch_in_order(tmp_path, wait_until):
    frames = WatchedFolder(SourceSettings(source=f"watch:{tmp_path}"), None).connect()
    assert next(frames) is None
    for value in range(40):
        cv2.imwrite(str(tmp_path / f"{value}.png"), np.full((4, 4), value, np.uint8))
    given = []
    wait_until(lambda: given.extend(filter(None, [next(frames) for _ in range(5)])) or len(given) >= 40)
    assert [(frame.index, frame.image[0, 0]) for frame in given] == [(value, value) for value in range(40)]
