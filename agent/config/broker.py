"""A broker's URL, taken apart so that its password is never printed."""

from dataclasses import dataclass, field
from ipaddress import ip_address
from urllib.parse import unquote, urlsplit

DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}

_EXPECTED = (
    "a broker is mqtt://[USER:PASSWORD@]HOST[:PORT], or mqtts:// for TLS; "
    "in a password, write / ? # [ ] as %2F %3F %23 %5B %5D"
)


@dataclass(frozen=True, slots=True)
class BrokerAddress:
    """`str` gives the URL without credentials."""

    host: str
    port: int
    tls: bool = False
    username: str | None = None
    password: str | None = field(default=None, repr=False)

    @classmethod
    def parse(cls, url: str) -> BrokerAddress:
        """Raises a ValueError that quotes no part of the URL."""
        try:
            parts = urlsplit(url.strip())
            port = DEFAULT_PORTS[parts.scheme] if parts.port is None else parts.port
            host = (parts.hostname or "").encode("idna").decode()
        except KeyError, ValueError:
            raise ValueError(_EXPECTED) from None
        has_tail = parts.path.strip("/") or parts.query or parts.fragment
        if parts.scheme not in DEFAULT_PORTS or not host or not port or has_tail:
            raise ValueError(_EXPECTED)
        username, password = (part and unquote(part) for part in (parts.username, parts.password))
        return cls(host, port, parts.scheme == "mqtts", username, password)

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'mqtts' if self.tls else 'mqtt'}://{host}:{self.port}"


def is_loopback(host: str) -> bool:
    """No name is looked up, since the answer could change."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.rstrip(".") == "localhost"
