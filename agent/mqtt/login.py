"""What a connection needs to be let in: the address, the password and the certificates."""

import hashlib
import ssl
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NoReturn

from agent.config.broker import BrokerAddress
from agent.config.mqtt import MqttSettings
from agent.config.secrets import read_secret, secret_path
from agent.errors import UserError


@dataclass(frozen=True, slots=True)
class Login:
    """Two are equal if the broker could not tell them apart, and they trust the same authorities."""

    address: BrokerAddress
    tls: ssl.SSLContext | None = field(compare=False)
    client_id: str | None = None
    tls_digest: str = field(default="", repr=False)

    @classmethod
    def read(cls, address: BrokerAddress, settings: MqttSettings) -> Login:
        """Raises a `UserError` if a file cannot be used."""
        password = read_secret(settings.password_file) if settings.password_file else address.password
        address = replace(address, username=settings.username or address.username, password=password)
        if not address.tls:
            return cls(address, None, settings.client_id)
        digest = _tls_digest(settings)  # First, so that a file which is replaced meanwhile counts as changed next time.
        return cls(address, _tls_context(settings), settings.client_id, digest)


def _tls_digest(settings: MqttSettings) -> str:
    digest = hashlib.sha256(repr(settings.alpn).encode())
    for name in (settings.ca_file, settings.cert_file, settings.key_file):
        digest.update(b"\0")
        with suppress(OSError, ValueError):  # Loading it will say what is wrong.
            if name and (path := secret_path(name)).is_file():
                digest.update(path.read_bytes())
    return digest.hexdigest()


def _tls_context(settings: MqttSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ca_file and secret_path(settings.ca_file))
    except (OSError, ValueError) as cause:
        raise UserError(f"cannot load mqtt.ca_file ({cause}); it should hold certificates in PEM") from None
    if settings.cert_file:
        try:
            key = settings.key_file and secret_path(settings.key_file)
            context.load_cert_chain(secret_path(settings.cert_file), key, _refuse_passphrase)
        except (OSError, ValueError) as cause:
            raise UserError(
                f"cannot load mqtt.cert_file and key_file ({cause}); they should be a certificate and its key in PEM"
            ) from None
    if settings.alpn:
        context.set_alpn_protocols([settings.alpn])
    return context


def _refuse_passphrase() -> NoReturn:
    # OpenSSL would otherwise wait for someone to type it.
    raise ValueError("the key has a passphrase, which `openssl pkey` can remove")
