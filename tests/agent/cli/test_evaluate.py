import json
import subprocess
import sys

import numpy as np
import pytest
import tifffile
from scipy.io import savemat

from tests.agent.recordings import square_scene, write_images, write_sequence, write_video
from tests.public_data import DATA, needs_data

SHARED = DATA.parent

BRIGHT = "tests.agent.cli.test_evaluate:Bright"


class Bright:
    """Finds the generated square exactly, and then spoils its frame."""

    def __init__(self, level=150):
        self.level = level

    def apply(self, frame):
        mask = frame[..., 2] > self.level
        frame[:] = 0
        return mask


@pytest.fixture
def evaluate(stillwatch):
    return lambda *arguments: json.loads(stillwatch("evaluate", "--json", "--jobs", 1, *arguments).out)["models"]


def test_models_are_scored_side_by_side_on_the_range_alone(evaluate, tmp_path):
    eager, exact = evaluate(write_sequence(tmp_path, "11 30"), "--model", f"{BRIGHT},level=0", "--model", BRIGHT)
    square, pixels = 15 * 16 * 16, 20 * 96 * 64
    (row,) = eager["sequences"]
    assert (row["scored_frames"], row["tp"], row["fp"], row["fn"], row["tn"]) == (20, square, pixels - square, 0, 0)
    assert exact["mean"]["f_measure"] == 1
    assert exact["mean"]["fps"] > 0


def test_the_mean_weighs_sequences_alike(evaluate, tmp_path):
    write_sequence(tmp_path / "busy")
    write_sequence(tmp_path / "empty", "1 5", count=5)
    assert evaluate(tmp_path, "--model", BRIGHT)[0]["mean"]["recall"] == 0.5


def test_only_the_region_of_interest_is_scored(evaluate, tmp_path):
    region = np.zeros((64, 96, 3), np.uint8)
    region[:2] = 255
    write_images(write_sequence(tmp_path), [region], "ROI.bmp")
    (row,) = evaluate(tmp_path, "--model", BRIGHT)[0]["sequences"]
    assert (row["tp"], row["tn"]) == (0, 30 * 2 * 96)


def test_large_frames_are_scored_at_native_size_unless_told_otherwise(evaluate, tmp_path):
    write_sequence(tmp_path, "1 2", count=2, size=(642, 362), arrives=0)
    assert evaluate(tmp_path, "--model", BRIGHT)[0]["mean"]["f_measure"] == 1
    assert 0.95 < evaluate(tmp_path, "--model", BRIGHT, "--scaled")[0]["mean"]["f_measure"] < 1


def test_the_table_keeps_every_digit_in_a_narrow_terminal(stillwatch, tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "30")
    for name in ("[a]", "b"):
        write_sequence(tmp_path / name)
    table = stillwatch("evaluate", tmp_path, "--model", BRIGHT, "--jobs", 1).out
    rows = [line.split()[:-2] for line in table.splitlines()]
    perfect = [BRIGHT, "1.0000", "1.0000", "0.0000", "0.0000", "0.00", "1.0000", "1.0000"]
    assert [row for row in rows[1:] if row] == [[name, *perfect] for name in ("[a]", "b", "Mean")]


def test_categories_weigh_alike_however_many_sequences_they_have(evaluate, tmp_path):
    write_sequence(tmp_path / "day/busy")
    for name in ("a", "b", "c"):
        write_sequence(tmp_path / "night" / name, "1 2", count=2)
    (model,) = evaluate(tmp_path, "--model", BRIGHT)
    assert {name: own["recall"] for name, own in model["categories"].items()} == {"day": 1, "night": 0}
    assert model["mean"]["recall"] == 0.5


