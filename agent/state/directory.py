"""Keeps a state directory sound: a second agent stays out, and no file is left half written."""

import fcntl
import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from agent.errors import UserError

logger = logging.getLogger(__name__)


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
        except (FileExistsError, NotADirectoryError):
            raise UserError(f"{folder} is not a folder; choose another --state-dir") from None
        except OSError as cause:
            logger.warning("Cannot lock the state directory %s: %s", folder, cause.strerror)
        yield
