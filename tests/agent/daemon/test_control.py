import json
import random
import threading
from contextlib import contextmanager
from itertools import count

import cv2
import numpy as np
import pytest
from paho.mqtt.publish import multiple

from agent.config import Settings
from agent.daemon import control
from agent.daemon.daemon import serve
from agent.sources import Frame, Source

LEFT = [[0.0, 0.0], [0.5, 0.0], [0.5, 1.0], [0.0, 1.0]]
TOP = [[0.0, 0.0], [1.0, 0.0], [1.0, 0.2], [0.0, 0.2]]
DISCOVERY = "homeassistant/device/pi/door/config"


class Bright:
    def apply(self, frame):
        return frame[:, :, 0] > 200


class Pacing(Source):
    """A white figure that paces a grey room for ever."""

    fps = 25

    def __iter__(self):
        for index in count():
            image, left = np.full((96, 128, 3), 100, np.uint8), 10 + 2 * abs(index % 80 - 40)
            image[40:70, left : left + 14] = 255
            yield Frame(image, index / self.fps, index, (128, 96))


@pytest.fixture
def agent(mosquitto, subscribe, tmp_path):
    """Runs the daemon, and gives a subscriber that can also `send` commands."""
    address = mosquitto.start()

    def send(name, *payloads, retain=False):
        topic = name if "/" in name else f"stillwatch/pi/door/{name}/set"
        multiple([(topic, payload, 1, retain) for payload in payloads], address.host, address.port)

    @contextmanager
    def run(mqtt=None, **camera):
        camera |= {"source": "pacing", "model": f"{__name__}:Bright", "tamper": False, "min_duration": 0}
        tables = {"device": "pi", "mqtt": {"broker": address} | (mqtt or {}), "cameras": {"door": camera}}
        heard, stop = subscribe(address, "#"), threading.Event()
        heard.send = send
        arguments = (Settings.model_validate(tables), stop, lambda *_: Pacing())
        thread = threading.Thread(target=serve, args=arguments, kwargs={"state_dir": tmp_path / "state"})
        thread.start()
        try:
            heard.wait_for("available", b"online")
            heard.messages[:] = [message for message in heard.messages if not message.retain]
            yield heard
            assert thread.is_alive()
        finally:
            stop.set()
            thread.join()
        heard.wait_for("available", b"offline")

    return run


def latest(heard, ending):
    return json.loads(heard.wait_for(ending)[-1])


def test_a_zone_holds_across_restarts_until_the_file_changes_that_zone(agent):
    with agent() as heard:
        assert latest(heard, "zones/state") == {}
        heard.send("zones", json.dumps({"set": LEFT}))
        heard.send("sensitivity", " 0.75\n")
        heard.wait_for("zone/set", b"ON")
        heard.wait_for("sensitivity/state", b"0.75")
    assert not heard.payloads("error")
    with agent(hold=5) as heard:
        assert latest(heard, "zones/state") == {"set": LEFT}
        heard.wait_for("zone/set", b"ON")
    with agent(zones={"top": TOP}) as heard:
        assert latest(heard, "zones/state") == {"set": LEFT, "top": TOP}
    with agent(zones={"set": TOP}) as heard:
        assert (latest(heard, "zones/state"), latest(heard, "sensitivity/state")) == ({"set": TOP}, 0.75)
        assert heard.payloads("zone/top") == [b""]
        assert latest(heard, "config")["components"]["zone_top"] == {"platform": "binary_sensor"}
    with agent() as heard:
        assert latest(heard, "zones/state") == {}


def test_detection_stays_off_across_a_restart_and_ignores_a_retained_command(agent):
    with agent() as heard:
        heard.wait_for("motion", b"ON")
        heard.send("detection", "off")
        heard.wait_for("detection/state", b"OFF")
    assert (heard.events()[-1]["reason"], heard.payloads("ha/count")[-1]) == ("detection_off", b"0")
    heard.send("detection", "ON", retain=True)
    with agent() as heard:
        heard.send("preview", "ON")
        heard.wait_for("preview", count=4)
        assert (heard.payloads("detection/state"), heard.events()) == ([b"OFF"], [])
        heard.send("detection", "ON")
        heard.wait_for("motion", b"ON")
        heard.send("relearn", "")
        heard.wait_for("ha/alarm", count=2)
    assert "relearn" in [event["reason"] for event in heard.events()]


