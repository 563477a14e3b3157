import pytest

from agent.errors import UserError
from agent.files import exists
from agent.sources import open_source


def test_what_is_absent_does_not_exist(tmp_path):
    (tmp_path / "file").touch()
    assert [exists(tmp_path / name) for name in ("file", "absent", "file/below", "\0")] == [True, False, False, False]


def test_a_source_that_cannot_be_looked_at_is_not_called_absent(tmp_path):
    with pytest.raises(UserError, match=r"cannot read .*too long"):
        open_source(str(tmp_path / ("x" * 300)))
