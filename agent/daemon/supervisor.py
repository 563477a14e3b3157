"""Watches over the threads of the cameras and the publisher, and publishes each camera's problems."""

import logging
from collections.abc import Callable, Mapping

from agent.daemon.health import Health
from agent.daemon.notify import Notifier
from agent.daemon.worker import Worker
from agent.errors import UserError
from agent.mqtt.publisher import Publisher

logger = logging.getLogger(__name__)

MAX_ABANDONED_READS = 8


class Supervisor:
    """It looks from outside, so that a camera whose thread hangs or has died still says so."""

    def __init__(
        self,
        workers: Mapping[str, Worker],
        notifier: Notifier,
        publisher: Publisher,
        storage_problem: Callable[[], str | None],
    ) -> None:
        self._workers = workers
        self._notifier = notifier
        self._publisher = publisher
        self._storage_problem = storage_problem
        self._health: dict[str, Health] = {}
        self._sent: dict[str, object] = {}
        self._logged: dict[str, Exception] = {}

    def look(self) -> bool:
        """Feed the watchdog, unless a camera is stuck on a frame. False once all cameras have ended."""
        running = {name: worker for name, worker in self._workers.items() if not worker.has_ended}
        if not running:
            return False
        if not self._publisher.is_alive:
            raise UserError("a thread of the publisher has died, and only a restart brings it back")
        self._health = {name: self._health.get(name) or Health(name) for name in self._workers}
        for name, worker in self._workers.items():
            self._report(name, worker)
        is_stuck = False
        for name, worker in running.items():
            if worker.abandoned_reads >= MAX_ABANDONED_READS:
                raise UserError(f"{worker.abandoned_reads} reads of camera '{name}' hang, and only a restart ends them")
            if 0 < self._notifier.watchdog_seconds / 2 < (seconds := worker.stalled_for()):
                logger.warning("%s: one frame has taken %.0f s so far", name, seconds)
                is_stuck = True
        if not is_stuck:
            self._notifier.alive()
        return True

    def _report(self, name: str, worker: Worker) -> None:
        if (error := worker.failure) and self._logged.get(name) is not error:
            self._logged[name] = error
            is_bug = not isinstance(error, UserError)
            logger.error("%s stopped: %s", name, error, exc_info=error if is_bug else None)
        if worker.camera.stop.is_set() or (problems := worker.problems()) is None:
            return
        if storage := self._storage_problem():
            problems["storage"] = storage
        (health := self._health[name]).update(problems)
        if self._sent.get(name) != (sent := (worker.topics, health.payload)):
            self._sent[name] = sent
            self._publisher.publish(worker.topics.problem, health.payload)
