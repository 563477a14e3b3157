import csv
import json
import math
import re
import zipfile
from functools import partial

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

import algorithms.parts
from agent.cli.app import app
from agent.errors import UserError
from agent.state import parts_model as model_file
from agent.state.parts_model import load_detector, load_model, save_detector
from algorithms.synthetic.poses import FIGURE_PARTS, stick_figures

SPLITS = ["train"] * 20 + ["val"] * 4 + ["test"] * 5
ZOOM = 5
"""The figures are saved larger than the training crops are, so every command has to scale them."""


def write_keypoints(path, rows, names=FIGURE_PARTS):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([["image", "split", *(f"{name}_{axis}" for name in names for axis in "xy")], *rows])
    return path


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("figures")


@pytest.fixture(scope="module")
def rows(folder):
    rows = []
    for index, (figure, split) in enumerate(zip(stick_figures(len(SPLITS), 0), SPLITS, strict=True)):
        cv2.imwrite(str(folder / f"{index}.jpg"), cv2.resize(figure.image, None, fx=ZOOM, fy=ZOOM))
        rows.append([f"{index}.jpg", split, *((figure.points.ravel() + 0.5) * ZOOM - 0.5)])
    write_keypoints(folder / "all.csv", rows)
    return rows


@pytest.fixture(scope="module")
def trained(folder, rows):
    (folder / "empty").mkdir()
    cv2.imwrite(str(folder / "empty/wall.png"), np.full((200, 300), 90, np.uint8))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("os.environ", {})
        patch.setattr(
            "agent.cli.parts.train_detector", partial(algorithms.parts.train, trees=6, stages=1, copies=3, steps=2)
        )
        patch.chdir(folder)
        result = CliRunner().invoke(app, "parts train all.csv --output new/model --backgrounds empty")
    assert result.exit_code == 0, result.exception
    return result


@pytest.fixture(scope="module")
def model(folder, trained):
    return folder / "new/model"


def test_training_tells_its_data_its_pairs_and_its_progress_on_standard_error(trained):
    assert trained.stdout == ""
    assert "20 to train on, 4 to validate on, 5 kept for the test" in trained.stderr
    assert "left_hand/right_hand, left_foot/right_foot" in trained.stderr
    assert trained.stderr.count(" s  ") > 3


@pytest.mark.parametrize(
    ("output", "options", "message"),
    [
        ("new/model", [], "exists.*--overwrite"),
        ("all.csv", ["--overwrite"], "one of the inputs"),
        ("28.jpg", ["--overwrite"], "one of the inputs"),
        ("new", ["--overwrite"], "not a file"),
        ("all.csv/model", [], "cannot write"),
    ],
)
def test_a_bad_output_is_refused_before_any_work(stillwatch, folder, model, output, options, message):
    result = stillwatch("parts", "train", folder / "all.csv", "--output", folder / output, *options)
    assert result.status == 2
    assert re.fullmatch(f"Error: .*{message}.*\n", result.err)


def test_large_objects_are_searched_for_at_all_their_sizes(stillwatch, tmp_path, monkeypatch):
    rows = []
    for index, figure in enumerate(stick_figures(6, 0)):
        zoom = (ZOOM, 1.5 * ZOOM, 2.25 * ZOOM)[index % 3]
        cv2.imwrite(str(tmp_path / f"{index}.jpg"), cv2.resize(figure.image, None, fx=zoom, fy=zoom))
        rows.append([f"{index}.jpg", "train", *(figure.points.ravel() * zoom)])
    monkeypatch.setattr("agent.cli.parts.train_detector", partial(algorithms.parts.train, trees=3, stages=1, steps=0))
    stillwatch("parts", "train", write_keypoints(tmp_path / "all.csv", rows), "--output", tmp_path / "model")
    model = load_model(tmp_path / "model")
    spans = [np.ptp(np.reshape(row[2:], (-1, 2)), axis=0).max() for row in rows]
    searched = model.detector.state()["sizes"] / model.picture_scale
    assert searched == pytest.approx(np.quantile(spans, [0.05, 0.5, 0.95]), rel=0.15)


def test_files_with_other_names_are_not_matched_by_guess(stillwatch, folder, rows, model):
    other = write_keypoints(folder / "other.csv", rows, [f"joint{index}" for index in range(7)])
    for command in (["train", folder / "all.csv", other, "--output", folder / "unused"], ["evaluate", model, other]):
        result = stillwatch("parts", *command)
        assert (result.status, "--by-position" in result.err) == (2, True)
    by_position = stillwatch("parts", "evaluate", model, other, "--by-position")
    assert by_position.out == stillwatch("parts", "evaluate", model, folder / "all.csv").out != ""