def test_a_region_that_overhangs_is_cropped_only_if_its_preview_fits(stillwatch, evaluate, tmp_path):
    region = np.zeros((70, 100), np.uint8)
    region[:2] = 255
    write_images(write_sequence(tmp_path), [region], "ROI.bmp")
    assert "100x70, but the frames" in stillwatch("evaluate", tmp_path, "--model", BRIGHT).err
    write_images(tmp_path, [region[:64, :96]], "ROI.jpg")
    assert evaluate(tmp_path, "--model", BRIGHT)[0]["sequences"][0]["tn"] == 30 * 2 * 96


def as_sbi(root, images, truths):
    write_images(root / "Yard/input", images, "Yard_{:06}.png", first=0)
    write_images(root / "Yard/groundtruth", truths, "gt{:06}.png", first=0)


def as_ucsd(root, images, truths):
    write_images(root / "JPEGS/yard", [*images, images[0]], "frame_{}.png")
    (root / "GT_matlab").mkdir()
    savemat(root / "GT_matlab/yard_GT.mat", {"GT": np.dstack(truths) / 255})


def as_msvs(root, images, truths):
    write_images(root / "GT", truths, "gt{:06}.png")
    (root / "imgMS").mkdir()
    for number, image in enumerate(images, 1):
        pages = np.moveaxis(image[..., [0, 1, 2, 0, 0, 0, 0]], 2, 0)
        tifffile.imwrite(root / f"imgMS/in{number:06}.tif", pages, photometric="minisblack")


def as_video(root, images, truths):
    write_video(root / "yard.mkv", images, codec="ffv1", pixels="bgr0")
    write_images(root / "masks", truths, "{}.png", first=0)


@pytest.mark.parametrize("lay_out", [as_sbi, as_ucsd, as_msvs, as_video])
def test_every_layout_pairs_each_frame_with_its_own_labels(evaluate, tmp_path, lay_out):
    lay_out(tmp_path, *zip(*square_scene(count=12, arrives=2), strict=True))
    (row,) = evaluate(tmp_path, "--model", BRIGHT)[0]["sequences"]
    assert (row["scored_frames"], row["tp"], row["fp"], row["fn"]) == (12, 10 * 16 * 16, 0, 0)


def test_a_damaged_matlab_file_is_named(stillwatch, tmp_path):
    as_ucsd(tmp_path, *zip(*square_scene(count=2), strict=True))
    labels = tmp_path / "GT_matlab/yard_GT.mat"
    for content in (labels.read_bytes()[:300], b"text", b""):
        labels.write_bytes(content)
        assert "yard_GT.mat" in stillwatch("evaluate", tmp_path, "--model", BRIGHT).err


def test_the_labels_of_a_video_must_say_how_they_count(stillwatch, evaluate, tmp_path):
    images, truths = zip(*square_scene(count=8, arrives=0), strict=True)
    video = write_video(tmp_path / "yard.mkv", images, codec="ffv1", pixels="bgr0")
    arguments = video, "--truth", write_images(tmp_path / "some", truths[5:], first=6), "--model", BRIGHT
    assert "add --first-number" in stillwatch("evaluate", *arguments).err
    assert "ends after 8 frames" in stillwatch("evaluate", *arguments, "--first-number", 0).err
    (row,) = evaluate(*arguments, "--first-number", 1)[0]["sequences"]
    assert (row["f_measure"], row["scored_frames"], row["source_fps"]) == (1, 3, 10)


def test_the_masks_of_a_replay_score_as_their_model_does(stillwatch, evaluate, tmp_path):
    sequence = write_sequence(tmp_path / "yard")
    stillwatch("replay", sequence / "input", "--model", "mog2", "--masks", tmp_path / "saved")
    live, saved = (model["sequences"][0] for model in evaluate(sequence, "--model=mog2", "--masks", tmp_path / "saved"))
    assert live["tp"] > 0
    assert saved == live | {"fps": None, "speed": None}


