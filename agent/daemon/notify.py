"""What the daemon tells systemd, in the protocol of sd_notify(3). Outside systemd, it tells nobody."""

import logging
import os
import socket

logger = logging.getLogger(__name__)

_EXTENSION_MICROSECONDS = 180_000_000


class Notifier:
    def __init__(self) -> None:
        # Removed, so that a camera's program does not take the socket for its own.
        address = os.environ.pop("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self.watchdog_seconds = int(os.environ.get("WATCHDOG_USEC", "0")) / 1e6
        """0 if there is no watchdog."""

    def ready(self, status: str) -> None:
        self._send(f"READY=1\nSTATUS={status}")

    def alive(self) -> None:
        if self.watchdog_seconds:
            self._send("WATCHDOG=1")

    def compiling(self) -> None:
        """Compiling is progress too, and takes minutes on a small board."""
        self._send(f"EXTEND_TIMEOUT_USEC={_EXTENSION_MICROSECONDS}")
        self.alive()

    def reloading(self) -> None:
        self._send("RELOADING=1\nSTATUS=Reloading the settings")

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def _send(self, message: str) -> None:
        if not self._address:
            return
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.settimeout(1)
                channel.sendto(message.encode(), self._address)
        except OSError as cause:
            logger.warning("Cannot notify systemd: %s", cause)
