from agent.mqtt.outbox import MAX_EVENTS, Letter, Outbox
from agent.mqtt.topics import CameraTopics, DeviceTopics

TOPICS = CameraTopics(DeviceTopics("stillwatch", "pi"), "door")


def drain(outbox):
    return [outbox.take().payload for _ in range(len(outbox))]


def test_urgent_messages_go_first_and_only_events_and_pictures_pile_up():
    outbox = Outbox()
    for number in "12":
        for name in ("mask", "snapshot", "event", "motion"):
            outbox.put(Letter(getattr(TOPICS, name), name + number))
    assert drain(outbox) == ["motion2", "event1", "event2", "snapshot1", "snapshot2", "mask2"]
    outbox.repeat_states()
    assert drain(outbox) == ["motion2"]


def test_a_full_outbox_loses_its_oldest_events_and_counts_them():
    outbox = Outbox()
    payloads = [str(number) for number in range(MAX_EVENTS + 3)]
    for payload in payloads:
        outbox.put(Letter(TOPICS.event, payload))
    assert (drain(outbox), outbox.dropped) == (payloads[3:], 3)
