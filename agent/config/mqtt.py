"""The `[mqtt]` table."""

from pydantic import Field, field_validator, model_validator

from agent.config.broker import BrokerAddress, is_loopback
from agent.config.table import Prefix, Table

DEFAULT_MAX_PAYLOAD_KB = 1000


class MqttSettings(Table):
    """Where and how often to publish."""

    broker: BrokerAddress | None = Field(default=None, description="The broker's URL. Left out, one is embedded.")
    username: str | None = Field(default=None, min_length=1, description="The user name. It replaces the URL's.")
    password_file: str | None = Field(
        default=None, min_length=1, repr=False, description="A file or systemd credential that holds the password."
    )
    ca_file: str | None = Field(default=None, min_length=1, description="Authorities to trust, if not the system's.")
    cert_file: str | None = Field(default=None, min_length=1, description="This device's certificate, in PEM.")
    key_file: str | None = Field(default=None, min_length=1, description="Its key, unless `cert_file` holds it.")
    alpn: str | None = Field(
        default=None, pattern=r"^[!-~]{1,255}$", description="The protocol to name in the TLS handshake."
    )
    client_id: str | None = Field(
        default=None, pattern=r"^[!-~]{1,100}$", description="How client ids begin. Left out, they are random."
    )
    prefix: Prefix = Field(default="stillwatch", description="The first levels of every topic.")
    mask_interval: float = Field(default=0.2, ge=0, description="Seconds between masks in motion. 0 sends every one.")
    stats_interval: float = Field(default=120.0, gt=0, description="Seconds between statistics.")
    events_only: bool = Field(default=False, description="Send states and events, and pictures only on request.")
    commands: bool | None = Field(
        default=None, description="Take commands. Left out, only from a broker on this machine or with a login."
    )
    home_assistant: bool = Field(default=True, description="Announce each camera to Home Assistant.")
    discovery_prefix: Prefix = Field(default="homeassistant", description="Where Home Assistant looks for devices.")
    outbox_mb: float = Field(default=64.0, ge=0.1, le=1e5, description="Megabytes that may wait for the broker.")
    max_payload_kb: int = Field(
        default=DEFAULT_MAX_PAYLOAD_KB, ge=16, le=250_000, description="Kilobytes in the largest message."
    )

    @property
    def outbox_bytes(self) -> int:
        return int(self.outbox_mb * 1e6)

    @property
    def takes_commands(self) -> bool:
        """Where a broker lets anyone in, anyone could switch detection off and watch the cameras."""
        if self.commands is not None:
            return self.commands
        if self.broker is None or is_loopback(self.broker.host):
            return True
        return bool(self.password_file or self.broker.password or self.cert_file)

    @field_validator("broker", mode="before")
    @classmethod
    def _parse_url(cls, url: object) -> object:
        if url is None or isinstance(url, BrokerAddress):
            return url
        return BrokerAddress.parse(url if isinstance(url, str) else "")

    @model_validator(mode="after")
    def _check_security(self) -> MqttSettings:
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        if self.broker is None:
            return self
        if (self.ca_file or self.cert_file) and not self.broker.tls:
            raise ValueError("ca_file and cert_file need a broker that starts with mqtts://")
        if self.alpn and not self.broker.tls:
            raise ValueError("alpn needs a broker that starts with mqtts://")
        if (self.password_file or self.broker.password) and not (self.username or self.broker.username):
            raise ValueError("a password needs a username")
        return self
