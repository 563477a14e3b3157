import random
from dataclasses import replace

import pytest

from agent.config import MqttSettings
from agent.errors import UserError
from agent.mqtt.embedded import embedded_broker, free_port
from agent.mqtt.publisher import Publisher
from agent.report.states import SETTING
from agent.state.outbox.outbox import Outbox
from agent.topic import Delivery, Topic
from tests.agent.topics import DOOR, stored_publisher

OLD, NEW = "stillwatch/pi", "stillwatch/north/porch"


def announcement(root):
    return f"homeassistant/device/{root.rpartition('/')[2]}/door/config"


def layout(root):
    return {
        DOOR.motion: "OFF",
        DOOR.status: "offline",
        Topic(announcement(root), Delivery.STATE, is_absolute=True): root,
    }


def announce(publisher):
    publisher.keep_retained(topics := layout(publisher.root))
    publisher.publish([*topics][-1], publisher.root)


@pytest.fixture
def retained(subscribe):
    def look(address):
        late = subscribe(address, "#")
        with Publisher(address, "marker/marker"):
            late.wait_for("marker/available")
        return {each.topic: each.payload for each in late.messages if each.retain and "marker" not in each.topic}

    return look


def only_names(device, topics):
    return topics and all(name.startswith((device, announcement(device))) for name in topics)


def test_a_rename_moves_states_and_leaves_nothing_behind(broker, subscribe, retained, event, tmp_path):
    subscriber = subscribe(broker)
    with stored_publisher(broker, OLD, tmp_path, layout(OLD)) as publisher:
        publisher.publish(DOOR.motion, "ON")
        subscriber.wait_for("pi/available")
        publisher.reconfigure(broker, NEW, MqttSettings())
        publisher.publish(DOOR.status, "online")
        publisher.publish(DOOR.event, event("tamper"))
        announce(publisher)
        subscriber.wait_for("porch/door/event")
    kept = retained(broker)
    assert only_names(NEW, kept)
    assert (kept[f"{NEW}/door/motion"], kept[f"{NEW}/door/status"]) == (b"ON", b"online")
    assert b"OFF" not in subscriber.payloads("porch/door/motion")


def test_what_waited_under_another_name_leaves_under_the_present_one(
    mosquitto, subscribe, retained, event, tmp_path, monkeypatch
):
    with stored_publisher(mosquitto.start(), OLD, tmp_path, layout(OLD)):
        pass
    with monkeypatch.context() as patch:
        patch.setattr("agent.mqtt.publisher.FLUSH_SECONDS", 0)
        with stored_publisher(replace(mosquitto.address, port=free_port()), OLD, tmp_path, layout(OLD)) as publisher:
            publisher.publish(DOOR.event, event("start"))
            publisher.publish(DOOR.snapshot, b"picture")
    subscriber = subscribe(mosquitto.address)
    with stored_publisher(mosquitto.address, NEW, tmp_path, layout(NEW)):
        subscriber.wait_for("porch/door/snapshot")
    assert len(subscriber.payloads("porch/door/event")) == len(subscriber.events()) == 2
    assert only_names(NEW, retained(mosquitto.address))


def test_the_name_of_the_first_release_is_cleared_whole(mosquitto, retained, tmp_path):
    with Publisher(mosquitto.start(), OLD) as publisher:
        publisher.publish(SETTING.of("door", "detection"), "ON")
    released = Outbox(tmp_path, 10**6, {})
    released.remember("retained", '["stillwatch/pi/door/detection/state"]')
    released.close()
    with stored_publisher(mosquitto.address, NEW, tmp_path):
        pass
    assert only_names(NEW, retained(mosquitto.address))


@pytest.mark.parametrize("seed", range(3))
def test_no_event_is_lost_to_any_run_of_renames(mosquitto, subscribe, retained, wait_until, event, tmp_path, seed):
    chance, subscriber, device = random.Random(seed), subscribe(mosquitto.start()), OLD
    with stored_publisher(mosquitto.address, OLD, tmp_path, layout(OLD)) as publisher:
        for seq in range(30):
            publisher.publish(DOOR.event, event("tamper", str(seq), seq))
            publisher.publish(DOOR.motion, str(seq))
            if chance.random() < 0.3:
                wait_until(lambda: not publisher.backlog)
            if chance.random() < 0.4:
                device = chance.choice([OLD, NEW, "stillwatch/shed"])
                publisher.reconfigure(mosquitto.address, device, MqttSettings())
                announce(publisher)
        wait_until(lambda: len({each["seq"] for each in subscriber.events()}) == 30 and not publisher.backlog)
    kept = retained(mosquitto.address)
    assert only_names(device, kept)
    assert kept[f"{device}/door/motion"] == b"29"


