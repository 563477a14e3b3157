import json
import zipfile

import cv2
import numpy as np
import pytest

from agent.messages import DetectedObject, Pose, PoseLine, TrackPose
from agent.offline.actions import archive, pose_lines
from agent.offline.actions.files import read_sequences
from algorithms.metrics.clusters import score_clusters
from tests.algorithms.actions.bodies import BONES, performances
from tests.public_data import DATA, needs_data

SKELETONS = DATA / "skeletons"
SEQUENCES, ACTIONS = performances()
ARRAYS = {
    "joints": np.concatenate(SEQUENCES),
    "offsets": np.cumsum([0, *map(len, SEQUENCES)]),
    "bones": BONES,
    "action": ACTIONS,
    "action_names": ["left", "right", "kick"],
}
LINE = {"camera": "door", "track": 1, "t": 0, "pose": {"parts": {"head": [0, 0, 1], "foot": [0, 9, 1]}}}


@pytest.fixture
def saved(tmp_path):
    def save(**changes):
        np.savez(tmp_path / "a.npz", **{name: each for name, each in (ARRAYS | changes).items() if each is not None})
        return tmp_path / "a.npz"

    return save


@pytest.fixture
def cluster(stillwatch):
    return lambda path, *options, clusters=3: stillwatch("actions", "cluster", path, "--clusters", clusters, *options)


def replayed():
    """Poses at irregular times, with missing parts."""
    random = np.random.default_rng(0)
    for track, joints in enumerate(performances(flat=True)[0]):
        for frame in np.flatnonzero(random.random(len(joints)) < 0.7).tolist():
            parts = {f"part{n}": (*xy, 1) if random.random() < 0.85 else None for n, xy in enumerate(joints[frame])}
            pose = Pose(score=1, parts=parts, bones=BONES.tolist())
            yield PoseLine(
                camera="door", event="1", track=track, frame=frame, t=frame / 10, box=(0, 0, 1, 1), pose=pose
            )


def written(path, lines, **options):
    path.write_text("\n".join(lines), **options)
    return path


def test_true_labels_give_an_accuracy_and_a_confusion_matrix(cluster, saved):
    found = json.loads(cluster(saved(), "--json").out)
    assert (found["accuracy"], found["confusion"]["actions"]) == (1, ["left", "right", "kick"])
    assert found["confusion"]["counts"] == (8 * np.eye(3)).tolist()
    assert cluster(saved()).out.endswith("accuracy 1.000\n")


@pytest.mark.parametrize("method", ["dtw", "SSC"])
@pytest.mark.parametrize("action", [None, np.roll(ACTIONS, 5), np.array(["a", "b", "c"])[ACTIONS], ACTIONS + 1.0])
def test_the_clusters_do_not_depend_on_the_true_labels(cluster, saved, action, method):
    expected = json.loads(cluster(saved(), "--json", "--method", method, clusters=5).out)
    found = json.loads(cluster(saved(action=action), "--json", "--method", method, clusters=5).out)
    assert found["labels"] == expected["labels"]
    assert ("accuracy" in found) == (action is not None)


@needs_data
@pytest.mark.parametrize(("name", "clusters", "least"), [("utkinect", 10, 0.8), ("florence3d", 9, 0.7)])
def test_the_default_is_accurate_on_public_data(cluster, name, clusters, least):
    assert json.loads(cluster(SKELETONS / f"{name}.npz", "--json", clusters=clusters).out)["accuracy"] >= least


def test_too_few_clusters_for_unlinked_groups_get_a_warning(cluster, saved, caplog):
    cluster(saved())
    assert "unlinked" not in caplog.text
    cluster(saved(), clusters=2)
    assert "3 unlinked groups" in caplog.text


def test_poses_with_gaps_are_clustered_by_track(cluster, tmp_path):
    lines = [line.model_dump_json(by_alias=True) for line in replayed()]
    found = json.loads(cluster(written(tmp_path / "a.jsonl", lines), "--json").out)
    assert found["tracks"] == [{"camera": "door", "track": track} for track in range(len(ACTIONS))]
    assert score_clusters(ACTIONS, np.array(found["labels"])).accuracy == 1
    untidy = written(tmp_path / "b.txt", ["", *lines[::-1], " ", lines[0]], encoding="utf-8-sig", newline="\r\n")
    assert json.loads(cluster(untidy, "--json").out) == found


