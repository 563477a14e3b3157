"""From the cameras' settings to what the publisher needs to know of them."""

from collections.abc import Mapping

from agent.config import DetectionSettings
from agent.mqtt.topics import CameraTopics, DeviceTopics, Layout, Topic
from agent.pipeline.blanking import privacy_fingerprint


def layout_of(device: DeviceTopics, cameras: Mapping[str, DetectionSettings]) -> Layout:
    states: dict[Topic, str | None] = {}
    for name, camera in cameras.items():
        topics = CameraTopics(device, name)
        states |= dict.fromkeys([topics.motion, topics.tamper, *map(topics.zone, camera.zones)], "OFF")
        states |= dict.fromkeys([topics.status, topics.problem, *map(topics.line, camera.lines)])
    return Layout(states, {name: privacy_fingerprint(camera) for name, camera in cameras.items()})