def test_a_copy_that_takes_its_own_name_does_not_erase_the_original(mosquitto, subscribe, wait_until, tmp_path):
    subscriber = subscribe(mosquitto.start())
    with stored_publisher(mosquitto.address, OLD, tmp_path, layout(OLD)):
        pass
    with stored_publisher(mosquitto.address, OLD, None, layout(OLD)):
        subscriber.wait_for("pi/available", b"online", count=2)
        with stored_publisher(mosquitto.address, NEW, tmp_path, layout(NEW)):
            subscriber.wait_for("pi/available", b"")
        wait_until(lambda: subscriber.payloads("pi/available")[-1] == b"online")
    assert subscriber.payloads("pi/door/motion")[-1] == b"OFF"


def test_settings_that_keep_the_route_or_are_refused_disturb_nothing(mosquitto, subscribe, event, tmp_path):
    subscriber = subscribe(mosquitto.start())
    with Publisher(mosquitto.address, OLD) as publisher:
        subscriber.wait_for("available")
        publisher.reconfigure(mosquitto.address, "stillwatch/pi", MqttSettings(max_payload_kb=16))
        with pytest.raises(UserError, match="password file"):
            publisher.reconfigure(mosquitto.address, NEW, MqttSettings(password_file=str(tmp_path / "absent")))
        publisher.publish(DOOR.event, event("tamper", bulk=20_000))
        subscriber.wait_for("pi/door/event")
        assert [each.topic[14:] for each in subscriber.messages] == ["instance", "outbox", "available", "door/event"]
    assert subscriber.events()[0]["mask"] is None


def test_a_broker_that_is_left_says_offline_and_the_new_one_gets_the_states(mosquitto, subscribe, monkeypatch):
    monkeypatch.setattr("agent.mqtt.session.MIN_RETRY_SECONDS", 600)
    first = subscribe(mosquitto.start())
    with embedded_broker(free_port()) as other, Publisher(replace(other, port=free_port()), OLD) as publisher:
        second = subscribe(other)
        publisher.publish(DOOR.motion, "ON")
        publisher.reconfigure(mosquitto.address, OLD, MqttSettings())
        first.wait_for("available", b"online")
        publisher.reconfigure(other, OLD, MqttSettings())
        first.wait_for("available", b"offline")
        assert second.wait_for("motion") == [b"ON"]


def test_subscriptions_change_while_connected(broker, wait_until):
    first, second, marks = [], [], []
    with Publisher(broker, OLD) as publisher:
        publisher.publish(DOOR.motion, "1")
        wait_until(lambda: not publisher.backlog)
        publisher.session.subscribe(DOOR.motion.under(OLD).name, lambda message: first.append(bytes(message.payload)))
        wait_until(lambda: first)
        publisher.session.subscribe(DOOR.motion.under(OLD).name, lambda message: second.append(bytes(message.payload)))
        publisher.publish(DOOR.motion, "2")
        wait_until(lambda: b"2" in second)
        publisher.session.unsubscribe(DOOR.motion.under(OLD).name)
        publisher.session.subscribe(DOOR.tamper.under(OLD).name, marks.append)
        publisher.publish(DOOR.motion, "3")
        publisher.publish(DOOR.tamper, "ON")
        wait_until(lambda: marks)
    assert (set(first), second[-1]) == ({b"1"}, b"2")


@pytest.mark.parametrize(
    ("settings", "is_taken"),
    [
        ({}, True),
        ({"broker": "mqtt://localhost"}, True),
        ({"broker": "mqtt://127.0.0.2"}, True),
        ({"broker": "mqtt://[::1]"}, True),
        ({"broker": "mqtt://localhost.example.org"}, False),
        ({"broker": "mqtt://192.0.2.1"}, False),
        ({"broker": "mqtt://pi@broker.lan"}, False),
        ({"broker": "mqtt://pi:@broker.lan"}, False),
        ({"broker": "mqtts://broker.lan", "ca_file": "ca.crt"}, False),
        ({"broker": "mqtt://pi:secret@broker.lan"}, True),
        ({"broker": "mqtt://pi@broker.lan", "password_file": "password"}, True),
        ({"broker": "mqtts://broker.lan", "cert_file": "pi.crt"}, True),
        ({"broker": "mqtt://broker.lan", "commands": True}, True),
        ({"commands": False}, False),
    ],
)
def test_commands_are_off_by_default_where_anyone_could_send_them(settings, is_taken):
    assert MqttSettings(**settings).takes_commands is is_taken
