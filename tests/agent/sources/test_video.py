import struct
import time
import wave
from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest

from agent.errors import UserError
from agent.sources import open_source, pictures
from tests.agent.recordings import cut, read_all, square_images, write_video

IMAGES = square_images()


def difference(first, second):
    return np.abs(first.astype(int) - second).mean()


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [
        ("a.mp4", "h264", "yuv420p"),
        ("bare.h264", "h264", "yuv420p"),
        ("reordered.avi", "h264", "yuv420p"),
        ("late_start.ts", "h264", "yuv420p"),
        ("a.mkv", "hevc", "yuv420p10le"),
        ("10:15 café [1].AVI", "mjpeg", "yuvj420p"),
    ],
)
def test_every_codec_gives_the_same_bgr_frames_and_times(tmp_path, monkeypatch, name, codec, pixels):
    write_video(tmp_path / name, IMAGES, codec=codec, pixels=pixels)
    monkeypatch.chdir(tmp_path)
    frames = read_all(name)
    assert [frame.index for frame in frames] == list(range(40))
    assert [frame.t for frame in frames] == pytest.approx(np.arange(40) / 10)
    assert difference(frames[30].image, IMAGES[30]) < 5


def test_a_variable_frame_rate_is_kept_unless_a_rate_is_given(tmp_path):
    path = write_video(tmp_path / "a.mkv", IMAGES[:4], ticks=[0, 1, 30, 32])
    assert [frame.t for frame in read_all(path)] == [0, 0.1, 3, 3.2]
    assert [frame.t for frame in read_all(path, fps=2)] == [0, 0.5, 1, 1.5]


def test_a_tag_that_is_not_utf8_does_no_harm(tmp_path):
    path = write_video(tmp_path / "a.avi", IMAGES)
    assert b"Lavf" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Lavf", "café".encode("latin-1")))
    assert len(read_all(path)) == len(IMAGES)


def test_an_odd_size_is_kept(tmp_path):
    images = square_images(size=(97, 63))
    frame = read_all(write_video(tmp_path / "a.mp4", images, pixels="yuv444p"))[30]
    assert frame.size == (97, 63)
    assert frame.image.flags.c_contiguous
    assert difference(frame.image, images[30]) < 5


def test_sixteen_bit_grey_keeps_its_values(tmp_path):
    image = np.arange(32 * 48, dtype=np.uint16).reshape(32, 48) * 40
    (frame,) = read_all(write_video(tmp_path / "a.mkv", [image], codec="ffv1", pixels="gray16le"))
    np.testing.assert_array_equal(frame.image, image, strict=True)


