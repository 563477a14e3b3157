from agent.mqtt.publisher import Publisher
from agent.mqtt.topics import CameraTopics, DeviceTopics


def test_a_client_gets_only_the_retained_messages_that_it_asked_for(broker, subscribe):
    device = DeviceTopics("stillwatch", "porch")
    everything = subscribe(broker)
    with Publisher(broker, device) as publisher:
        publisher.publish(CameraTopics(device, "door").motion, "ON")
        everything.wait_for("motion")
        narrow = subscribe(broker, "stillwatch/+/+/motion")
        narrow.wait_for("motion")
    assert {message.topic for message in narrow.messages} == {"stillwatch/porch/door/motion"}
