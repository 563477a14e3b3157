"""Real brokers on loopback, a recording subscriber, scripted frames, and repeatable property tests."""

import json
import os
import shutil
import socket
import subprocess
import threading
import time
from collections import Counter
from contextlib import ExitStack, suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from agent.config import DetectionSettings
from agent.config.broker import BrokerAddress
from agent.mqtt.embedded import LOOPBACK, embedded_broker, free_port
from agent.pipeline import Pipeline
from agent.sources import Frame
from algorithms.objects import find_blobs
from algorithms.objects.tracking import Track
from tests.agent.topics import make_event

PATIENCE = 60  # Seconds. Only a failing test waits this long; a passing one may have to wait for the compiler.

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)


class Mosquitto:
    """A Mosquitto process that can be killed and started again on the same port."""

    def __init__(self, program, folder):
        self.address = BrokerAddress(LOOPBACK, free_port())
        self._config = folder / "mosquitto.conf"
        self._program = program
        self._process = None

    def start(self, config="allow_anonymous true"):
        # Started by root, Mosquitto would otherwise become a user that cannot read the test's files.
        self._config.write_text(f"user root\nlistener {self.address.port} {LOOPBACK}\n{config}\n")
        self._process = subprocess.Popen([self._program, "-c", self._config], stderr=subprocess.DEVNULL)
        wait_until(self._is_listening)
        return self.address

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    def send_signal(self, number):
        self._process.send_signal(number)

    def _is_listening(self):
        assert self._process.poll() is None, "Mosquitto did not start"
        with suppress(ConnectionRefusedError), socket.create_connection((LOOPBACK, self.address.port)):
            return True
        return False


class Subscriber:
    """Records every message under a filter. Topics are looked up by how they end."""

    def __init__(self, address, topic_filter="stillwatch/#"):
        self.messages = []
        subscribed = threading.Event()
        self._client = Client(CallbackAPIVersion.VERSION2)
        if address.username:
            self._client.username_pw_set(address.username, address.password)
        self._client.on_subscribe = lambda *_: subscribed.set()
        self._client.on_message = lambda _client, _data, message: self.messages.append(message)
        self._client.connect(address.host, address.port)
        self._client.subscribe(topic_filter, qos=1)
        self._client.loop_start()
        assert subscribed.wait(PATIENCE)

    def payloads(self, ending):
        return [message.payload for message in self.messages if message.topic.endswith(f"/{ending}")]

    def events(self):
        return [json.loads(payload) for payload in self.payloads("event")]

    def wait_for(self, ending, payload=None, *, count=1):
        wait_until(lambda: sum(payload in (None, each) for each in self.payloads(ending)) >= count)
        return self.payloads(ending)

    def close(self):
        self._client.disconnect()
        self._client.loop_stop()


@pytest.fixture(autouse=True)
def _away_from_the_real_service(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
    for name in ("STATE_DIRECTORY", "NOTIFY_SOCKET", "WATCHDOG_USEC"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(name="wait_until")
def wait_until_fixture():
    return wait_until


@pytest.fixture
def mosquitto(tmp_path):
    """Not yet started."""
    program = shutil.which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if program is None:
        pytest.skip("Mosquitto is not installed")
    server = Mosquitto(program, tmp_path)
    yield server
    server.kill()


@pytest.fixture(params=["embedded", "mosquitto"])
def broker(request):
    """The address of each kind of broker in turn."""
    if request.param == "mosquitto":
        yield request.getfixturevalue("mosquitto").start()
    else:
        with embedded_broker(free_port()) as address:
            yield address


@pytest.fixture
def subscribe():
    with ExitStack() as stack:

        def connect(*arguments):
            subscriber = Subscriber(*arguments)
            stack.callback(subscriber.close)
            return subscriber

        yield connect


@pytest.fixture(scope="session")
def event():
    return make_event


class BrightIsForeground:
    """A model with nothing to learn, so that tests of what follows it do not depend on a real one's quality."""

    def apply(self, frame, t=None):
        return (np.atleast_3d(frame)[:, :, 0] > 127) * np.uint8(255)


class EveryBlobIsATrack:
    """Confirms whatever stays for `min_duration`, and numbers it by size, so that a test can script its tracks."""

    last_id = 0

    def __init__(self, size, min_duration, min_area, sensitivity):
        self.min_duration, self.min_area, self.sensitivity = min_duration, min_area, sensitivity
        self.suppressed, self.since = Counter(), None

    def reset(self):
        self.since = None

    def state(self):
        return {}

    def restore(self, state):
        self.reset()

    def update(self, t, image, mask, diagnostics=None):
        blobs = find_blobs(mask, self.min_area * mask.size, 64)
        self.since = None if not len(blobs) else t if self.since is None else self.since
        if self.since is None or (age := t - self.since) < self.min_duration - 1e-6:
            return []
        found = enumerate(zip(blobs.corners.tolist(), blobs.areas.tolist(), strict=True), 1)
        return [Track(number, tuple(box), area, (1, 2), age, True, {"seconds": age}) for number, (box, area) in found]


@pytest.fixture(scope="session")
def bright_pipeline():
    def build(model=None, **detection):
        settings = DetectionSettings(**{"tamper": False} | detection)
        return Pipeline(settings, model=model or BrightIsForeground(), new_tracker=EveryBlobIsATrack)

    return build


@pytest.fixture(scope="session")
def film():
    """Makes black frames from a script, in which each "#" is a frame with a white rectangle."""

    def make(script, fps=10, size=(64, 48), bands=1, dtype=np.uint8):
        width, height = size
        images = np.zeros((len(script), height, width, bands), dtype)
        shown = [mark == "#" for mark in script]
        images[shown, height // 4 : 3 * height // 4, width // 4 : width // 2] = 255
        return [Frame(image.squeeze(), index / fps, index, size) for index, image in enumerate(images)]

    return make
