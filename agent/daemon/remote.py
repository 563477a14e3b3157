"""Carries out commands and reloads on each camera's thread, and keeps the broker's picture of the settings true."""

import json
import logging
import threading
from collections import defaultdict
from collections.abc import Mapping
from functools import partial

from paho.mqtt.client import MQTTMessage

from agent.config import MqttSettings
from agent.config.broker import BrokerAddress
from agent.daemon.preparation import Prepared
from agent.daemon.worker import Worker
from agent.errors import UserError
from agent.mqtt.commands import BURST, PER_SECOND, RateLimit, parse_command
from agent.mqtt.publisher import Publisher
from agent.mqtt.topics import CameraTopics, DeviceTopics, Layout, Topic
from agent.report.home_assistant import Discovery
from agent.report.layout import layout_of
from agent.state.background_writer import BackgroundWriter
from agent.state.overrides import ADJUSTABLE, DETECTION, FILE_NAME, Overrides

logger = logging.getLogger(__name__)

MAX_ERROR_CHARACTERS = 300


class Remote:
    """Call `listen` before anything else, and `close` once the cameras have stopped."""

    def __init__(self, publisher: Publisher, overrides: Overrides, workers: Mapping[str, Worker]) -> None:
        self._publisher = publisher
        self._overrides = overrides
        self._workers = workers
        self._filters: list[str] = []
        self._rates: dict[str, RateLimit] = defaultdict(lambda: RateLimit(BURST, PER_SECOND))
        self._complaints: dict[str, RateLimit] = defaultdict(lambda: RateLimit(2 * BURST, PER_SECOND))
        self._waiting: dict[str, threading.Semaphore] = defaultdict(lambda: threading.Semaphore(BURST))
        self._lock = threading.RLock()  # Keeps announcements in order. Never held while waiting for the disk.
        self._disk = BackgroundWriter(FILE_NAME)

    @property
    def storage_problem(self) -> str | None:
        return self._disk.problem

    def listen(self, topics: DeviceTopics, settings: MqttSettings) -> None:
        with self._lock:
            self._topics, self._settings = topics, settings
            self._discovery = Discovery(self._publisher, topics, settings) if settings.home_assistant else None
            handlers = {self._discovery.status_topic: self._discovery.on_status} if self._discovery else {}
            if settings.takes_commands:
                handlers[f"{topics.root}/+/+/set"] = self._on_command
            elif settings.commands is None:
                logger.info("Commands are off, since the broker takes no login; `commands = true` turns them on")
            for gone in set(self._filters) - handlers.keys():
                self._publisher.unsubscribe(gone)
            for topic_filter, handler in handlers.items():
                self._publisher.subscribe(topic_filter, handler, retain_as_published=handler == self._on_command)
            self._filters = list(handlers)

    def reconnect(self, address: BrokerAddress, topics: DeviceTopics, settings: MqttSettings) -> None:
        """Raises a `UserError`, and changes nothing, if a password or certificate file cannot be used."""
        with self._lock:  # An announcement under the old name would clear the topics under the new one.
            self._publisher.reconfigure(address, topics, settings)
            if (topics.root, settings) != (self._topics.root, self._settings):
                self.listen(topics, settings)

    def reload(self, name: str, prepared: Prepared | None) -> None:
        """Call from the camera's thread. Without `prepared`, the file's settings for the camera stay as they are."""
        with self._lock:
            if prepared:
                self._overrides.rebase(name, prepared.plan.settings)
        self._apply(name, prepared)

    def announce(self, camera: str | None = None) -> None:
        """Publish and store the settings in force. A failure to store them is reported to `camera`."""
        with self._lock:
            # Each camera's own, so that no picture from before a privacy region can pass for one from after it.
            cameras = {name: worker.camera.settings for name, worker in dict(self._workers).items()}
            layout = layout_of(self._topics, cameras)
            counts: dict[Topic, str] = {}
            values = self._discovery.announcements(cameras) if self._discovery else {}
            for name, settings in cameras.items():
                topics = CameraTopics(self._topics, name)
                values[topics.state(DETECTION)] = "ON" if self._overrides.is_detecting(name) else "OFF"
                values |= {topics.state(key): json.dumps(getattr(settings, key)) for key in ADJUSTABLE}
                if self._discovery:
                    counts[topics.ha_count] = "0"
            self._publisher.lay_out(Layout({**layout.states, **counts, **values}, layout.privacy))
            for topic, payload in values.items():
                self._publisher.publish(topic, payload)
        self._disk.submit(partial(self._save, camera))

    def complain(self, camera: str, name: str, cause: object) -> None:
        """A flood of bad commands must not become a flood of answers."""
        with self._lock:
            is_heard = self._complaints[camera].allows()
        if is_heard:
            text = f"{name[:32]}: {str(cause).removeprefix('in the new settings: ')}"[:MAX_ERROR_CHARACTERS]
            self._publisher.publish(CameraTopics(self._topics, camera).error, text.encode(errors="replace"))

    def close(self) -> None:
        self._disk.flush()

    def _on_command(self, message: MQTTMessage) -> None:
        camera, name, _ = message.topic.rsplit("/", 3)[1:]
        # The state of a zone or line that is named "set" has a command's shape.
        if message.retain or (worker := self._workers.get(camera)) is None or name in ("zone", "line"):
            return
        try:
            if not self._rates[camera].allows():
                raise UserError(f"too many commands; send at most {PER_SECOND:g} a second")
            value = parse_command(name, bytes(message.payload))
            if worker.has_ended or not self._waiting[camera].acquire(blocking=False):
                raise UserError("the camera is not taking commands")
        except UserError as cause:
            self.complain(camera, name, cause)
        else:
            worker.submit(partial(self._obey, worker, name, value))

    def _obey(self, worker: Worker, name: str, value: object) -> None:
        """On the camera's thread, so that no state of a deleted zone can follow the clearing of its topic."""
        camera = worker.camera.name
        self._waiting[camera].release()
        try:
            if name in (DETECTION, *ADJUSTABLE):
                self._overrides.set(camera, name, value)
                logger.info("%s: a command has set %s", camera, name)
                self._apply(camera)
            elif name == "relearn":
                worker.relearn()
            elif name == "preview":
                worker.requests.preview(is_wanted=bool(value))
            elif worker.is_online is False:
                raise UserError("the camera is offline")
            else:
                worker.requests.snapshot()
        except UserError as cause:
            self.complain(camera, name, cause)

    def _apply(self, name: str, prepared: Prepared | None = None) -> None:
        settings, is_detecting = self._overrides.camera(name), self._overrides.is_detecting(name)
        self._workers[name].reconfigure(settings, is_detecting=is_detecting, prepared=prepared)
        self.announce(name)

    def _save(self, camera: str | None) -> None:
        try:
            self._overrides.save()
        except OSError as cause:
            if camera is not None:
                problem = f"the change holds only until a restart, since it cannot be stored ({cause.strerror})"
                self._publisher.publish(CameraTopics(self._topics, camera).error, problem)
            raise
