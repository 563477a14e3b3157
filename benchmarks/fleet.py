"""One dashboard and one Chromium tab, under many simulated devices on Mosquitto: python -m benchmarks.fleet"""

import argparse
import json
import shutil
import statistics
import sys
import threading
import time
from collections.abc import Iterator
from itertools import count

import cv2
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from playwright.sync_api import Page, sync_playwright

from agent.mqtt.embedded import LOOPBACK, free_port
from algorithms.objects import encode_rle
from algorithms.synthetic import demo_scene
from benchmarks.daemon_rig import STILLWATCH, Usage, mosquitto, running

_TICKS_A_SECOND = 5
_EVENT_TICKS, _CYCLE_TICKS = 15, 60  # A quarter of the cameras are in motion at any time.
_RETAINED = {
    "available": "online",
    "outbox": '{"storage": "disk", "dropped": 0}',
    "door/status": "online",
    "door/motion": "OFF",
    "door/tamper": "OFF",
    "door/detection/state": "ON",
    "door/sensitivity/state": "0.5",
    "door/zone/path": "OFF",
    "door/zones/state": '{"path": [[0.1, 0.6], [0.6, 0.6], [0.6, 0.9], [0.1, 0.9]]}',
    "door/lines/state": "{}",
}


class Devices:
    """Each has its own connection, and sends what an agent would, with a VGA frame of the generated scene."""

    def __init__(self, number: int, port: int) -> None:
        *_, (_, image, truth) = demo_scene(size=(640, 480), fps=1).frames(6)
        mask = {"size": [480, 640], "counts": encode_rle(truth)}
        track = {"track": 1, "box": cv2.boundingRect(truth), "visible": True}
        self._report = {"size": [640, 480], "objects": [track], "mask": mask, "duration": 3, "reason": "quiet"}
        self._objects = json.dumps(self._report)
        self._png = cv2.imencode(".png", truth, [cv2.IMWRITE_PNG_BILEVEL, 1])[1].tobytes()
        self._jpeg, self._preview = (cv2.imencode(".jpg", it)[1].tobytes() for it in (image, image[::2, ::2]))
        self._asked: dict[int, float] = {}
        self.sent, self.stop = 0, threading.Event()
        self._clients = [Client(CallbackAPIVersion.VERSION2) for _ in range(number)]
        for index, client in enumerate(self._clients):
            client.connect(LOOPBACK, port, keepalive=0)
            client.on_message = lambda *_, index=index: self._asked.update({index: time.monotonic() + 15})
            client.subscribe(f"stillwatch/pi-{index}/door/preview/set")
            for topic, payload in _RETAINED.items():
                self.send(index, topic, payload, retain=True)

    def send(self, index: int, topic: str, payload: str | bytes, *, retain: bool = False) -> None:
        self._clients[index].publish(f"stillwatch/pi-{index}/{topic}", payload, retain=retain)
        self.sent += 1

    def play(self) -> None:
        """The first device is left still, for the probe."""
        start = time.monotonic()
        for tick in count():
            if self.stop.wait(start + tick / _TICKS_A_SECOND - time.monotonic()):
                return
            for index, client in enumerate(self._clients[1:], 1):
                client.loop_read()
                for topic, payload in self._messages(index, tick + 7 * index):
                    self.send(index, f"door/{topic}", payload)

    def _messages(self, index: int, tick: int) -> Iterator[tuple[str, str | bytes]]:
        cycle, phase = divmod(tick, _CYCLE_TICKS)
        if phase in (0, _EVENT_TICKS):
            step = {"id": str(cycle), "seq": phase, "event_type": "end" if phase else "start"}
            label = json.dumps({"id": str(cycle)}).encode()
            yield "motion", "OFF" if phase else "ON"
            yield "event", json.dumps(self._report | step)
            yield "snapshot", b"\xff\xd8\xff\xfe" + (len(label) + 2).to_bytes(2, "big") + label + self._jpeg[2:]
        if phase < _EVENT_TICKS:
            yield from [("objects", self._objects), ("mask", self._png)]
        if phase == _CYCLE_TICKS - 1:
            yield "stats", '{"fps": 10, "latency_ms": 2, "dropped_frames": 0, "outbox": 0}'
            yield "event", '{"malformed'
        if tick % 5 in (0, 2) and self._asked.get(index, 0) > time.monotonic():
            yield "preview", self._preview


def _probe(page: Page, devices: Devices, seconds: float) -> list[float]:
    """Milliseconds from publishing a state until the page has it, the browser driver's delay included."""
    delays, end = [], time.monotonic() + seconds
    tile = page.query_selector(".tile")
    while time.monotonic() < end:
        for payload, state in [("ON", "Motion"), ("OFF", "Still")]:
            start = time.monotonic()
            devices.send(0, "door/motion", payload)
            page.wait_for_function("([tile, state]) => tile.dataset.state === state", arg=[tile, state])
            delays.append(1000 * (time.monotonic() - start))
            time.sleep(0.2)
    return delays


def _measure(page: Page, devices: Devices, pid: int, seconds: float) -> None:
    tools = page.context.new_cdp_session(page)
    print("| Until | Messages/s | Median delay | Worst delay | Server CPU | Server memory | Page heap | Elements |")
    print("|---" * 8 + "|")
    for third in (1, 2, 3):
        before, sent, start = Usage.of(pid), devices.sent, time.monotonic()
        delays = _probe(page, devices, seconds / 3)
        after, sent, elapsed = Usage.of(pid), devices.sent - sent, time.monotonic() - start
        tools.send("HeapProfiler.collectGarbage")
        print(
            f"| {third * seconds / 3:.0f} s | {sent / elapsed:.0f} | {statistics.median(delays):.0f} ms "
            f"| {max(delays):.0f} ms | {(after.cpu_seconds - before.cpu_seconds) / elapsed:.0%} "
            f"| {after.resident_mb:.0f} MB | {tools.send('Runtime.getHeapUsage')['usedSize'] / 1e6:.1f} MB "
            f"| {page.locator('*').count()} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    with mosquitto() as (broker, folder), sync_playwright() as driver:
        devices, listen = Devices(options.devices, broker.port), f"{LOOPBACK}:{free_port()}"
        command = [*STILLWATCH, "dashboard", "--listen", listen, "--broker", f"mqtt://{LOOPBACK}:{broker.port}"]
        with running(command, folder / "log") as process:
            page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page(bypass_csp=True)
            while listen not in (log := (folder / "log").read_text()):
                if process.poll() is not None:
                    sys.exit(log)
                time.sleep(0.1)
            start = time.monotonic()
            page.goto(f"http://{listen}/")
            page.locator(".tile[data-state=Still]").nth(options.devices - 1).wait_for(state="attached")
            print(f"{options.devices} cameras were on the page after {time.monotonic() - start:.1f} s.\n")
            player = threading.Thread(target=devices.play)
            player.start()
            try:
                _measure(page, devices, process.pid, options.seconds)
            finally:
                devices.stop.set()
                player.join()


if __name__ == "__main__":
    main()
