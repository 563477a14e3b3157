from contextlib import closing

import pytest

from agent.config import Settings
from agent.errors import UserError
from agent.state.directory import StateDirectory
from agent.state.locations import FILE_NAME, LastRun, lock_state_directory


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


def follow(state, source):
    state.follow(Settings(cameras={"door": {"source": source}}))
    state.writer.flush()


def test_the_cameras_are_written_only_when_they_change(tmp_path, monkeypatch):
    written = []
    monkeypatch.setattr(LastRun, "write", lambda last_run, folder: written.append(last_run))
    with closing(StateDirectory(tmp_path, Settings(), LastRun())) as state, closing(state.outbox):
        for source in ("a.mp4", "a.mp4", "b.mp4", "b.mp4"):
            follow(state, source)
    assert len(written) == 2
    assert written[0] != written[1] == state.last_run


def test_a_failed_write_of_the_cameras_is_tried_again(tmp_path):
    (tmp_path / FILE_NAME).mkdir()
    with closing(StateDirectory(tmp_path, Settings(), LastRun())) as state, closing(state.outbox):
        follow(state, "a.mp4")
        assert FILE_NAME in state.problem
        (tmp_path / FILE_NAME).rmdir()
        follow(state, "a.mp4")
        assert state.problem is None
    assert len(LastRun.read(tmp_path).sources) == 1
