import json
from contextlib import closing

import numpy as np
import pytest

from agent.config import Settings
from agent.state.directory import StateDirectory
from agent.state.events.folder import wait_for_stores
from agent.state.events.store import open_store
from agent.state.locations import LastRun
from agent.state.privacy import purge_files

OPEN = {}
LEFT = {"privacy": {"window": [[0, 0], [0.3, 0], [0, 0.3]]}}
RIGHT = {"privacy": {"window": [[1, 0], [0.7, 0], [1, 0.3]]}}


def start(folder, shared=OPEN, **cameras):
    tables = {name: {"source": "a", "store_mb": 1} | camera for name, camera in cameras.items()}
    settings = Settings.model_validate({"detection": shared, "cameras": tables})
    for name, camera in settings.cameras.items():
        open_store(folder, name, camera)
    wait_for_stores(60, for_blanking=True)
    purge_files(folder, settings)
    wait_for_stores(60, for_blanking=True)


@pytest.mark.parametrize(
    ("starts", "kept"),
    [
        ([{"door": LEFT, "yard": OPEN}], {"event", "outbox"}),
        ([{"front": LEFT, "yard": OPEN}] * 2, {"event", "outbox"}),
        ([{"front": OPEN, "yard": OPEN}], {"event", "outbox"}),
        ([{"yard": OPEN}, {"door": LEFT, "yard": OPEN}], {"event", "outbox"}),
        ([{"yard": OPEN}, {"yard": RIGHT}], {"event"}),
        ([{"front": RIGHT, "yard": OPEN}], set()),
        ([{"front": LEFT, "yard": OPEN}, {"front": RIGHT, "yard": OPEN}], set()),
        ([{"yard": OPEN}, {"yard": OPEN, "shared": RIGHT}], set()),
    ],
)
def test_pictures_without_a_camera_are_touched_only_when_new_regions_could_cover_them(tmp_path, starts, kept):
    start(tmp_path, door=LEFT, yard=OPEN)
    event, outbox = tmp_path / "events/door/event.npz", tmp_path / "outbox.damaged"
    header = json.dumps({"camera": "door", "size": [64, 48], "settings": LEFT})
    np.savez(event, header=header, **{"frame/0/0.0": np.ones((48, 64), np.uint8)})
    outbox.touch()
    for cameras in starts:
        start(tmp_path, **cameras)
    with np.load(event) as archive:
        image = archive["frame/0/0.0"]
    assert (image[0, -1], image[-1, 0], outbox.exists()) == ("event" in kept, 1, "outbox" in kept)


@pytest.mark.parametrize(("camera", "is_kept"), [(OPEN, True), (LEFT, False)])
def test_with_a_damaged_record_any_region_counts_as_new(tmp_path, camera, is_kept):
    (tmp_path / "privacy.json").write_bytes(b"\xff")
    (tmp_path / "outbox.damaged").touch()
    start(tmp_path, door=camera)
    assert (tmp_path / "outbox.damaged").exists() == is_kept


def test_an_erasure_that_fails_is_tried_again(tmp_path):
    (damaged := tmp_path / "outbox.damaged").mkdir()
    settings = Settings.model_validate({"cameras": {"door": {"source": "a"} | LEFT}})
    with closing(StateDirectory(tmp_path, settings, LastRun())) as state, closing(state.outbox):
        state.follow(settings)
        state.writer.flush()
        assert "cannot erase" in state.problem
        damaged.rmdir()
        damaged.touch()
        state.follow(settings)
        state.writer.flush()
        assert (damaged.exists(), state.problem) == (False, None)
        state.outbox.close()
