"""Who may talk to the dashboard: its own page, and beyond loopback only with the password."""

import base64
import hmac
import time
from collections import Counter

from aiohttp import web
from aiohttp.typedefs import Handler

from agent.config.broker import is_loopback

MAX_GUESSES = 10
"""Wrong passwords from one address in a minute."""

_MAX_GUESSERS = 10_000
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, password: str | None) -> None:
        self._password = password
        self._guesses: Counter[str | None] = Counter()
        self._minute_ends = 0.0

    def protect(self, app: web.Application) -> None:
        app.middlewares.append(self._admit)
        app.on_response_prepare.append(_add_headers)

    @web.middleware
    async def _admit(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        _check_site(request)
        if self._password is None:
            _check_host(request)
        else:
            self._check_password(request, self._password)
        return await handler(request)

    def _check_password(self, request: web.Request, password: str) -> None:
        if (now := time.monotonic()) > self._minute_ends:
            self._guesses, self._minute_ends = Counter(), now + 60
        if self._guesses[request.remote] >= MAX_GUESSES or len(self._guesses) >= _MAX_GUESSERS:
            raise web.HTTPTooManyRequests(text="Too many wrong passwords; wait a minute.")
        if header := request.headers.get("Authorization"):
            if hmac.compare_digest(_offered_password(header), password.encode()):
                return
            self._guesses[request.remote] += 1
        raise web.HTTPUnauthorized(
            headers={"WWW-Authenticate": 'Basic realm="stillwatch", charset="UTF-8"'},
            text="Give the dashboard's password, with any user name.",
        )


def _offered_password(header: str) -> bytes:
    try:
        return base64.b64decode(header.partition(" ")[2]).partition(b":")[2]
    except ValueError:
        return b""


def _check_host(request: web.Request) -> None:
    """Against DNS rebinding: a site can point its own name at 127.0.0.1, and would then pass the origin check."""
    name, colon, port = request.host.lower().rpartition(":")
    if not is_loopback((name if colon and port.isdigit() else request.host).strip("[]")):
        raise web.HTTPForbidden(text="Open the dashboard as localhost. Any other name needs --password-file.")


def _check_site(request: web.Request) -> None:
    """Against cross-site request forgery."""
    if request.method == "GET" and request.path == "/":
        return  # Other sites may link to the page, which holds no data and cannot be framed.
    origin = request.headers.get("Origin")
    is_ours = origin in (f"http://{request.host}", f"https://{request.host}")
    is_plain_read = origin is None and request.method == "GET"
    if not (is_ours or is_plain_read) or request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
        raise web.HTTPForbidden(text="Only the dashboard's own page may ask this.")


async def _add_headers(_request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
