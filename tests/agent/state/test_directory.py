import pytest

from agent.errors import UserError
from agent.state.locations import lock_state_directory


def test_one_agent_at_a_time_holds_a_private_state_directory(tmp_path):
    folder = tmp_path / "new" / "state"
    with lock_state_directory(folder), pytest.raises(UserError, match="another"), lock_state_directory(folder):
        pass
    with lock_state_directory(folder):
        assert folder.stat().st_mode & 0o777 == 0o700


def test_a_file_is_no_state_directory(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match="not a folder"), lock_state_directory(tmp_path / "file"):
        pass
