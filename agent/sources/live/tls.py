"""Which certificates a camera may show: one for its host from a trusted authority, or the very one in `ca_file`."""

import hashlib
import re
import socket
import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agent.config.secrets import secret_path
from agent.errors import UserError

_PEM = re.compile(r"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", re.DOTALL)


@dataclass(frozen=True)
class Pin:
    """A certificate that is trusted as it is, whichever host it names."""

    fingerprint: str
    name: str | None


class Trust:
    def __init__(self, ca_file: str | None) -> None:
        self.path = secret_path(ca_file) if ca_file else Path(ssl.get_default_verify_paths().cafile or "")
        if not self.path.is_file():
            raise UserError("found no certificates to verify the camera with; set ca_file to a PEM file")

    def context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # A camera's certificate may come without its issuer.
        context.set_ciphers("DEFAULT:@SECLEVEL=1")  # Python's own choice has nothing in common with many cameras.
        try:
            context.load_verify_locations(self.path)
        except ssl.SSLError:
            raise UserError("ca_file holds no certificate; it should be a PEM file") from None
        return context

    def check(self, host: str, port: int, timeout: float) -> Pin | None:
        """Shake hands and send nothing, to learn what the real connection must verify, or why it would fail."""
        context = self.context()
        context.check_hostname = False
        try:
            shown, fields = _certificate(context, host, port, timeout)
            if shown in map(ssl.PEM_cert_to_DER_cert, _PEM.findall(self.path.read_text("latin-1"))):
                return Pin(hashlib.sha256(shown).hexdigest(), _name(fields))
            _certificate(self.context(), host, port, timeout)
        except ssl.SSLCertVerificationError as cause:
            raise UserError(
                f"its certificate is not trusted ({cause.verify_message.rstrip('.')}); "
                "set ca_file to the camera's own current certificate, or to its authority's"
            ) from None
        except TimeoutError:
            raise UserError(f"no answer for {timeout:g} s") from None
        except ssl.SSLError:
            pass  # The real connection verifies too, and FFmpeg speaks older versions of TLS.
        return None


def _certificate(context: ssl.SSLContext, host: str, port: int, timeout: float) -> tuple[bytes, Any]:
    with (
        socket.create_connection((host, port), timeout) as plain,
        context.wrap_socket(plain, server_hostname=host) as link,
    ):
        return link.getpeercert(binary_form=True) or b"", link.getpeercert()


def _name(fields: Any) -> str | None:  # noqa: ANN401 - as `ssl` gives it
    names = [name for kind, name in fields.get("subjectAltName", ()) if kind in ("DNS", "IP Address")]
    names += [name for part in fields.get("subject", ()) for kind, name in part if kind == "commonName"]
    return next(iter(names), None)
