"""What the camera programs of a Pi and a Jetson are asked for, and how they are stopped."""

import itertools
import sys

import pytest

from agent.config import CameraSettings
from agent.errors import UserError
from agent.sources.live.sensor_modes import jetson_modes, pi_modes, widest

PI = """Available cameras
-----------------
0 : imx219 [3280x2464 10-bit RGGB] (/base/soc/i2c0mux/i2c@1/imx219@10)
    Modes: 'SRGGB10_CSI2P' : 640x480 [206.65 fps - (1000, 752)/1280x960 crop]
                             1640x1232 [41.85 fps - (0, 0)/3280x2464 crop]
                             1920x1080 [47.57 fps - (680, 692)/1920x1080 crop]
                             3280x2464 [21.19 fps - (0, 0)/3280x2464 crop]
           'SRGGB8' : 640x480 [206.65 fps - (1000, 752)/1280x960 crop]
                      1640x1232 [83.70 fps - (0, 0)/3280x2464 crop]

1 : imx708 [4608x2592 10-bit RGGB] (/base/axi/pcie@120000/rp1/i2c@88000/imx708@1a)
    Modes: 'SRGGB10_CSI2P' : 1536x864 [120.13 fps - (768, 432)/3072x1728 crop]
                             2304x1296 [56.03 fps - (0, 0)/4608x2592 crop]
                             4608x2592 [14.35 fps - (0, 0)/4608x2592 crop]
"""
JETSON = """GST_ARGUS: Available Sensor modes :
GST_ARGUS: 1920 x 1080 FR = 29,999999 fps Duration = 33333334 ; Analog Gain range min 1,000000, max 10,625000;
GST_ARGUS: 3280 x 2464 FR = 21,000000 fps Duration = 47619048 ; Analog Gain range min 1,000000, max 10,625000;
GST_ARGUS: 1280 x 720 FR = 59,999999 fps Duration = 16666667 ; Analog Gain range min 1,000000, max 10,625000;
"""
STAND_IN = f"""
import pathlib, re, signal, sys, time
line, folder = " ".join(sys.argv[1:]), pathlib.Path(sys.argv[0]).parent
if "--list-cameras" in line or "fakesink" in line:
    sys.exit({PI!r} if "--list" in line else {JETSON!r})
(folder / "asked").write_text(line)
stops = []
signal.signal(signal.SIGINT, lambda *_: stops.append(1))
width, height = (int(re.findall(side + "[ =]([0-9]+)", line)[-1]) for side in ("width", "height"))
output = open(int(re.search("fd[=/]([0-9]+)", line)[1]), "wb")
while not stops:
    output.write(bytes(width * height * 3 // 2))
    output.flush()
    time.sleep(0.02)
output.write(bytes(2**22))
(folder / "released").touch()
"""
WINDOW = {"window": [[0, 0], [0.5, 0], [0.5, 0.5]]}


@pytest.fixture
def run(tmp_path, monkeypatch, feed):
    """The arguments that the program got, and the size of its frames."""
    for name in ("rpicam-vid", "gst-launch-1.0"):
        (tmp_path / name).write_text(f"#!{sys.executable}{STAND_IN}")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))

    def start(spec, **given):
        with feed(spec, **given) as source:
            size = next(iter(source)).size
        return (tmp_path / "asked").read_text(), size

    return start


@pytest.mark.parametrize(
    ("spec", "given", "parts", "size"),
    [
        ("picamera:", {}, ["--mode 1640:1232:10:P", "--lens-position default"], (640, 480)),
        ("picamera:1", {}, ["--mode 2304:1296:10:P"], (640, 360)),
        ("picamera:1", {"size": [640, 480]}, ["--mode 2304:1296:10:P", "--roi 0,0,1,1"], (640, 480)),
        ("picamera:1", {"fps": 100.0}, ["--mode 2304:1296:10:P", "--framerate 56.03"], (640, 360)),
        ("jetson:", {}, ["sensor-mode=1", "width=3280,height=2464,framerate=10/1"], (640, 480)),
        ("jetson:", {"fps": 30.0}, ["sensor-mode=1", "framerate=21/1"], (640, 480)),
        ("jetson:", {"fps": 2.5}, ["framerate=3/1"], (640, 480)),
        ("jetson:", {"fps": 0.2}, ["framerate=1/1"], (640, 480)),
        ("jetson:", {"fps": 0.2, "view": "cropped"}, ["framerate=1/1"], (640, 480)),
    ],
)
def test_the_program_is_asked_for_a_mode_and_rate_that_it_has(run, spec, given, parts, size):
    asked, got = run(spec, **given)
    assert ([part for part in parts if part not in asked], got) == ([], size)


@pytest.mark.parametrize(("width", "fps"), list(itertools.product([128, 1920, 8192], [0.1, 30, 500])))
def test_no_size_or_rate_narrows_the_view(width, fps):
    assert widest(pi_modes(PI, 0), width, fps).size in [(1640, 1232), (3280, 2464)]
    assert widest(pi_modes(PI, 1), width, fps).size in [(2304, 1296), (4608, 2592)]
    assert widest(jetson_modes(JETSON), width, fps).size == (3280, 2464)


def test_a_camera_whose_modes_are_unknown_is_not_run_in_some_other_view(run, tmp_path):
    with pytest.raises(UserError, match="lists no mode"):
        run("picamera:2", timeout=2.0)
    assert not (tmp_path / "asked").exists()


@pytest.mark.parametrize("spec", ["picamera:1", "jetson:"])
def test_privacy_regions_keep_the_view_that_they_were_drawn_on(run, spec):
    asked, size = run(spec, privacy=WINDOW)
    assert ("mode" in asked, "--roi" in asked, size) == (False, False, (640, 480))
    assert "mode" in run(spec, privacy=WINDOW, view="full")[0]
    assert "mode" not in run(spec, privacy=WINDOW, view="cropped")[0]


def test_the_view_is_filled_in_for_boards_alone():
    stack = [{"source": "picamera:"}, {"source": "jetson:", "view": "full"}, {"source": "watch:."}]
    camera = CameraSettings(source="/dev/video0", stack=stack, privacy=WINDOW)
    for filled, view in ((camera.with_view(), "cropped"), (camera.with_view("full"), "full")):
        assert [layer.view for layer in (filled, *filled.stack)] == [None, view, "full", None]
    assert (other := CameraSettings(source="/dev/video0")).with_view() is other


@pytest.mark.parametrize("spec", ["picamera:", "jetson:"])
def test_the_program_may_finish_writing_and_release_the_camera(run, tmp_path, wait_until, spec):
    run(spec)
    wait_until((tmp_path / "released").exists)
