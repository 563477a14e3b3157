import json
import signal
import threading
from pathlib import Path

import pytest

from agent.config import MqttSettings
from agent.errors import UserError
from agent.mqtt import connection, link
from agent.mqtt.embedded import embedded_broker
from agent.mqtt.publisher import Publisher
from agent.report.states import ZONE
from tests.agent.topics import DEVICE, DOOR, YARD, stored_publisher


def test_events_arrive_in_order_and_offline_comes_last(broker, subscribe, event, tmp_path):
    subscriber = subscribe(broker)
    with stored_publisher(broker, DEVICE, tmp_path) as publisher:
        for seq in range(12):
            publisher.publish(DOOR.event, event("update", seq=seq, bulk=seq % 3 * 9000))
    assert subscriber.wait_for("available", b"offline") == [b"online", b"offline"]
    assert [each["seq"] for each in subscriber.events()] == list(range(12))


def test_a_late_subscriber_gets_states_but_no_old_events(broker, subscribe, event):
    with Publisher(broker, DEVICE) as publisher:
        publisher.publish(DOOR.event, event("start"))
        publisher.publish(DOOR.motion, "ON")
    late = subscribe(broker)
    assert (set(late.wait_for("motion")), set(late.wait_for("available")), late.events()) == ({b"ON"}, {b"offline"}, [])


def test_states_go_first_and_only_events_and_pictures_pile_up(mosquitto, subscribe, event):
    subscriber = subscribe(mosquitto.start())
    publisher = Publisher(mosquitto.address, DEVICE)
    for name in "12":
        for topic in (DOOR.mask, DOOR.snapshot, DOOR.event, DOOR.motion):
            publisher.publish(topic, event("tamper", name))
    with publisher:
        subscriber.wait_for("mask")
    heard = [each.topic[19:] + json.loads(each.payload)["id"] for each in subscriber.messages if "door" in each.topic]
    assert heard == ["motion2", "event1", "event2", "snapshot1", "snapshot2", "mask2"]


def on_each_connection(publisher, callback):
    greet = publisher.session._greet
    publisher.session._greet = lambda link: (greet(link), callback())


def test_a_killed_broker_gets_the_current_states_and_the_missed_events(mosquitto, subscribe, wait_until, event):
    address, listening = mosquitto.start(), threading.Event()
    publisher = Publisher(address, DEVICE)
    on_each_connection(publisher, listening.wait)
    listening.set()
    with publisher:
        publisher.publish(DOOR.motion, "ON")
        wait_until(lambda: publisher.backlog == 0)
        listening.clear()
        mosquitto.kill()
        publisher.publish(DOOR.motion, "OFF")
        publisher.publish(DOOR.event, event("end"))
        subscriber = subscribe(mosquitto.start())
        listening.set()
        subscriber.wait_for("event")
        assert (subscriber.payloads("available"), subscriber.payloads("motion")) == ([b"online"], [b"OFF"])


def test_a_frozen_broker_is_given_up_and_later_gets_everything_over_mqtt_5(
    mosquitto, subscribe, wait_until, event, monkeypatch, caplog
):
    monkeypatch.setattr(link, "KEEPALIVE_SECONDS", 1)
    monkeypatch.setattr(connection, "HANDSHAKE_SECONDS", 0.5)
    caplog.set_level("INFO", "agent")
    subscriber = subscribe(mosquitto.start())
    with Publisher(mosquitto.address, DEVICE) as publisher:
        publisher.publish(DOOR.motion, "ON")
        wait_until(lambda: publisher.backlog == 0)
        mosquitto.send_signal(signal.SIGSTOP)
        publisher.publish(DOOR.event, event("start"))
        publisher.publish(DOOR.event, event("end", seq=1))
        publisher.publish(DOOR.motion, "OFF")
        wait_until(lambda: "does not answer" in caplog.text)
        monkeypatch.setattr(connection, "HANDSHAKE_SECONDS", 30)
        mosquitto.send_signal(signal.SIGCONT)
        wait_until(lambda: any(each["seq"] for each in subscriber.events()))
        wait_until(lambda: subscriber.payloads("available")[-1] == b"online")
    assert (subscriber.events()[0]["seq"], subscriber.payloads("motion")[-1]) == (0, b"OFF")
    assert subscriber.events()[-1]["delay"] >= 2
    assert "3.1.1" not in caplog.text


