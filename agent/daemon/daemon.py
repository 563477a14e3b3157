"""Starts the cameras and the publisher, changes only what a reload asks for, and stops them."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from agent.config import MqttSettings, Settings
from agent.config.broker import DEFAULT_PORTS, BrokerAddress
from agent.config.identity import default_device_name
from agent.daemon.camera import Camera
from agent.daemon.detectors import compile_apart, ready_detectors
from agent.daemon.memory import settled_heap
from agent.daemon.notify import Notifier
from agent.daemon.preparation import Plan, Prepared, prepare, try_out
from agent.daemon.remote import Remote
from agent.daemon.supervisor import Supervisor
from agent.daemon.warmup import SourceOpener
from agent.daemon.worker import Worker
from agent.errors import UserError
from agent.mqtt.publisher import Publisher
from agent.mqtt.topics import CameraTopics, DeviceTopics
from agent.report.layout import layout_of
from agent.sources.camera import open_camera
from agent.state.background_writer import BackgroundWriter
from agent.state.checkpoints import forget_other_cameras
from agent.state.directory import lock_state_directory
from agent.state.locations import FILE_NAME, LastRun, claim_state_dir
from agent.state.overrides import Overrides
from agent.state.privacy import erase_what_regions_now_hide
from algorithms.jit import while_compiling

logger = logging.getLogger(__name__)

_LOOK_EVERY_SECONDS = 0.25
_SECONDS_TO_APPLY = 3.0
"""How long a reload waits for each camera's thread. A slower one takes its new settings with its next frame."""

_SECONDS_TO_STOP = 20.0  # Within the 30 s that the unit allows.

_Result = TypeVar("_Result")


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
    _require_cameras(settings)
    _Daemon(stop, opener, state_dir or claim_state_dir(settings)).run(settings, reload)


