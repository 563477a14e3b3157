"""Watches over the threads of the cameras and the publisher."""

import logging
from concurrent.futures import Executor

from agent.errors import UserError
from agent.mqtt.publisher import Publisher
from agent.service.notify import Notifier
from agent.service.worker import Worker
from algorithms.background import ModelError

logger = logging.getLogger(__name__)

MAX_ABANDONED_READS = 8


class Supervisor:
    """Runs each worker in a thread. One that fails does not stop the others."""

    def __init__(self, workers: dict[str, Worker], threads: Executor, notifier: Notifier, publisher: Publisher) -> None:
        self._publisher = publisher
        self._workers = workers
        self._notifier = notifier
        self._running = {name: threads.submit(worker.run) for name, worker in workers.items()}
        self.failure: BaseException | None = None

    def look(self) -> bool:
        """Feed the watchdog, unless a camera is stuck on a frame. False once all cameras have ended."""
        for name in [name for name, future in self._running.items() if future.done()]:
            if error := self._running.pop(name).exception():
                self.failure = error
                if self._running:
                    is_bug = not isinstance(error, UserError | ModelError)
                    logger.error("%s stopped: %s", name, error, exc_info=error if is_bug else None)
        if self._running and not self._publisher.is_alive:
            raise UserError("a thread of the publisher has died, and only a restart brings it back")
        is_stuck = False
        for name in self._running:
            worker = self._workers[name]
            if worker.abandoned_reads >= MAX_ABANDONED_READS:
                raise UserError(f"{worker.abandoned_reads} reads of camera '{name}' hang, and only a restart ends them")
            if 0 < self._notifier.watchdog_seconds / 2 < (seconds := worker.stalled_for()):
                logger.warning("%s: one frame has taken %.0f s so far", name, seconds)
                is_stuck = True
        if not is_stuck:
            self._notifier.alive()
        return bool(self._running)
