"""Carries out commands, and keeps the broker's picture of the settings true."""

import json
import logging
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from paho.mqtt.client import MQTTMessage

from agent.config import MqttSettings
from agent.config.overrides import ADJUSTABLE, DETECTION, Overrides
from agent.errors import UserError
from agent.mqtt.commands import BURST, PER_SECOND, RateLimit, parse_command
from agent.mqtt.home_assistant import Discovery
from agent.mqtt.layout import layout_of
from agent.mqtt.publisher import Publisher
from agent.mqtt.topics import CameraTopics, DeviceTopics, Layout, Topic
from agent.pipeline import Pipeline
from agent.service.worker import Worker
from algorithms.background import ModelError

logger = logging.getLogger(__name__)

MAX_ERROR_CHARACTERS = 300


class Remote:
    """Build it before the publisher is entered, and close it once the cameras have stopped."""

    def __init__(
        self,
        publisher: Publisher,
        topics: DeviceTopics,
        settings: MqttSettings,
        overrides: Overrides,
        workers: Mapping[str, Worker],
    ) -> None:
        self._publisher = publisher
        self._topics = topics
        self._overrides = overrides
        self._workers = workers
        self._discovery = Discovery(publisher, topics, settings) if settings.home_assistant else None
        self._rates = {name: RateLimit(BURST, PER_SECOND) for name in workers}
        self._complaints = {name: RateLimit(2 * BURST, PER_SECOND) for name in workers}
        self._waiting = {name: threading.Semaphore(BURST) for name in workers}
        self._lock = threading.Lock()  # Guards the overrides and all below. Never held while waiting for the disk.
        self._disk = ThreadPoolExecutor(1, thread_name_prefix="commands")
        self._is_save_due = False
        for name, worker in workers.items():
            if commanded := overrides.commanded(name):
                logger.info("%s: commands have set %s", name, ", ".join(commanded))
            if not overrides.is_detecting(name):
                logger.warning("%s: detection is off, until a command turns it on", name)
                worker.submit(_switch_off)
        if settings.commands:
            publisher.subscribe(f"{topics.root}/+/+/set", self._on_command, retain_as_published=True)
        self._announce()
        self._save()  # What the file has replaced must not come back if the file does.

    def close(self) -> None:
        self._disk.shutdown()

    def _on_command(self, message: MQTTMessage) -> None:
        camera, name, _ = message.topic.rsplit("/", 3)[1:]
        # The state of a zone or line that is named "set" has a command's shape.
        if message.retain or camera not in self._workers or name in ("zone", "line"):
            return
        try:
            if not self._rates[camera].allows():
                raise UserError(f"too many commands; send at most {PER_SECOND:g} a second")
            value = parse_command(name, bytes(message.payload))
            if not self._waiting[camera].acquire(blocking=False):
                raise UserError("the camera is not taking commands")
        except UserError as cause:
            self._refuse(camera, name, cause)
        else:
            self._workers[camera].submit(partial(self._obey, camera, name, value))

    def _obey(self, camera: str, name: str, value: object, pipeline: Pipeline) -> None:
        """On the camera's thread, so that no state of a deleted zone can follow the clearing of its topic."""
        self._waiting[camera].release()
        worker = self._workers[camera]
        try:
            if name in ADJUSTABLE:
                pipeline.adjust(**{name: value})
                self._keep(camera, name, getattr(pipeline.settings, name))
            elif name == DETECTION:
                if pipeline.is_detecting and not value:
                    worker.end_event("detection_off")
                pipeline.is_detecting = bool(value)
                self._keep(camera, name, value)
            elif name == "relearn":
                worker.end_event("relearn")
                pipeline.relearn()
            elif name == "preview":
                worker.requests.preview(is_wanted=bool(value))
            elif worker.is_offline:
                raise UserError("the camera is offline")
            else:
                worker.requests.snapshot()
        except (UserError, ModelError) as cause:
            self._refuse(camera, name, cause)

    def _keep(self, camera: str, name: str, value: object) -> None:
        logger.info("%s: a command has set %s", camera, name)
        with self._lock:
            self._overrides.set(camera, name, value)
            self._announce()
            if not self._is_save_due:
                self._is_save_due = True
                self._disk.submit(self._save, camera)

    def _save(self, camera: str | None = None) -> None:
        with self._lock:
            self._is_save_due = False
            text = self._overrides.to_json()
        try:
            self._overrides.write(text)
        except OSError as cause:
            problem = f"the change holds only until a restart, since it cannot be stored ({cause.strerror})"
            logger.warning("Commands: %s", problem)
            if camera is not None:
                self._publisher.publish(CameraTopics(self._topics, camera).error, problem)

    def _announce(self) -> None:
        cameras = self._overrides.cameras()
        layout = layout_of(self._topics, cameras)
        counts: dict[Topic, str] = {}
        values = self._discovery.announcements(cameras) if self._discovery else {}
        for name, camera in cameras.items():
            topics = CameraTopics(self._topics, name)
            values[topics.state(DETECTION)] = "ON" if self._overrides.is_detecting(name) else "OFF"
            values |= {topics.state(key): json.dumps(getattr(camera, key)) for key in ADJUSTABLE}
            if self._discovery:
                counts[topics.ha_count] = "0"
        self._publisher.lay_out(Layout({**layout.states, **counts, **values}, layout.privacy))
        for topic, payload in values.items():
            self._publisher.publish(topic, payload)

    def _refuse(self, camera: str, name: str, cause: Exception) -> None:
        """A flood of bad commands must not become a flood of answers."""
        with self._lock:
            is_heard = self._complaints[camera].allows()
        if is_heard:
            text = f"{name[:32]}: {str(cause).removeprefix('in the new settings: ')}"[:MAX_ERROR_CHARACTERS]
            self._publisher.publish(CameraTopics(self._topics, camera).error, text.encode(errors="replace"))


def _switch_off(pipeline: Pipeline) -> None:
    pipeline.is_detecting = False
