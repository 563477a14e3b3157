import json

import numpy as np
import pytest
import tifffile

from agent.offline.batch.methods import Method
from tests.agent.recordings import cut, read_all, square_images, square_scene, write_images, write_sequence, write_video

FOLDERS = ("low_rank", "sparse", "masks")


@pytest.fixture
def decompose(stillwatch, tmp_path):
    return lambda source, *more: stillwatch("decompose", source, "--output", tmp_path / "out", "--method", "pcp", *more)


@pytest.fixture
def frames(tmp_path):
    return write_images(tmp_path / "frames", square_images())


def parts_in(folder):
    return [np.stack([frame.image for frame in read_all(folder / name)]) for name in FOLDERS]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def overlap(masks, truths):
    return np.count_nonzero(masks & truths) / np.count_nonzero(masks | truths)


def test_the_default_finds_the_backdrop_and_the_square(stillwatch, frames, tmp_path):
    images, truths = map(np.stack, zip(*square_scene(), strict=True))
    result = stillwatch("decompose", frames, "--output", tmp_path / "new/out")
    assert (result.status, result.out, result.err) == (0, "", "")
    low_rank, sparse, masks = parts_in(tmp_path / "new/out")
    assert np.abs(low_rank - images[0].astype(int)).mean() < 2
    assert sparse[truths > 0][:, 2].mean() > 120 > 2 > sparse[truths == 0].mean()
    assert overlap(masks, truths) > 0.5
    video = read_all(tmp_path / "new/out/side_by_side.mp4")
    assert (len(video), video[0].size) == (40, (4 * 96, 64))
    assert np.abs(video[30].image[:, :96] - images[30].astype(int)).mean() < 6


def test_what_stands_still_for_a_whole_window_stays_out_of_the_background(decompose, tmp_path):
    images = np.stack([square_images(count=1, size=(40, 32))[0]] * 700)
    images[230:340, 8:14, 8:14] = 250
    result = decompose(write_images(tmp_path / "in", images), "--memory", 10)
    assert (result.status, result.err) == (0, "")
    low_rank, _, masks = parts_in(tmp_path / "out")
    assert low_rank[280, 8:14, 8:14].mean() < 120
    assert np.flatnonzero(masks[:, 11, 11]).tolist() == list(range(230, 340))


def test_frames_that_are_too_large_are_solved_smaller_and_written_at_their_size(decompose, tmp_path):
    images, truths = zip(*square_scene(size=(193, 127)), strict=True)
    assert "Solving at 64x42" in decompose(write_images(tmp_path / "in", images), "--memory", 10).err
    low_rank, sparse, masks = parts_in(tmp_path / "out")
    assert low_rank.shape == sparse.shape == (40, 127, 193, 3)
    assert overlap(masks, np.stack(truths)) > 0.3


@pytest.mark.parametrize(("count", "level"), [(1, 0), (1, 90), (12, 0), (12, 255)])
def test_a_constant_clip_is_all_background(stillwatch, tmp_path, count, level):
    images = np.full((count, 21, 33), level, np.uint8)
    assert stillwatch("decompose", write_images(tmp_path / "in", images), "--output", tmp_path / "out").status == 0
    low_rank, sparse, masks = parts_in(tmp_path / "out")
    assert np.abs(low_rank - images.astype(int)).max() <= 2
    assert (sparse.max(), masks.max()) == (0, 0)


@pytest.mark.parametrize(
    ("bands", "dtype", "gain", "suffix"),
    [(1, "uint16", 250, ".png"), (4, "uint8", 1, ".tif"), (7, "uint16", 16, ".tif"), (2, "float32", 0.01, ".tif")],
)
def test_parts_keep_the_bands_and_depth_of_the_source(decompose, tmp_path, bands, dtype, gain, suffix):
    (tmp_path / "in").mkdir()
    cubes = np.stack(square_images(size=(65, 33)))[..., np.arange(bands) % 3].astype(dtype) * gain
    for number, cube in enumerate(cubes):
        tifffile.imwrite(tmp_path / f"in/{number}.tif", np.moveaxis(cube, 2, 0), photometric="minisblack")
    assert decompose(tmp_path / "in").status == 0
    low_rank = parts_in(tmp_path / "out")[0]
    assert (tmp_path / f"out/low_rank/low_rank00000039{suffix}").exists()
    assert low_rank.dtype == dtype
    assert np.abs(low_rank - cubes[0].squeeze().astype(float)).mean() < 2 * gain


def test_values_that_are_not_numbers_are_filled_in():
    images = np.stack(square_images(count=10)).astype(np.float32)
    images[4, 5, 6] = np.nan
    parts, masks = Method.parse("pcp").split(images)
    assert parts.low_rank[4, 5, 6] == pytest.approx(images[0, 5, 6], abs=2)
    assert not masks.any()


