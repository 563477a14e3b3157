"""Home Assistant's device discovery: each camera is one device, announced by one retained message."""

import json
from collections.abc import Mapping
from importlib.metadata import version

from paho.mqtt.client import MQTTMessage

from agent.config import DetectionSettings
from agent.messages import ALARM_TYPES
from agent.mqtt.commands import RateLimit
from agent.mqtt.publisher import Publisher
from agent.mqtt.topics import AVAILABLE
from agent.report.alarms import ALARM, COUNT
from agent.report.health import PROBLEM, STATUS
from agent.report.pictures import HA_IMAGE, HA_MASK
from agent.report.states import LINE, MOTION, SETTING, TAMPER, ZONE
from agent.report.stats import STATS
from agent.topic import Delivery, Topic

MAX_REMOVED = 128
"""Of one camera's deleted entities, this many stay in its message."""

_KEY = "home_assistant"
_DIAGNOSTICS: dict[str, dict[str, object]] = {
    "fps": {"name": "Frame rate", "unit_of_measurement": "fps", "suggested_display_precision": 1},
    "latency_ms": {"name": "Latency", "unit_of_measurement": "ms", "device_class": "duration"},
    "dropped_frames": {"name": "Dropped frames", "state_class": "total_increasing"},
    "outbox": {"name": "Waiting messages"},
}

type _Component = dict[str, object]


class Discovery:
    """The caller does the locking, and hands `on_status` the messages of `status_topic`."""

    def __init__(self, publisher: Publisher) -> None:
        self._publisher = publisher
        self._version = version("stillwatch")
        self._births = RateLimit(3, 0.1)

    @property
    def status_topic(self) -> str:
        return f"{self._publisher.settings.discovery_prefix}/status"

    def announcements(self, cameras: Mapping[str, DetectionSettings]) -> dict[Topic, str]:
        """A component with nothing but a platform is deleted. It stays listed, as a message may be overtaken."""
        publisher, device = self._publisher, self._publisher.root.rpartition("/")[2]
        before = publisher.outbox.recall(_KEY, dict[str, dict[str, str]])
        messages, listed = {}, {}
        for name, camera in cameras.items():
            entities = _Entities(publisher, name)
            components = entities.components(camera)
            gone = [(key, platform) for key, platform in before.get(name, {}).items() if key not in components]
            components |= {key: {"platform": platform} for key, platform in gone[:MAX_REMOVED]}
            listed[name] = {key: component["platform"] for key, component in components.items()}
            # With the device as a level of its own, an ACL can keep each to its own announcements.
            topic = Topic(f"device/{device}/{name}/config", Delivery.STATE).under(publisher.settings.discovery_prefix)
            message = {
                "device": {
                    "identifiers": [entities.root],
                    "name": f"{device} {name}",
                    "model": "stillwatch",
                    "sw_version": self._version,
                },
                "origin": {"name": "stillwatch", "sw_version": self._version},
                "availability": [entities.daemon_is_up, {"topic": entities.address(STATUS)}],
                "availability_mode": "all",
                "components": components,
            }
            messages[topic] = json.dumps(message, separators=(",", ":"))
        publisher.outbox.remember(_KEY, json.dumps(listed))
        return messages

    def on_status(self, message: MQTTMessage) -> None:
        if message.payload == b"online" and not message.retain and self._births.allows():
            self._publisher.repeat_states()


class _Entities:
    """Those of one camera. Templates allow for an empty payload, which is how a topic is cleared."""

    def __init__(self, publisher: Publisher, camera: str) -> None:
        self.root = f"{publisher.root}/{camera}"
        self.daemon_is_up = {"topic": AVAILABLE.under(publisher.root).name}
        self._mqtt = publisher.settings

    def address(self, topic: Topic, name: str = "") -> str:
        return topic.of(self.root, name).name

    def components(self, camera: DetectionSettings) -> dict[str, _Component]:
        components = self._sensors(camera) | {"snapshot": self._image("Snapshot", HA_IMAGE, "image/jpeg")}
        if not self._mqtt.events_only:
            components["mask"] = self._image("Mask", HA_MASK, "image/png")
            components |= {field: self._diagnostic(field) for field in _DIAGNOSTICS}
        if self._mqtt.takes_commands:
            components |= self._controls()
        return {key: component | {"unique_id": f"{self.root}/{key}"} for key, component in components.items()}

    def _reader(self, platform: str, label: str, topic: Topic, name: str = "", **options: object) -> _Component:
        return {"platform": platform, "name": label, "state_topic": self.address(topic, name), **options}

    def _sensors(self, camera: DetectionSettings) -> dict[str, _Component]:
        components = {
            "motion": self._reader("binary_sensor", "Motion", MOTION, device_class="motion"),
            "event": self._reader("event", "Event", ALARM, event_types=ALARM_TYPES),
            "objects": self._reader("sensor", "Objects", COUNT, state_class="measurement"),
            "problem": self._reader(
                "binary_sensor",
                "Problem",
                PROBLEM,
                device_class="problem",
                value_template="{{ ('ON' if value_json.problems else 'OFF') if value else None }}",
                json_attributes_topic=self.address(PROBLEM),
                json_attributes_template="{{ value or '{}' }}",
                availability=[self.daemon_is_up],  # It must show while the camera is offline.
            ),
        }
        if camera.tamper:
            components["tamper"] = self._reader("binary_sensor", "Tamper", TAMPER, device_class="tamper")
        for zone in camera.zones:
            sensor = self._reader("binary_sensor", f"Zone {zone}", ZONE, zone, device_class="occupancy")
            components[f"zone_{zone}"] = sensor
        for line in camera.lines:
            for side in ("left", "right"):
                template = f"{{{{ value_json.{side} if value else None }}}}"
                components[f"line_{line}_{side}"] = self._reader(
                    "sensor", f"Line {line} {side}", LINE, line, value_template=template, state_class="total_increasing"
                )
        return components

    def _image(self, label: str, topic: Topic, content_type: str) -> _Component:
        return {"platform": "image", "name": label, "image_topic": self.address(topic), "content_type": content_type}

    def _diagnostic(self, field: str) -> _Component:
        usual = self._reader("sensor", field, STATS, entity_category="diagnostic", state_class="measurement")
        return usual | {"value_template": f"{{{{ value_json.{field} }}}}"} | _DIAGNOSTICS[field]

    def _controls(self) -> dict[str, _Component]:
        # Settings can be changed while the camera is away.
        setting = {"availability": [self.daemon_is_up], "entity_category": "config"}
        slider = {"min": 0, "max": 1, "step": 0.01, "mode": "slider"}
        controls: dict[str, _Component] = {
            "detection": self._reader("switch", "Detection", SETTING, "detection") | setting,
            "sensitivity": self._reader("number", "Sensitivity", SETTING, "sensitivity") | setting | slider,
            "relearn": {"platform": "button", "name": "Relearn", "entity_category": "config"},
            "snapshot": {"platform": "button", "name": "Take snapshot"},
        }
        return {f"set_{name}": it | {"command_topic": f"{self.root}/{name}/set"} for name, it in controls.items()}
