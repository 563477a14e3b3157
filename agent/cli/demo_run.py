"""The real daemon, dashboard and subscriber, around a generated scene."""

import json
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from agent.config import CameraSettings, MqttSettings, Settings
from agent.config.broker import BrokerAddress
from agent.config.shapes import Points
from agent.daemon.daemon import serve
from agent.dashboard.server import dashboard
from agent.mqtt.connection import Connection, Options
from agent.mqtt.embedded import embedded_broker
from agent.mqtt.login import Login
from agent.sources import Frame, Source
from algorithms.synthetic import demo_scene

_WAIT_SECONDS = 5.0
_LIVE_LINE_SECONDS = 2.0
_ZONES: dict[str, Points] = {"patio": ((0.08, 0.62), (0.45, 0.62), (0.48, 0.95), (0.04, 0.95))}
_LINES: dict[str, Points] = {"gate": ((0.66, 0.92), (0.66, 0.6))}
_SHOWN_FIELDS = {
    "objects": ("t",),
    "event": ("event_type", "t", "duration", "reason"),
    "stats": ("fps", "latency_ms", "frames"),
}


def run_demo(port: int, listen: str, seconds: float, stop: threading.Event, show: Callable[[str], None]) -> None:
    """Play `seconds` of the scene, and `show` a line for each message that a subscriber receives."""
    with (
        embedded_broker(port) as address,
        dashboard(Login(address, None), MqttSettings().prefix, listen) as url,
    ):
        settings = Settings(
            device="demo",
            mqtt=MqttSettings(broker=address, mask_interval=0.1, stats_interval=5.0),
            cameras={"yard": CameraSettings(source="generated", zones=_ZONES, lines=_LINES)},
        )
        topic_filter = f"{settings.mqtt.prefix}/{settings.device}/#"
        show("People come and go in a generated yard. Ctrl-C stops. Watch it, and draw zones, in a browser:\n")
        show(f"    {url}\n")
        show("Below is a sample of what an MQTT subscriber receives. To subscribe yourself, in another terminal:\n")
        show(f"    mosquitto_sub -h {address.host} -p {address.port} -v -t '{settings.mqtt.prefix}/+/+/event'\n")
        with _subscriber(address, topic_filter, url, show, stop), TemporaryDirectory() as state_dir:
            serve(settings, stop, lambda *_: _SceneSource(seconds), state_dir=Path(state_dir))


class _SceneSource(Source):
    def __init__(self, seconds: float) -> None:
        self._scene = demo_scene()
        self._seconds = seconds
        self.fps = self._scene.fps

    def __iter__(self) -> Iterator[Frame]:
        for index, (t, image, _truth) in enumerate(self._scene.frames(self._seconds)):
            yield Frame(image, t, index, self._scene.size)


@contextmanager
def _subscriber(
    address: BrokerAddress, topic_filter: str, url: str, show: Callable[[str], None], stop: threading.Event
) -> Iterator[None]:
    finished = threading.Event()
    quiet_until: dict[str, float] = {}

    def receive(topic: str, payload: bytes) -> None:
        if "/preview" in topic or "/ha/" in topic or time.monotonic() < quiet_until.get(topic, 0):
            return
        if topic.endswith(("/mask", "/objects")):
            quiet_until[topic] = time.monotonic() + _LIVE_LINE_SECONDS
        try:
            show(f"{topic:<38} {_summarise(topic, payload)}")
            if topic.endswith("/motion") and payload == b"ON":  # The first mention has scrolled away by now.
                show(f"\n    See it at {url}\n")
        except BrokenPipeError:
            stop.set()
        if topic.endswith("/available") and payload == b"offline":
            finished.set()

    options = Options("demo", 60, on_message=lambda message: receive(message.topic, bytes(message.payload)))
    with closing(Connection(Login(address, None), options, mqtt5=False)) as connection:
        connection.subscribe(topic_filter)
        yield
        finished.wait(_WAIT_SECONDS)


def _summarise(topic: str, payload: bytes) -> str:
    kind = topic.rpartition("/")[2]
    if kind in ("mask", "snapshot"):
        return f"{'PNG' if kind == 'mask' else 'JPEG'}, {len(payload):,} bytes"
    if kind not in _SHOWN_FIELDS:
        return payload.decode(errors="replace")
    message = json.loads(payload)
    fields = [f"{name}={message[name]}" for name in _SHOWN_FIELDS[kind] if message[name] is not None]
    return " ".join(fields + [f"track={found['track']} box={found['box']}" for found in message.get("objects", ())])
