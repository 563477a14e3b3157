import json
import time
from datetime import datetime

import pytest

from agent.state.outbox import clock
from agent.state.outbox.clock import Moment
from agent.state.outbox.queued import as_sent
from tests.agent.topics import DEVICE, DOOR, stored_publisher

STAMP = "2026-01-01T00:00:00.000Z"


@pytest.mark.parametrize(
    ("was_set", "now", "expected"),
    [
        (True, Moment("a", 10.5, 1000.5, True), {}),
        (True, Moment("a", 70, 1060, True), {"delay": 60}),
        (False, Moment("a", 11, 1001, False), {"clock": "unset"}),
        (False, Moment("a", 20, 4610, True), {"delay": 10, "clock": "corrected", "time": "2026-01-01T01:00:00.000Z"}),
        (True, Moment("a", 11, 941, True), {"clock": "corrected", "time": "2025-12-31T23:59:00.000Z"}),
        (True, Moment("b", 5, 1500, True), {"delay": 500}),
        (True, Moment("b", 5, 900, False), {"delay": 5}),
        (False, Moment("b", 5, 9000, True), {"delay": 5, "clock": "unset"}),
    ],
)
def test_a_waiting_event_is_corrected_or_flagged(event, was_set, now, expected):
    sent = as_sent((waiting := event("start", time=STAMP)), Moment("a", 10, 1000, was_set), now, 999)
    assert json.loads(sent) == json.loads(waiting.to_json()) | expected


def test_the_clock_is_unset_until_timesyncd_says_otherwise(tmp_path, monkeypatch):
    monkeypatch.setattr(clock, "TIMESYNC", tmp_path)
    assert not Moment.now().is_set
    (tmp_path / "synchronized").touch()
    assert Moment.now().is_set


def test_an_event_stored_in_1970_arrives_with_the_true_time(mosquitto, subscribe, event, tmp_path, monkeypatch):
    monkeypatch.setattr(clock, "TIMESYNC", tmp_path / "absent")
    subscriber, true_time = subscribe(mosquitto.start()), time.time
    publisher = stored_publisher(mosquitto.address, DEVICE, tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: 60.0)
        publisher.publish(DOOR.event, event("tamper", time="1970-01-01T00:01:00.000Z"))
    with publisher:
        subscriber.wait_for("event")
    (received,) = subscriber.events()
    assert (received["clock"], received.get("delay", 0) < 60) == ("corrected", True)
    assert datetime.strptime(received["time"], "%Y-%m-%dT%H:%M:%S.%f%z").timestamp() == pytest.approx(
        true_time(), abs=60
    )