@pytest.mark.parametrize("options", [[], ["--size", 76 * ZOOM]])
def test_detect_answers_in_each_pictures_own_pixels(stillwatch, folder, rows, model, tmp_path, options):
    files = [folder / row[0] for row in rows[-3:]]
    result = stillwatch("parts", "detect", model, *files, "--overlays", tmp_path, *options)
    lines = [json.loads(line) for line in result.out.splitlines()]
    assert [line["image"] for line in lines] == list(map(str, files))
    for line, row in zip(lines, rows[-3:], strict=True):
        assert tuple(line["pose"]["parts"]) == FIGURE_PARTS
        assert line["pose"]["parts"]["head"][:2] == pytest.approx(row[2:4], abs=5 * ZOOM)
    assert np.count_nonzero(cv2.imread(str(tmp_path / "0001-26.png")) != cv2.imread(str(files[0]))) > 1000
    assert "--overwrite" in stillwatch("parts", "detect", model, *files, "--overlays", tmp_path).err


def test_evaluate_scores_the_test_split_as_a_count_of_detects_answers_does(stillwatch, folder, rows, model):
    lines = stillwatch("parts", "detect", model, *(folder / row[0] for row in rows[-5:])).out.splitlines()
    right = 0
    for line, row in zip(lines, rows[-5:], strict=True):
        truth = np.reshape(row[2:], (-1, 2))
        for found, true in zip(json.loads(line)["pose"]["parts"].values(), truth, strict=True):
            right += found is not None and math.dist(found[:2], true) <= 0.3 * math.dist(truth[1], truth[2])
    options = ["--json", "--radius", 0.3, "--between", "neck", "hip"]
    scores = json.loads(stillwatch("parts", "evaluate", model, folder / "all.csv", *options).out)
    assert (scores["split"], scores["objects"], scores["given_boxes"]) == ("test", 5, 0)
    assert scores["total"]["tp"] == right > 25
    assert scores["total"]["within"] == right / 35


def test_each_person_of_a_coco_picture_is_scored_in_their_own_box(stillwatch, folder, rows, model, tmp_path):
    pair = [cv2.imread(str(folder / row[0])) for row in rows[-2:]]
    cv2.imwrite(str(tmp_path / "pair.jpg"), np.hstack(pair))
    people = [
        np.column_stack([np.reshape(row[2:], (-1, 2)) + np.array([index * pair[0].shape[1], 0]), [2] * 7])
        for index, row in enumerate(rows[-2:])
    ]
    content = {
        "images": [{"id": 1, "file_name": "pair.jpg"}],
        "categories": [{"id": 1, "keypoints": FIGURE_PARTS[::-1]}],
        "annotations": [{"image_id": 1, "category_id": 1, "keypoints": each[::-1].ravel().tolist()} for each in people],
    }
    (folder / "coco.json").write_text(json.dumps(content))
    options = ["--json", "--images", tmp_path, "--overlays", tmp_path / "drawn", "--graph", "tree"]
    scores = json.loads(stillwatch("parts", "evaluate", model, folder / "coco.json", *options).out)
    assert (scores["split"], scores["given_boxes"], scores["parts"]["head"]["tp"]) == ("all", 2, 2)
    assert len(list((tmp_path / "drawn").iterdir())) == 2


def test_a_saved_model_loads_unchanged(model, tmp_path):
    first = load_model(model)
    save_detector(first.detector, tmp_path / "copy", first.picture_scale)
    second = load_model(tmp_path / "copy")
    assert second.picture_scale == first.picture_scale < 1
    np.testing.assert_equal(second.detector.state(), first.detector.state())
    assert [path.name for path in tmp_path.iterdir()] == ["copy"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"stillwatch_parts_version": 2}, "version 2.*upgrade"),
        ({"stillwatch_parts_version": "1"}, "not a parts model"),
        ({"picture_scale": np.nan}, "damaged"),
        ({"extra": np.array([print], object)}, "damaged"),
        ({"detector/bones": np.zeros(3)}, "cannot use"),
    ],
)
def test_a_newer_or_altered_model_is_refused_by_its_cause(model, tmp_path, changes, message):
    with np.load(model) as entries:
        np.savez(tmp_path / "changed.npz", **dict(entries) | changes)
    with pytest.raises(UserError, match=message):
        load_detector(tmp_path / "changed.npz")


def test_no_cut_or_changed_byte_gives_a_wrong_model_or_a_traceback(model, tmp_path):
    content, state = model.read_bytes(), load_detector(model).state()
    (tmp_path / "cut").write_bytes(content[:-100])
    with pytest.raises(UserError, match="cut short"):
        load_detector(tmp_path / "cut")
    refused = 0
    for place in [*range(0, len(content), len(content) // 20), *range(-200, 0, 5)]:
        changed = bytearray(content)
        changed[place] ^= 0x55
        (tmp_path / "changed").write_bytes(changed)
        try:
            np.testing.assert_equal(load_detector(tmp_path / "changed").state(), state)
        except UserError:
            refused += 1
    assert refused > 20


def test_a_model_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(model_file, "MAX_BYTES", 10_000)
    with zipfile.ZipFile(tmp_path / "large", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("stillwatch_parts_version.npy", bytes(100_000))
    with pytest.raises(UserError, match="limit of 10,000 bytes"):
        load_detector(tmp_path / "large")
