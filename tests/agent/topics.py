"""Topics and events for tests that publish without a daemon."""

from types import SimpleNamespace

from agent.config import MqttSettings
from agent.messages import Event
from agent.mqtt.publisher import Publisher
from agent.report import CAMERA_TOPICS
from agent.state.outbox import Outbox

DEVICE = "stillwatch/pi"


def topics_of(camera):
    """Each by its name, such as `motion` or `ha_alarm`."""
    return SimpleNamespace(**{topic.name.replace("/", "_"): topic.of(camera) for topic in CAMERA_TOPICS})


DOOR, YARD = topics_of("door"), topics_of("yard")


def make_event(event_type, event_id="a", seq=0, bulk=10, **fields):
    """With a mask of `bulk` characters."""
    frame = {"camera": "door", "time": None, "t": 0, "frame": 0, "size": (64, 48), "zones": (), "objects": ()}
    mask = {"size": (48, 64), "counts": "m" * bulk}
    return Event(**frame | {"event_type": event_type, "id": event_id, "seq": seq, "duration": 0, "mask": mask} | fields)


def stored_publisher(address, root, folder, retained=None):
    """With its outbox in `folder`. `retained` has the payloads of all the retained topics that it should have."""
    publisher = Publisher(address, root, None, Outbox(folder, MqttSettings().outbox_bytes))
    retain(publisher, retained or {})
    return publisher


def retain(publisher, payloads):
    publisher.keep_retained(payloads)
    for topic, payload in payloads.items():
        publisher.publish(topic, payload)
