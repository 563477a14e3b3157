"""Searches for poses beside a camera's frame loop, within a share of a core."""

import logging
import os
import threading
import time
from collections import deque
from contextlib import suppress

from agent.messages import TrackPose
from agent.pipeline.pose_search import SEARCH_MEMORY, Turns, find_pose
from agent.pipeline.poses import TrackedFrame
from algorithms.graphical import Budget
lazy from algorithms.parts import PartDetector

logger = logging.getLogger(__name__)

SOLVE_SECONDS = 1.0
"""After this long, a search gives the best pose so far."""
NICENESS = 2
"""No more, since on a busy machine the cameras would wait for this thread to get a turn and hand back the GIL."""

_CLOSING_SECONDS = 2.0


class PoseThread:
    """A `PoseSearch` that never waits. Only the newest frame is kept, so nothing queues up."""

    def __init__(self, detector: PartDetector, camera: str, share: float) -> None:
        self._detector = detector
        self._camera = camera
        self._share = share
        self._turns = Turns()
        self._newest: deque[TrackedFrame] = deque(maxlen=1)
        self._found: deque[TrackPose] = deque()
        self._has_work, self._closed = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"poses-{camera}", daemon=True)
        self._logged: set[type[Exception]] = set()

    def __call__(self, tracked: TrackedFrame) -> list[TrackPose]:
        found = [self._found.popleft() for _ in range(len(self._found))]
        self._newest.append(tracked)
        if tracked.tracks and not self._has_work.is_set():
            self._has_work.set()
            if self._thread.ident is None:  # Not sooner: the heap is settled before any thread starts.
                self._thread.start()
        return found

    def close(self) -> None:
        self._closed.set()
        self._has_work.set()
        if self._thread.is_alive():
            self._thread.join(_CLOSING_SECONDS)

    def _run(self) -> None:
        with suppress(OSError):
            os.nice(NICENESS)  # On Linux, this holds for the calling thread alone.
        while self._has_work.wait():
            self._has_work.clear()
            if self._closed.is_set():
                return
            began = time.monotonic()
            try:
                self._search(self._newest[0], began + SOLVE_SECONDS)
            except Exception as fault:
                if type(fault) not in self._logged:  # It may well come back with every frame.
                    self._logged.add(type(fault))
                    logger.exception("%s: the search for parts failed, and detection goes on", self._camera)
            # By the clock and not by CPU time, so that searches become rarer on a busy machine.
            self._closed.wait((time.monotonic() - began) * (1 / self._share - 1))

    def _search(self, tracked: TrackedFrame, deadline: float) -> None:
        if (track := self._turns.take(tracked)) is None:
            return
        self._has_work.set()  # Another track may be due in the same frame.
        budget = Budget(lambda: 0.0 if self._closed.is_set() else deadline - time.monotonic(), SEARCH_MEMORY)
        if pose := find_pose(self._detector, tracked, track, budget):
            self._found.append(pose)