def test_events_only_sends_pictures_on_request_alone_and_keeps_them_private(agent):
    with agent({"events_only": True}, privacy={"top": TOP}) as heard:
        heard.wait_for("event")
        heard.send("privacy", "{}")
        heard.send("snapshot", "PRESS")
        heard.send("preview", "ON")
        pictures = [heard.wait_for(name)[0] for name in ("snapshot", "preview", "ha/image")]
    for jpeg in pictures:
        image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
        assert image[:19].max() < 10 < 90 < image[85:].min()
    assert b"no such command" in heard.payloads("error")[0]
    assert [len(heard.payloads(name)) for name in ("snapshot", "mask", "objects", "stats")] == [1, 0, 0, 0]


def test_each_malformed_command_gets_a_short_answer_and_changes_nothing(agent, monkeypatch, caplog):
    monkeypatch.setattr(control, "BURST", 1000)
    noise = random.Random(0)
    bad = [b"", b"null", b"nan", b"1e999", b"-1", b"[]", b"[" * 50_000, b"9" * 5000, b" " * 200_000, b"\xff\0"]
    bad += [b'{"a": 1}', b'{"a": [[NaN, 0], [1, 1]]}', b'{"a": [[0, 0], [1, 1], [0, 1], [1, 0]]}']
    bad += [json.dumps({name: LEFT}).encode() for name in ("a/#", "\ud800", "x" * 9000, "a\n")]
    bad += [noise.randbytes(40) for _ in range(5)]
    names = ("detection", "sensitivity", "zones", "lines", "preview", "model")
    with agent() as heard:
        for done, name in enumerate(names, 1):
            heard.send(name, *bad)
            heard.wait_for("error", count=done * len(bad))
        heard.send("homeassistant/status", *bad)
        heard.send("sensitivity", "1")
        heard.wait_for("sensitivity/state", b"1.0")
    assert max(len(text.decode()) for text in heard.payloads("error")) <= control.MAX_ERROR_CHARACTERS
    assert [len(heard.payloads(f"{name}/state")) for name in names] == [1, 2, 1, 1, 0, 0]
    assert not [record for record in caplog.records if record.name.startswith("agent") and record.exc_info]


def test_a_flood_of_commands_is_refused(agent):
    with agent() as heard:
        heard.send("sensitivity", *["0.1"] * 300)
        assert any(b"too many" in text or b"not taking" in text for text in heard.wait_for("error"))


def test_home_assistant_gets_one_picture_per_event_and_the_announcement_again_at_its_birth(agent):
    with agent() as heard:
        heard.wait_for("mask", count=4)
        heard.send("homeassistant/status", "online")
        first, second = heard.wait_for("config", count=2)
    assert first == second
    assert [len(heard.payloads(name)) for name in ("ha/image", "ha/foreground")] == [1, 1]
    with agent({"home_assistant": False}) as heard:
        assert [message.payload for message in heard.messages if message.topic == DISCOVERY] == [b""]


def test_without_commands_the_file_alone_counts(agent):
    with agent() as heard:
        heard.send("detection", "OFF")
        heard.wait_for("detection/state", b"OFF")
    with agent({"commands": False}) as heard:
        heard.send("detection", "OFF")
        heard.wait_for("mask", count=4)
        assert heard.payloads("detection/state") == [b"ON"]
        assert "set_detection" not in [
            key for key, part in latest(heard, "config")["components"].items() if "name" in part
        ]


def test_what_commands_set_does_not_come_back_with_them(agent, tmp_path):
    with agent() as heard:
        heard.send("detection", "OFF")
        heard.wait_for("detection/state", b"OFF")
    stored = (tmp_path / "state/commands.json").read_text()
    with agent({"commands": False}):
        pass
    with agent() as heard:
        assert heard.wait_for("detection/state") == [b"ON"]
    assert (tmp_path / "state/commands.off").read_text() == stored


def test_a_new_privacy_region_erases_an_outbox_that_the_same_start_finds_damaged(agent, tmp_path):
    for privacy, is_kept in ({}, True), ({"top": TOP}, False), ({"top": TOP}, True):
        (tmp_path / "state").mkdir(exist_ok=True)
        (tmp_path / "state/outbox.sqlite").write_bytes(b"pictures" * 999)
        with agent(privacy=privacy):
            pass
        assert (tmp_path / "state/outbox.damaged").exists() == is_kept


def test_a_retained_command_does_not_act_even_as_it_is_published(agent):
    with agent() as heard:
        heard.send("detection", "OFF", retain=True)
        heard.send("sensitivity", "1")
        heard.wait_for("sensitivity/state", b"1.0")
    assert heard.payloads("detection/state") == [b"ON"]
