import cv2
import numpy as np
import pytest
import tifffile

from agent.errors import UserError
from agent.sources.images import read_image
from tests.agent.recordings import cut


def cube(bands=7, dtype=np.uint8):
    return np.random.default_rng(bands).integers(0, 256, (40, 50, bands)).astype(dtype)


def write_pages(path, bands, **options):
    with tifffile.TiffWriter(path) as tiff:
        for band in np.moveaxis(bands, 2, 0):
            tiff.write(band, metadata=None, **options)


def write_samples(path, bands, **options):
    tifffile.imwrite(path, bands, photometric="minisblack", planarconfig="contig", **options)


def write_planes(path, bands, **options):
    tifffile.imwrite(path, np.moveaxis(bands, 2, 0), photometric="minisblack", planarconfig="separate", **options)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "frame.TIF"


@pytest.mark.parametrize("write", [write_pages, write_samples, write_planes, tifffile.imwrite])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("compression", [None, "lzw"])
def test_every_layout_gives_the_same_bands(path, write, dtype, compression):
    write(path, cube(7, dtype), compression=compression)
    np.testing.assert_array_equal(read_image(path), cube(7, dtype), strict=True)


def test_big_endian_samples_become_native(path):
    write_samples(path, cube(5, np.uint16), byteorder=">")
    np.testing.assert_array_equal(read_image(path), cube(5, np.uint16), strict=True)


def test_colour_becomes_bgr_without_its_blank_alpha(path):
    tifffile.imwrite(path, np.dstack([cube(3), np.full((40, 50), 255, np.uint8)]), photometric="rgb")
    np.testing.assert_array_equal(read_image(path), cube(3)[..., ::-1])


def test_a_fourth_band_labelled_as_alpha_is_kept(path):
    tifffile.imwrite(path, cube(4), photometric="rgb")
    np.testing.assert_array_equal(read_image(path), cube(4))


def test_a_palette_becomes_bgr(path):
    palette = np.zeros((3, 256), np.uint16)
    palette[0, 1] = 65535
    tifffile.imwrite(path, np.ones((4, 4), np.uint8), colormap=palette)
    assert read_image(path)[0, 0].tolist() == [0, 0, 255]


def test_a_thumbnail_is_not_a_band(path):
    write_pages(path, cube(1))
    tifffile.imwrite(path, np.zeros((4, 5), np.uint8), append=True, subfiletype=1, metadata=None)
    np.testing.assert_array_equal(read_image(path), cube(1)[..., 0])


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_cut_off_file_never_passes_for_fewer_bands(path, compression):
    for share in np.linspace(0.001, 0.99, 60):
        write_pages(path, cube(), compression=compression)
        with pytest.raises(UserError, match="truncated"):
            read_image(cut(path, share))


@pytest.mark.parametrize(("bands", "cause"), [(cube(33), "33 bands, over the limit"), (cube(2, np.int32), "int32")])
def test_what_no_model_takes_is_refused(path, bands, cause):
    write_pages(path, bands)
    with pytest.raises(UserError, match=cause):
        read_image(path)


def test_a_huge_frame_is_refused_by_its_header(path):
    write_pages(path, cube(1))
    with tifffile.TiffFile(path, mode="r+") as tiff:
        for tag in ("ImageWidth", "ImageLength"):
            tiff.pages.first.tags[tag].overwrite(60_000)
    with pytest.raises(UserError, match="60000x60000, over the limit"):
        read_image(path)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_picture_is_turned_as_opencv_turns_it(path, orientation):
    tifffile.imwrite(path, cube(3), photometric="rgb", extratags=[(274, "H", 1, orientation)])
    np.testing.assert_array_equal(read_image(path), cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR))


@pytest.mark.parametrize(("photometric", "bands"), [("separated", 4), ("cielab", 3), ("ycbcr", 3)])
def test_other_colours_than_rgb_never_pass_for_bands(path, photometric, bands):
    tifffile.imwrite(path, cube(bands), photometric=photometric)
    with pytest.raises(UserError, match="save it as RGB"):
        read_image(path)


def test_jpeg_compression_gives_bgr(path):
    tifffile.imwrite(path, np.full((16, 16, 3), (200, 100, 50), np.uint8), photometric="rgb", compression="jpeg")
    np.testing.assert_allclose(read_image(path)[0, 0], (50, 100, 200), atol=2)
