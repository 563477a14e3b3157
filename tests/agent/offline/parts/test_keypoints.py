import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.errors import UserError
from agent.offline.parts import keypoint_csv
from agent.offline.parts.keypoints import match_parts, read_keypoints
from agent.offline.parts.mirror import mirror_indices

HEADER = "image,split,nose_x,nose_y,left_eye_x,left_eye_y\n"
POINTS = [[[1.5, 2], [30, 4.125]], [[5, 6], [math.nan, math.nan]]]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keypoints")
    (folder / "in").mkdir()
    for name in ("in/A.png", "#b.png"):
        (folder / name).touch()
    return folder


@pytest.fixture(scope="module")
def read(folder):
    def call(content):
        path = folder / ("k.csv" if isinstance(content, str) else "k.JSON")
        path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        return read_keypoints(path)

    return call


def coco(**changes):
    annotation = {"image_id": 7, "category_id": 1, "keypoints": [1, 2, 2, 3, 4, 2]}
    return {
        "images": [{"id": 7, "file_name": "in/A.png", "width": 40, "height": 30}, {"id": 8, "file_name": "#b.png"}],
        "categories": [{"id": 1, "keypoints": ["Nose", "left eye"]}, {"id": 2, "name": "cat"}],
        "annotations": [annotation | changes],
    }


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "in/A.png,train,1.5,2,30,4.125\n#b.png,test,5,6,nan,nan\n",
        "\ufeffMy faces\r\n\r\nIMAGE;Split;Nose X (px);Nose Y (px);Left Eye X;Left Eye Y;\r\n"
        "in\\A.png;TRAIN;1,5;2;30;4,125;\r\n;;;;;;\r\n#b.png;Test;5;6;NaN;NaN;",
        "noseX\tnoseY\ty_left-eye\tx_left-eye\tindex\tsplit\tFile name\r"
        "1.5\t2\t4.125\t3e1\t0\ttraining\tin/A.png\r# later\r5\t6\tnan\tnan\t1\ttest\t#b.png",
        HEADER + 'in/A.png,train,"1,5",2,30,"4,125"\n' + HEADER + "#b.png,test,5,6,nan,nan\n" * 2,
        HEADER.strip() + ",left_eye_visible\nin/A.png,train,1.5,2,30,4.125,TRUE\n#b.png,test,5,6,,,0.0\n",
    ],
)
def test_files_as_people_save_them_give_the_same_keypoints(read, folder, text):
    found = read(text)
    assert found.parts == ("nose", "left_eye")
    assert [(each.image, each.split, each.alone) for each in found.objects] == [
        (folder / "in/A.png", "train", True),
        (folder / "#b.png", "test", True),
    ]
    np.testing.assert_array_equal([each.points for each in found.objects], POINTS)


