import os
import shutil

import numpy as np
import pytest

from agent.errors import UserError
from agent.offline.evaluation.datasets import find_sequences
from agent.offline.evaluation.label_files import read_truth
from tests.agent.recordings import write_images, write_sequence


@pytest.fixture
def folder(tmp_path):
    return write_sequence(tmp_path / "yard", "2 4", count=5)


def test_a_tree_gives_each_sequence_once_under_a_name_of_its_own(tmp_path):
    for name in ("night/yard", "day/yard"):
        write_sequence(tmp_path / name, "1 1", count=1)
    (tmp_path / "day/loop").symlink_to(tmp_path)
    assert [found.name for found in find_sequences([tmp_path, tmp_path / "day"])] == ["day/yard", "night/yard"]


@pytest.mark.parametrize("text", ["2 4", "\ufeff2 4\r\n", "\n 2\t4 \n\n", "2\r\n4", "2,4"])
def test_the_range_reads_the_same_however_it_was_saved(folder, text):
    (folder / "temporalROI.txt").write_bytes(text.encode())
    (sequence,) = find_sequences([folder])
    assert (sequence.name, sequence.length) == ("yard", 4)
    assert {at: path.name for at, path in sequence.truths.items()} == {n - 1: f"gt{n:06}.png" for n in (2, 3, 4)}


@pytest.mark.parametrize("content", [b"", b"4 2", b"2", b"1 2 3", b"1,200", "2 4".encode("utf-16")])
def test_a_range_that_makes_no_sense_names_its_file(folder, content):
    (folder / "temporalROI.txt").write_bytes(content)
    with pytest.raises(UserError, match=r"temporalROI\.txt"):
        find_sequences([folder])


def test_without_a_range_the_labelled_frames_are_scored(folder):
    for name in ("temporalROI.txt", "groundtruth/gt000001.png", "groundtruth/gt000003.png"):
        (folder / name).unlink()
    assert list(find_sequences([folder])[0].truths) == [1, 3, 4]


@pytest.mark.parametrize("name", ["groundtruth/gt000003.png", "input/in000003.png"])
def test_a_gap_in_the_range_is_refused(folder, name):
    (folder / name).unlink()
    with pytest.raises(UserError, match=f"{name.split('/')[0]} has no image numbered 3"):
        find_sequences([folder])


def test_two_files_for_one_frame_are_refused(folder):
    shutil.copy(folder / "input/in000002.png", folder / "input/in000002 copy.png")
    with pytest.raises(UserError, match="both frame 2"):
        find_sequences([folder])


@pytest.mark.parametrize(("name", "cause"), [("input", "no labelled sequence"), ("gone", "No such file")])
def test_a_folder_with_no_sequence_is_refused(folder, name, cause):
    with pytest.raises(UserError, match=cause):
        find_sequences([folder / name])


@pytest.mark.parametrize(("labels", "cause"), [(np.eye(4), "the value 1;"), (np.zeros((4, 5)), "5x4, but")])
def test_labels_that_would_be_scored_wrongly_are_refused(tmp_path, labels, cause):
    with pytest.raises(UserError, match=cause):
        read_truth(write_images(tmp_path, [labels.astype(np.uint8)], "gt.png") / "gt.png", (4, 4))


def test_a_name_that_is_not_utf8_can_be_printed(folder):
    renamed = folder.rename(folder.with_name(os.fsdecode(b"all\xe9e")))
    assert [found.name for found in find_sequences([renamed])] == [r"all\xe9e"]