def test_reconnecting_leaks_no_thread_or_descriptor(mosquitto, wait_until):
    def held():
        return threading.active_count(), len(list(Path("/proc/self/fd").iterdir()))

    connections = []
    publisher = Publisher(mosquitto.start(), DEVICE)
    on_each_connection(publisher, lambda: connections.append(held()))
    with publisher:
        for _ in range(4):
            known = len(connections)
            mosquitto.kill()
            mosquitto.start()
            wait_until(lambda known=known: len(connections) > known and not publisher.backlog)
    assert connections[-1][0] <= connections[0][0]
    assert connections[-1][1] <= connections[0][1] + 1


def test_what_an_absent_broker_missed_waits_for_the_next_start(
    mosquitto, subscribe, impatient, wait_until, event, tmp_path, caplog
):
    with stored_publisher(mosquitto.address, DEVICE, tmp_path) as publisher:
        publisher.publish(DOOR.event, event("tamper"))
        publisher.publish(DOOR.snapshot, b"picture")
        wait_until(lambda: "Connection refused" in caplog.text)
    assert "2 messages have not reached" in caplog.text
    subscriber = subscribe(mosquitto.start())
    with stored_publisher(mosquitto.address, DEVICE, tmp_path):
        assert (subscriber.wait_for("snapshot"), len(subscriber.events())) == ([b"picture"], 1)


def test_states_of_removed_cameras_zones_and_lines_are_cleared(mosquitto, subscribe, tmp_path):
    address, staying = mosquitto.start(), {DOOR.motion: "OFF", DOOR.tamper: "OFF"}
    with stored_publisher(
        address, DEVICE, tmp_path, dict.fromkeys([*staying, YARD.motion, ZONE.of("door", "a")], "ON")
    ):
        pass
    with stored_publisher(address, DEVICE, tmp_path, staying):
        pass
    late = subscribe(address)
    with Publisher(address, "stillwatch/marker"):
        late.wait_for("marker/available")
    kept = {each.topic[14:] for each in late.messages if each.retain}
    assert kept == {"available", "outbox", "door/motion", "door/tamper"}
    assert late.payloads("motion") == [b"OFF"]


def test_a_waiting_mask_is_discarded_only_if_its_cameras_privacy_regions_change(mosquitto, subscribe):
    subscriber, publisher = subscribe(mosquitto.start()), Publisher(mosquitto.address, DEVICE)
    publisher.publish(DOOR.mask, b"neighbour")
    publisher.publish(YARD.mask, b"lawn")
    publisher.outbox.set_privacy({"door": "new"})
    with publisher:
        assert subscriber.wait_for("mask") == [b"lawn"]


@pytest.mark.parametrize(
    ("config", "limit"), [("", 16), ("max_packet_size 16000", 1000), ("message_size_limit 16000", 1000)]
)
def test_an_oversized_message_blocks_nothing(mosquitto, subscribe, event, config, limit):
    subscriber = subscribe(mosquitto.start(f"allow_anonymous true\n{config}"))
    with Publisher(mosquitto.address, DEVICE, MqttSettings(max_payload_kb=limit)) as publisher:
        publisher.publish(DOOR.event, event("tamper", bulk=20_000))
        publisher.publish(DOOR.snapshot, bytes(20_000))
        publisher.publish(DOOR.snapshot, b"small")
        assert (subscriber.wait_for("snapshot"), subscriber.events()[0]["mask"]) == ([b"small"], None)
        subscriber.wait_for("outbox", b'{"schema":1,"storage":"memory","dropped":1}')


def test_two_agents_under_one_name_both_say_so_and_the_last_stays_online(broker, subscribe, wait_until, caplog):
    subscriber = subscribe(broker)
    with Publisher(broker, DEVICE):
        subscriber.wait_for("available")
        assert "Another agent" not in caplog.text
        with Publisher(broker, DEVICE):
            wait_until(lambda: caplog.text.count("Another agent") == 2)
        subscriber.wait_for("available", b"offline")
        wait_until(lambda: subscriber.payloads("available")[-1] == b"online")


def test_a_handler_that_fails_still_gets_the_next_message(broker, wait_until):
    heard = []
    publisher = Publisher(broker, DEVICE)
    publisher.session.subscribe("stillwatch/pi/+/motion", lambda message: heard.append(bytes(message.payload)) or 1 / 0)
    with publisher:
        for payload in (b"ON", b"OFF"):
            publisher.publish(DOOR.motion, payload)
            wait_until(lambda payload=payload: payload in heard)


def test_the_embedded_broker_says_how_to_use_one_that_has_its_port(broker):
    with pytest.raises(UserError, match=f"--broker {broker}"), embedded_broker(broker.port):
        pass
