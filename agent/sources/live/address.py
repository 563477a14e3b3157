"""A stream's URL, with its password kept apart from everything that is shown."""

import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote, urlsplit

from agent.config.secrets import read_secret
from agent.errors import UserError

PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443}

_PLACEHOLDER = "{password}"
_MISREAD = re.compile(r"[%/?#+\[\]\0- \udc80-\udcff]")
_HOST = r"(?:[\w.-]+|\[[0-9a-fA-F:.]+\])(?::[0-9]{1,5})?"
# The login runs to the last "@", since people type "@", "/" and "#" in passwords as they are.
_URL = re.compile(rf"(?P<scheme>\w+)://(?:(?P<login>.*)@)?(?P<host>{_HOST})(?P<rest>[/?][^\0\r\n]*)?")


@dataclass(frozen=True)
class StreamAddress:
    scheme: str
    shown: str
    """No login, path or query: some cameras take the password in those."""
    host: str
    port: int
    user: str = field(repr=False)
    password: str = field(repr=False)
    url_without_login: str = field(repr=False)

    @property
    def login(self) -> str:
        """Escaped no more than FFmpeg needs, since it has little room for it."""
        if not self.user and not self.password:
            return ""
        user, password = (_MISREAD.sub(lambda found: _escaped(found[0]), part) for part in (self.user, self.password))
        return f"{user.replace(':', '%3A')}:{password}"

    @property
    def url(self) -> str:
        return self.url_without_login.replace("://", f"://{self.login}@" if self.login else "://", 1)

    @property
    def refusal(self) -> str:
        """What the status 401 means."""
        return "it refused the user name or password" if self.login else "it asks for a user name and password"


def parse_address(spec: str, password_file: str | None) -> StreamAddress:
    """No message quotes the URL."""
    parts = _URL.fullmatch(spec.strip())
    if parts is None or (scheme := parts["scheme"].lower()) not in PORTS:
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
    shown = f"{scheme}://{parts['host']}"
    try:
        host, port = urlsplit(shown).hostname or "", urlsplit(shown).port or PORTS[scheme]
    except ValueError:
        raise UserError("a stream's host or port is not valid; a port is at most 65535") from None
    return StreamAddress(scheme, shown, host, port, user, password, shown + rest)


def _escaped(text: str) -> str:
    """A command line that is not UTF-8 keeps its bytes."""
    return quote(text, safe="", errors="surrogateescape")
