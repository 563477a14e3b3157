"""Where the daemon keeps what outlasts a run."""

import os
from pathlib import Path


def default_state_dir(device: str) -> Path:
    """The folder that systemd made for the service, or else one for this device among the user's XDG state."""
    if folders := os.environ.get("STATE_DIRECTORY"):
        return Path(folders.split(":")[0])
    base = Path(os.environ.get("XDG_STATE_HOME", ""))
    return (base if base.is_absolute() else Path.home() / ".local/state") / "stillwatch" / device
