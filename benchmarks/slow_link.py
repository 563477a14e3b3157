"""Floods a 64 kbit/s uplink with masks and snapshots, and times each OFF through it."""

import resource
import select
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agent.config import MqttSettings
from agent.config.broker import BrokerAddress
from agent.messages import Event
from agent.mqtt.embedded import LOOPBACK
from agent.mqtt.publisher import Publisher
from agent.report.events import EVENT
from agent.report.pictures import MASK, SNAPSHOT
from agent.report.states import MOTION
from agent.state.outbox import Outbox
from benchmarks.daemon_rig import mosquitto
from benchmarks.kills import DEVICE, Witness
from benchmarks.tables import print_table

BYTES_PER_SECOND = 8000
SNAPSHOT_BYTES = 300_000

_ROUNDS, _ROUNDS_IN_A_ROW = 30, 10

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
    witness, outbox = Witness(broker), Outbox(folder, MqttSettings().outbox_bytes)
    frame = dict.fromkeys(("t", "frame", "duration"), 0) | {"camera": "door", "time": None, "size": (1, 1)}
    frame |= {"zones": (), "objects": (), "mask": None}
    with slow_relay(broker) as address, Publisher(address, f"stillwatch/{DEVICE}", outbox=outbox) as publisher:
        for number in range(rounds):
            publisher.publish(MOTION.of("door"), "ON")
            publisher.publish(EVENT.of("door"), Event(event_type="start", id=str(number), seq=0, **frame))
            publisher.publish(SNAPSHOT.of("door"), bytes(SNAPSHOT_BYTES))
            for _ in range(int(25 * seconds)):
                publisher.publish(MASK.of("door"), bytes(20_000))
                time.sleep(1 / 25)
            witness.wait(lambda: witness.latest.get("motion") == b"ON")
            began = time.monotonic()
            publisher.publish(MOTION.of("door"), "OFF")
            publisher.publish(EVENT.of("door"), Event(event_type="end", id=str(number), seq=1, **frame))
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
    with mosquitto() as (broker, folder):
        rounds = list(flood(BrokerAddress(LOOPBACK, broker.port), folder, _ROUNDS, seconds=3))
    rows = [
        [
            f"{start + 1} to {start + len(some)}",
            f"{max(each['off_seconds'] for each in some):.2f}",
            *(f"{some[-1][key]:g}" for key in ("waiting", "peak_mb")),
        ]
        for start in range(0, _ROUNDS, _ROUNDS_IN_A_ROW)
        if (some := rounds[start : start + _ROUNDS_IN_A_ROW])
    ]
    print_table("Through 64 kbit/s", ["Events", "Slowest OFF, s", "Messages waiting", "Peak MB"], rows)


if __name__ == "__main__":
    main()
