"""Kills the daemon in the middle of an event, again and again, and audits what a subscriber has received."""

import argparse
import json
import random
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from paho.mqtt.client import MQTTMessage

from agent.config import MqttSettings
from agent.config.broker import BrokerAddress
from agent.mqtt.connection import Connection, Options
from agent.mqtt.embedded import LOOPBACK
from agent.mqtt.login import Login
from benchmarks.daemon_rig import STILLWATCH, mosquitto
from benchmarks.tables import print_table

DEVICE = "kills"

_PATIENCE_SECONDS = 120
_SETTINGS = """
[cameras.door]
source = "frames"
fps = 25
loop = true
model = "bright:Bright"
min_duration = 0
max_duration = 1
tamper = false
zones.all = [[0, 0], [1, 0], [1, 1], [0, 1]]
"""
_MODEL = """
class Bright:
    def apply(self, frame):
        return frame.reshape(*frame.shape[:2], -1)[:, :, 0] > 127
"""


class Witness:
    """Keeps the device's events, and the latest of its other messages."""

    def __init__(self, address: BrokerAddress) -> None:
        self.events: list[dict[str, Any]] = []
        self.latest: dict[str, bytes] = {}
        self._changed = threading.Condition()
        options = Options("", 60, on_message=self._receive)
        self.connection = Connection.negotiate(Login.read(address, MqttSettings()), options)
        self.connection.subscribe(f"stillwatch/{DEVICE}/#")

    def starts(self) -> set[str]:
        return {event["id"] for event in self.events if event["event_type"] == "start"}

    def wait(self, condition: Callable[[], bool]) -> None:
        with self._changed:
            if not self._changed.wait_for(condition, _PATIENCE_SECONDS):
                raise TimeoutError("the agent has fallen silent")

    def _receive(self, message: MQTTMessage) -> None:
        with self._changed:
            if message.topic.endswith("/event"):
                self.events.append(json.loads(message.payload))
            elif not message.topic.endswith("/state"):  # A setting's echo, such as detection, is rightly ON.
                self.latest[message.topic.rpartition("/")[2]] = bytes(message.payload)
            self._changed.notify_all()


def kill_repeatedly(
    address: BrokerAddress, command: Sequence[str], folder: Path, times: int, within: float
) -> dict[str, int]:
    """Kill each run up to `within` seconds after a `start` of its own, then stop one more run in good order."""
    witness, chance = Witness(address), random.Random(0)

    def run(*, is_killed: bool) -> None:
        known = witness.starts()
        with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process:
            try:
                witness.wait(lambda: len(witness.starts() - known) > 0 and witness.latest.get("motion") == b"ON")
                time.sleep(chance.uniform(0, within))
            finally:
                (process.kill if is_killed else process.terminate)()
        witness.wait(lambda: witness.latest["available"] == b"offline")

    try:
        for number in range(times + 1):
            run(is_killed=number < times)
    finally:
        witness.connection.close()
    return audit(witness.events) | {"left_on": list(witness.latest.values()).count(b"ON")}


def audit(events: Sequence[dict[str, Any]]) -> dict[str, int]:
    """An event is broken unless, repeats aside, it reads start, updates, end, with no number missing."""
    stories: dict[str, dict[tuple[int, str], str | None]] = {}
    for event in events:
        stories.setdefault(event["id"], {})[event["seq"], event["event_type"]] = event.get("reason")
    return {
        "events": len(stories),
        "crash_ends": sum("crash" in story.values() for story in stories.values()),
        "repeats": len(events) - sum(map(len, stories.values())),
        "broken": sum(
            list(story) != list(enumerate(["start", *["update"] * (len(story) - 2), "end"]))
            for story in stories.values()
        ),
    }


def kill_the_daemon(address: BrokerAddress, folder: Path, times: int) -> dict[str, int]:
    (folder / "frames").mkdir()
    for index, left in enumerate([*range(10, 100, 2), *range(100, 10, -2)]):
        image = np.zeros((96, 128), np.uint8)
        image[30:60, left : left + 14] = 255
        cv2.imwrite(str(folder / "frames" / f"{index}.png"), image)
    (folder / "settings.toml").write_text(_SETTINGS)
    (folder / "bright.py").write_text(_MODEL)
    options = ["--config", "settings.toml", "--broker", str(address), "--device", DEVICE, "--state-dir", "state"]
    command = [*STILLWATCH, "run", *options]
    return kill_repeatedly(address, command, folder, times, within=1.2)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.kills", description=__doc__)
    parser.add_argument("--times", type=int, default=50)
    times = parser.parse_args().times
    with mosquitto() as (broker, folder):
        found = kill_the_daemon(BrokerAddress(LOOPBACK, broker.port), folder, times)
    header = ["Kills", *(key.replace("_", " ").capitalize() for key in found)]
    print_table("What the subscriber received", header, [[str(count) for count in (times, *found.values())]])
    sys.exit(bool(found["broken"] or found["left_on"]))


if __name__ == "__main__":
    main()
