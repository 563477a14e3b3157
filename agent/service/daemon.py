"""Starts the cameras, the publisher and if need be a broker, and stops them in the opposite order."""

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from agent.config import Settings
from agent.config.overrides import Overrides, set_commands_aside
from agent.errors import UserError
from agent.mqtt.address import DEFAULT_PORTS, BrokerAddress
from agent.mqtt.layout import layout_of
from agent.mqtt.outbox import Outbox
from agent.mqtt.publisher import Publisher
from agent.mqtt.topics import CameraTopics, DeviceTopics
from agent.service.checkpoints import Checkpoints, forget_other_cameras
from agent.service.detectors import compile_apart, ready_detectors
from agent.service.identity import default_device_name
from agent.service.locations import default_state_dir
from agent.service.memory import settled_heap
from agent.service.notify import Notifier
from agent.service.privacy_record import erase_what_regions_now_hide
from agent.service.rehearsal import likely_frame, rehearse
from agent.service.remote import Remote
from agent.service.supervisor import Supervisor
from agent.service.worker import Camera, SourceOpener, Worker
from agent.sources.camera import open_camera
from agent.state_directory import lock_state_directory
from algorithms.background import ModelError
from algorithms.jit import while_compiling

logger = logging.getLogger(__name__)

_LOOK_EVERY_SECONDS = 0.25


@dataclass(frozen=True, slots=True)
class Reload:
    requested: threading.Event
    read: Callable[[], Settings]


def serve(
    settings: Settings,
    stop: threading.Event,
    opener: SourceOpener = open_camera,
    *,
    state_dir: Path | None = None,
    reload: Reload | None = None,
) -> None:
    """Publish until `stop` is set or every source has ended. Then raise the error of a camera that failed, if any."""
    _Daemon(stop, opener, state_dir, reload).run(settings)


class _Daemon:
    def __init__(
        self, stop: threading.Event, opener: SourceOpener, state_dir: Path | None, reload: Reload | None
    ) -> None:
        self._stop = stop
        self._opener = opener
        self._state_dir = state_dir
        self._reload = reload
        self._notifier = Notifier()
        self._outbox: Outbox | None = None
        self._announce_compiling = cache(lambda: logger.info("Compiling kernels; later starts will find them cached"))

    def run(self, settings: Settings) -> None:
        with while_compiling(self._on_compile), ExitStack() as stack:
            supervisor = stack.enter_context(self._started(settings))
            while new := self._watch(supervisor, settings):
                stack.close()
                try:
                    supervisor = stack.enter_context(self._started(new))
                except (UserError, ModelError) as cause:
                    logger.error("Going back to the old settings: %s", cause)
                    supervisor = stack.enter_context(self._started(settings))
                else:
                    settings = new
                    logger.info("The new settings are in force")
            self._notifier.stopping()
        supervisor.look()
        if supervisor.failure:
            raise supervisor.failure

    def _watch(self, supervisor: Supervisor, settings: Settings) -> Settings | None:
        """Wait for new settings that pass their checks. Gives none when it is time to end."""
        status = f"Watching {', '.join(settings.cameras)}"
        self._notifier.ready(status)
        while supervisor.look() and not self._stop.wait(_LOOK_EVERY_SECONDS):
            if self._reload and self._reload.requested.is_set():
                self._reload.requested.clear()
                self._notifier.reloading()
                try:
                    new = self._reload.read()
                    self._prepare(new)
                    compile_apart(new.cameras, self._keep_compiling)
                    if self._stop.is_set():
                        break
                    ready_detectors(new.cameras)
                except (UserError, ModelError) as cause:
                    logger.error("Keeping the old settings: %s", cause)
                    self._notifier.ready(f"{status}; the new settings were refused")
                else:
                    return new
        return None

    def _prepare(self, settings: Settings) -> None:
        if not settings.cameras:
            raise UserError("no camera to watch; give a SOURCE, or a --config file with a [cameras.NAME] table")
        rehearse([(camera, likely_frame(camera, self._opener)) for camera in settings.cameras.values()], self._stop)

    def _keep_compiling(self) -> bool:
        self._notifier.compiling()
        return not self._stop.is_set()

    def _on_compile(self) -> None:
        self._announce_compiling()
        self._notifier.compiling()

    @contextmanager
    def _started(self, settings: Settings) -> Iterator[Supervisor]:
        device = settings.device or default_device_name()
        topics = DeviceTopics(settings.mqtt.prefix, device)
        state_dir = self._state_dir or default_state_dir(device)
        stop_cameras = threading.Event()
        with ExitStack() as stack:
            stack.enter_context(lock_state_directory(state_dir))
            overrides = Overrides(settings.cameras, state_dir if settings.mqtt.commands else None)
            settings = settings.model_copy(update={"cameras": overrides.cameras()})
            detectors = ready_detectors(settings.cameras)
            cameras = [
                stack.enter_context(closing(Camera(name, camera, stop_cameras, self._opener, state_dir)))
                for name, camera in settings.cameras.items()
            ]
            for each in cameras:
                if each.name in detectors:
                    each.find_poses_with(detectors[each.name])
            self._prepare(settings)
            stack.enter_context(settled_heap())
            address = settings.mqtt.broker or _start_embedded_broker(stack)
            logger.info("Publishing under %s/, with state in %s", topics.root, state_dir)
            layout = layout_of(topics, settings.cameras)
            publisher = Publisher(address, topics, settings.mqtt, state_dir, layout, earlier=self._outbox)
            self._outbox = publisher.outbox
            erase_what_regions_now_hide(state_dir, settings)
            if not settings.mqtt.commands:
                set_commands_aside(state_dir)
            saved = state_dir / "checkpoints"
            forget_other_cameras(saved, settings.cameras)
            workers = {
                each.name: Worker(
                    each,
                    publisher,
                    CameraTopics(topics, each.name),
                    settings.mqtt,
                    checkpoints=Checkpoints(saved, each.name, settings.cameras[each.name]),
                )
                for each in cameras
            }
            stack.enter_context(closing(Remote(publisher, topics, settings.mqtt, overrides, workers)))
            stack.enter_context(publisher)
            threads = stack.enter_context(ThreadPoolExecutor(len(cameras), thread_name_prefix="camera"))
            stack.callback(stop_cameras.set)
            yield Supervisor(workers, threads, self._notifier, publisher)


def _start_embedded_broker(stack: ExitStack) -> BrokerAddress:
    from agent.mqtt.embedded import embedded_broker

    address = stack.enter_context(embedded_broker(DEFAULT_PORTS["mqtt"]))
    logger.info("No broker is configured, so the embedded one listens on %s, for this machine only", address)
    return address
