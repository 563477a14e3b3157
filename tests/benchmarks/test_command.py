import re
import subprocess
import sys
from pathlib import Path

import cv2

from algorithms.background import create
from algorithms.metrics import Confusion
from algorithms.synthetic import demo_scene

ROOT = Path(__file__).parents[2]


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], cwd=ROOT, capture_output=True, text=True, check=False)


def test_the_tables_set_a_model_beside_mog2_on_one_thread(tmp_path):
    model, counts = create("ostd"), Confusion()
    for number, (_, frame, truth) in enumerate(demo_scene(size=(64, 48), fps=5).frames(4), start=1):
        for folder, image in (("input", frame), ("groundtruth", truth)):
            (tmp_path / folder).mkdir(exist_ok=True)
            cv2.imwrite(str(tmp_path / folder / f"{number}.png"), image)
        counts += Confusion.of(model.apply(frame), truth)

    result = python("-m", "benchmarks", tmp_path, "--model", "ostd")

    assert result.returncode == 0, result.stderr
    assert "OpenCV threads: 1\n" in result.stdout
    assert re.search(rf"All\S* +\| {counts.f_measure:.3f} \|", result.stdout)
    assert re.search(r"Sequence +\| ostd +\| mog2", result.stdout)


def test_ostd_is_timed_beside_a_transcription_that_gives_the_same_masks():
    # The transcription takes seconds at its usual size.
    result = python("-c", "from benchmarks import against_transcription as t; t._SIZE = (64, 48); t.main()")
    assert float(re.search(r"agree on (\S+)%", result.stdout)[1]) > 99.9


def test_a_folder_without_labels_gets_one_message(tmp_path):
    result = python("-m", "benchmarks", tmp_path)
    assert result.returncode == 2
    assert result.stderr.startswith("no labelled sequence")
