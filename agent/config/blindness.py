"""Settings that are each within their limits, and yet leave a camera with little or nothing to report."""

import logging
from collections.abc import Iterator
from functools import lru_cache

from agent.config.detection import DetectionSettings
lazy from algorithms.objects.geometry import fill_polygons  # It loads OpenCV.

logger = logging.getLogger(__name__)

_GRID = (320, 240)
_LEAST_AREA = 0.0001  # Twelve pixels of the default working size.


def check_sight(settings: DetectionSettings, whose: str = "", shared: DetectionSettings | None = None) -> None:
    """Raise a ValueError for what makes detection blind. Warn of what nearly does, unless `shared` has it too."""
    findings = list(_findings(settings))
    if refusals := [text for is_blind, text in findings if is_blind]:
        raise ValueError(whose + "; ".join(refusals))
    known = [] if shared is None or not findings else list(_findings(shared))
    for finding in findings:
        if finding not in known:
            _warn_once(whose + finding[1])


@lru_cache(maxsize=256)
def _warn_once(text: str) -> None:
    """Settings are checked again with the command line's options, and at each reload."""
    logger.warning("%s", text)


def _findings(settings: DetectionSettings) -> Iterator[tuple[bool, str]]:
    """Whether each is blinding, and what to say of it."""
    least, most, seconds = settings.min_area, settings.max_area, settings.min_duration
    if least >= 0.05:
        # The model takes a change in half of the picture for a new scene.
        advice = f"for {least:g}%, write {least / 100:g}"
        yield least >= 0.5, f"min_area = {least:g} misses whatever fills under {least:.0%} of the picture ({advice})"
    if least >= most and least < 1:
        relation = "is above" if least > most else "equals"
        yield True, f"min_area {relation} max_area, so nothing could be an object"
    elif most < 0.005:
        advice = "it is a share of the picture, and 1 sets no limit"
        yield most < _LEAST_AREA, f"max_area = {most:g} misses whatever fills over {100 * most:g}% ({advice})"
    if seconds > 5:
        advice = f"for {seconds:g} ms, write {seconds / 1000:g}"
        yield seconds >= 100, f"min_duration = {seconds:g} misses whatever stays under {seconds:g} seconds ({advice})"
    if settings.off_delay >= 1000:
        advice = f"for {settings.off_delay:g} ms, write {settings.off_delay / 1000:g}"
        yield False, f"off_delay = {settings.off_delay:g} joins visits that are so many seconds apart ({advice})"
    if settings.hold < 1 and settings.model.partition(",")[0].strip().lower() == "adaptive":
        advice = "it is in seconds: write 2 to forget soon what has stopped, or 1000000 to keep it"
        yield settings.hold < 0.1, f"hold = {settings.hold:g} takes objects into the background as they move ({advice})"
    if settings.max_pixels != "native" and settings.max_pixels < 4000:
        advice = "it is the width times the height, as in 120000"
        yield False, f"max_pixels = {settings.max_pixels} leaves a thumbnail to look at ({advice})"
    if (watched := _watched_share(settings)) < 0.05:
        names = " and ".join(name for name in ("ignore", "privacy") if getattr(settings, name))
        advice = "they mark what is not watched; to watch one place, make it a zone"
        yield watched <= max(least, _LEAST_AREA), f"the {names} regions leave {watched:.1%} of the picture ({advice})"


def _watched_share(settings: DetectionSettings) -> float:
    if not settings.ignore and not settings.privacy:
        return 1.0
    return float((fill_polygons([*settings.ignore.values(), *settings.privacy.values()], _GRID) == 0).mean())
