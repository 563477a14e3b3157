"""Home Assistant's device discovery: each camera is one device, announced by one retained message."""

import json
from collections.abc import Mapping
from importlib.metadata import version

from paho.mqtt.client import MQTTMessage

from agent.config import DetectionSettings, MqttSettings
from agent.messages import ALARM_TYPES
from agent.mqtt.commands import RateLimit
from agent.mqtt.publisher import Publisher
from agent.mqtt.topics import CameraTopics, Delivery, DeviceTopics, Topic
from agent.state.outbox.metadata import read_fact

MAX_REMOVED = 128
"""Of one camera's deleted entities, this many stay in its message."""

_FACT = "home_assistant"
_DIAGNOSTICS: dict[str, dict[str, object]] = {
    "fps": {"name": "Frame rate", "unit_of_measurement": "fps", "suggested_display_precision": 1},
    "latency_ms": {"name": "Latency", "unit_of_measurement": "ms", "device_class": "duration"},
    "dropped_frames": {"name": "Dropped frames", "state_class": "total_increasing"},
    "outbox": {"name": "Waiting messages"},
}

_Component = dict[str, object]


class Discovery:
    """The caller does the locking, and hands `on_status` the messages of `status_topic`."""

    def __init__(self, publisher: Publisher, topics: DeviceTopics, settings: MqttSettings) -> None:
        self._publisher = publisher
        self._topics = topics
        self._settings = settings
        self._version = version("stillwatch")
        self._births = RateLimit(3, 0.1)
        self.status_topic = f"{settings.discovery_prefix}/status"

    def announcements(self, cameras: Mapping[str, DetectionSettings]) -> dict[Topic, str]:
        """A component with nothing but a platform is deleted. It stays listed, as a message may be overtaken."""
        before = read_fact(self._publisher.recall(_FACT), dict[str, dict[str, str]])
        messages, listed = {}, {}
        for name, camera in cameras.items():
            topics = CameraTopics(self._topics, name)
            components = self._components(topics, camera)
            gone = [(key, platform) for key, platform in before.get(name, {}).items() if key not in components]
            components |= {key: {"platform": platform} for key, platform in gone[:MAX_REMOVED]}
            listed[name] = {key: component["platform"] for key, component in components.items()}
            # With the device as a level of its own, an ACL can keep each to its own announcements.
            topic = Topic(f"{self._settings.discovery_prefix}/device/{self._topics.name}/{name}/config", Delivery.STATE)
            message = {
                "device": {
                    "identifiers": [topics.root],
                    "name": f"{self._topics.name} {name}",
                    "model": "stillwatch",
                    "sw_version": self._version,
                },
                "origin": {"name": "stillwatch", "sw_version": self._version},
                "availability": [{"topic": self._topics.available.name}, {"topic": topics.status.name}],
                "availability_mode": "all",
                "components": components,
            }
            messages[topic] = json.dumps(message, separators=(",", ":"))
        self._publisher.remember(_FACT, json.dumps(listed))
        return messages

    def _components(self, topics: CameraTopics, camera: DetectionSettings) -> dict[str, _Component]:
        components = _sensors(topics, camera) | _pictures(topics, self._settings)
        components["problem"] = _problem(topics, self._topics.available)
        if not self._settings.events_only:
            components |= _diagnostics(topics)
        if self._settings.takes_commands:
            components |= _controls(topics, self._topics.available)
        return {key: component | {"unique_id": f"{topics.root}/{key}"} for key, component in components.items()}

    def on_status(self, message: MQTTMessage) -> None:
        if message.payload == b"online" and not message.retain and self._births.allows():
            self._publisher.repeat_states()


def _reader(platform: str, name: str, topic: Topic, **options: object) -> _Component:
    return {"platform": platform, "name": name, "state_topic": topic.name, **options}


def _sensors(topics: CameraTopics, camera: DetectionSettings) -> dict[str, _Component]:
    components = {
        "motion": _reader("binary_sensor", "Motion", topics.motion, device_class="motion"),
        "event": _reader("event", "Event", topics.ha_event, event_types=ALARM_TYPES),
        "objects": _reader("sensor", "Objects", topics.ha_count, state_class="measurement"),
    }
    if camera.tamper:
        components["tamper"] = _reader("binary_sensor", "Tamper", topics.tamper, device_class="tamper")
    for zone in camera.zones:
        topic = topics.zone(zone)
        components[f"zone_{zone}"] = _reader("binary_sensor", f"Zone {zone}", topic, device_class="occupancy")
    for line in camera.lines:
        for side in ("left", "right"):
            # A deleted line's topic is cleared, and an empty payload is not JSON.
            template = f"{{{{ value_json.{side} if value else None }}}}"
            components[f"line_{line}_{side}"] = _reader(
                "sensor",
                f"Line {line} {side}",
                topics.line(line),
                value_template=template,
                state_class="total_increasing",
            )
    return components


def _problem(topics: CameraTopics, available: Topic) -> _Component:
    return _reader(
        "binary_sensor",
        "Problem",
        topics.problem,
        device_class="problem",
        # A removed camera's topic is cleared, and an empty payload is not JSON.
        value_template="{{ ('ON' if value_json.problems else 'OFF') if value else None }}",
        json_attributes_topic=topics.problem.name,
        json_attributes_template="{{ value or '{}' }}",
        availability=[{"topic": available.name}],  # It must show while the camera is offline.
    )


def _pictures(topics: CameraTopics, settings: MqttSettings) -> dict[str, _Component]:
    images = {"snapshot": (topics.ha_snapshot, "image/jpeg")}
    if not settings.events_only:
        images["mask"] = (topics.ha_mask, "image/png")
    return {
        key: {"platform": "image", "name": key.title(), "image_topic": topic.name, "content_type": kind}
        for key, (topic, kind) in images.items()
    }


def _diagnostics(topics: CameraTopics) -> dict[str, _Component]:
    shared = {"platform": "sensor", "state_topic": topics.stats.name, "entity_category": "diagnostic"}
    return {
        field: {**shared, "state_class": "measurement", "value_template": f"{{{{ value_json.{field} }}}}", **options}
        for field, options in _DIAGNOSTICS.items()
    }


def _controls(topics: CameraTopics, available: Topic) -> dict[str, _Component]:
    # Settings can be changed while the camera is away.
    setting = {"availability": [{"topic": available.name}], "entity_category": "config"}
    slider = {"min": 0, "max": 1, "step": 0.01, "mode": "slider"}
    controls: dict[str, _Component] = {
        "detection": _reader("switch", "Detection", topics.state("detection"), **setting),
        "sensitivity": _reader("number", "Sensitivity", topics.state("sensitivity"), **setting, **slider),
        "relearn": {"platform": "button", "name": "Relearn", "entity_category": "config"},
        "snapshot": {"platform": "button", "name": "Take snapshot"},
    }
    return {f"set_{name}": control | {"command_topic": topics.command(name)} for name, control in controls.items()}
