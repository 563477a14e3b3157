"""Tells subscribers and the log whether a camera is watched, and why not."""

import logging
from collections.abc import Mapping
from datetime import UTC, datetime

from agent.messages import Problem, Problems
from agent.report.reporter import Reporter
from agent.topic import Delivery, Topic

logger = logging.getLogger(__name__)

STATUS = Topic("status", Delivery.STATE, "`online`, `offline`", "At the camera's first frame, and when frames stop.")
PROBLEM = Topic(
    "problem",
    Delivery.STATE,
    '`{"schema": 1, "problems": []}`',
    "When a reason why the camera is not fully watched begins, changes or ends.",
)
ERROR = Topic("error", Delivery.REPLY, "Text", "When a command, or the camera's part of a reload, is refused.")


class HealthReporter(Reporter):
    topics = (STATUS, PROBLEM, ERROR)
    _problems: Mapping[str, Problem] | None = None

    def status(self, *, is_online: bool) -> None:
        self.publish(STATUS, "online" if is_online else "offline")

    def update(self, details: Mapping[str, str]) -> None:
        """Take the detail of each cause that holds now. Call from one thread, which need not be the camera's."""
        before = self._problems or {}
        if self._problems is not None and details == {cause: problem.detail for cause, problem in before.items()}:
            return
        now = datetime.now(UTC)
        self._problems = {
            cause: Problem(cause=cause, since=before[cause].since if cause in before else now, detail=detail)
            for cause, detail in details.items()
        }
        self.publish(PROBLEM, Problems(problems=tuple(self._problems.values())))
        for cause, problem in self._problems.items():
            if problem != before.get(cause):
                logger.warning("%s has the problem '%s': %s", self.camera, cause, problem.detail)
        for cause in before.keys() - details.keys():
            logger.info("%s no longer has the problem '%s'", self.camera, cause)
