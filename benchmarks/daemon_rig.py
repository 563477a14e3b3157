"""The real daemon between a real RTSP server and Mosquitto, all on loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from fractions import Fraction
from itertools import chain, cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import av
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from agent.config.broker import BrokerAddress
from agent.mqtt.embedded import LOOPBACK, free_port
from algorithms.synthetic import demo_scene

SIZE, FPS = (640, 480), 10

STILLWATCH = (sys.executable, "-c", "from agent.cli import main; main()")

_PATIENCE_SECONDS = 30
_RTSP_SERVER = Path(__file__).parents[1] / "tests/agent/sources/live/rtsp_server.py"


@dataclass(frozen=True)
class Usage:
    """Of one process, from /proc."""

    cpu_seconds: float
    resident_mb: float
    threads: int
    descriptors: int

    @classmethod
    def of(cls, pid: int) -> Usage:
        folder = Path(f"/proc/{pid}")
        stat = (folder / "stat").read_text().rpartition(")")[2].split()
        ticks, resident = int(stat[11]) + int(stat[12]), int(stat[21]) * os.sysconf("SC_PAGE_SIZE")
        return cls(ticks / os.sysconf("SC_CLK_TCK"), resident / 1e6, int(stat[17]), len([*(folder / "fd").iterdir()]))


class Listener:
    """Keeps what the daemon publishes, and outlasts the broker's faults."""

    def __init__(self, address: BrokerAddress) -> None:
        self.stats: dict[str, dict[str, Any]] = {}
        self.latencies: list[float] = []
        self.events: dict[str, set[str]] = defaultdict(set)
        self._client = Client(CallbackAPIVersion.VERSION2)
        self._client.on_connect = lambda client, *_: client.subscribe("stillwatch/#", qos=1)
        self._client.on_message = lambda _client, _data, message: self._receive(message)
        self._client.reconnect_delay_set(0.02, 0.02)
        self._client.connect(address.host, address.port)
        self._client.loop_start()

    def total(self, field: str) -> int:
        return sum(stats[field] for stats in list(self.stats.values()))

    def close(self) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def _receive(self, message: MQTTMessage) -> None:
        now, kind = time.time(), message.topic.rpartition("/")[2]
        if kind not in ("stats", "objects", "event"):
            return
        payload = json.loads(message.payload)
        if kind == "stats":
            self.stats[payload["camera"]] = payload
            return
        self.latencies.append(now - datetime.fromisoformat(payload["time"]).timestamp())
        if kind == "event":
            self.events[payload["id"]].add(payload["event_type"])


class Server:
    """A program that listens on a port, and can be killed, frozen and started again."""

    def __init__(self, command: Sequence[object], port: int) -> None:
        self._command, self.port = [*map(str, command)], port
        self.start()

    def start(self) -> None:
        self.process = subprocess.Popen(
            self._command, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        while self.process.poll() is None:
            with suppress(ConnectionRefusedError), socket.create_connection((LOOPBACK, self.port)):
                return
            time.sleep(0.02)
        sys.exit(f"Cannot start: {' '.join(self._command)}")

    def close(self) -> None:
        self.process.kill()
        self.process.wait()


@dataclass(frozen=True)
class Rig:
    folder: Path
    broker: Server
    stream: Server

    @property
    def address(self) -> BrokerAddress:
        return BrokerAddress(LOOPBACK, self.broker.port)

    @property
    def url(self) -> str:
        return f"rtsp://{LOOPBACK}:{self.stream.port}/camera"


@contextmanager
def mosquitto() -> Iterator[tuple[Server, Path]]:
    """A broker on loopback, and a folder for whatever else the benchmark writes."""
    with TemporaryDirectory() as name:
        settings, port = Path(name, "mosquitto.conf"), free_port()
        settings.write_text(f"listener {port} {LOOPBACK}\nallow_anonymous true\nset_tcp_nodelay true\n")
        with closing(Server([shutil.which("mosquitto") or "/usr/sbin/mosquitto", "-c", settings], port)) as broker:
            yield broker, Path(name)


@contextmanager
def set_up() -> Iterator[Rig]:
    pictures, stop, port = _encode_scene(), threading.Event(), free_port()
    with mosquitto() as (broker, folder), closing(Server(["/usr/bin/python3", _RTSP_SERVER, port], port)) as stream:
        threading.Thread(target=_play, args=(pictures, stream, stop), daemon=True).start()
        try:
            yield Rig(folder, broker, stream)
        finally:
            stop.set()


def _encode_scene() -> list[bytes]:
    """One round of the demo's scene, encoded as a camera would: no B-frames, and a key frame every two seconds."""
    scene = demo_scene(size=SIZE, fps=FPS)
    encoder = av.CodecContext.create("h264", "w")
    encoder.width, encoder.height, encoder.pix_fmt, encoder.time_base = *SIZE, "yuv420p", Fraction(1, FPS)
    encoder.options = {"preset": "veryfast", "tune": "zerolatency", "g": str(2 * FPS)}
    frames = (av.VideoFrame.from_ndarray(image, "bgr24") for _, image, _ in scene.frames(scene.period))
    return [bytes(packet) for frame in chain(frames, [None]) for packet in encoder.encode(frame)]


def _play(pictures: Sequence[bytes], stream: Server, stop: threading.Event) -> None:
    """In real time. What is due while the server is frozen or dead is lost, as with a camera."""
    due = time.monotonic()
    for picture in cycle(pictures):
        due = max(due + 1 / FPS, time.monotonic())
        if stop.wait(due - time.monotonic()):
            return
        with suppress(BrokenPipeError):
            stream.process.stdin.write(len(picture).to_bytes(4, "big") + picture)


@contextmanager
def running(command: Sequence[object], log: Path) -> Iterator[subprocess.Popen[bytes]]:
    with log.open("ab") as file, subprocess.Popen([*map(str, command)], stdout=file, stderr=file) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(30)
            finally:
                process.kill()


@contextmanager
def daemon(rig: Rig, cameras: int, listener: Listener) -> Iterator[int]:
    """Gives its process id once every camera has frames. Statistics come each second; all else is default."""
    folder, broker, url = rig.folder, rig.address, rig.url
    settings, log = folder / "settings.toml", folder / "daemon.log"
    tables = "".join(f"[cameras.c{number}]\nsource = '{url}'\n" for number in range(cameras))
    settings.write_text(f"device = 'bench'\n[mqtt]\nbroker = '{broker}'\nstats_interval = 1\n{tables}")
    subprocess.run([*STILLWATCH, "compile", "--config", os.devnull], check=True)
    with running(
        [*STILLWATCH, "run", "--config", settings, "--state-dir", folder / f"state-{cameras}"], log
    ) as process:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while sum(stats["frames"] > 0 for stats in list(listener.stats.values())) < cameras:
            if process.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"The daemon did not start:\n{log.read_text()}")
            time.sleep(0.1)
        yield process.pid
