import pytest

from agent.config.secrets import read_secret
from agent.errors import UserError


@pytest.mark.parametrize("content", [b"p w", b"p w\n", b"\xef\xbb\xbfp w\r\n", b"\np w\n  \n"])
def test_a_secret_is_read_however_its_line_ends(tmp_path, monkeypatch, content):
    (tmp_path / "secret").write_bytes(content)
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    assert read_secret("secret") == read_secret(str(tmp_path / "secret")) == "p w"


@pytest.mark.parametrize("content", [None, b"", b"pi\nhunter2", "hunter2".encode("utf-16"), b"hunter2" * 999])
def test_a_bad_file_is_explained_without_its_name_or_content(tmp_path, content):
    if content is not None:
        (tmp_path / "hunter2").write_bytes(content)
    with pytest.raises(UserError, match="password file") as raised:
        read_secret(str(tmp_path / "hunter2"))
    assert "hunter" not in str(raised.value)
