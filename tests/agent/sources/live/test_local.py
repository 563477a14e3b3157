import itertools
import os
import sys

import cv2
import numpy as np
import pytest
import tifffile

from agent.errors import UserError

STAND_IN = """
import os, re, sys, time
line = " ".join(sys.argv)
if "--list-cameras" in line:
    sys.exit("0 : imx708\\n Modes: 'SRGGB10_CSI2P' : 2304x1296 [56.03 fps - (0, 0)/4608x2592 crop]")
if "fakesink" in line:
    sys.exit("GST_ARGUS: 3280 x 2464 FR = 21.000000 fps")
width, height = (int(re.findall(side + "[ =]([0-9]+)", line)[-1]) for side in ("width", "height"))
if "rpicam" in line:
    assert "--timeout 0" in line and "--codec yuv420" in line and "--flush" in line
    output, stride, red = open(sys.argv[sys.argv.index("--output") + 1], "wb", 0), -(-width // 128) * 128, (76, 85, 255)
else:
    assert "format=I420" in line
    print("GST_ARGUS: Creating output stream", flush=True)
    output, stride, red = open(int(re.search("fd=([0-9]+)", line)[1]), "wb", 0), -(-width // 8) * 8, (81, 90, 240)
open(sys.argv[0] + ".pids", "a").write(f"{os.getpid()} ")
frame = b""
for inside, outside, step in zip(red, (0, 128, 128), (1, 2, 2)):
    frame += (bytes([inside]) * (width // 2 // step)).ljust(stride // step, bytes([outside])) * (height // step)
for _ in range(3):
    output.write(frame[:1000])
    time.sleep(0.05)
    output.write(frame[1000:])
output.write(frame[:777])
time.sleep(float(os.environ["HANG"]))
sys.exit("ERROR: the camera is gone")
"""


@pytest.fixture
def programs(tmp_path, monkeypatch):
    for name in ("rpicam-vid", "gst-launch-1.0"):
        (tmp_path / name).write_text(f"#!{sys.executable}{STAND_IN}")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize(("hang", "complaint"), [(0, "the camera is gone"), (600, "gave no frame")])
@pytest.mark.parametrize("spec", ["picamera:", "jetson:1"])
def test_a_board_camera_gives_true_colours_and_is_restarted(programs, feed, monkeypatch, caplog, spec, hang, complaint):
    monkeypatch.setenv("HANG", str(hang))
    source = feed(spec, lambda width, height: (width // 2, height // 2), size=[384, 288], timeout=1)
    for frame in itertools.islice(filter(None, iter(source.poll, "never")), 5):
        assert (frame.size, frame.image.shape) == ((384, 288), (144, 192, 3))
        assert np.abs(frame.image[:, :94] - np.array([0, 0, 255])).max() <= 3
        assert np.abs(frame.full_image()[:, :188] - np.array([0, 0, 255])).max() <= 3
        assert frame.image[:, 98:].max() <= 3
    source.close()
    assert complaint in caplog.text
    assert [pid for pid in next(programs.glob("*.pids")).read_text().split() if os.path.exists(f"/proc/{pid}")] == []  # noqa: PTH110


@pytest.mark.parametrize(
    ("source", "settings", "cause"),
    [
        ("picamera:", {"size": [320, 240]}, "multiple of 128"),
        ("jetson:front", {}, "jetson:1"),
        ("raw:64x48:int7:-", {}, "uint8, uint16 or float32"),
        ("raw:64x48x33:uint8:-", {}, "33 bands"),
        ("watch:", {}, "which folder"),
        ("watch:.", {"view": "full"}, "Pi or Jetson camera only"),
        ("watch:.", {"size": [64, 48]}, "max_pixels"),
        ("watch:.", {"stack": [{"source": "a.mp4"}]}, "not both"),
    ],
)
def test_wrong_settings_are_refused_at_once(programs, feed, source, settings, cause):
    with pytest.raises(UserError, match=cause):
        feed(source, **settings)


def test_a_raw_pipe_keeps_its_place_through_a_pause_and_a_new_writer(tmp_path, feed, wait_until, caplog):
    os.mkfifo(pipe := tmp_path / "pipe")
    first, second = np.random.default_rng(0).integers(0, 2**16, (2, 6, 8, 5), np.uint16)
    source = feed(f"raw:8x6x5:uint16:{pipe}", timeout=0.5)
    frames = filter(None, iter(source.poll, "never"))
    source.poll()
    with pipe.open("wb", 0) as writer:
        writer.write(first.tobytes()[:101])
        wait_until(lambda: source.poll() is None and source.is_stalled)
        writer.write(first.tobytes()[101:] + b"half a frame")
        assert np.array_equal(next(frames).image, first)
    wait_until(lambda: "closed the pipe" in caplog.text)
    pipe.write_bytes(second.tobytes())
    assert np.array_equal(next(frames).image, second)


def test_a_watched_folder_gives_only_new_and_whole_files(tmp_path, feed):
    def save(name, value):
        tifffile.imwrite(tmp_path / name, np.full((5, 6, 8), value, np.uint16), photometric="minisblack")

    save("old.tif", 1)
    source = feed(f"watch:{tmp_path}")
    frames = iter(source)
    assert source.poll() is None
    (tmp_path / "b.tif").write_bytes((tmp_path / "old.tif").read_bytes()[:300])
    assert source.poll() is None
    for value in (2, 3):
        save("b.tif", value)
        assert np.array_equal(next(frames).image, np.full((6, 8, 5), value))
    save(".part.tif", 4)
    assert source.poll() is None
    (tmp_path / ".part.tif").rename(tmp_path / "a.tif")
    assert next(frames).image[0, 0, 0] == 4
    assert source.poll() is None


def test_a_watched_folder_may_change_its_bands(tmp_path, watch, wait_until):
    def saved_until(count, shape):
        cv2.imwrite(str(tmp_path / "part.png"), np.full(shape, 255, np.uint8))
        (tmp_path / "part.png").rename(tmp_path / f"{next(numbers)}.png")
        return len(door.events()) >= count

    door, numbers = watch(f"watch:{tmp_path}", timeout=30.0), itertools.count()
    wait_until(lambda: saved_until(1, (48, 64)))
    wait_until(lambda: saved_until(3, (48, 64, 3)))
    assert door.events() == [("start", None), ("end", "resized"), ("start", None)]


def test_a_pipe_keeps_its_writer_and_its_place_when_its_reader_is_replaced(tmp_path, feed):
    os.mkfifo(path := tmp_path / "pipe")
    first = feed(f"raw:4x4x1:uint8:{path}")
    first.poll()
    with path.open("wb", buffering=0) as writer:
        writer.write(bytes([1] * 16 + [2] * 8))
        assert next(iter(first)).image.max() == 1
        first.close()
        writer.write(bytes([2] * 8))
        assert next(iter(feed(f"raw:4x4x1:uint8:{path}"))).image.tolist() == [[2] * 4] * 4
