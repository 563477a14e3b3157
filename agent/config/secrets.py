"""Secrets that are kept out of the settings file."""

import os
import re
from pathlib import Path

from agent.errors import UserError

MAX_SECRET_BYTES = 4096


def without_login(text: str) -> str:
    """The text without the user names and passwords of its URLs."""
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def secret_path(path_or_credential_name: str) -> Path:
    """A bare name is a systemd credential, if the service was given one by that name. All else is a path."""
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    if folder and "/" not in path_or_credential_name:
        credential = Path(folder, path_or_credential_name)
        if credential.exists():
            return credential
    return Path(path_or_credential_name)


def read_secret(path_or_credential_name: str) -> str:
    """The file's one line, without its line end. An error quotes not even the name, which may be the secret itself."""
    try:
        with secret_path(path_or_credential_name).open("rb") as file:
            content = file.read(MAX_SECRET_BYTES + 1)
    except (OSError, ValueError) as cause:
        problem = cause.strerror if isinstance(cause, OSError) else "not a valid path"
        raise UserError(
            f"cannot read a password file: {problem}; give its path, or the name of a systemd credential"
        ) from None
    if len(content) > MAX_SECRET_BYTES:
        raise UserError(f"a password file is over {MAX_SECRET_BYTES} bytes long; it should hold the password alone")
    try:
        lines = [line.decode("utf-8-sig") for line in content.splitlines()]
    except UnicodeDecodeError:
        raise UserError("a password file is not UTF-8 text; save it as UTF-8") from None
    lines = [line for line in lines if line.strip()]
    if len(lines) != 1 or "\0" in lines[0]:
        raise UserError("a password file should hold one line of UTF-8 text: the password alone")
    return lines[0]
