"""One TIFF file as one frame, whose bands are its pages or its samples."""

import logging
import struct
from pathlib import Path

import cv2
import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffPage

from agent.errors import UserError
from agent.sources.frame import check_size
from algorithms.arrays import Image
from algorithms.background.base import MAX_BANDS

_ALPHA = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_OTHER_COLOURS: dict[int, str] = {
    PHOTOMETRIC.SEPARATED: "CMYK",
    PHOTOMETRIC.CIELAB: "Lab",
    PHOTOMETRIC.ICCLAB: "Lab",
    PHOTOMETRIC.YCBCR: "YCbCr",
}

_UPRIGHT = {2: (True, 0), 3: (False, 2), 4: (True, 2), 5: (True, 1), 6: (False, 3), 7: (True, 3), 8: (False, 1)}
"""By the tag Orientation: whether to mirror left and right, and then how many quarter turns anticlockwise."""

# tifffile and its codecs have no error type in common.
_DAMAGE = (tifffile.TiffFileError, ValueError, RuntimeError, LookupError, TypeError, ArithmeticError, struct.error)

# The damage that tifffile logs is raised here, as one message.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)


def read_tiff(path: Path) -> Image:
    """(H, W) or (H, W, bands) of uint8, uint16 or float32."""
    try:
        with tifffile.TiffFile(path) as tiff:
            _check_page_chain(tiff)
            cube = _read_cube(tiff, path)
    except _DAMAGE as cause:
        raise UserError(f"{path} is truncated, damaged or not a TIFF file ({cause}); replace or remove it") from None
    if cube.dtype.kind == "f":
        cube = cube.astype(np.float32, copy=False)
    elif cube.dtype.name not in ("uint8", "uint16"):
        raise UserError(f"{path} holds {cube.dtype} samples; save it as unsigned 8 or 16 bit, or as floats")
    return np.ascontiguousarray(cube[..., 0] if cube.shape[2] == 1 else cube)


def _check_page_chain(tiff: tifffile.TiffFile) -> None:
    """tifffile stops at the last page that it can reach, so a cut-off file would pass for one of fewer bands."""
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    if any(tiff.filehandle.read(tiff.tiff.offsetsize)):
        raise ValueError("pages are missing")


def _read_cube(tiff: tifffile.TiffFile, path: Path) -> Image:
    if tiff.is_shaped and len(shape := tiff.series[0].shape) == 3 and shape[2] <= MAX_BANDS < len(tiff.pages):
        # Given an (H, W, bands) array and no options, tifffile writes one page for each row.
        check_size(path, shape[1], shape[0])
        return tiff.asarray()
    every_page = (page.aspage() for page in tiff.pages)
    pages = [page for page in every_page if not (page.is_reduced or page.is_mask)]
    if (bands := sum(page.samplesperpixel * page.imagedepth for page in pages)) > MAX_BANDS:
        raise UserError(f"{path} has {bands} bands, over the limit of {MAX_BANDS}; save each frame as its own file")
    if len({(page.imagewidth, page.imagelength, page.dtype) for page in pages}) > 1:
        raise UserError(f"the pages of {path} differ in size or type; save every band alike")
    check_size(path, pages[0].imagewidth, pages[0].imagelength)
    # The JPEG decoder turns YCbCr into RGB. Other colours would pass for bands.
    is_decoded = (pages[0].photometric, pages[0].compression) == (PHOTOMETRIC.YCBCR, COMPRESSION.JPEG)
    if not is_decoded and (colours := _OTHER_COLOURS.get(pages[0].photometric)):
        raise UserError(f"{path} holds {colours} colours; save it as RGB")
    cube = _interleave([_read_page(page) for page in pages])
    is_mirrored, turns = _UPRIGHT.get(pages[0].tags.valueof("Orientation"), (False, 0))
    return np.rot90(cube[:, ::-1] if is_mirrored else cube, turns)


def _interleave(pages: list[Image]) -> Image:
    # OpenCV is several times faster at this, but would convert the types that it does not know.
    is_known = len(pages) > 1 and all(page.dtype.name in ("uint8", "uint16", "float32") for page in pages)
    return cv2.merge(pages) if is_known else np.dstack(pages)


def _read_page(page: TiffPage) -> Image:
    """(H, W, samples), with colour in BGR order."""
    planes = page.asarray(squeeze=False, maxworkers=1)
    samples: Image = np.moveaxis(planes, (2, 3), (0, 1)).reshape(page.imagelength, page.imagewidth, -1)
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        palette = page.colormap >> 8 if page.colormap.max() > 255 else page.colormap
        return np.asarray(palette.T[samples[..., 0].astype(np.intp), ::-1], np.uint8)
    if samples.dtype == bool:
        samples = samples * np.uint8(255)
    if samples.dtype.kind == "u":
        if page.photometric == PHOTOMETRIC.MINISWHITE:
            samples = ~samples
        # Many writers label any fourth band as alpha, near infrared too, so only a blank one is dropped.
        labelled_alpha = page.extrasamples and page.extrasamples[-1] in _ALPHA
        if labelled_alpha and samples[..., -1].min() == np.iinfo(samples.dtype).max:
            samples = samples[..., :-1]
    is_colour = page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR) and samples.shape[2] == 3
    return samples[..., ::-1] if is_colour else samples
