"""Floods a 64 kbit/s uplink with masks and snapshots, and times each OFF through it.

python -m benchmarks.slow_link mqtt://127.0.0.1:1883 [--rounds 30]
"""

import argparse
import json
import resource
import select
import socket
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agent.mqtt.address import BrokerAddress
from agent.mqtt.publisher import Publisher
from agent.mqtt.topics import CameraTopics, DeviceTopics
from benchmarks.kills import DEVICE, Witness

BYTES_PER_SECOND = 8000
SNAPSHOT_BYTES = 300_000

_SEGMENT_BYTES = 1400


@contextmanager
def slow_relay(broker: BrokerAddress) -> Iterator[BrokerAddress]:
    """All connections share the one uplink, a segment at a time."""
    peers: dict[socket.socket, socket.socket] = {}
    agents: set[socket.socket] = set()
    stop = threading.Event()

    def relay() -> None:
        while not stop.is_set():
            for ready in select.select([server, *peers], [], [], 0.1)[0]:
                if ready is server:
                    near, far = server.accept()[0], socket.create_connection((broker.host, broker.port))
                    peers.update({near: far, far: near})
                    agents.add(near)
                    continue
                data = b""
                with suppress(OSError):  # Also when its other half has just closed it.
                    data = ready.recv(_SEGMENT_BYTES)
                    time.sleep(len(data) / BYTES_PER_SECOND * (ready in agents))
                    peers[ready].sendall(data)
                if not data and ready in peers:
                    other = peers.pop(ready)
                    del peers[other]
                    ready.close()
                    other.close()

    with socket.create_server(("127.0.0.1", 0)) as server:
        thread = threading.Thread(target=relay)
        thread.start()
        try:
            yield BrokerAddress(*server.getsockname())
        finally:
            stop.set()
            thread.join()
            for each in peers:
                each.close()


def flood(broker: BrokerAddress, folder: Path, rounds: int, seconds: float) -> Iterator[dict[str, float]]:
    """Each round is an event of `seconds`, with a snapshot, and 20 kB of mask 25 times a second."""
    device, witness = DeviceTopics("stillwatch", DEVICE), Witness(broker)
    door = CameraTopics(device, "door")
    with slow_relay(broker) as address, Publisher(address, device, state_dir=folder) as publisher:
        for number in range(rounds):
            publisher.publish(door.motion, "ON")
            publisher.publish(door.event, json.dumps({"event_type": "start", "id": str(number), "seq": 0}))
            publisher.publish(door.snapshot, bytes(SNAPSHOT_BYTES))
            for _ in range(int(25 * seconds)):
                publisher.publish(door.mask, bytes(20_000))
                time.sleep(1 / 25)
            witness.wait(lambda: witness.latest.get("motion") == b"ON")
            began = time.monotonic()
            publisher.publish(door.motion, "OFF")
            publisher.publish(door.event, json.dumps({"event_type": "end", "id": str(number), "seq": 1}))
            witness.wait(lambda: witness.latest["motion"] == b"OFF")
            off_seconds = time.monotonic() - began
            witness.wait(lambda: witness.events[-1]["event_type"] == "end")
            yield {
                "off_seconds": round(off_seconds, 2),
                "waiting": publisher.backlog,
                "snapshot_arrived": "snapshot" in witness.latest,
                "peak_mb": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000, 1),
            }
    witness.connection.close()


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.slow_link", description=__doc__)
    parser.add_argument("broker", type=BrokerAddress.parse, help="a broker that needs no password")
    parser.add_argument("--rounds", type=int, default=30)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for result in flood(arguments.broker, Path(folder), arguments.rounds, seconds=3):
            print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
