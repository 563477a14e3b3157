"""At every moment a camera is either watched or says why not."""

import json
import os
import threading

import pytest

from agent.config import Settings
from agent.daemon import worker
from agent.state import disk
from agent.state.locations import LastRun, claim_state_dir, lock_state_directory

CORNER = [[0, 0], [0.2, 0], [0, 0.2]]
GATE = threading.Event()


class Gated:
    def apply(self, frame):
        GATE.wait()
        return frame[:, :, 0] > 200


class Misshapen:
    def apply(self, frame):
        return frame[:1, :1, 0]


def test_a_silent_or_paused_camera_says_so_in_its_topic_and_the_log(site, room, caplog):
    door = room()
    with site.running({"door": {"source": door.source, "timeout": 0.5}}):
        site.await_causes()
        site.command("detection", "OFF")
        site.await_causes("paused")
        (paused,) = site.latest("problem")["problems"]
        door.is_sending = False
        site.await_causes("paused", "offline")
        assert paused in site.latest("problem")["problems"]
    assert "door has the problem 'offline'" in caplog.text
    sensor = site.latest("config")["components"]["problem"]
    assert (sensor["device_class"], sensor["availability"]) == ("problem", [{"topic": "stillwatch/pi/available"}])


def test_a_camera_that_hangs_or_fails_says_so_and_a_reload_starts_it_again(site, room, monkeypatch, caplog):
    monkeypatch.setattr(worker, "STUCK_SECONDS", 0.2)
    door, yard = {"source": room().source, "model": f"{__name__}:Gated"}, {"source": room("yard").source}
    GATE.set()
    with site.running({"door": door, "yard": yard | {"model": f"{__name__}:Misshapen"}}):
        site.await_causes("error", camera="yard")
        assert "returned shape" in site.latest("yard/problem")["problems"][0]["detail"]
        site.reload(caplog, {"door": door, "yard": yard})
        site.await_causes(camera="yard")
        GATE.clear()
        try:
            site.heard.wait_for("problem")
            site._wait_until(lambda: b"stuck" in site.heard.payloads("door/problem")[-1])
        finally:
            GATE.set()


def test_a_write_that_hangs_is_a_problem_and_stops_nothing(site, room, monkeypatch):
    monkeypatch.setattr(disk, "HUNG_SECONDS", 0.2)
    with site.running({"door": {"source": room().source}}):
        site.await_causes()
        os.mkfifo(site.state_dir / ".commands.json.part")  # Opening it waits for a reader.
        site.command("sensitivity", "0.7")
        site.await_causes("storage")
        site.heard.wait_for("sensitivity/state", b"0.7")


def test_a_stack_with_a_thermal_band_is_watched_before_and_after_that_sensor_comes(site, room):
    thermal = room("thermal", bands=1)
    thermal.is_sending = False
    stack = [{"source": thermal.source, "timeout": 0.5}]
    with site.running({"door": {"source": room().source, "stack": stack, "model": "adaptive,thermal=3"}}):
        site.heard.wait_for("status", b"online")
        site._wait_until(lambda: b"sensor_lost" in site.heard.wait_for("problem")[-1])
        thermal.is_sending = True
        site._wait_until(lambda: b"sensor_lost" not in site.heard.payloads("problem")[-1])
        frames = site.latest("stats")["frames"]
        site._wait_until(lambda: site.latest("stats")["frames"] > frames + 5)
    assert b"error" not in b"".join(site.heard.payloads("problem"))


def test_an_open_remote_broker_gets_no_controls_unless_the_file_asks(site, room, monkeypatch):
    monkeypatch.setattr("agent.config.MqttSettings.takes_commands", property(lambda self: bool(self.commands)))
    with site.running({"door": {"source": room().source}}):
        site.await_causes()
        site.command("detection", "OFF")
        site.heard.wait_for("stats", count=len(site.heard.payloads("stats")) + 3)
    assert site.heard.payloads("detection/state") == [b"ON"]
    assert "set_detection" not in json.loads(site.heard.payloads("config")[0])["components"]


def settings(device="a", **camera):
    return Settings.model_validate({"device": device, "cameras": {"door": {"source": "picamera:"} | camera}})


def test_a_renamed_device_keeps_its_state_but_takes_no_others():
    (first := claim_state_dir(settings("a"))).mkdir(parents=True)
    LastRun().after(settings("a")).write(first)
    assert not claim_state_dir(settings("b", source="jetson:")).exists()
    with lock_state_directory(first):
        assert not claim_state_dir(settings("b")).exists()
    more = Settings.model_validate({"device": "b", "cameras": {"a": {"source": "picamera:"}, "b": {"source": "b"}}})
    assert (claim_state_dir(more).exists(), first.exists()) == (True, False)


@pytest.mark.parametrize(("before", "view"), [(None, "cropped"), ({}, "full"), ({"view": "cropped"}, "cropped")])
def test_privacy_regions_keep_the_view_that_they_were_drawn_on(before, view, caplog):
    last_run = LastRun() if before is None else LastRun().after(LastRun().with_views(settings(**before)))
    camera = last_run.with_views(settings(privacy={"window": CORNER})).cameras["door"]
    assert (camera.view, 'set view = "full"' in caplog.text) == (view, view == "cropped")
