import json
import os
import resource
import subprocess
import sys
import threading

import pytest

from agent.mqtt.publisher import Publisher
from agent.mqtt.topics import CameraTopics, DeviceTopics
from agent.state.outbox import disk, outbox
from agent.state.outbox.database import Database

DEVICE = DeviceTopics("stillwatch", "pi")
DOOR = CameraTopics(DEVICE, "door")
AGENT = """
import pathlib, sys
from agent.mqtt import dispatcher
from agent.config.broker import BrokerAddress
from agent.mqtt.publisher import Publisher
from agent.mqtt.topics import CameraTopics, DeviceTopics
from agent.state.directory import lock_state_directory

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


@pytest.fixture
def hang(monkeypatch):
    """Makes a method of the database wait until the event that it gives is set."""
    monkeypatch.setattr(disk, "HANG_SECONDS", 0.3)
    answers = threading.Event()

    def begin(name):
        real = getattr(Database, name)
        monkeypatch.setattr(Database, name, lambda *arguments: answers.wait() and real(*arguments))
        return answers

    yield begin
    answers.set()


def test_events_pass_a_hung_write_and_are_not_repeated_once_it_ends(
    mosquitto, subscribe, wait_until, event, tmp_path, hang
):
    subscriber = subscribe(mosquitto.start())
    with Publisher(mosquitto.address, DEVICE, state_dir=tmp_path) as publisher:
        answers = hang("write")
        publisher.publish(DOOR.event, event("start"))
        publisher.publish(DOOR.snapshot, b"picture")
        subscriber.wait_for("snapshot")
        publisher.publish(DOOR.event, event("end", seq=1))
        subscriber.wait_for("event", count=2)
        assert publisher.storage_problem == "the disk does not answer"
        assert b"memory" in subscriber.payloads("outbox")[-1]
        answers.set()
        wait_until(lambda: b"disk" in subscriber.payloads("outbox")[-1] and not publisher.storage_problem)
    with Publisher(mosquitto.address, DEVICE, state_dir=tmp_path) as publisher:
        publisher.publish(DOOR.event, event("tamper", "last"))
        subscriber.wait_for("event", count=3)
    assert [each["event_type"] for each in subscriber.events()] == ["start", "end", "tamper"]


@pytest.mark.parametrize("stuck", ["load", "payload", "write", "close"])
def test_no_hang_holds_up_new_events_or_the_exit(mosquitto, subscribe, event, tmp_path, hang, monkeypatch, stuck):
    monkeypatch.setattr(outbox, "OPENING_SECONDS", 0.3)
    monkeypatch.setattr("agent.mqtt.publisher.FLUSH_SECONDS", 0.2)
    earlier = outbox.Outbox(tmp_path, 10**6, {})
    earlier.put(DOOR.event, event("tamper", "old"))
    earlier.close()
    subscriber = subscribe(mosquitto.start())
    hang(stuck)
    with Publisher(mosquitto.address, DEVICE, state_dir=tmp_path) as publisher:
        publisher.publish(DOOR.event, event("tamper", "new"))
        subscriber.wait_for("event", count=2 if stuck == "close" else 1)
    subscriber.wait_for("available", b"offline")
    assert "new" in [each["id"] for each in subscriber.events()]
