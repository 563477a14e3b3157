import re

import av
import numpy as np
import pytest

from agent.errors import UserError
from agent.sources import open_source
from tests.agent.recordings import read_all, square_images, write_video

COUNT, FPS = 200, 10
GRAIN = np.random.default_rng(0).integers(0, 5, (COUNT, 64, 96, 3), np.uint8)
IMAGES = list(square_images(count=COUNT) + GRAIN)
FRAGMENTED = {"movflags": "frag_keyframe+empty_moov"}
KINDS = {
    "fragmented.mp4": ("h264", FRAGMENTED),
    "plain.mp4": ("h264", {"movflags": "faststart"}),
    "h264.ts": ("h264", None),
    "blu-ray.m2ts": ("h264", None),
    "hevc.ts": ("hevc", None),
    "mpeg2.ts": ("mpeg2video", None),
    "h264.mkv": ("h264", {"cluster_time_limit": "500"}),
    "h264.avi": ("h264", None),
}
ENCODERS = {
    "h264": {"x264-params": "keyint=10:qp=10"},
    "hevc": {"x265-params": "log-level=none:keyint=10:qp=10:open-gop=0", "preset": "ultrafast"},
    "mpeg2video": {"g": "10", "qmax": "1", "qmin": "1"},
}


def write(path, codec, options=None, cover=False):
    with av.open(str(path), "w", options=options) as container:
        films = [("mjpeg", "yuvj420p", IMAGES[:1])] * cover + [(codec, "yuv420p", IMAGES)]
        streams = [container.add_stream(name, FPS, ENCODERS.get(name, {})) for name, _, _ in films]
        for stream, (_, pixels, _) in zip(streams, films, strict=True):
            context = stream.codec_context
            context.width, context.height, context.pix_fmt = 96, 64, pixels
        for stream, (_, _, images) in zip(streams, films, strict=True):
            for image in images:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
            container.mux(stream.encode(None))
    return path


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    return {name: write(folder / name, *kind).read_bytes() for name, kind in KINDS.items()}


def play(path, content):
    path.write_bytes(content)
    frames = []
    with open_source(str(path)) as source, pytest.raises(UserError) as error:
        frames.extend(source)
    return frames, str(error.value)


def stated_loss(message):
    return sum(map(int, re.findall(r"about (\d+) frame", message)))


def is_right(frame, image):
    return np.abs(frame.image.astype(int) - image).mean() < 5


@pytest.mark.parametrize("name", KINDS)
def test_a_whole_file_has_no_loss(whole, tmp_path, name):
    (tmp_path / name).write_bytes(whole[name])
    assert [frame.t for frame in read_all(tmp_path / name)] == pytest.approx(np.arange(COUNT) / FPS)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", KINDS)
def test_a_hole_is_played_past_and_stated(whole, tmp_path, name, seed):
    content, random = bytearray(whole[name]), np.random.default_rng(seed)
    start, length = (int(len(content) * random.uniform(*shares)) for shares in ((0.2, 0.5), (0.1, 0.3)))
    content[start : start + length] = random.bytes(length) if seed % 2 else bytes(length)
    frames, message = play(tmp_path / name, content)
    assert len(frames) >= COUNT * (1 - length / len(content)) - 20
    assert (frames[-1].t, is_right(frames[-1], IMAGES[-1])) == (pytest.approx((COUNT - 1) / FPS), True)
    assert stated_loss(message) == pytest.approx(COUNT - len(frames), abs=2)
    since, until = map(float, re.search(r"between (\S+) s and (\S+) s", message).groups())
    assert [since, until] == pytest.approx(np.array([start, start + length]) / len(content) * COUNT / FPS, abs=2)


@pytest.mark.parametrize("name", KINDS)
def test_a_second_half_of_zeros_is_stated(whole, tmp_path, name):
    half = len(whole[name]) // 2
    frames, message = play(tmp_path / name, whole[name][:half].ljust(2 * half, b"\0"))
    assert len(frames) == pytest.approx(COUNT / 2, abs=10)
    assert float(re.search(r"truncated after (\S+) s", message)[1]) == pytest.approx(len(frames) / FPS, abs=0.5)
    assert stated_loss(message) == pytest.approx(COUNT - len(frames), rel=0.15)


@pytest.mark.parametrize("name", KINDS)
def test_a_file_that_lacks_only_its_last_frames_is_truncated(whole, tmp_path, name):
    (tmp_path / name).write_bytes(whole[name])
    with av.open(str(tmp_path / name)) as container:
        position = [packet.pos for packet in container.demux() if packet.size][-3]
    assert "truncated" in play(tmp_path / name, whole[name][: position + 30])[1]


@pytest.mark.parametrize("name", ["fragmented.mp4", "plain.mp4", "h264.mkv", "h264.avi"])
def test_bytes_behind_a_whole_file_are_no_loss(whole, tmp_path, name):
    (tmp_path / name).write_bytes(whole[name] + bytes(5000))
    assert len(read_all(tmp_path / name)) == COUNT


@pytest.mark.parametrize(
    "names",
    [("h264.ts", "mpeg2.ts"), ("mpeg2.ts", "hevc.ts", "h264.ts"), ("h264.ts",) * 2, ("hevc.ts", "blu-ray.m2ts")],
)
def test_joined_transport_streams_play_right(whole, tmp_path, names):
    (tmp_path / "joined.ts").write_bytes(b"".join(whole[name] for name in names))
    frames = read_all(tmp_path / "joined.ts")
    assert [frame.t for frame in frames] == pytest.approx(np.arange(COUNT * len(names)) / FPS)
    assert all(map(is_right, frames, IMAGES * len(names), strict=True))


def test_a_capture_that_starts_anywhere_has_lost_nothing(whole, tmp_path):
    (tmp_path / "a.ts").write_bytes(whole["h264.ts"][len(whole["h264.ts"]) // 3 :])
    assert is_right(read_all(tmp_path / "a.ts")[-1], IMAGES[-1])


@pytest.mark.parametrize(("name", "options"), [("a.ts", None), ("a.mkv", None), ("a.mp4", FRAGMENTED)])
def test_pauses_are_no_loss(tmp_path, name, options):
    ticks = np.cumsum(np.random.default_rng(0).choice([1, 1, 2, 30], 40)).tolist()
    frames = read_all(write_video(tmp_path / name, IMAGES[:40], ticks=ticks, options=options))
    assert [frame.t for frame in frames] == pytest.approx(np.subtract(ticks, ticks[0]) / FPS)


def test_a_still_in_the_first_track_is_not_the_film(tmp_path):
    assert len(read_all(write(tmp_path / "a.mkv", "h264", cover=True))) == COUNT
