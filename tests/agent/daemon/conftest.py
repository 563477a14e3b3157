"""A daemon in this process, with a real broker, and cameras that are real pipes."""

import json
import os
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from itertools import count

import numpy as np
import pytest
from paho.mqtt.publish import single

from agent.config import Settings
from agent.daemon.daemon import Reload, serve

WIDTH, HEIGHT, FPS = 128, 96, 25


class Bright:
    def apply(self, frame):
        return np.atleast_3d(frame)[:, :, 0] > 200


class Room:
    """Writes to a named pipe. A white figure walks in from the left, and stands at `goal` once that is set."""

    def __init__(self, path, bands=3):
        os.mkfifo(path)
        self.source = f"raw:{WIDTH}x{HEIGHT}x{bands}:uint8:{path}"
        self.goal, self.is_sending, self.written, self.height = None, True, 0, 30
        self._pipe = os.open(path, os.O_RDWR)
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._film, args=(bands,), daemon=True)
        self._thread.start()

    def _film(self, bands):
        rng, left, began = np.random.default_rng(0), 4, time.monotonic()
        for index in count():
            if self._closed.wait(began + index / FPS - time.monotonic()):
                return
            image = rng.integers(95, 105, (HEIGHT, WIDTH, bands), np.uint8)
            if self.goal is not None:
                left = min(left + 2, self.goal)
                image[70 - self.height : 70, left : left + 14] = 255
            if self.is_sending:
                with suppress(OSError):
                    os.write(self._pipe, image.tobytes())
                self.written += 1

    def close(self):
        self._closed.set()
        os.close(self._pipe)


class Site:
    def __init__(self, address, heard, state_dir, wait_until):
        self.heard, self.state_dir, self._address, self._wait_until = heard, state_dir, address, wait_until
        self._reload = Reload(threading.Event(), lambda: self._settings)

    @contextmanager
    def running(self, cameras, **tables):
        self._configure(cameras, tables)
        stop, options = threading.Event(), {"state_dir": self.state_dir, "reload": self._reload}
        thread = threading.Thread(target=serve, args=(self._settings, stop), kwargs=options)
        thread.start()
        try:
            yield
            assert thread.is_alive()
        finally:
            stop.set()
            thread.join()

    def reload(self, caplog, cameras, **tables):
        """Gives the log of the reload, once it is over."""
        caplog.set_level("INFO")
        caplog.clear()
        self._configure(cameras, tables)
        self._reload.requested.set()
        self._wait_until(lambda: "new settings are in force" in caplog.text or "Keeping the old" in caplog.text)
        return caplog.text

    def command(self, name, payload, camera="door"):
        single(f"stillwatch/pi/{camera}/{name}/set", payload, 1, hostname=self._address.host, port=self._address.port)

    def latest(self, ending):
        return json.loads(self.heard.wait_for(ending)[-1])

    def await_causes(self, *causes, camera="door"):
        self._wait_until(lambda: {it["cause"] for it in self.latest(f"{camera}/problem")["problems"]} == set(causes))

    def _configure(self, cameras, tables):
        detection = {"model": f"{__name__}:Bright", "tamper": False, "min_duration": 0}
        mqtt = {"broker": self._address, "stats_interval": 0.2} | tables.pop("mqtt", {})
        usual = {"device": "pi", "mqtt": mqtt, "detection": detection, "cameras": cameras}
        self._settings = Settings.model_validate(usual | tables)


@pytest.fixture
def room(tmp_path):
    with ExitStack() as stack:

        def make(name="door", **options):
            made = Room(tmp_path / name, **options)
            stack.callback(made.close)
            return made

        yield make


@pytest.fixture
def site(mosquitto, subscribe, tmp_path, wait_until):
    address = mosquitto.start()
    return Site(address, subscribe(address, "#"), tmp_path / "state", wait_until)