def test_events_give_each_pose_once_at_its_own_time(tmp_path):
    def event(t, found_at):
        pose = TrackPose(
            score=1, parts={"a": (found_at, 2, 1), "b": None}, bones=[], track=7, frame=0, t=found_at, box=[0] * 4
        )
        seen = DetectedObject(
            track=7, box=[0] * 4, area=1, velocity=(0, 0), age=1, visible=True, zones=[], dwell={}, pose=pose
        )
        return json.dumps({"camera": "door", "t": t, "objects": [seen.model_dump(), {"track": 8}]})

    found = read_sequences(written(tmp_path / "a.jsonl", [event(1, 0.5), event(2, 0.5), event(3, 2.5)]))
    assert (found.tracks, found.times[0].tolist()) == ([("door", 7)], [0.5, 2.5])
    np.testing.assert_equal(found.joints[0], [[[0.5, 2], [np.nan] * 2], [[2.5, 2], [np.nan] * 2]])


def test_the_picture_is_replaced_only_on_request(cluster, saved, tmp_path):
    picture = tmp_path / "a.png"
    assert cluster(saved(), "--output", picture).status == 0
    both = cv2.imread(picture)
    refused = cluster(saved(action=None), "--output", picture)
    assert (refused.status, "--overwrite" in refused.err) == (2, True)
    np.testing.assert_equal(cv2.imread(picture), both)
    assert cluster(saved(action=None), "--output", picture, "--overwrite").status == 0
    affinity = cv2.imread(picture)
    assert affinity.shape[1] < both.shape[1]
    assert affinity[80:270, 50:240].mean() < affinity[80:270, 480:670].mean() == 255


@pytest.mark.parametrize(
    ("changes", "options", "cause"),
    [
        ({"offsets": None}, [], "has no `offsets`"),
        ({"offsets": [0, 5]}, [], "`offsets` must rise from 0"),
        ({"offsets": [0, 0.5]}, [], "`offsets` must be whole"),
        ({"offsets": [0] * 5001 + [len(ARRAYS["joints"])]}, [], "the limit is 5,000"),
        ({"joints": np.zeros((4, 60))}, [], "shaped (4, 60)"),
        ({"joints": np.array([None])}, [], "`joints` is damaged or needs pickle"),
        ({"joints": ARRAYS["joints"] * np.nan}, [], "of 24 sequences, 0 have"),
        ({"joints": ARRAYS["joints"][..., :2]}, ["--representation", "jaq"], "jaq needs 3-D joints"),
        ({"action": [1, 2]}, [], "2 labels for 24 sequences"),
        ({"bones": BONES + 1}, [], "joint numbers from 0 to 8"),
        ({}, ["--method", "magic"], "choose from dtw"),
        ({}, ["--clusters", "25"], "cannot make 25 clusters"),
    ],
)
def test_a_bad_archive_or_option_is_explained(cluster, saved, changes, options, cause):
    result = cluster(saved(**changes), *options)
    assert (result.status, result.out) == (2, "")
    assert cause in result.err


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ({"t": None}, "line 2: t:"),
        ({"track": None}, "line 2: a pose needs a `track`"),
        ({"schema": 2}, "line 2: schema"),
        ({"pose": {"parts": {"head": [1]}}}, "line 2: pose.parts.head"),
        ({"pose": {"parts": {"head": [1, 1, 1]}}}, "second pose at 0 s"),
        ({"pose": {"parts": {"head": None}, "bones": [[0, 1]]}}, "`bones` must number"),
    ],
)
def test_a_bad_line_is_named(cluster, tmp_path, second, cause):
    result = cluster(written(tmp_path / "a.jsonl", map(json.dumps, [LINE, LINE | second])))
    assert (result.status, cause in result.err) == (2, True)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.npz", b"PK", "no .npz"),
        ("a.jsonl", b"", "has no poses"),
        ("a.npy", b"\x93", "not UTF-8"),
        ("a.npz", None, "cannot read"),
    ],
)
def test_a_file_of_another_kind_is_explained(cluster, tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    result = cluster(tmp_path / name)
    assert (result.status, cause in result.err) == (2, True)


@pytest.mark.parametrize("ending", [b" 3 ", b" 2)"])
def test_an_array_with_a_damaged_header_is_refused(cluster, saved, ending):
    path = saved()
    with zipfile.ZipFile(path) as whole:
        entries = {name: whole.read(name) for name in whole.namelist()}
    entries["joints.npy"] = entries["joints.npy"].replace(b" 3)", ending, 1)
    with zipfile.ZipFile(path, "w") as damaged:
        for name, content in entries.items():
            damaged.writestr(name, content)
    result = cluster(path)
    assert (result.status, "`joints` is damaged" in result.err) == (2, True)


def test_files_past_the_limits_are_refused(cluster, saved, tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 10)
    monkeypatch.setattr(pose_lines, "MAX_BYTES", 10)
    assert "unpacks to more than" in cluster(saved()).err
    assert "is larger than" in cluster(written(tmp_path / "a.jsonl", [json.dumps(LINE)])).err