def test_windows_that_stop_early_are_counted(decompose, frames):
    assert decompose(frames, "--method", "pcp,max_iterations=1").err.startswith("Warning: 1 of 1 windows did not")


def test_a_video_that_is_cut_off_gives_its_frames_and_then_the_error(decompose, tmp_path):
    result = decompose(cut(write_video(tmp_path / "in.avi", square_images(), codec="mpeg4"), 0.85))
    assert (result.status, "truncated" in result.err) == (2, True)
    (count,) = {*map(len, parts_in(tmp_path / "out")), len(read_all(tmp_path / "out/side_by_side.mp4"))}
    assert 10 < count < 40


def test_an_earlier_run_is_replaced_whole_and_only_on_request(decompose, frames, tmp_path):
    decompose(frames)
    assert "--overwrite" in decompose(frames / "*1.png").err
    assert len(contents(tmp_path / "out")) == 3 * 40 + 1
    assert decompose(frames / "*1.png", "--overwrite").status == 0
    assert len(contents(tmp_path / "out")) == 3 * 4 + 1


def test_ctrl_c_while_solving_leaves_the_earlier_run(decompose, frames, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    decompose(frames)
    before = contents(tmp_path)
    monkeypatch.setattr(Method, "split", interrupt)
    assert decompose(frames, "--overwrite").status == 130
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("frames --output frames", "holds the source itself"),
        ("old/masks --output old --overwrite", "holds the source itself"),
        ("frames --output mine --overwrite", "other files"),
        ("frames --output frames/in000001.png", "cannot write"),
        ("frames --output old --overwrite --method magic", "choose from pcp"),
        ("frames --output old --overwrite --method pcp,rank=2", "no parameter 'rank'"),
        ("frames --output old --overwrite --method pcp,tolerance=x", "tolerance must be"),
    ],
)
def test_a_refusal_changes_no_file(stillwatch, frames, tmp_path, monkeypatch, command, cause):
    monkeypatch.chdir(tmp_path)
    write_images(tmp_path / "old/masks", square_images(count=2), "mask{:08}.png")
    write_images(tmp_path / "mine/sparse", square_images(count=2))
    before = contents(tmp_path)
    result = stillwatch("decompose", *command.split())
    assert (result.status, cause in result.err) == (2, True)
    assert contents(tmp_path) == before


def test_evaluate_scores_the_masks_that_decompose_writes(stillwatch, decompose, tmp_path):
    # Two windows, and frames past the last label.
    sequence = write_sequence(tmp_path / "walk", "11 150", count=210, size=(32, 24))
    decompose(sequence / "input")
    result = stillwatch(
        "evaluate", sequence, "--model", "mog2", "--model", "pcp", "--masks", tmp_path / "out/masks", "--json"
    )
    _, live, written = (model["sequences"][0] for model in json.loads(result.out)["models"])
    assert [live[key] for key in ("tp", "fp", "fn")] == [written[key] for key in ("tp", "fp", "fn")]
    assert min(live["tp"], live["fps"], live["speed"]) > 0


def test_batch_methods_are_swept_in_workers_and_reported(stillwatch, tmp_path):
    for name in ("one", "two"):
        write_sequence(tmp_path / "data" / name)
    options = ["--model", "pcp", "--sweep", "sparsity=1,1000", "--bands", "2", "--jobs", 2, "--json"]
    result = stillwatch("evaluate", tmp_path / "data", *options, "--report", tmp_path / "report.html")
    models = json.loads(result.out)["models"]
    assert [model["parameters"]["sparsity"] for model in models] == [1, 1000]
    assert "tolerance" in models[0]["parameters"]
    assert models[0]["mean"]["f_measure"] > 0.6
    assert "pcp,sparsity=1000" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("key", ["ignore", "privacy"])
def test_batch_methods_find_nothing_in_regions_that_are_not_watched(stillwatch, tmp_path, key):
    (tmp_path / "settings.toml").write_text(f"[detection.{key}]\npath = [[0, 0], [1, 0], [1, 0.8], [0, 0.8]]")
    options = ["--model", "pcp", "--config", tmp_path / "settings.toml", "--json"]
    result = stillwatch("evaluate", write_sequence(tmp_path / "walk"), *options)
    assert json.loads(result.out)["models"][0]["mean"]["recall"] == 0


def test_batch_methods_give_no_events_to_score(stillwatch, frames, tmp_path):
    result = stillwatch("evaluate", frames, "--model", "pcp", "--labels", tmp_path / "labels.csv")
    assert (result.status, "no events" in result.err) == (2, True)
