import json
from contextlib import suppress
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from paho.mqtt.publish import multiple

from agent.config import DetectionSettings, revise
from agent.config.shapes import MAX_POINTS, MAX_SHAPES
from agent.errors import UserError
from agent.mqtt import publisher as sending
from agent.mqtt.commands import RateLimit, parse_command
from agent.mqtt.publisher import Publisher
from agent.report import pictures as module
from tests.agent.topics import DEVICE, DOOR

ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text("a/"), inner),
    max_leaves=8,
)


@given(st.sampled_from(["sensitivity", "zones", "lines"]), st.binary() | ANY_JSON.map(lambda x: json.dumps(x).encode()))
def test_any_payload_is_refused_or_changes_its_own_setting_alone(name, payload):
    with suppress(UserError):
        changed = revise(DetectionSettings(), {name: parse_command(name, payload)}, "a command")
        assert changed.model_dump(exclude_defaults=True).keys() <= {name}


@pytest.mark.parametrize("payload", [b"ON", b"on", b" On\r\n", b"\xef\xbb\xbfON"])
def test_a_switch_is_read_as_people_type_it(payload):
    assert parse_command("detection", payload) is True


def test_the_most_zones_with_the_most_points_fit_the_size_limit():
    zones = {f"{number:064}": [[0.1 + 0.2, 0.1 + 0.2]] * MAX_POINTS for number in range(MAX_SHAPES)}
    assert parse_command("zones", json.dumps(zones).encode()) == zones


def test_a_rate_limit_allows_a_burst_and_then_its_rate():
    limit = RateLimit(3, 2, iter([0] * 10 + [1] * 9 + [100] * 9).__next__)
    assert [sum(limit.allows() for _ in range(9)) for _ in range(3)] == [3, 2, 3]


@pytest.mark.parametrize(("renewals", "lapse"), [([0], 15), ([0, 100], 25)])
def test_a_preview_lapses_unless_it_is_renewed(bright_pipeline, film, monkeypatch, renewals, lapse):
    pipeline, sent = bright_pipeline(), []
    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: frame.t))
    requests = module.RequestedPictures(SimpleNamespace(publish=lambda *_: sent.append(frame.t)), "door", pipeline)
    for frame in film("." * 300):
        if frame.index in renewals:
            requests.preview(is_wanted=True)
        requests.write(pipeline.process(frame))
    assert sent == [half / 2 for half in range(2 * lapse)]


def test_an_alarm_that_had_to_wait_is_never_sent(mosquitto, subscribe, monkeypatch):
    subscriber = subscribe(mosquitto.start())
    publisher = Publisher(mosquitto.address, DEVICE)
    monkeypatch.setattr(sending, "EXPIRY_SECONDS", 0)
    publisher.publish(DOOR.ha_alarm, "old")
    monkeypatch.setattr(sending, "EXPIRY_SECONDS", 600)
    publisher.publish(DOOR.ha_alarm, "new")
    with publisher:
        assert subscriber.wait_for("ha/alarm") == [b"new"]


def test_the_broker_is_told_to_withhold_a_huge_command(mosquitto, wait_until):
    publisher, sizes = Publisher(mosquitto.start(), DEVICE), []
    publisher.session.subscribe(f"{DEVICE}/door/zones/set", lambda message: sizes.append(len(message.payload)))
    with publisher:
        wait_until(lambda: not publisher.backlog)
        multiple(
            [(f"{DEVICE}/door/zones/set", b" " * size, 1) for size in (3_000_000, 5)],
            "127.0.0.1",
            mosquitto.address.port,
        )
        wait_until(lambda: sizes)
    assert sizes == [5]


def test_answers_to_bad_commands_neither_push_out_nor_delay_an_alarm(mosquitto, subscribe, monkeypatch):
    monkeypatch.setattr(sending, "EXPIRY_SECONDS", 600)
    subscriber = subscribe(mosquitto.start())
    publisher = Publisher(mosquitto.address, DEVICE)
    for alarm in ("start", "end"):
        publisher.publish(DOOR.ha_alarm, alarm)
        for _ in range(2 * sending.MAX_EXPIRING):
            publisher.publish(DOOR.error, "refused")
    with publisher:
        subscriber.wait_for("error")
    heard = [message.payload for message in subscriber.messages if message.topic.endswith(("alarm", "error"))]
    assert heard[:3] == [b"start", b"end", b"refused"]
