"""The latest state of every device, camera and event on the broker, and what has changed since a page last asked.

Every change takes the next number of one counter. A page asks for what is newer than the last number it saw, so nothing
is queued for it, and a slow one merely skips frames.
"""

import json
import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from agent.config.shapes import MAX_SHAPES
from agent.dashboard import payloads
from agent.dashboard.picture_cache import PictureCache

MAX_CAMERAS = 1000
MAX_EVENTS = 200
MAX_WATCHED = 128
MAX_PAYLOAD_BYTES = 2_000_000
PICTURE_CACHE_BYTES = 32_000_000
"""For the cameras' latest pictures, and as much again for those of events."""
WATCH_SECONDS = 5.0

_MAX_ERROR = 300


@dataclass(slots=True)
class _Record:
    changed: int = 0
    values: dict[str, Any] = field(default_factory=dict)


class Fleet:
    """Safe to call from several threads. A camera's key is `device/camera`, and an event's `device/camera/id`."""

    def __init__(self) -> None:
        self.version = 0
        self._lock = threading.Lock()
        self._epoch = secrets.token_hex(8)  # Changes when a page must start afresh.
        self._problem: str | None = "connecting"
        self._ignored = 0
        self._devices: dict[str, _Record] = {}
        self._cameras: dict[str, _Record] = {}
        self._events: OrderedDict[str, _Record] = OrderedDict()
        self._live: dict[str, _Record] = {}
        self._watched: dict[str, float] = {}
        self._views, self._snapshots = PictureCache(PICTURE_CACHE_BYTES), PictureCache(PICTURE_CACHE_BYTES)

    def receive(self, topic: str, payload: bytes) -> None:
        """`topic` is without the prefix. A message that is malformed, or past a limit, is only counted."""
        levels = topic.split("/", 4)
        with self._lock:
            try:
                if len(payload) > MAX_PAYLOAD_BYTES or not all(0 < len(it) <= payloads.MAX_NAME for it in levels):
                    raise ValueError("too large")
                match levels:
                    case [device, kind]:
                        self._receive_device(device, kind, payload)
                    case [device, camera, *rest]:
                        self._receive_camera(f"{device}/{camera}", rest, payload)
            except ValueError:
                self._ignored += 1

    def set_problem(self, problem: str | None) -> None:
        """Why the broker is away, or None. Without it, no device is known to be there."""
        with self._lock:
            self._problem = problem
            self.version += 1
            for device in self._devices.values():
                self._change(device, online=False)

    def watch(self, keys: Iterable[str]) -> bool:
        """Someone is looking at these cameras. True if one of them was not watched before."""
        with self._lock:
            before = len(self._watched)
            for key in keys:
                if key in self._watched or (key in self._cameras and len(self._watched) < MAX_WATCHED):
                    self._watched[key] = time.monotonic() + WATCH_SECONDS
            return len(self._watched) > before

    def watched(self) -> list[str]:
        """The working cameras that someone is still looking at."""
        with self._lock:
            now = time.monotonic()
            self._watched = {key: until for key, until in self._watched.items() if until > now}
            self._live = {key: live for key, live in self._live.items() if key in self._watched}
            return [key for key in self._watched if self._is_reachable(key)]

    def is_reachable(self, key: str) -> bool:
        with self._lock:
            return self._is_reachable(key)

    def picture(self, key: str) -> bytes | None:
        with self._lock:
            return self._views.get(key) or self._snapshots.get(key)

    def changes(self, epoch: str, since: int, watching: Iterable[str]) -> str:
        """JSON of what has changed. Masks are included only for the cameras in `watching`."""
        with self._lock:
            since = since if epoch == self._epoch else 0

            def newer(records: Mapping[str, _Record]) -> list[tuple[str, dict[str, Any]]]:
                return [(key, record.values) for key, record in records.items() if record.changed > since]

            changes = {
                "epoch": self._epoch,
                "version": self.version,
                "problem": self._problem,
                "ignored": self._ignored,
                "maxEvents": MAX_EVENTS,
                "devices": newer(self._devices),
                "cameras": newer(self._cameras),
                "events": newer(self._events),
                "live": newer({key: self._live[key] for key in watching if key in self._live}),
            }
            return json.dumps(changes, separators=(",", ":"))

    def _is_reachable(self, key: str) -> bool:
        device = self._devices.get(key.partition("/")[0])
        return key in self._cameras and device is not None and device.values.get("online", False)

    def _change(self, record: _Record, **values: object) -> None:
        self.version += 1
        record.changed = self.version
        record.values |= values

    def _receive_device(self, name: str, kind: str, payload: bytes) -> None:
        if kind == "available" and not payload:
            self._forget(self._devices, name)
        elif kind == "available":
            online = payloads.read_word(payload, b"online", b"offline")
            self._change(_record_of(self._devices, name), online=online)
        elif kind == "outbox" and payload:
            outbox = payloads.Outbox.read(payload)
            self._change(_record_of(self._devices, name), **outbox)

    def _receive_camera(self, key: str, levels: list[str], payload: bytes) -> None:
        values: dict[str, object] = {}
        match levels:
            case ["status"] if not payload:
                self._forget(self._cameras, key)
            case ["zone" | "line" as kind, name]:
                values = self._with_place(key, kind, name, payload)
            case _ if not payload:
                pass
            case ["status"]:
                values["online"] = payloads.read_word(payload, b"online", b"offline")
            case ["motion" | "tamper" as kind] | ["detection" as kind, "state"]:
                values[kind] = payloads.read_word(payload, b"ON", b"OFF")
            case ["sensitivity", "state"]:
                if not 0 <= (sensitivity := float(payload)) <= 1:
                    raise ValueError("out of range")
                values["sensitivity"] = sensitivity
            case ["zones" | "lines" as kind, "state"]:
                # As text, the largest set of shapes takes a fraction of the memory.
                values[kind] = payloads.Shapes.model_validate_json(payload).model_dump_json()
            case ["problem"]:
                values |= payloads.Problems.read(payload)
            case ["stats"]:
                values["stats"] = payloads.Stats.read(payload)
            case ["error"] if key in self._cameras:
                values["error"] = (self.version, payload[:_MAX_ERROR].decode(errors="replace"))
            case ["objects"] if key in self._watched:  # Most of a fleet's traffic is thus never parsed.
                objects = payloads.Objects.read(payload)
                self._change(self._live.setdefault(key, _Record()), **objects)
            case ["preview"] if key in self._cameras:
                payloads.read_jpeg_label(payload)
                self._receive_view(key, payload)
            case ["snapshot"]:
                self._receive_snapshot(key, payload)
            case ["event"]:
                self._receive_event(key, payloads.Event.read(payload))
        if values:
            self._change(_record_of(self._cameras, key), **values)

    def _with_place(self, key: str, kind: str, name: str, payload: bytes) -> dict[str, object]:
        places = dict(self._cameras.get(key, _Record()).values.get(kind, {}))
        if not payload:
            return {} if places.pop(name, None) is None else {kind: places}
        places[name] = (
            payloads.read_word(payload, b"ON", b"OFF") if kind == "zone" else payloads.Crossings.read(payload)
        )
        if len(places) > 2 * MAX_SHAPES:  # A new set may be announced before the old one is cleared.
            raise ValueError("too many")
        return {kind: places}

    def _receive_view(self, key: str, jpeg: bytes) -> None:
        self._views.put(key, jpeg)
        self._change(self._cameras[key], picture=self.version)

    def _receive_event(self, camera: str, event: dict[str, Any]) -> None:
        entry = self._entry(f"{camera}/{event['id']}", camera, event["time"])
        if event["seq"] > entry.values.get("seq", -1):
            if event["seq"] and "seq" in entry.values:
                del event["time"]  # The timeline goes by the start.
            self._change(entry, **event)

    def _receive_snapshot(self, camera: str, jpeg: bytes) -> None:
        label = payloads.read_jpeg_label(jpeg)
        key = f"{camera}/{label['id'] or self.version}"
        self._change(self._entry(key, camera, label["time"]), picture=self.version)
        self._snapshots.put(key, jpeg)
        # It has boxes drawn on it, so it only stands in until there is a preview.
        if camera in self._cameras and self._views.get(camera) is None:
            self._receive_view(camera, jpeg)

    def _entry(self, key: str, camera: str, when: str | None) -> _Record:
        """A snapshot may overtake its event, so either makes the entry."""
        if key not in self._events:
            if len(self._events) >= MAX_EVENTS:
                self._snapshots.discard(self._events.popitem(last=False)[0])
            self._events[key] = _Record(values={"camera": camera, "time": when})
        return self._events[key]

    def _forget(self, records: dict[str, _Record], key: str) -> None:
        if records.pop(key, None):
            self._views.discard(key)
            self._epoch = secrets.token_hex(8)
            self.version += 1


def _record_of(records: dict[str, _Record], key: str) -> _Record:
    if key not in records and len(records) >= MAX_CAMERAS:
        raise ValueError("too many")
    return records.setdefault(key, _Record())
