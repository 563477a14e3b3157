"""Tells subscribers and the log why a camera is not fully watched."""

import logging
from collections.abc import Mapping
from datetime import datetime, timezone

from agent.messages import Problem, Problems

logger = logging.getLogger(__name__)


class Health:
    """One camera's problems, each with the time at which it began."""

    def __init__(self, camera: str) -> None:
        self._camera = camera
        self._problems: dict[str, Problem] = {}
        self.payload = Problems().model_dump_json(by_alias=True)

    def update(self, details: Mapping[str, str]) -> None:
        """Take the detail of each cause that holds now."""
        before = self._problems
        if details == {cause: problem.detail for cause, problem in before.items()}:
            return
        now = datetime.now(timezone.utc)
        self._problems = {
            cause: Problem(cause=cause, since=before[cause].since if cause in before else now, detail=detail)
            for cause, detail in details.items()
        }
        self.payload = Problems(problems=tuple(self._problems.values())).model_dump_json(by_alias=True)
        for cause, problem in self._problems.items():
            if problem != before.get(cause):
                logger.warning("%s has the problem '%s': %s", self._camera, cause, problem.detail)
        for cause in before.keys() - details.keys():
            logger.info("%s no longer has the problem '%s'", self._camera, cause)
