"""What a busy and an idle camera cost on the wire, in both directions, with TCP and IP headers. It needs Linux."""

import select
import socket
import struct
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from agent.config.broker import BrokerAddress
from agent.mqtt.embedded import LOOPBACK
from algorithms.synthetic import Scene, Walker
from benchmarks.daemon_rig import FPS, SIZE, STILLWATCH, mosquitto, running
from benchmarks.tables import print_table

BUSY_SECONDS = 40
IDLE_SECONDS = 240
"""A whole number of every periodic message's periods."""

_CLIP_SECONDS = 20
_SETTLING_SECONDS = 10
_HEADER_BYTES = 52  # IPv4, and TCP with timestamps.
_SEGMENT_BYTES = 1460
_TCP_INFO = struct.Struct("120xQQII")  # Bytes acknowledged and received, and segments out and in.


@contextmanager
def metered(broker: BrokerAddress) -> Iterator[tuple[BrokerAddress, list[socket.socket]]]:
    """A relay, and its sockets that face the agent."""
    peers: dict[socket.socket, socket.socket] = {}
    agents: list[socket.socket] = []
    stop = threading.Event()

    def relay() -> None:
        with suppress(ConnectionError):
            while not stop.is_set():
                for ready in select.select([server, *peers], [], [], 0.5)[0]:
                    if ready is server:
                        near, far = server.accept()[0], socket.create_connection((broker.host, broker.port))
                        peers.update({near: far, far: near})
                        agents.append(near)
                    elif data := ready.recv(65536):
                        peers[ready].sendall(data)
                    else:
                        peers.pop(ready)

    with socket.create_server((LOOPBACK, 0)) as server, ThreadPoolExecutor(1) as thread:
        server.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, _SEGMENT_BYTES)
        thread.submit(relay)
        try:
            yield BrokerAddress(*server.getsockname()), agents
        finally:
            stop.set()


def wire_bytes(sockets: list[socket.socket]) -> int:
    infos = [_TCP_INFO.unpack(each.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_INFO.size)) for each in sockets]
    return sum(sent + received + _HEADER_BYTES * (out + into) for sent, received, out, into in infos)


def measure(broker: BrokerAddress, clip: Path, fps: float, seconds: float, *, events_only: bool) -> list[str]:
    device, sizes = f"{clip.name}-{'events-only' if events_only else 'default'}", Counter[str]()
    settings, log = clip.with_name(f"{device}.toml"), clip.with_name(f"{device}.log")
    client = Client(CallbackAPIVersion.VERSION2)
    client.on_message = lambda _client, _data, message: sizes.update(
        {message.topic.rpartition("/")[2]: 0 if message.retain else len(message.payload)}
    )
    client.connect(broker.host, broker.port)
    client.subscribe(f"stillwatch/{device}/#")
    client.loop_start()
    with metered(broker) as (address, sockets):
        settings.write_text(
            f"device = '{device}'\n[mqtt]\nbroker = '{address}'\nevents_only = {str(events_only).lower()}\n"
            f"[cameras.yard]\nsource = '{clip}'\nfps = {fps}\nloop = true\n"
        )
        program = [*STILLWATCH, "run", "--config", settings]
        with running([*program, "--state-dir", clip.with_name(device)], log) as process:
            while not sizes["status"] and process.poll() is None:
                time.sleep(0.1)
            time.sleep(_SETTLING_SECONDS)
            opening, before = wire_bytes(sockets), sizes.copy()
            time.sleep(seconds)
            rate, sent = (wire_bytes(sockets) - opening) / seconds, sizes - before
            if process.poll() is not None:
                sys.exit(f"The daemon stopped:\n{log.read_text()}")
    client.disconnect()
    client.loop_stop()
    payloads = ", ".join(f"{name} {size / seconds:,.1f}" for name, size in sent.most_common())
    return [device, f"{rate / 1e3:.2f}", f"{rate * 0.0864:,.2f}", f"{opening / 1e3:.0f}", payloads or "none"]


def write_clip(folder: Path, scene: Scene, seconds: float) -> Path:
    folder.mkdir()
    for index, (_, image, _) in enumerate(scene.frames(seconds)):
        cv2.imwrite(folder / f"{index}.jpg", image)
    return folder


def main() -> None:
    # Someone sets out every two seconds, so about three are in view.
    walkers = [
        Walker.crossing(start, start + 6, y=0.66 + 0.09 * (start // 2 % 4), height=0.42) for start in range(1, 14, 2)
    ]
    with mosquitto() as (server, folder), ThreadPoolExecutor(4) as threads:
        broker = BrokerAddress(LOOPBACK, server.port)
        busy = write_clip(folder / "busy", Scene(0, SIZE, 3, FPS, walkers=walkers, shadows=0.25), _CLIP_SECONDS)
        idle = write_clip(folder / "idle", Scene(0, SIZE, 3, 1), _CLIP_SECONDS)
        runs = [
            threads.submit(measure, broker, *case, events_only=events_only)
            for case in ((busy, FPS, BUSY_SECONDS), (idle, 1, IDLE_SECONDS))
            for events_only in (False, True)
        ]
        header = ["Camera", "kB/s", "MB a day", "kB at the start", "Payloads, B/s"]
        print_table("On the wire", header, [run.result() for run in runs])


if __name__ == "__main__":
    main()
