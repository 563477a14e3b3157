import json

import numpy as np
import pytest

from agent.offline.outputs.image_files import encode
from agent.sources.images import read_image


def save_clip(folder, bands=3, dtype=np.uint8, count=8):
    """A square crosses the scene after the first frame."""
    scene = np.random.default_rng(0).integers(100, 140, (32, 80, bands)).astype(dtype).squeeze()
    folder.mkdir()
    for index in range(count):
        frame = scene.copy()
        frame[10:20, 10 * index : 10 * index + 8 * bool(index)] = 0
        suffix, content = encode(frame)
        (folder / f"{index}{suffix}").write_bytes(content)
    return scene


@pytest.fixture
def background(stillwatch, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_clip(tmp_path / "clip")
    return lambda *options: stillwatch("background", "clip", *options)


@pytest.mark.parametrize(
    ("bands", "dtype", "name"),
    [
        (3, "uint8", "a.PNG"),
        (3, "uint16", "a.tiff"),
        (1, "uint16", "a.png"),
        (7, "uint16", "a.tif"),
        (3, "float32", "a.tif"),
    ],
)
def test_the_picture_reads_back_with_the_bands_and_depth_of_the_source(stillwatch, tmp_path, bands, dtype, name):
    scene = save_clip(tmp_path / "clip", bands, dtype)
    assert stillwatch("background", tmp_path / "clip", "--output", tmp_path / name).status == 0
    np.testing.assert_allclose(read_image(tmp_path / name), scene, atol=1e-3, strict=True)


@pytest.mark.parametrize("method", ["montage", "lmafit"])
def test_one_frame_is_its_own_background(background, stillwatch, tmp_path, method):
    assert stillwatch("background", "clip/3.png", "--output", "a.png", "--method", method).status == 0
    np.testing.assert_array_equal(read_image(tmp_path / "a.png"), read_image(tmp_path / "clip/3.png"))


def test_scores_are_printed_as_text_or_json(background):
    text = background("--output", "a.png", "--truth", "clip/0.png").out
    assert [line.split()[0] for line in text.splitlines()] == ["AGE", "pEPs", "pCEPs", "PSNR", "MS-SSIM", "CQM"]
    scores = json.loads(
        background("--output", "b.png", "--truth", "clip/0.png", "--json", "--method", "lmafit,rank=1").out
    )
    assert (scores["age"], scores["psnr"]) == (0, None)


def test_a_solver_that_stops_early_is_reported(background):
    result = background("--output", "a.png", "--method", "pcp,motion=1,max_iterations=1")
    assert result.status == 0
    assert "pcp did not converge" in result.err


def test_a_file_is_replaced_only_when_asked(background, tmp_path):
    (tmp_path / "a.png").write_text("mine")
    assert "--overwrite" in background("--output", "a.png").err
    assert (tmp_path / "a.png").read_text() == "mine"
    assert background("--output", "a.png", "--overwrite").status == 0
    assert read_image(tmp_path / "a.png").shape == (32, 80, 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--output clip/0.png --overwrite", "among the source's frames"),
        ("--output clip/new.png", "among the source's frames"),
        ("--output clip --overwrite", "not a file"),
        ("--output a.gif", "format"),
        ("--output clip/0.png/a.png", "cannot write"),
        ("--output a.png --json", "--truth"),
        ("--output a.png --truth absent.png", "cannot read"),
        ("--output a.png --method best", "choose from montage"),
        ("--output a.png --method montage,rank=2", "no parameters"),
        ("--output a.png --method lmafit,colour=2", "no parameter 'colour'"),
        ("--output a.png --method lmafit,selection=2", "selection must be"),
    ],
)
def test_mistakes_are_named_and_nothing_is_written(background, tmp_path, options, message):
    result = background(*options.split())
    assert result.status == 2
    assert message in result.err
    assert [path.name for path in tmp_path.iterdir()] == ["clip"]


def test_the_source_is_never_replaced(background, stillwatch):
    assert "one of the inputs" in stillwatch("background", "clip/0.png", "--output", "clip/0.png", "--overwrite").err


def test_a_format_that_would_lose_bands_is_refused(stillwatch, tmp_path):
    save_clip(tmp_path / "clip", bands=4)
    assert "end --output with .tif" in stillwatch("background", tmp_path / "clip", "--output", tmp_path / "a.png").err


def test_the_picture_is_not_put_where_the_glob_would_read_it(stillwatch, tmp_path):
    save_clip(tmp_path / "clip")
    result = stillwatch("background", str(tmp_path / "clip/*.png"), "--output", str(tmp_path / "clip/empty.png"))
    assert result.status == 2
    assert "among the source's frames" in result.err