def test_masks_in_the_tree_of_cdnet_results_are_found_and_must_be_complete(stillwatch, evaluate, tmp_path):
    truths = [truth for _, truth in square_scene()]
    for name, divisor in (("a", 1), ("b", 255)):
        write_sequence(tmp_path / "dataset/baseline" / name)
        write_images(
            tmp_path / "results/baseline" / name, [t // divisor for t in truths[10:]], "bin{:06}.png", first=11
        )
    arguments = tmp_path / "dataset", "--masks", tmp_path / "results"
    assert [model["mean"]["f_measure"] for model in evaluate(*arguments)] == [1]
    (tmp_path / "results/baseline/b/bin000020.png").unlink()
    assert "no mask numbered 20" in stillwatch("evaluate", *arguments).err


class Late:
    def apply(self, frame, t):
        return np.full(frame.shape[:2], t >= 1)


def test_each_sequence_runs_at_its_own_frame_rate(evaluate, tmp_path):
    for name in ("day/a", "day/b", "night/c"):
        write_sequence(tmp_path / name, "1 10", count=10)
    (model,) = evaluate(
        tmp_path, "--model", BRIGHT.replace("Bright", "Late"), "--fps", "b=2", "--fps", "day=4", "--fps", "8"
    )
    assert [(row["source_fps"], row["fp"] / (96 * 64)) for row in model["sequences"]] == [(4, 6), (2, 8), (8, 2)]


def test_a_model_sees_only_the_chosen_bands_in_their_order(evaluate, tmp_path):
    write_sequence(tmp_path)
    recalls = [
        evaluate(tmp_path, "--model", BRIGHT, "--bands", bands)[0]["mean"]["recall"] for bands in ("0-2", "1-2,0")
    ]
    assert recalls == [1, 0]


def test_a_sweep_varies_what_each_model_takes_and_records_every_parameter(evaluate, tmp_path):
    sweeps = "--sweep", "history=5,50", "--sweep", "threshold=4,9"
    models = evaluate(write_sequence(tmp_path), "--model", BRIGHT, "--model", "mog2", *sweeps)
    grid = [{"history": h, "threshold": t, "shadows": True} for h in (5, 50) for t in (4, 9)]
    assert [model["parameters"] for model in models] == [{"level": 150}, *grid]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--sweep", "levle=1,2"], "no model leaves 'levle'"),
        (["--sweep", "level=1,,2"], "cannot read --sweep"),
        (["--sweep", "level=" + ",".join(map(str, range(257)))], "limit of 256"),
        (["--bands", "3"], "no band 3"),
        (["--bands", "2-1"], "cannot read --bands"),
        (["--fps", "elsewhere=5"], "'elsewhere'"),
        (["--fps", "fast"], "cannot read --fps"),
        (["--report", "notes.txt"], "ends in .html"),
        (["--report", "missing/report.html"], "folder that exists"),
        (["--report", "report.html", "--labels", "events.csv"], "--report is for scoring masks"),
    ],
)
def test_a_mistake_in_an_option_is_named(stillwatch, tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(write_sequence(tmp_path, "1 2", count=2))
    ended = stillwatch("evaluate", tmp_path, "--model", BRIGHT, *options)
    assert (ended.status, ended.out) == (2, "")
    assert cause in ended.err


@needs_data
def test_scores_agree_with_an_independent_scorer(stillwatch, evaluate, tmp_path):
    sequence = SHARED / "data/masks/illumination"
    stillwatch("replay", sequence / "input", "--model", "mog2", "--masks", tmp_path)
    theirs = subprocess.check_output([sys.executable, SHARED / "tools/score_masks.py", sequence, tmp_path], text=True)
    ours = evaluate(sequence, "--model", "mog2")[0]["mean"]
    assert theirs.split()[1::2] == [f"{ours[metric]:.4f}" for metric in ("f_measure", "precision", "recall")]


@needs_data
def test_seven_real_bands_are_scored(evaluate):
    (row,) = evaluate(SHARED / "data/multispectral/car", "--model", "mog2")[0]["sequences"]
    assert row["scored_frames"] == 29
    assert row["f_measure"] > 0.8
