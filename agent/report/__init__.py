"""From observations to messages, pictures and Home Assistant's entities."""

import pkgutil

from agent.report.health import HealthReporter
from agent.report.pictures import RequestedPictures
from agent.report.reporter import Reporter
from agent.report.states import SETTING
from agent.report.stats import StatsReporter

_NAMES = (
    "states:StateReporter",
    "events:EventReporter",
    "pictures:PictureReporter",
    "alarms:AlarmReporter",
)
REPORTERS: tuple[type[Reporter], ...] = tuple(pkgutil.resolve_name(f"{__name__}.{name}") for name in _NAMES)
"""Each camera gets one of each, besides the three that its worker also calls directly."""

_ALL: tuple[type[Reporter], ...] = (HealthReporter, *REPORTERS, StatsReporter, RequestedPictures)
CAMERA_TOPICS = (*(topic for each in _ALL for topic in each.topics), SETTING)
