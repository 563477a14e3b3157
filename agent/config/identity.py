"""A name for this device that stays the same, and differs between copies of one SD card."""

import hashlib
import re
import socket
from contextlib import suppress
from pathlib import Path

# Best first. A board's serial number and a built-in network address are not on the card; the machine id is.
_HARDWARE_IDS = ("sys/firmware/devicetree/base/serial-number", "sys/class/net/*/device/net/*/address", "etc/machine-id")
_MAX_HOST_LENGTH = 48


def default_device_name(root: Path = Path("/")) -> str:
    """The host name and six digits of a hash, such as `porch-3fa91c`."""
    host = re.sub(r"[^A-Za-z0-9_-]", "-", socket.gethostname().partition(".")[0])[:_MAX_HOST_LENGTH]
    return f"{host}-{hashlib.sha256(_hardware_id(root)).hexdigest()[:6]}"


def _hardware_id(root: Path) -> bytes:
    for pattern in _HARDWARE_IDS:
        for path in sorted(root.glob(pattern)):
            with suppress(OSError):
                return path.read_bytes()
    return b""
