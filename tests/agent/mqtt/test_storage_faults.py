import json
import os
import resource
import subprocess
import sys
import threading

import pytest

from agent.state.outbox import outbox
from agent.state.outbox.database import Database
from tests.agent.topics import DEVICE, DOOR, stored_publisher

AGENT = """
import pathlib, sys
from agent.config.broker import BrokerAddress
from agent.mqtt import publisher
from agent.state.locations import lock_state_directory
from tests.agent.topics import DEVICE, DOOR, make_event, stored_publisher

publisher.RETRY_SECONDS = 0.1
folder = pathlib.Path(sys.argv[2])
with lock_state_directory(folder), stored_publisher(BrokerAddress.parse(sys.argv[1]), DEVICE, folder) as sender:
    for line in sys.stdin:
        sender.publish(DOOR.event, make_event(line.strip()))
"""
# Root may write anywhere, unless it gives up the capability to.
WITHOUT_PRIVILEGE = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []


def fill(process, _folder, *, is_broken):
    unlimited = resource.RLIM_INFINITY
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0 if is_broken else unlimited, unlimited))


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
            process.stdin.write(b"start\n")
            subscriber.wait_for("event")
            wait_until(lambda: storage() == "memory")
            fault(process, folder, is_broken=False)
            wait_until(lambda: storage() == "disk")
        finally:
            process.kill()
        assert process.stderr.read().count(b"Messages wait in memory") == 1
    with stored_publisher(mosquitto.address, DEVICE, folder):
        subscriber.wait_for("event", count=2)
    assert [each.get("reason") for each in subscriber.events()] == [None, "crash"]


def test_masks_and_states_never_touch_the_disk(mosquitto, wait_until, tmp_path):
    def files():
        return {path: path.read_bytes() for path in tmp_path.glob("outbox*")}

    with stored_publisher(mosquitto.start(), DEVICE, tmp_path) as publisher:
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
    monkeypatch.setattr(outbox, "HUNG_SECONDS", 0.3)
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
    with stored_publisher(mosquitto.address, DEVICE, tmp_path) as publisher:
        answers = hang("write")
        publisher.publish(DOOR.event, event("start"))
        publisher.publish(DOOR.snapshot, b"picture")
        subscriber.wait_for("snapshot")
        publisher.publish(DOOR.event, event("end", seq=1))
        subscriber.wait_for("event", count=2)
        assert publisher.outbox.problem == "the disk does not answer"
        assert b"memory" in subscriber.payloads("outbox")[-1]
        answers.set()
        wait_until(lambda: b"disk" in subscriber.payloads("outbox")[-1] and not publisher.outbox.problem)
    with stored_publisher(mosquitto.address, DEVICE, tmp_path) as publisher:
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
    with stored_publisher(mosquitto.address, DEVICE, tmp_path) as publisher:
        publisher.publish(DOOR.event, event("tamper", "new"))
        subscriber.wait_for("event", count=2 if stuck == "close" else 1)
    subscriber.wait_for("available", b"offline")
    assert "new" in [each["id"] for each in subscriber.events()]
