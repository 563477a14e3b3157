"""The echo of what commands can set, and the answer to a refused command."""

import json

from agent.config import DetectionSettings
from agent.report.states import switch
from agent.state.overrides import ADJUSTABLE, DETECTION
from agent.topic import Delivery, Topic

SETTING = Topic("{name}/state", Delivery.STATE, "What a command for it would say", "At start-up, and when it changes.")
ERROR = Topic("error", Delivery.REPLY, "Text", "When a command, or the camera's part of a reload, is refused.")


def setting_states(camera: str, settings: DetectionSettings, *, is_detecting: bool) -> dict[Topic, str]:
    payloads = {DETECTION: switch(is_detecting)} | {key: json.dumps(getattr(settings, key)) for key in ADJUSTABLE}
    return {SETTING.of(camera, key): payload for key, payload in payloads.items()}
