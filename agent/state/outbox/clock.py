"""When a message was queued, in terms that survive a step of the wall clock."""

import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

TIMESYNC = Path("/run/systemd/timesync")

_EARLIEST_PLAUSIBLE = 1_735_689_600  # 2025. A board without a clock battery starts in 1970.
_STEP_SECONDS = 2.0


class Moment(NamedTuple):
    boot: str
    uptime: float
    wall: float
    is_set: bool
    """Whether the wall clock could be believed."""

    @classmethod
    def now(cls) -> Moment:
        wall = time.time()
        # Raspberry Pi OS boots with the time of its last shutdown, which looks plausible; only timesyncd can tell.
        is_waiting = TIMESYNC.exists() and not (TIMESYNC / "synchronized").exists()
        return cls(
            _boot(), time.clock_gettime(time.CLOCK_BOOTTIME), wall, wall > _EARLIEST_PLAUSIBLE and not is_waiting
        )

    def age(self, now: Moment) -> float:
        """Seconds. Across a reboot without a set clock, only a lower bound is known."""
        if self.boot == now.boot:
            return now.uptime - self.uptime
        return max(now.uptime, now.wall - self.wall if self.is_set and now.is_set else 0.0)

    def step(self, now: Moment) -> float:
        """The seconds by which the wall clock has since been set forward, as far as that can be known."""
        step = now.wall - self.wall - self.age(now) if self.boot == now.boot else 0.0
        return step if abs(step) >= _STEP_SECONDS and now.is_set else 0.0

    def is_credible(self, now: Moment) -> bool:
        """Whether `wall` is right, once `step` is added."""
        return self.is_set or (self.boot == now.boot and now.is_set)


@cache
def _boot() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
