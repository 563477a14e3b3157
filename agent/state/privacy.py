"""The privacy purge: removes from the state directory whatever shows a region that is now private."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from agent.config import DetectionSettings, Settings
from agent.files import exists, replace_text
from agent.pipeline.blanking import privacy_fingerprint
from agent.state.checkpoints import delete_checkpoints
from agent.state.events.folder import cameras_with_events, event_folder
from agent.state.events.late_regions import Regions
from agent.state.outbox.database import DAMAGED_NAME

logger = logging.getLogger(__name__)

FILE_NAME = "privacy.json"

_SHARED = "[detection]"
"""Stands for the regions that apply to every camera."""


class _Record(BaseModel):
    """The regions of earlier runs, so that a change also reaches pictures which no running camera owns."""

    model_config = ConfigDict(defer_build=True)

    version: Literal[1] = 1
    regions: dict[str, str] = {}
    """Fingerprints, of the cameras that ran last and of those that left stored events."""
    beside: dict[str, list[str]] = {}
    """For each of those, the cameras that it last ran with. None of them is that camera under a new name."""
    inherited: dict[str, list[Regions]] = {}
    """For a camera that has gone, the later regions of those that may be it. Its stored events must not show them."""


def fingerprints(settings: Settings) -> dict[str, str]:
    return {name: privacy_fingerprint(camera) for name, camera in settings.cameras.items()}


def purge_files(state_dir: Path, settings: Settings) -> None:
    """Blank the regions in stored events, and delete what cannot be blanked. Raises an `OSError`.

    Call once the outbox is open, since that may set a damaged one aside. After a failure, the next start retries.
    """
    path, before = state_dir / FILE_NAME, _Record()
    with suppress(OSError, ValueError):
        before = _Record.model_validate_json(path.read_bytes())
    present: dict[str, DetectionSettings] = {_SHARED: settings.detection, **settings.cameras}
    regions = {name: privacy_fingerprint(each) for name, each in present.items()}
    changed = {name for name, each in present.items() if each.privacy and _is_changed(name, regions, before)}
    after = _Record(regions=regions, beside={name: list(settings.cameras) for name in settings.cameras})
    for name in {*settings.cameras, *cameras_with_events(state_dir)}:
        if name in present:
            hidden = [Regions.of(present[name])]
        else:
            after.regions[name], after.beside[name] = before.regions.get(name, ""), before.beside.get(name, [])
            hidden = after.inherited[name] = list(before.inherited.get(name, []))
            for successor in sorted(changed.difference(after.beside[name])):
                if (new := Regions.of(present[successor])) not in hidden:
                    hidden.append(new)
        for each in hidden:
            event_folder(state_dir, name).hide(each)
    delete_checkpoints(state_dir, keep=fingerprints(settings))
    if changed and exists(damaged := state_dir / DAMAGED_NAME):
        damaged.unlink()
        logger.info("Deleted %s, since the privacy regions have changed", damaged)
    if after != before:
        replace_text(path, after.model_dump_json())


def _is_changed(name: str, regions: dict[str, str], before: _Record) -> bool:
    """A new name with the regions of a camera that has gone is only a new name."""
    earlier_names = [name] if name in before.regions else before.regions.keys() - regions.keys()
    return all(before.regions[earlier] != regions[name] for earlier in earlier_names)
