from agent.mqtt import embedded
from agent.mqtt.embedded import embedded_broker, free_port
from agent.mqtt.publisher import Publisher
from agent.state.outbox.outbox import Outbox
from tests.agent.topics import DOOR, stored_publisher


def test_a_client_gets_only_the_retained_messages_that_it_asked_for(broker, subscribe):
    device = "stillwatch/porch"
    everything = subscribe(broker)
    with Publisher(broker, device) as publisher:
        publisher.publish(DOOR.motion, "ON")
        everything.wait_for("motion")
        narrow = subscribe(broker, "stillwatch/+/+/motion")
        narrow.wait_for("motion")
    assert {message.topic for message in narrow.messages} == {"stillwatch/porch/door/motion"}


def test_crash_ends_wait_for_subscribers_that_come_back_late(subscribe, wait_until, event, tmp_path, monkeypatch):
    device = "stillwatch/porch"
    crashed = Outbox(tmp_path, 10**6, {})
    crashed.put(DOOR.event, event("start"))
    crashed.close()
    with embedded_broker(free_port()) as broker:
        early = subscribe(broker)
        with stored_publisher(broker, device, tmp_path) as publisher:
            early.wait_for("event", count=2)
            late = [subscribe(broker), subscribe(broker)]
            narrow = subscribe(broker, "stillwatch/+/available")
            for subscriber in (*late, narrow):
                subscriber.wait_for("available")
            monkeypatch.setattr(embedded, "RETURN_SECONDS", 0)
            publisher.publish(DOOR.event, event("end", "expired", reason="crash"))
            early.wait_for("event", count=3)
            last = subscribe(broker)
            last.wait_for("available")
    assert [each.get("reason") for each in early.events()] == [None, "crash", "crash"]
    assert [[each["id"] for each in subscriber.events()] for subscriber in late] == [["a", "expired"]] * 2
    assert ([(each["id"], each["reason"]) for each in last.events()], narrow.events()) == ([("a", "crash")], [])