class _Daemon:
    def __init__(self, stop: threading.Event, opener: SourceOpener, state_dir: Path) -> None:
        self._stop = stop
        self._opener = opener
        self._state_dir = state_dir
        self._notifier = Notifier()
        self._workers: dict[str, Worker] = {}
        self._plans: dict[str, Plan] = {}
        self._last_run = LastRun.read(state_dir)
        self._disk = BackgroundWriter(FILE_NAME)
        self._embedded: BrokerAddress | None = None
        self._broker = ExitStack()
        self._announce_compiling = cache(lambda: logger.info("Compiling kernels; later starts will find them cached"))

    def run(self, settings: Settings, reload: Reload | None) -> None:
        with while_compiling(self._on_compile), ExitStack() as stack:
            self._start(settings, stack)
            self._notifier.ready(self._status())
            while self._supervisor.look() and not self._stop.wait(_LOOK_EVERY_SECONDS):
                if reload and reload.requested.is_set():
                    reload.requested.clear()
                    self._notifier.reloading()
                    is_whole = self._reload(reload.read)
                    self._notifier.ready(self._status() + ("" if is_whole else "; the new settings were refused"))
            self._notifier.stopping()
        for worker in self._workers.values():
            if worker.failure:
                raise worker.failure

    def _start(self, settings: Settings, stack: ExitStack) -> None:
        stack.enter_context(lock_state_directory(self._state_dir))
        settings = self._last_run.with_views(settings)
        prepared = self._prepare(settings)
        stack.enter_context(settled_heap())
        stack.enter_context(self._broker)
        self._topics, self._mqtt = _topics_of(settings), settings.mqtt
        self._overrides = Overrides(settings.cameras, self._state_dir, settings.mqtt)
        layout = layout_of(self._topics, self._overrides.cameras())
        publisher = Publisher(self._address(settings.mqtt), self._topics, settings.mqtt, self._state_dir, layout)
        logger.info("Publishing under %s/, with state in %s", self._topics.root, self._state_dir)
        remote = self._remote = stack.enter_context(closing(Remote(publisher, self._overrides, self._workers)))
        self._publisher = publisher
        self._supervisor = Supervisor(
            self._workers, self._notifier, publisher, lambda: _outbox_problem(publisher) or remote.storage_problem
        )
        remote.listen(self._topics, settings.mqtt)
        for name, each in prepared.items():
            self._add(name, each)
        self._settle(settings)
        stack.callback(self._disk.flush)
        stack.enter_context(publisher)
        for worker in self._workers.values():
            worker.start()
        stack.callback(self._stop_workers)

    def _reload(self, read: Callable[[], Settings]) -> bool:
        """Whether all of the new settings are in force."""
        prepared: dict[str, Prepared] = {}
        try:
            settings = self._last_run.with_views(read())
            _require_cameras(settings)
            prepared = self._meanwhile(partial(self._prepare, settings))
            refused = self._meanwhile(partial(self._try_out, prepared))
            if self._stop.is_set():
                raise UserError("the daemon is stopping")
            topics = _topics_of(settings)
            self._remote.reconnect(self._address(settings.mqtt), topics, settings.mqtt)
        except UserError as cause:
            for each in prepared.values():
                each.close()
            logger.error("Keeping the old settings: %s", cause)
            return False
        for name, problem in refused.items():
            prepared.pop(name).close()
            logger.error("%s: keeping its old settings: %s", name, problem)
            self._remote.complain(name, "reload", problem)
        self._apply(settings, topics, prepared)
        logger.info("The new settings are in force%s", f", except for {', '.join(refused)}" if refused else "")
        return not refused

    def _prepare(self, settings: Settings) -> dict[str, Prepared]:
        """For the cameras that are new or changed, or that have failed."""
        plans = {name: Plan.read(camera) for name, camera in settings.cameras.items()}
        running = {name: plan for name, plan in self._plans.items() if not self._workers[name].has_ended}
        posing = {
            name: plan.settings
            for name, plan in plans.items()
            if name not in running or plan.parts_file != running[name].parts_file
        }
        if running:
            compile_apart(posing, self._keep_compiling)
        detectors = ready_detectors(posing)
        with ExitStack() as opened:
            prepared = {}
            for name, plan in plans.items():
                if plan != running.get(name):
                    prepared[name] = opened.enter_context(
                        closing(prepare(plan, running.get(name), self._opener, self._stop))
                    )
                    prepared[name].detector = detectors.get(name)
            opened.pop_all()
        return prepared

    def _try_out(self, prepared: Mapping[str, Prepared]) -> dict[str, BaseException]:
        """A camera that works takes only settings that work. Gives the reason for each that does not."""
        with ThreadPoolExecutor(len(prepared) + 1) as threads:
            trials = {
                name: threads.submit(try_out, each, self._plans[name], worker.camera.latest, self._opener, self._stop)
                for name, each in prepared.items()
                if (worker := self._workers.get(name)) and worker.is_online
            }
        return {name: problem for name, trial in trials.items() if (problem := trial.exception())}

    def _apply(self, settings: Settings, topics: DeviceTopics, prepared: dict[str, Prepared]) -> None:
        is_new_mqtt = (topics.root, settings.mqtt) != (self._topics.root, self._mqtt)
        self._topics, self._mqtt = topics, settings.mqtt
        for name, worker in list(self._workers.items()):
            # First, since a camera under a new name may need the same device.
            if name not in settings.cameras or (worker.has_ended and name in prepared and prepared[name].source):
                worker.stop()
                self._meanwhile(worker.join)
                del self._workers[name], self._plans[name]
                self._overrides.remove(name)
        self._overrides.permit(settings.mqtt)
        applied: list[Future[None]] = []
        for name, worker in self._workers.items():
            if each := prepared.pop(name, None):
                self._plans[name] = each.plan
            if each or is_new_mqtt:
                applied.append(Future())
                worker.submit(partial(self._apply_to, worker, each, is_new_mqtt, applied[-1]))
        wait(applied, _SECONDS_TO_APPLY)
        added = []
        for name, each in prepared.items():
            try:
                added.append(self._add(name, each))
            except UserError as cause:  # noqa: PERF203
                each.close()
                logger.error("%s cannot start: %s", name, cause)
        self._settle(settings)
        for worker in added:
            worker.start()
        if settings.mqtt.broker:
            self._broker.close()
            self._embedded = None

    def _apply_to(self, worker: Worker, prepared: Prepared | None, is_new_mqtt: bool, done: "Future[None]") -> None:
        name = worker.camera.name
        if is_new_mqtt:
            worker.publish_under(CameraTopics(self._topics, name), self._mqtt)
        self._remote.reload(name, prepared)
        done.set_result(None)

    def _add(self, name: str, prepared: Prepared) -> Worker:
        self._overrides.rebase(name, prepared.plan.settings)
        if commanded := self._overrides.commanded(name):
            logger.info("%s: commands have set %s", name, ", ".join(commanded))
        camera = Camera(name, self._overrides.camera(name), prepared, self._state_dir)
        camera.pipeline.is_detecting = self._overrides.is_detecting(name)
        self._plans[name] = prepared.plan
        self._workers[name] = Worker(camera, self._publisher, CameraTopics(self._topics, name), self._mqtt)
        return self._workers[name]

    def _settle(self, settings: Settings) -> None:
        """Bring the broker and the state directory in line with the cameras that now run."""
        settings = settings.model_copy(update={"cameras": {name: it.settings for name, it in self._plans.items()}})
        self._remote.announce()
        erase_what_regions_now_hide(self._state_dir, settings)
        forget_other_cameras(self._state_dir / "checkpoints", settings.cameras)
        self._last_run = self._last_run.after(settings)
        self._disk.submit(partial(self._last_run.write, self._state_dir))

    def _stop_workers(self) -> None:
        for worker in self._workers.values():
            worker.stop()
        deadline = time.monotonic() + _SECONDS_TO_STOP
        for name, worker in self._workers.items():
            if not worker.join(max(deadline - time.monotonic(), 0)):
                logger.warning("%s: stopping without it, since it is stuck", name)

    def _address(self, mqtt: MqttSettings) -> BrokerAddress:
        if mqtt.broker:
            return mqtt.broker
        if self._embedded is None:
            from agent.mqtt.embedded import embedded_broker

            self._embedded = self._broker.enter_context(embedded_broker(DEFAULT_PORTS["mqtt"]))
            logger.info(
                "No broker is configured, so the embedded one listens on %s, for this machine only", self._embedded
            )
        return self._embedded

    def _meanwhile(self, job: Callable[[], _Result]) -> _Result:
        """Do a slow job on another thread, so that problems are still reported and the watchdog is fed."""
        with ThreadPoolExecutor(1, thread_name_prefix="reload") as thread:
            future = thread.submit(job)
            while wait([future], _LOOK_EVERY_SECONDS).not_done:
                self._supervisor.look()
        return future.result()

    def _status(self) -> str:
        return f"Watching {', '.join(self._workers)}"

    def _keep_compiling(self) -> bool:
        self._notifier.compiling()
        return not self._stop.is_set()

    def _on_compile(self) -> None:
        self._announce_compiling()
        self._notifier.compiling()


def _require_cameras(settings: Settings) -> None:
    if not settings.cameras:
        raise UserError("no camera to watch; give a SOURCE, or a --config file with a [cameras.NAME] table")


def _outbox_problem(publisher: Publisher) -> str | None:
    return (problem := publisher.storage_problem) and f"messages wait in memory, since the outbox fails: {problem}"


def _topics_of(settings: Settings) -> DeviceTopics:
    return DeviceTopics(settings.mqtt.prefix, settings.device or default_device_name())
