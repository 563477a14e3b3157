"""Starts the cameras and the publisher, changes only what a reload asks for, and stops them."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from agent.config import MqttSettings, Settings
from agent.config.broker import DEFAULT_PORTS, BrokerAddress
from agent.daemon.control import Control
from agent.daemon.detectors import compile_apart, ready_detectors
from agent.daemon.memory import settled_heap
from agent.daemon.notify import Notifier
from agent.daemon.preparation import Plan, Prepared, SourceOpener, prepare, try_out
from agent.daemon.supervisor import Supervisor
from agent.daemon.worker import Worker
from agent.errors import UserError
from agent.mqtt.publisher import Publisher
from agent.mqtt.topics import root_of
from agent.sources.camera import open_camera
from agent.state.directory import StateDirectory
from agent.state.locations import LastRun, claim_state_dir, lock_state_directory
from algorithms.jit import while_compiling
lazy from agent.mqtt.embedded import embedded_broker

logger = logging.getLogger(__name__)

_LOOK_EVERY_SECONDS = 0.25
_SECONDS_TO_APPLY = 3.0
"""How long a reload waits for a camera that is busy with a frame. It takes its new settings after that frame."""

_SECONDS_TO_STOP = 20.0  # Within the 30 s that the unit allows.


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
    _Daemon(stop, opener, state_dir or claim_state_dir(settings)).run(settings, reload)


class _Daemon:
    def __init__(self, stop: threading.Event, opener: SourceOpener, state_dir: Path) -> None:
        self._stop = stop
        self._opener = opener
        self._state_dir = state_dir
        self._notifier = Notifier()
        self._workers: dict[str, Worker] = {}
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
        last_run = LastRun.read(self._state_dir)
        settings = last_run.with_views(settings)
        prepared = self._prepare(settings)
        stack.enter_context(settled_heap())
        stack.enter_context(self._broker)
        address = self._address(settings.mqtt)
        state = self._state = stack.enter_context(closing(StateDirectory(self._state_dir, settings, last_run)))
        publisher = self._publisher = Publisher(address, root_of(settings), settings.mqtt, state.outbox)
        logger.info("Publishing under %s/, with state in %s", publisher.root, self._state_dir)
        self._control = Control(publisher, state, self._workers, settings)
        self._supervisor = Supervisor(self._workers, self._notifier, publisher, state)
        added = [self._add(name, each) for name, each in prepared.items()]
        self._control.announce()
        stack.enter_context(publisher)
        for worker in added:
            worker.thread.start()
        stack.callback(self._stop_workers)

    def _reload(self, read: Callable[[], Settings]) -> bool:
        """Whether all of the new settings are in force."""
        prepared: dict[str, Prepared] = {}
        try:
            settings = self._state.last_run.with_views(read())
            prepared = self._meanwhile(partial(self._prepare, settings))
            refused = self._meanwhile(partial(self._try_out, prepared))
            if self._stop.is_set():
                raise UserError("the daemon is stopping")
            is_new_mqtt = settings.mqtt != self._publisher.settings
            self._control.reconfigure(self._address(settings.mqtt), settings)
        except UserError as cause:
            for each in prepared.values():
                each.close()
            logger.error("Keeping the old settings: %s", cause)
            return False
        for name, problem in refused.items():
            prepared.pop(name).close()
            logger.error("%s: keeping its old settings: %s", name, problem)
            self._control.refuse(name, "reload", problem)
        self._apply(settings, prepared, to_all=is_new_mqtt)
        logger.info("The new settings are in force%s", f", except for {', '.join(refused)}" if refused else "")
        return not refused

    def _prepare(self, settings: Settings) -> dict[str, Prepared]:
        """For the cameras that are new or changed, or that have failed."""
        if not settings.cameras:
            raise UserError("no camera to watch; give a SOURCE, or a --config file with a [cameras.NAME] table")
        plans = {name: Plan.read(camera) for name, camera in settings.cameras.items()}
        running = {name: worker.plan for name, worker in self._workers.items() if not worker.has_ended}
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
                name: threads.submit(try_out, each, worker.plan, worker.latest, self._opener, self._stop)
                for name, each in prepared.items()
                if (worker := self._workers.get(name)) and worker.is_online
            }
        return {name: problem for name, trial in trials.items() if (problem := trial.exception())}

    def _apply(self, settings: Settings, prepared: Mapping[str, Prepared], *, to_all: bool) -> None:
        # Removed cameras go first, since one under a new name may need the same device.
        for name in self._workers.keys() - settings.cameras.keys():
            self._workers[name].stop(is_removed=True)
            self._meanwhile(partial(self._workers[name].thread.join, _SECONDS_TO_STOP))
            del self._workers[name]
        running = {name: worker for name, worker in self._workers.items() if not worker.has_ended}
        added = [self._add(name, each) for name, each in prepared.items() if name not in running and each.input]
        applied = []
        for name, worker in running.items():
            if each := prepared.get(name):
                worker.plan = each.plan
            if each or to_all:
                applied.append(threading.Event())
                worker.submit(partial(self._control.apply, worker, each))
                worker.submit(applied[-1].set)
        for done in applied:
            self._meanwhile(partial(done.wait, _SECONDS_TO_APPLY))
        self._control.announce()
        for worker in added:
            worker.thread.start()
        if settings.mqtt.broker:
            self._broker.close()
            self._embedded = None

    def _add(self, name: str, prepared: Prepared) -> Worker:
        self._state.overrides.rebase(name, prepared.plan.settings)
        if commanded := self._state.overrides.commanded(name):
            logger.info("%s: commands have set %s", name, ", ".join(commanded))
        worker = self._workers[name] = Worker(name, prepared, self._publisher, self._state)
        return worker

    def _stop_workers(self) -> None:
        for worker in self._workers.values():
            worker.stop()
        deadline = time.monotonic() + _SECONDS_TO_STOP
        for name, worker in self._workers.items():
            worker.thread.join(max(deadline - time.monotonic(), 0))
            if worker.thread.is_alive():
                logger.warning("%s: stopping without it, since it is stuck", name)

    def _address(self, mqtt: MqttSettings) -> BrokerAddress:
        if mqtt.broker:
            return mqtt.broker
        if self._embedded is None:
            self._embedded = self._broker.enter_context(embedded_broker(DEFAULT_PORTS["mqtt"]))
            logger.info(
                "No broker is configured, so the embedded one listens on %s, for this machine only", self._embedded
            )
        return self._embedded

    def _meanwhile[Result](self, job: Callable[[], Result]) -> Result:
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
