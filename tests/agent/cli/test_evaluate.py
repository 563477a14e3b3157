import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.agent.recordings import write_images, write_sequence

SHARED = Path(__file__).parents[4] / "shared"
needs_shared = pytest.mark.skipif(not (SHARED / "data").is_dir(), reason="needs the research data in ../shared")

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
    return lambda *arguments: json.loads(stillwatch("evaluate", "--json", *arguments).out)["models"]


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
    rows = [line.split()[:-1] for line in stillwatch("evaluate", tmp_path, "--model", BRIGHT).out.splitlines()]
    perfect = [BRIGHT, "1.0000", "1.0000", "0.0000", "0.0000", "0.00", "1.0000", "1.0000"]
    assert [row for row in rows[1:] if row] == [[name, *perfect] for name in ("[a]", "b", "Mean")]


@needs_shared
def test_scores_agree_with_an_independent_scorer(stillwatch, evaluate, tmp_path):
    sequence = SHARED / "data/masks/illumination"
    stillwatch("replay", sequence / "input", "--model", "mog2", "--masks", tmp_path)
    theirs = subprocess.check_output([sys.executable, SHARED / "tools/score_masks.py", sequence, tmp_path], text=True)
    ours = evaluate(sequence, "--model", "mog2")[0]["mean"]
    assert theirs.split()[1::2] == [f"{ours[metric]:.4f}" for metric in ("f_measure", "precision", "recall")]


@needs_shared
def test_seven_real_bands_are_scored(evaluate):
    (row,) = evaluate(SHARED / "data/multispectral/car", "--model", "mog2")[0]["sequences"]
    assert row["scored_frames"] == 29
    assert row["f_measure"] > 0.8
