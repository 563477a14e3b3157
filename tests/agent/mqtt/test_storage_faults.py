import json
import os
import resource
import subprocess
import sys

import pytest

from agent.mqtt.publisher import Publisher
from agent.mqtt.topics import CameraTopics, DeviceTopics

DEVICE = DeviceTopics("stillwatch", "pi")
DOOR = CameraTopics(DEVICE, "door")
AGENT = """
import pathlib, sys
from agent.mqtt import dispatcher
from agent.mqtt.address import BrokerAddress
from agent.mqtt.publisher import Publisher
from agent.mqtt.topics import CameraTopics, DeviceTopics
from agent.state_directory import lock_state_directory

dispatcher.RETRY_SECONDS = 0.1
device, folder = DeviceTopics("stillwatch", "pi"), pathlib.Path(sys.argv[2])
with lock_state_directory(folder), Publisher(BrokerAddress.parse(sys.argv[1]), device, None, folder) as publisher:
    for line in sys.stdin:
        publisher.publish(CameraTopics(device, "door").event, line)
"""
# Root may write anywhere, unless it gives up the capability to.
WITHOUT_PRIVILEGE = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []


def fill(process, _folder, *, is_broken):
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0 if is_broken else -1, -1))


def protect(_process, folder, *, is_broken):
    folder.chmod(0o500 if is_broken else 0o700)


@pytest.mark.parametrize("fault", [fill, protect])
def test_events_flow_while_the_disk_fails_and_are_stored_once_it_mends(
    mosquitto, subscribe, wait_until, event, tmp_path, fault
):
    def storage():
        return [json.loads(payload)["storage"] for payload in subscriber.wait_for("outbox")][-1]

    subscriber, folder = subscribe(mosquitto.start()), tmp_path / "state"
    folder.mkdir(0o500 if fault is protect else 0o700)
    command = [*WITHOUT_PRIVILEGE, sys.executable, "-c", AGENT, str(mosquitto.address), folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0) as process:
        try:
            subscriber.wait_for("available")
            fault(process, folder, is_broken=True)
            process.stdin.write(event("start") + b"\n")
            subscriber.wait_for("event")
            wait_until(lambda: storage() == "memory")
            fault(process, folder, is_broken=False)
            wait_until(lambda: storage() == "disk")
        finally:
            process.kill()
        assert process.stderr.read().count(b"Messages wait in memory") == 1
    with Publisher(mosquitto.address, DEVICE, state_dir=folder):
        subscriber.wait_for("event", count=2)
    assert [each.get("reason") for each in subscriber.events()] == [None, "crash"]


def test_masks_and_states_never_touch_the_disk(mosquitto, wait_until, tmp_path):
    def files():
        return {path: path.read_bytes() for path in tmp_path.glob("outbox*")}

    with Publisher(mosquitto.start(), DEVICE, state_dir=tmp_path) as publisher:
        wait_until(lambda: not publisher.backlog and b"retained" in b"".join(files().values()))
        before = files()
        for number in range(200):
            for topic in (DOOR.mask, DOOR.objects, DOOR.stats, DOOR.motion):
                publisher.publish(topic, str(number))
        wait_until(lambda: not publisher.backlog)
        assert files() == before != {}
