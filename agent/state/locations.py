"""Finds the state directory, also under a new device name, and keeps a second daemon out of it."""

import fcntl
import hashlib
import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from agent.config import CameraSettings, Settings
from agent.config.cameras import View
from agent.config.identity import default_device_name
from agent.config.secrets import without_login
from agent.errors import UserError
from agent.files import replace_text

logger = logging.getLogger(__name__)

FILE_NAME = "cameras.json"


class LastRun(BaseModel):
    """The cameras that a state directory last served."""

    model_config = ConfigDict(defer_build=True)

    version: Literal[1] = 1
    sources: list[str] = []
    """As hashes, since a URL may hold a password."""
    views: dict[str, View] = {}
    """By source, the view that each Pi or Jetson camera last had."""

    @classmethod
    def read(cls, state_dir: Path) -> LastRun:
        with suppress(OSError, ValueError):
            return cls.model_validate_json((state_dir / FILE_NAME).read_bytes())
        return cls()

    def write(self, state_dir: Path) -> None:
        if self != self.read(state_dir):
            replace_text(state_dir / FILE_NAME, self.model_dump_json())

    def with_views(self, settings: Settings) -> Settings:
        """Privacy regions that are added to a camera with the full view were drawn on that view, so it stays."""
        cameras = {}
        for name, camera in settings.cameras.items():
            cameras[name] = camera.with_view("full" if self._had_full_view(camera) else None)
            if cameras[name] != camera.with_view("full"):
                logger.warning(
                    "%s shows only the middle of its sensor, so that its privacy regions, stack or background fit. "
                    'To see all of it, set view = "full" and make those anew; to keep this view, set view = "cropped"',
                    name,
                )
        return settings.model_copy(update={"cameras": cameras})

    def after(self, settings: Settings) -> LastRun:
        """`settings` have their views."""
        cameras = settings.cameras.values()
        views = {each.source: each.view for camera in cameras for each in (camera, *camera.stack) if each.view}
        return LastRun(sources=_source_hashes(settings), views=self.views | views)

    def _had_full_view(self, camera: CameraSettings) -> bool:
        return all(self.views.get(each.source) == "full" for each in (camera, *camera.stack) if each.lacks_view)


def default_state_dir(device: str) -> Path:
    """The folder that systemd made for the service, or else one for this device among the user's XDG state."""
    if folders := os.environ.get("STATE_DIRECTORY"):
        return Path(folders.split(":")[0])
    base = Path(os.environ.get("XDG_STATE_HOME", ""))
    return (base if base.is_absolute() else Path.home() / ".local/state") / "stillwatch" / device


def claim_state_dir(settings: Settings) -> Path:
    """The default folder. If it is new, that of an earlier device name with one of these sources moves here."""
    folder = default_state_dir(settings.device or default_device_name())
    if folder.exists() or "STATE_DIRECTORY" in os.environ:
        return folder
    for earlier in sorted(folder.parent.glob("*/")):
        if set(LastRun.read(earlier).sources).intersection(_source_hashes(settings)):
            with suppress(UserError, OSError), lock_state_directory(earlier):  # One that is in use is another's.
                earlier.rename(folder)
                logger.info("The device was named %s before, and keeps that state", earlier.name)
                break
    return folder


@contextmanager
def lock_state_directory(folder: Path) -> Iterator[None]:
    """Create the folder and hold it. The kernel lets go when the process dies, however it dies.

    The lock is on the folder itself, so it needs no write and works on a full or read-only disk.
    """
    with ExitStack() as stack:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(
                f"another stillwatch is using {folder}; stop it, or give this one its own --device and --state-dir"
            ) from None
        except FileExistsError, NotADirectoryError:
            raise UserError(f"{folder} is not a folder; choose another --state-dir") from None
        except OSError as cause:
            logger.warning("Cannot lock the state directory %s: %s", folder, cause.strerror)
        yield


def _source_hashes(settings: Settings) -> list[str]:
    sources = (without_login(camera.source).encode(errors="replace") for camera in settings.cameras.values())
    return sorted(hashlib.sha256(source).hexdigest()[:16] for source in sources)
