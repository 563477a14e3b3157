import pytest

from agent.cli.camera_check import Trial
from tests.agent.recordings import square_images, write_video


def test_every_part_is_tried_although_one_fails(stillwatch, mosquitto, tmp_path):
    video = write_video(tmp_path / "a.mp4", square_images())
    config = tmp_path / "settings.toml"
    good = f"[mqtt]\nbroker = '{mosquitto.start()}'\n[cameras.yard]\nsource = '{video}'\n"
    config.write_text(good)
    result = stillwatch("check", "--config", config)
    assert (result.status, "96x64, 3 bands, 10 fps" in result.out) == (0, True)
    mosquitto.kill()
    config.write_text(f"[cameras.door]\nsource = 'absent.mp4'\n{good}")
    result = stillwatch("check", "--config", config)
    assert [line.split()[0] for line in result.out.splitlines() if "FAILED" in line or line[:2] == "ok"] == [
        "ok",
        "FAILED",
        "FAILED",
        "ok",
    ]
    assert (result.status, "broker, camera door" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("size", "reading", "advised"),
    [((1920, 1080), 0.005, True), ((1920, 1080), 0.0005, False), ((640, 480), 0.005, False)],
)
def test_a_substream_is_suggested_when_decoding_a_large_picture_dominates(size, reading, advised):
    assert ("substream" in "".join(Trial(size, (384, 216), 3, 10, reading, 0.001).advice())) == advised


def test_each_value_is_shown_with_its_origin(stillwatch, tmp_path):
    video, config = write_video(tmp_path / "a.mp4", square_images()), tmp_path / "settings.toml"
    config.write_text(f"[detection]\nlines.gate = [[0, 0], [1, 1]]\n[cameras.yard]\nsource = '{video}'\n")
    (tmp_path / "commands.json").write_text(
        '{"version": 1, "cameras": {"yard": {"sensitivity": {"value": 0.8, "file": 0.5}}}}'
    )
    out = stillwatch("check", "--config", config, "--state-dir", tmp_path).out
    assert "detection on (default), sensitivity 0.8 (command), zones none (default), lines gate (file)" in out


def test_compile_refuses_a_wrong_model_although_the_camera_is_away(stillwatch, tmp_path):
    (tmp_path / "settings.toml").write_text("[cameras.door]\nsource = '/dev/video987'\nmodel = 'adaptiv'")
    result = stillwatch("compile", "--config", tmp_path / "settings.toml")
    assert (result.status, "unknown model" in result.err) == (2, True)
