"""How long a solver may work, and how much memory it may take."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

DEFAULT_MEMORY = 256 * 2**20


@dataclass(frozen=True, slots=True)
class Budget:
    """A solver that runs out of either gives its best answer so far, with the bound that it has proved."""

    seconds_left: Callable[[], float] = lambda: math.inf
    """Asked every few milliseconds. Algorithms read no clock, so the caller brings one."""
    memory: int = DEFAULT_MEMORY
    """Bytes for a search's open nodes, or for a junction tree's tables."""
    paused: Callable[[], AbstractContextManager[None]] = nullcontext
    """Entered while a solver loads code, so that the caller can stop its clock."""

    @classmethod
    def of_seconds(cls, seconds: float, clock: Callable[[], float], memory: int = DEFAULT_MEMORY) -> Budget:
        """Counted from now, on a clock such as `time.monotonic`."""
        deadline = clock() + seconds
        return cls(lambda: deadline - clock(), memory)

    @property
    def is_spent(self) -> bool:
        return self.seconds_left() <= 0


DEFAULT_BUDGET = Budget()
"""No limit on time, and the default memory."""
