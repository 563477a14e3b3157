"""A camera's frame rate, latency and counters."""

import time
from datetime import UTC, datetime

from agent.messages import Stats
from agent.mqtt.publisher import Publisher
from agent.pipeline import Pipeline
from agent.report.reporter import Reporter
from agent.topic import Delivery, Topic

STATS = Topic("stats", Delivery.LIVE, "JSON", "Every `stats_interval`, and when the camera stops.")


class StatsReporter(Reporter):
    """Times are seconds on the monotonic clock."""

    topics = (STATS,)

    def __init__(self, publisher: Publisher, camera: str, pipeline: Pipeline) -> None:
        super().__init__(publisher, camera, pipeline)
        self._all_frames = 0
        self._begin_interval()

    def _begin_interval(self) -> None:
        self._since, self._frames = time.monotonic(), 0
        self._total_latency = self._max_latency = 0.0

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._since >= self.mqtt.stats_interval

    def count_frame(self, arrived: float) -> None:
        """Call once the frame's messages are queued."""
        if not self._all_frames:  # Loading the kernels is start-up, not latency.
            self._begin_interval()
            arrived = self._since
        latency = time.monotonic() - arrived
        self._all_frames += 1
        self._frames += 1
        self._total_latency += latency
        self._max_latency = max(self._max_latency, latency)

    def report(self, dropped_frames: int) -> None:
        stats = Stats(
            camera=self.camera,
            time=datetime.now(UTC),
            fps=round(self._frames / (time.monotonic() - self._since), 2),
            latency_ms=round(1000 * self._total_latency / max(self._frames, 1), 2),
            max_latency_ms=round(1000 * self._max_latency, 2),
            frames=self._all_frames,
            dropped_frames=dropped_frames,
            suppressed=dict(self.pipeline.suppressed),
            outbox=self.publisher.backlog,
            dropped_messages=self.publisher.outbox.dropped,
        )
        self._begin_interval()
        if not self.mqtt.events_only:
            self.publish(STATS, stats)
