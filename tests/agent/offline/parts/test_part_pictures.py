from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from agent.errors import UserError
from agent.offline.outputs.pose_drawing import draw_pose
from agent.offline.parts import training
from agent.offline.parts.labels import LabelledObject
from agent.offline.parts.pictures import Crop, read_picture, with_pictures
from agent.offline.parts.training import MAX_CROP_SIDE, TrainingSet


def centroid(band):
    moments = cv2.moments(band)
    return moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]


def training_set(folder, rows, limit=None):
    (folder / "k.csv").write_text("image,split,a_x,a_y,b_x,b_y\n" + "\n".join(rows))
    return TrainingSet.read([folder / "k.csv"], (), by_position=False, limit=limit, seed=0)


@given(st.integers(15, 184), st.integers(15, 134), st.floats(0.2, 1))
def test_a_crop_moves_points_as_it_moves_pixels(x, y, scale):
    picture = cv2.circle(np.zeros((150, 200), np.uint8), (x, y), 12, 255, cv2.FILLED)
    crop = Crop.of(picture, np.array([x + 9, y - 7]), np.array([90, 400]), scale)
    moved = crop.from_picture(np.array([[x, y]]))
    np.testing.assert_allclose(moved[0], centroid(crop.image), atol=0.1)
    np.testing.assert_allclose(crop.to_picture(moved), [[x, y]])


def test_a_large_picture_becomes_a_small_example_with_its_parts_in_place(tmp_path):
    picture = np.zeros((2000, 3000, 3), np.uint8)
    cv2.circle(picture, (2000, 300), 30, (255, 0, 0), cv2.FILLED)
    cv2.circle(picture, (2900, 1324), 30, (0, 255, 0), cv2.FILLED)
    cv2.imwrite(str(tmp_path / "a.bmp"), picture)
    chosen = training_set(tmp_path, ["a.bmp,train,2000,300,2900,1324"])
    (example,), _ = chosen.examples(lambda *_: None)
    assert (max(example.image.shape), chosen.picture_scale) == (MAX_CROP_SIDE, 0.25)
    np.testing.assert_allclose(example.points, [centroid(example.image[..., band]) for band in (0, 1)], atol=0.1)


def test_test_rows_are_never_opened_and_val_rows_validate(tmp_path):
    for shade in (1, 2):
        cv2.imwrite(str(tmp_path / f"{shade}.png"), np.full((40, 40), shade, np.uint8))
    (tmp_path / "3.png").write_text("not a picture")
    chosen = training_set(tmp_path, ["1.png,train,1,1,20,20", "2.png,val,1,1,20,20", "3.png,test,1,1,20,20"])
    assert [[each.image.max() for each in group] for group in chosen.examples(lambda *_: None)] == [[1], [2]]


def test_an_example_keeps_clear_of_the_other_objects_in_its_picture(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), np.repeat([[10, 200]], 100, axis=1).repeat(80, axis=0).astype(np.uint8))
    examples, _ = training_set(tmp_path, ["a.png,train,30,20,50,60", "a.png,train,130,20,150,60"]).examples(print)
    assert [np.unique(each.image).tolist() for each in examples] == [[10], [200]]


def test_too_many_objects_are_refused_unless_a_limit_is_given(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "MAX_OBJECTS", 3)
    (tmp_path / "a.png").touch()
    rows = [f"a.png,train,1,1,20,{y}" for y in range(5)]
    with pytest.raises(UserError, match=r"5 objects are over the limit of 3.*--limit"):
        training_set(tmp_path, rows)
    assert len(training_set(tmp_path, rows, limit=4).objects) == 4


def test_coordinates_that_are_shares_of_the_picture_are_refused(tmp_path):
    (tmp_path / "a.png").touch()
    with pytest.raises(UserError, match=r"line 2.*in pixels"):
        training_set(tmp_path, ["a.png,train,0.1,0.2,0.6,0.7"])


def test_rotated_deep_grey_and_transparent_pictures_read_alike(tmp_path):
    grey = np.random.default_rng(0).integers(0, 256, (6, 9), np.uint8)
    cv2.imwrite(str(tmp_path / "grey.png"), grey)
    cv2.imwrite(str(tmp_path / "deep.png"), grey.astype(np.uint16) * 257)
    cv2.imwrite(str(tmp_path / "alpha.png"), cv2.cvtColor(grey, cv2.COLOR_GRAY2BGRA))
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(grey)).save(tmp_path / "turned.jpg", exif=exif, quality=100)
    for path in tmp_path.iterdir():
        np.testing.assert_allclose(read_picture(path).astype(int), np.dstack([grey] * 3), atol=2)


@pytest.mark.parametrize(
    ("name", "points", "size", "message"),
    [
        ("a.png", [[100, 100], [200, 200]], None, "line 7: most of the parts lie outside"),
        ("a.png", [[1, 1], [20, 20]], (30, 40), "line 7: .*40x30 when upright"),
        (__file__, [[1, 1], [20, 20]], None, "line 7: .*not an image"),
    ],
)
def test_labels_that_do_not_fit_their_picture_name_the_row(tmp_path, name, points, size, message):
    cv2.imwrite(str(tmp_path / "a.png"), np.zeros((30, 40), np.uint8))
    with pytest.raises(UserError, match=message):
        list(with_pictures([LabelledObject(Path(tmp_path, name), np.array(points), None, "line 7", True, size)]))


def test_a_drawing_leaves_out_missing_parts_and_their_bones():
    image = np.zeros((40, 40, 3), np.uint8)
    draw_pose(image, np.array([[10, 20], [30, 20], [np.nan, np.nan]]), [(0, 1), (1, 2)])
    assert image[20, 20].min() > 128
    assert image[20, 10].tolist() == [0, 0, 255]
    assert not image[:15].any()
    assert not image[26:].any()