@given(st.lists(st.floats(0.01, 9000), min_size=4, max_size=4), st.sampled_from([",.", ";,", "\t,", "\t.", "|."]))
def test_any_coordinates_survive_any_separator_and_decimal_mark(read, values, marks):
    row = ",".join(["IMAGE", "val", *(f"{value:.4f}" for value in values)])
    found = read((HEADER + row).translate(str.maketrans(",.", marks)).replace("IMAGE", "in/A.png"))
    np.testing.assert_allclose(found.objects[0].points.ravel(), values, atol=1e-4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "\nin/gone.png,train,1,2,3,4", "line 3: there is no image .*gone.png"),
        (HEADER + "x" * 5000 + ",train,1,2,3,4", "line 2: cannot read the image"),
        (HEADER + ",train,1,2,3,4", "line 2: the image is missing"),
        (HEADER + "in/A.png,train,1,2,,", "line 2: left_eye_x is missing.*nan"),
        (HEADER + "in/A.png,train,1,2,3", "line 2: left_eye_y is missing"),
        (HEADER + "in/A.png,train,1,2,3,nan", "line 2: left_eye has only one"),
        (HEADER + "in/A.png,train,1,2,-1,-1", "line 2: left_eye is at .-1, -1."),
        (HEADER + "in/A.png,train,1,inf,3,4", "line 2: nose_y 'inf' is not"),
        (HEADER + "in/A.png,train,1,1e999,3,4", "line 2: nose_y '1e999' is outside"),
        (HEADER + "in/A.png,train,1,5,2,3,4", "line 2 has more cells"),
        (HEADER + 'in/A.png,train,"1,234",2,3,4', "line 2.*1234 or 1.2340"),
        (HEADER + 'in/A.png,train,1.234,"2,5",3,4', "line 2.*1234 or 1.2340"),
        (HEADER + "in/A.png,,1,2,3,4", "line 2: the split is missing"),
        (HEADER + "in/A.png,holdout,1,2,3,4", "line 2: the split 'holdout' is unknown"),
        (HEADER + "in/A.png,train,1,2,3,4\nin/A.png,test,1,2,3,4", "line 3 repeats .*line 2 in another split"),
        (HEADER + '"in/A.png,train,1,2,3,4\n', "line 2.*quotation"),
        ("Title\nimage,a_x,a_y,b_x\n", "line 2: the column b_y is missing"),
        ("a_x,a_y,b_x,b_y\n", "line 1: the column image is missing"),
        ("image,a_x,a_y,A X\n", "line 1: the header has a_x twice"),
        ("in/A.png,1,2,3,4\n", "line 1 is not a header"),
        (HEADER, "no labelled objects"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_bad_file_is_refused_by_its_row(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text)


def test_a_huge_file_is_refused(read, monkeypatch):
    monkeypatch.setattr(keypoint_csv, "MAX_BYTES", 10)
    with pytest.raises(UserError, match="over the limit of 10 bytes"):
        read(HEADER)


def test_two_rows_of_one_picture_are_two_objects_in_company(read):
    found = read(HEADER + "in/A.png,train,1,2,3,4\nin/A.png,train,5,6,7,8")
    assert [each.alone for each in found.objects] == [False, False]


def test_coco_leaves_out_crowds_other_kinds_and_parts_that_are_not_visible(read):
    content = coco(keypoints=[1, 2, 2, 3, 4, 1])
    content["annotations"] += [
        {"image_id": 7, "category_id": 1, "iscrowd": 1, "keypoints": [1, 1, 2] * 2, "segmentation": {"counts": [1]}},
        {"image_id": 7, "category_id": 1, "keypoints": [0] * 6},
        {"image_id": 8, "category_id": 2},
        {"image_id": 8, "category_id": 1, "keypoints": [0, 0, 0, 5, 6, 2]},
    ]
    found = read(content)
    assert found.parts == ("nose", "left_eye")
    assert [(each.alone, each.picture_size) for each in found.objects] == [(False, (40, 30)), (True, None)]
    hidden = [math.nan] * 2
    np.testing.assert_array_equal([each.points for each in found.objects], [[[1, 2], hidden], [hidden, [5, 6]]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (coco(image_id=9), r"annotations\[0\]: no image has the id 9"),
        (coco(keypoints=[1, 2, 2]), r"annotations\[0\] has 3 keypoint values"),
        (coco(keypoints=[1, 2, 2, 3, None, 2]), r"annotations\[0\].keypoints: .*number"),
        (coco(keypoints=[1, 2, 2, 3, 4, 0.9]), r"annotations\[0\] has an unknown visibility"),
        (coco(category_id=2), "no annotation in a category that lists keypoints"),
        (coco() | {"images": [{"id": 7, "file_name": "gone.png"}]}, r"annotations\[0\]: there is no image"),
        (coco() | {"images": [{"id": 7}]}, r"images\[0\].file_name: Field required"),
        ([], "give a COCO file"),
    ],
)
def test_a_bad_coco_file_is_refused_by_its_entry(read, content, message):
    with pytest.raises(UserError, match=message):
        read(content)


def test_the_same_names_match_in_any_order_and_others_only_when_asked(read):
    found = read(HEADER + "in/A.png,train,1,2,3,4")
    assert match_parts(found, ["left_eye", "nose"], "m").objects[0].points.tolist() == [[3, 4], [1, 2]]
    with pytest.raises(UserError, match=r"line 1 .* lacks right_eye and adds left_eye.*--by-position"):
        match_parts(found, ["nose", "right_eye"], "m")
    placed = match_parts(found, ["left_eye", "nose"], "m", by_position=True)
    assert (placed.parts, placed.objects[0].points.tolist()) == (("left_eye", "nose"), [[1, 2], [3, 4]])
    with pytest.raises(UserError, match="lacks chin; give it the same 3 parts"):
        match_parts(found, ["nose", "left_eye", "chin"], "m", by_position=True)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("left_eye nose right_eye", [2, 1, 0]),
        ("eye_imgleft eye_imgright lip", [1, 0, 2]),
        ("lank rank ribs lear rear", [1, 0, 2, 4, 3]),
        ("l_hip r_hip hand_r hand_l", [1, 0, 3, 2]),
        ("left_eye_right right_eye_left left_eye_left right_eye_right", [1, 0, 3, 2]),
        ("left_eye right_eye left_ear", None),
        ("head tail", None),
    ],
)
def test_mirror_pairs_come_from_the_names(names, expected):
    assert mirror_indices(names.split()) == expected


@pytest.mark.parametrize("cell", ["1,300.5", "1.300,50", "1\u00a0300,5", "1'300.5"])
def test_a_row_of_units_and_a_plain_mark_of_thousands_are_read(read, cell):
    found = read(f'{HEADER},-,px,px,(px),[px]\nin/A.png,train,"{cell}",2,3,4')
    assert [each.points.tolist() for each in found.objects] == [[[1300.5, 2], [3, 4]]]


def test_a_mark_of_thousands_is_not_taken_for_a_decimal_mark_elsewhere(read):
    with pytest.raises(UserError, match=r"could be 1400 or 1\.4000"):
        read(HEADER + 'in/A.png,train,"1.300,5",1.400,3,4')
