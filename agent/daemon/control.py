"""Carries out commands on each camera's thread, and keeps the broker and the disk in step with the settings."""

import logging
import threading
from collections import defaultdict
from collections.abc import Mapping
from functools import partial

from paho.mqtt.client import MQTTMessage

from agent.config import Settings
from agent.config.broker import BrokerAddress
from agent.daemon.preparation import Prepared
from agent.daemon.worker import Worker
from agent.errors import UserError
from agent.mqtt.commands import BURST, PER_SECOND, RateLimit, parse_command
from agent.mqtt.publisher import Publisher
from agent.mqtt.topics import root_of
from agent.report.health import ERROR
from agent.report.home_assistant import Discovery
from agent.report.states import setting_states
from agent.state.directory import StateDirectory
from agent.state.overrides import ADJUSTABLE, DETECTION, FILE_NAME
from agent.topic import Topic

logger = logging.getLogger(__name__)

MAX_ERROR_CHARACTERS = 300


class Control:
    def __init__(
        self, publisher: Publisher, state: StateDirectory, workers: Mapping[str, Worker], settings: Settings
    ) -> None:
        self._publisher = publisher
        self._state = state
        self._workers = workers
        self._settings = settings
        self._discovery = Discovery(publisher)
        self._filters: list[str] = []
        self._rates: dict[str, RateLimit] = defaultdict(lambda: RateLimit(BURST, PER_SECOND))
        self._refusals: dict[str, RateLimit] = defaultdict(lambda: RateLimit(2 * BURST, PER_SECOND))
        self._waiting: dict[str, threading.Semaphore] = defaultdict(lambda: threading.Semaphore(BURST))
        self._lock = threading.Lock()  # Keeps announcements in order. Never held while waiting for the disk.
        self._subscribe()

    def reconfigure(self, address: BrokerAddress, settings: Settings) -> None:
        """Take all but the cameras. Raises a `UserError`, and changes nothing, if a file of `[mqtt]` is bad."""
        with self._lock:
            self._publisher.reconfigure(address, root_of(settings), settings.mqtt)
            self._settings = settings
            self._state.overrides.permit(settings.mqtt)
            self._subscribe()

    def apply(self, worker: Worker, prepared: Prepared | None = None) -> None:
        """Call from the camera's thread, so that no state of a deleted zone can follow the clearing of its topic."""
        if prepared:
            self._state.overrides.rebase(worker.name, prepared.plan.settings)
        worker.apply(prepared)
        self.announce(worker.name)

    def announce(self, camera: str | None = None) -> None:
        """Publish and store the settings in force. A failure to store them is reported to `camera`."""
        with self._lock:
            workers = dict(self._workers)
            # Those that each pipeline has taken, so that no picture from before a privacy region passes for a new one.
            cameras = {name: worker.pipeline.settings for name, worker in workers.items()}
            self._state.follow(self._settings.model_copy(update={"cameras": cameras}))
            payloads: dict[Topic, str] = {}
            if self._settings.mqtt.home_assistant:
                payloads |= self._discovery.announcements(cameras)
            for name, worker in workers.items():
                payloads |= setting_states(name, cameras[name], is_detecting=worker.pipeline.is_detecting)
            reporters = (reporter for worker in workers.values() for reporter in worker.reporters)
            self._publisher.keep_retained([*payloads, *(topic for each in reporters for topic in each.retained())])
            for topic, payload in payloads.items():
                self._publisher.publish(topic, payload)
        self._state.writer.submit(f"write {FILE_NAME}", partial(self._save, camera))

    def refuse(self, camera: str, name: str, cause: object) -> None:
        """A flood of bad commands must not become a flood of answers."""
        with self._lock:
            is_heard = self._refusals[camera].allows()
        if is_heard:
            text = f"{name[:32]}: {str(cause).removeprefix('in the new settings: ')}"[:MAX_ERROR_CHARACTERS]
            self._publisher.publish(ERROR.of(camera), text.encode(errors="replace"))

    def _subscribe(self) -> None:
        mqtt, session = self._settings.mqtt, self._publisher.session
        handlers = {self._discovery.status_topic: self._discovery.on_status} if mqtt.home_assistant else {}
        if mqtt.takes_commands:
            handlers[f"{self._publisher.root}/+/+/set"] = self._on_command
        elif mqtt.commands is None:
            logger.info("Commands are off, since the broker takes no login; `commands = true` turns them on")
        for gone in set(self._filters) - handlers.keys():
            session.unsubscribe(gone)
        for topic_filter, handler in handlers.items():
            session.subscribe(topic_filter, handler, retain_as_published=handler == self._on_command)
        self._filters = list(handlers)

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
            self.refuse(camera, name, cause)
        else:
            worker.submit(partial(self._obey, worker, name, value))

    def _obey(self, worker: Worker, name: str, value: object) -> None:
        self._waiting[worker.name].release()
        try:
            if name in (DETECTION, *ADJUSTABLE):
                self._state.overrides.set(worker.name, name, value)
                logger.info("%s: a command has set %s", worker.name, name)
                self.apply(worker)
            elif name == "relearn":
                worker.relearn()
            elif name == "preview":
                worker.requests.preview(is_wanted=bool(value))
            elif worker.is_online is False:
                raise UserError("the camera is offline")
            else:
                worker.requests.snapshot()
        except UserError as cause:
            self.refuse(worker.name, name, cause)

    def _save(self, camera: str | None) -> None:
        try:
            self._state.overrides.save()
        except OSError as cause:
            if camera is not None:
                problem = f"the change holds only until a restart, since it cannot be stored ({cause.strerror})"
                self._publisher.publish(ERROR.of(camera), problem)
            raise
