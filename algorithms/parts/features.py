"""Gradient and colour channels, summed over small cells (Dollár et al. 2014)."""

import cv2
import numpy as np

from algorithms.arrays import Array, Floats, Image
from algorithms.jit import finite_kernel
from algorithms.parts.forest import Bytes

CELL = 4
"""Pixels along a cell's side, once the picture is scaled."""
OBJECT_CELLS = 32
"""Pictures are scaled until the object's longer side is this many cells."""
COLOURS, ORIENTATIONS = 3, 8
PLAIN = COLOURS + 1
"""Lab and the gradient's magnitude come first. They do not turn with the picture."""
SHARP = PLAIN + ORIENTATIONS
CHANNELS = 2 * SHARP
"""All of them again, blurred."""

_CONTRAST_WINDOW, _LEAST_CONTRAST = (17, 17), 12.0
_MAGNITUDE_SCALE, _ORIENTATION_SCALE = 75.0, 230.0
_SHARP_BLUR, _WIDE_BLUR = 0.5, 1.4


def as_colour(image: Image) -> Image:
    return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image


def cell_channels(image: Image) -> Bytes:
    """(rows, columns, CHANNELS) from BGR bytes whose sides are multiples of CELL."""
    rows, columns = image.shape[0] // CELL, image.shape[1] // CELL
    magnitude, angle = cv2.cartToPolar(*_gradient(image))
    magnitude /= cv2.blur(magnitude, _CONTRAST_WINDOW) + _LEAST_CONTRAST
    cells = np.zeros((rows, columns, SHARP), np.float32)
    _sum_cells(magnitude, angle, cells)
    cells[:, :, :COLOURS] = cv2.cvtColor(
        cv2.resize(image, (columns, rows), interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2Lab
    )
    blurred = [cv2.GaussianBlur(cells, (0, 0), blur) for blur in (_SHARP_BLUR, _WIDE_BLUR)]
    return np.asarray(np.minimum(np.concatenate(blurred, axis=2), 255), np.uint8)


def _gradient(image: Image) -> tuple[Floats, Floats]:
    """Along x and y, in each pixel's strongest band. Apart, so that its large arrays are freed early."""
    across, down = (cv2.Sobel(image, cv2.CV_16S, *order, borderType=cv2.BORDER_REPLICATE) for order in ((1, 0), (0, 1)))
    gradient = np.empty((2, *image.shape[:2]), np.float32)
    _strongest_band(across, down, gradient)
    return gradient[0], gradient[1]


@finite_kernel
def _strongest_band(across: Array, down: Array, gradient: Floats) -> None:
    """From (H, W, 3) derivatives along x and y, fill `gradient` (2, H, W) with each pixel's steepest band."""
    for y in range(across.shape[0]):
        for x in range(across.shape[1]):
            best_x = best_y = best = np.float32(0)
            for band in range(COLOURS):
                dx, dy = np.float32(across[y, x, band]), np.float32(down[y, x, band])
                if dx * dx + dy * dy > best:
                    best_x, best_y, best = dx, dy, dx * dx + dy * dy
            gradient[0, y, x], gradient[1, y, x] = best_x, best_y


@finite_kernel
def _sum_cells(magnitude: Array, angle: Array, cells: Floats) -> None:
    """Each pixel's magnitude is shared between the two nearest orientations, over half a turn."""
    for y in range(magnitude.shape[0]):
        for x in range(magnitude.shape[1]):
            row, column, strength = y // CELL, x // CELL, magnitude[y, x] / CELL**2
            position = angle[y, x] * (ORIENTATIONS / np.pi)
            lower = int(position)
            upper_share = position - lower
            cells[row, column, COLOURS] += _MAGNITUDE_SCALE * strength
            cells[row, column, PLAIN + lower % ORIENTATIONS] += _ORIENTATION_SCALE * strength * (1 - upper_share)
            cells[row, column, PLAIN + (lower + 1) % ORIENTATIONS] += _ORIENTATION_SCALE * strength * upper_share
