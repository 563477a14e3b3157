"""Asks a camera over HTTP, with the login that it wants. No error quotes the URL."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter
from requests.auth import AuthBase, HTTPBasicAuth, HTTPDigestAuth

from agent.errors import UserError
from agent.sources.live.address import StreamAddress
from agent.sources.live.tls import Pin, Trust

logging.getLogger("urllib3").setLevel(logging.CRITICAL)  # It logs paths and queries, which may hold the password.

_CHUNK_BYTES = 2**16
_SCHEME = re.compile(r"(?:^|,)\s*(?=(?:Basic|Digest)(?:\s|$))", re.IGNORECASE)
_UNKNOWN_DIGEST = re.compile(r'algorithm="?(?!(?:MD5|MD5-sess|SHA-256)(?![\w-]))\w', re.IGNORECASE)


class Client(requests.Session):
    def __init__(self, address: StreamAddress, timeout: float, trust: Trust | None, pin: Pin | None) -> None:
        super().__init__()
        self._address, self._timeout = address, timeout
        self.trust_env = False
        self.headers.update({"Accept-Encoding": "identity", "Cache-Control": "no-cache"})
        self.auth = _Login(address) if address.user or address.password else None
        if trust:
            self.verify, adapter = str(trust.path), HTTPAdapter()
            adapter.init_poolmanager(1, 1, ssl_context=trust.context(), assert_fingerprint=pin and pin.fingerprint)
            self.mount("https://", adapter)

    def fetch(self) -> requests.Response:
        """A good answer, whose body is still to be read."""
        with self._explained():
            response = self.get(self._address.url_without_login, stream=True, timeout=self._timeout)
        if response.ok:
            return response
        response.close()
        if response.status_code != requests.codes.unauthorized:
            raise UserError(f"it answered with the HTTP status {response.status_code}")
        if self.auth and "Authorization" not in response.request.headers:
            raise UserError("it wants a login that is not Basic or Digest (MD5, SHA-256), or is on another host")
        raise UserError(self._address.refusal)

    def body(self, response: requests.Response) -> Iterator[bytes]:
        """As it arrives, with no wait for a buffer to fill."""
        response.raw.enforce_content_length = False  # The decoder will tell whether a picture is whole.
        with self._explained():
            while chunk := response.raw.read1(_CHUNK_BYTES, decode_content=True):
                yield chunk

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, urllib3.exceptions.HTTPError) as failure:
            cause: BaseException = failure
            while deeper := cause.__cause__ or cause.__context__:
                cause = deeper
            if isinstance(cause, TimeoutError):
                raise UserError(f"no answer for {self._timeout:g} s") from None
            reason = getattr(cause, "strerror", None) or f"its answer cannot be used ({type(cause).__name__})"
            raise UserError(reason) from None


class _Login(AuthBase):
    """Waits to be asked, and takes Digest before Basic, which shows the password to the network."""

    def __init__(self, address: StreamAddress) -> None:
        self._host = address.host
        self._digest = HTTPDigestAuth(address.user, address.password)
        self._digest.init_per_thread_state()
        self._basic = HTTPBasicAuth(
            *(part.encode(errors="surrogateescape") for part in (address.user, address.password))
        )
        self._wants_basic = False

    def __call__(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.register_hook("response", self._choose)
        return self._basic(request) if self._wants_basic else self._digest(request)

    def _choose(self, response: requests.Response, **options: Any) -> requests.Response:  # noqa: ANN401
        """Leaves the one challenge that `HTTPDigestAuth` should answer. It would mix several."""
        offers = _SCHEME.split(response.headers.pop("WWW-Authenticate", ""))
        if response.status_code != requests.codes.unauthorized or urlsplit(response.url).hostname != self._host:
            return response
        digests = [
            offer for offer in offers if offer.lower().startswith("digest") and not _UNKNOWN_DIGEST.search(offer)
        ]
        was_basic = str(response.request.headers.get("Authorization")).startswith("Basic")
        if digests:
            response.headers["WWW-Authenticate"] = digests[0]
        elif any(offer.lower().startswith("basic") for offer in offers) and not was_basic:
            self._wants_basic = True
            response.close()
            return response.connection.send(self._basic(response.request.copy()), **options)
        return response
