"""The retained states of a camera: motion, tamper, zones, line counts, and what commands can set."""

import json
from collections.abc import Iterator, Sequence

from agent.config import DetectionSettings
from agent.messages import Event
from agent.pipeline import Observation, States
from agent.report.reporter import Reporter
from agent.state.overrides import ADJUSTABLE, DETECTION
from agent.topic import Delivery, Topic

_SWITCH = "`ON`, `OFF`"
MOTION = Topic("motion", Delivery.STATE, _SWITCH, "When an event starts or ends, and `OFF` at start-up.")
TAMPER = Topic("tamper", Delivery.STATE, _SWITCH, "When tampering begins or ends, and `OFF` at start-up.")
ZONE = Topic("zone/{name}", Delivery.STATE, _SWITCH, "When a zone fills or empties, and `OFF` at start-up.")
LINE = Topic(
    "line/{name}",
    Delivery.STATE,
    '`{"schema": 1, "left": 3, "right": 5, "since": "..."}`',
    "At each crossing of a line, and at start-up.",
)
SETTING = Topic("{name}/state", Delivery.STATE, "What a command for it would say", "At start-up, and when it changes.")


class StateReporter(Reporter):
    """It also publishes before the first frame, since a crash may have left `ON` on the broker."""

    topics = (MOTION, TAMPER, ZONE, LINE)
    _published: States | None = None

    def write(self, observation: Observation) -> None:
        if observation.states is not self._published:
            self._publish_states(observation.states)

    def interrupt(self, events: Sequence[Event]) -> None:  # noqa: ARG002
        self._publish_states(self.pipeline.states)

    def reconfigure(self, settings: DetectionSettings) -> None:  # noqa: ARG002
        self._publish_states(self.pipeline.states)

    def retained(self) -> Iterator[Topic]:
        settings = self.pipeline.settings
        yield from (MOTION.of(self.camera), TAMPER.of(self.camera))
        yield from (ZONE.of(self.camera, name) for name in settings.zones)
        yield from (LINE.of(self.camera, name) for name in settings.lines)

    def _publish_states(self, states: States) -> None:
        before, self._published = self._published, states
        self.publish(MOTION, _switch(states.motion))
        self.publish(TAMPER, _switch(states.tamper is not None))
        for name, is_occupied in states.zones.items():
            if before is None or before.zones.get(name) != is_occupied:
                self.publish(ZONE, _switch(is_occupied), name)
        for name, counts in states.lines.items():
            if before is None or before.lines.get(name) != counts:
                self.publish(LINE, counts, name)


def setting_states(camera: str, settings: DetectionSettings, *, is_detecting: bool) -> dict[Topic, str]:
    payloads = {DETECTION: _switch(is_detecting)} | {key: json.dumps(getattr(settings, key)) for key in ADJUSTABLE}
    return {SETTING.of(camera, key): payload for key, payload in payloads.items()}


def _switch(is_on: bool) -> str:
    return "ON" if is_on else "OFF"
