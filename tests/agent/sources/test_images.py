import struct

import cv2
import imagecodecs
import numpy as np
import pytest

from agent.errors import UserError
from agent.sources.images import read_image
from tests.agent.recordings import cut, read_all, square_images, write_images

IMAGE = square_images()[30]


def numbered(count):
    return [np.full((8, 12), number, np.uint8) for number in range(count)]


@pytest.mark.parametrize("pattern", ["", "*.PNG", "**/été*"])
def test_unpadded_numbers_come_in_natural_order(tmp_path, pattern):
    folder = write_images(tmp_path / "my frames", numbered(12), "été {}.PNG")
    frames = read_all(folder / pattern, fps=5)
    assert [(frame.image[0, 0], frame.t, frame.size) for frame in frames] == [(n, n / 5, (12, 8)) for n in range(12)]


def test_images_count_as_25_frames_a_second(tmp_path):
    assert read_all(write_images(tmp_path, numbered(2)))[1].t == 0.04


def test_stray_files_are_left_out(tmp_path, caplog):
    write_images(tmp_path, numbered(3))
    for name in ("Thumbs.db", "._in000001.png", "notes.txt", "background.png"):
        (tmp_path / name).write_text("stray")
    assert len(read_all(tmp_path)) == 3
    assert "background.png" in caplog.text


@pytest.mark.parametrize(
    ("saved", "expected"),
    [
        (cv2.cvtColor(IMAGE, cv2.COLOR_BGR2BGRA), IMAGE),
        (IMAGE.astype(np.uint16) * 200, IMAGE.astype(np.uint16) * 200),
        (IMAGE[..., 0], IMAGE[..., 0]),
    ],
    ids=["alpha", "16 bits", "grey"],
)
def test_a_png_keeps_its_depth_and_loses_its_alpha(tmp_path, saved, expected):
    np.testing.assert_array_equal(read_all(write_images(tmp_path, [saved]))[0].image, expected, strict=True)


def test_a_photo_is_turned_as_its_exif_says(tmp_path):
    jpeg = imagecodecs.jpeg8_encode(IMAGE)
    exif = b"Exif\0\0MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x0112, 3, 1, 6, 0, 0)
    (tmp_path / "a.jpg").write_bytes(jpeg[:2] + struct.pack(">HH", 0xFFE1, len(exif) + 2) + exif + jpeg[2:])
    assert read_image(tmp_path / "a.jpg").shape == (96, 64, 3)


@pytest.mark.parametrize("odd", [IMAGE[:32], IMAGE[..., 0], IMAGE.astype(np.uint16)], ids=["size", "bands", "type"])
def test_a_frame_unlike_the_first_is_named(tmp_path, odd):
    with pytest.raises(UserError, match=r"in000002\.png is .* but in000001\.png is 96x64 with 3 bands of uint8"):
        read_all(write_images(tmp_path, [IMAGE, odd]))


@pytest.mark.parametrize("suffix", ["jpg", "png", "bmp"])
@pytest.mark.parametrize(("share", "cause"), [(0.8, "truncated"), (0, "empty")])
def test_a_broken_frame_is_named(tmp_path, suffix, share, cause):
    cut(write_images(tmp_path, [IMAGE, IMAGE], "{}." + suffix) / f"2.{suffix}", share)
    with pytest.raises(UserError, match=f"2.{suffix} is {cause}"):
        read_all(tmp_path)


def test_a_sequence_folder_points_to_its_input(tmp_path):
    for name in ("groundtruth", "input", "rgb"):
        write_images(tmp_path / name, [np.zeros((8, 8), np.uint8)])
    with pytest.raises(UserError, match=r"such as .*/input$"):
        read_all(tmp_path)


@pytest.mark.parametrize("other", ["in2.jpg", "gt002.png", "in2 - Copy.png"])
def test_two_pictures_with_one_number_need_a_glob(tmp_path, other):
    write_images(tmp_path, numbered(3), "in{}.png")
    write_images(tmp_path, numbered(1), other)
    with pytest.raises(UserError, match=r"both frame 2.*glob"):
        read_all(tmp_path)
    assert len(read_all(tmp_path / "in?.png")) == 3


def test_names_made_from_unix_time_come_in_order_of_time(tmp_path):
    for image, fraction in zip(numbered(4), ["05", "125", "5", "75"], strict=True):
        write_images(tmp_path, [image], f"1700000000.{fraction}.png")
    assert [frame.image[0, 0] for frame in read_all(tmp_path)] == [0, 1, 2, 3]


def test_a_glob_may_start_in_a_folder_with_brackets_in_its_name(tmp_path):
    folder = write_images(tmp_path / "Garden [2024]", numbered(3))
    assert len(read_all(folder / "in*[12].png")) == 2


def test_a_jpeg_that_a_browser_named_jfif_is_a_frame(tmp_path):
    write_images(tmp_path, numbered(3), "{}.jpg")
    (tmp_path / "2.jpg").rename(tmp_path / "2.jfif")
    assert len(read_all(tmp_path)) == 3