def test_a_phone_video_is_turned_upright_and_then_scaled(tmp_path):
    path = write_video(tmp_path / "a.mp4", IMAGES)
    data, one = path.read_bytes(), 1 << 16
    matrix = data.index(b"tkhd") + 44
    path.write_bytes(data[:matrix] + struct.pack(">5i", 0, one, 0, -one, 0) + data[matrix + 20 :])  # Clockwise.
    frame = read_all(path, working_size=lambda width, height: (width // 2, height // 2))[30]
    assert (frame.size, frame.image.shape) == ((64, 96), (48, 32, 3))
    assert difference(frame.full_image(), np.rot90(IMAGES[30], -1)) < 5


@pytest.mark.parametrize(("name", "options"), [("a.mkv", None), ("a.avi", None), ("a.mp4", {"movflags": "faststart"})])
def test_a_cut_off_video_gives_its_frames_and_then_says_so(tmp_path, name, options):
    path = cut(write_video(tmp_path / name, IMAGES, codec="mjpeg", pixels="yuvj420p", options=options))
    frames = []
    with open_source(str(path)) as source, pytest.raises(UserError, match="truncated after"):
        frames.extend(source)
    assert 15 < len(frames) < 30


def test_an_mp4_cut_before_its_index_is_refused(tmp_path):
    with pytest.raises(UserError, match="truncated"):
        open_source(str(cut(write_video(tmp_path / "a.mp4", IMAGES))))


def test_a_change_of_size_is_refused(tmp_path):
    parts = [
        write_video(tmp_path / "part.h264", images).read_bytes() for images in (IMAGES, square_images(size=(64, 48)))
    ]
    (tmp_path / "a.h264").write_bytes(b"".join(parts))
    with pytest.raises(UserError, match="from 96x64 to 64x48 at frame 40"):
        read_all(tmp_path / "a.h264")


@pytest.mark.parametrize("name", ["notes.txt", "notes.mp4"])
def test_text_is_not_a_video(tmp_path, name):
    (tmp_path / name).write_text("Some notes.\n" * 2000)
    with pytest.raises(UserError, match="not a video"):
        read_all(tmp_path / name)


def test_sound_is_not_a_video(tmp_path):
    with wave.open(str(tmp_path / "a.wav"), "w") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(1600))
    with pytest.raises(UserError, match="no video stream"):
        read_all(tmp_path / "a.wav")


def test_a_video_with_a_sound_track_plays_to_its_end(tmp_path):
    with av.open(str(tmp_path / "a.mp4"), "w") as file:
        film, sound = file.add_stream("mpeg4", rate=10, width=64, height=48), file.add_stream("aac", rate=8000)
        silence = av.AudioFrame.from_ndarray(np.zeros((2, 8000), np.float32), "fltp")
        silence.sample_rate = 8000
        for _ in range(10):
            file.mux(film.encode(av.VideoFrame.from_ndarray(np.zeros((48, 64, 3), np.uint8))))
        file.mux([*film.encode(), *sound.encode(silence), *sound.encode()])
    assert len(read_all(tmp_path / "a.mp4")) == 10


@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ((-1, 0, 0, 0, 1), np.fliplr),
        ((1, 0, 0, 0, -1), np.flipud),
        ((0, 1, 0, 1, 0), lambda image: image.swapaxes(0, 1)),
        ((0, -1, 0, -1, 0), lambda image: image.swapaxes(0, 1)[::-1, ::-1]),
    ],
)
def test_a_mirrored_video_is_shown_as_a_player_shows_it(tmp_path, matrix, shown):
    path = write_video(tmp_path / "a.mp4", IMAGES[20:21])
    data = path.read_bytes()
    at = data.index(b"tkhd") + 44
    path.write_bytes(data[:at] + struct.pack(">5i", *(entry << 16 for entry in matrix)) + data[at + 20 :])
    assert difference(read_all(path)[0].image, shown(IMAGES[20])) < 5


def test_a_transport_stream_whose_clock_wraps_is_whole(tmp_path):
    first = 2**33 // 9000 - 20
    frames = read_all(write_video(tmp_path / "a.ts", IMAGES, ticks=range(first, first + 40)))
    assert [frame.t for frame in frames] == pytest.approx(np.arange(40) / 10)


def test_an_avi_that_was_written_to_a_pipe_is_whole(tmp_path):
    path = write_video(tmp_path / "a.avi", IMAGES, codec="mjpeg", pixels="yuvj420p")
    data = path.read_bytes()
    at = data.index(b"strh") + 40
    path.write_bytes(data[:at] + struct.pack("<I", 2**30) + data[at + 4 :])
    with open_source(str(path)) as source:
        assert (source.length, len(list(source))) == (None, 40)


def test_threads_that_want_a_full_picture_take_turns_at_the_scaler(tmp_path, monkeypatch):
    class ExclusiveReformatter:
        users = 0

        def reformat(self, *arguments, **options):
            self.users += 1
            time.sleep(0.01)
            assert self.users == 1
            self.users -= 1
            return av.video.reformatter.VideoReformatter().reformat(*arguments, **options)

    monkeypatch.setattr(pictures, "VideoReformatter", ExclusiveReformatter)
    (frame,) = read_all(write_video(tmp_path / "a.mp4", IMAGES[20:21]), working_size=lambda *_: (24, 16))
    with ThreadPoolExecutor(4) as pool:
        assert all(difference(image, IMAGES[20]) < 5 for image in pool.map(lambda _: frame.full_image(), range(4)))
