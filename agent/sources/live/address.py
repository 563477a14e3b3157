"""A stream's URL, with its password kept apart from everything that is shown."""

import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from agent.config.secrets import read_secret
from agent.errors import UserError

SCHEMES = ("rtsp", "rtsps", "http", "https")

_PLACEHOLDER = "{password}"
_HOST = r"(?:[\w.-]+|\[[0-9a-fA-F:.]+\])(?::[0-9]{1,5})?"
# The login runs to the last "@", since people type "@", "/" and "#" in passwords as they are.
_URL = re.compile(rf"(?P<scheme>\w+)://(?:(?P<login>.*)@)?(?P<host>{_HOST})(?P<rest>[/?][^\0\r\n]*)?")


@dataclass(frozen=True)
class StreamAddress:
    scheme: str
    shown: str
    """No login, path or query: some cameras take the password in those."""
    url: str = field(repr=False)


def parse_address(spec: str, password_file: str | None) -> StreamAddress:
    """No message quotes the URL."""
    parts = _URL.fullmatch(spec.strip())
    if parts is None or (scheme := parts["scheme"].lower()) not in SCHEMES:
        raise UserError("a stream is rtsp://, rtsps://, http:// or https://, then [USER[:PASSWORD]@]HOST[:PORT][/PATH]")
    login, rest = parts["login"] or "", parts["rest"] or ""
    if re.match(rf"{_HOST}[/?]|.*@{_HOST}[/?]", login):
        raise UserError(
            "it is unclear where a stream's host begins; write @ as %40 and / as %2F in passwords and paths"
        )
    user, _, password = map(unquote, login.partition(":"))
    if password_file is not None:
        if password:
            raise UserError("a stream has a password in its URL and a password_file; keep one of them")
        if not user and _PLACEHOLDER not in rest:
            raise UserError(f"password_file needs a user, as in rtsp://admin@HOST/, or {_PLACEHOLDER} in the path")
        password = read_secret(password_file)
        rest = rest.replace(_PLACEHOLDER, _escaped(password))
    login = f"{_escaped(user)}:{_escaped(password)}@" if login else ""
    return StreamAddress(scheme, f"{scheme}://{parts['host']}", f"{scheme}://{login}{parts['host']}{rest}")


def _escaped(text: str) -> str:
    """A command line that is not UTF-8 keeps its bytes."""
    return quote(text, safe="", errors="surrogateescape")
