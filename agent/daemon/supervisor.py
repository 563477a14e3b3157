"""Watches over the threads of the cameras and the publisher, and publishes each camera's problems."""

import logging
from collections.abc import Mapping

from agent.daemon.notify import Notifier
from agent.daemon.worker import Worker
from agent.errors import UserError
from agent.mqtt.publisher import Publisher
from agent.state.directory import StateDirectory

logger = logging.getLogger(__name__)

MAX_ABANDONED_READS = 8


class Supervisor:
    """It looks from outside, so that a camera whose thread hangs or has died still says so."""

    def __init__(
        self, workers: Mapping[str, Worker], notifier: Notifier, publisher: Publisher, state: StateDirectory
    ) -> None:
        self._workers = workers
        self._notifier = notifier
        self._publisher = publisher
        self._state = state

    def look(self) -> bool:
        """Feed the watchdog, unless a camera is stuck on a frame. False once all cameras have ended."""
        running = {name: worker for name, worker in self._workers.items() if not worker.has_ended}
        for worker in self._workers.values():
            # When all have ended well, so does the daemon, and that is no problem.
            ends_with_daemon = not running and not worker.failure
            is_told_to_stop = worker.stopping.is_set()
            if not (ends_with_daemon or is_told_to_stop):
                self._report_problems(worker)
        if not running:
            return False
        if not self._publisher.is_alive:
            raise UserError("a thread of the publisher has died, and only a restart brings it back")
        is_stuck = False
        for name, worker in running.items():
            if (reads := worker.input.abandoned_reads) >= MAX_ABANDONED_READS:
                raise UserError(f"{reads} reads of camera '{name}' hang, and only a restart ends them")
            if 0 < self._notifier.watchdog_seconds / 2 < (seconds := worker.stalled_for()):
                logger.warning("%s: one frame has taken %.0f s so far", name, seconds)
                is_stuck = True
        if not is_stuck:
            self._notifier.alive()
        return True

    def _report_problems(self, worker: Worker) -> None:
        if (found := worker.problems()) is not None:
            storage = self._state.problem
            worker.health.update(found | ({"storage": storage} if storage else {}))
