"""The six scores of the SBI benchmark (Maddalena and Petrosino 2015), for a background against the true one."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from algorithms.arrays import Array, Image
from algorithms.background.white_level import white_level
from algorithms.errors import ModelError

_WHITE = 255.0
_LUMA = np.array([0.114, 0.587, 0.299], np.float32)  # BT.601, in the order BGR.
_ERROR_LEVELS = 20
_SCALE_WEIGHTS = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333)
_WINDOW, _WINDOW_SIGMA = 11, 1.5
_LUMINANCE_FLOOR, _CONTRAST_FLOOR = (0.01 * _WHITE) ** 2, (0.03 * _WHITE) ** 2
_RODS, _CONES = 0.9449, 0.0551
"""Their shares of the eye's receptors, by which CQM weighs brightness and colour."""


@dataclass(frozen=True, slots=True)
class BackgroundScore:
    """Levels are on a scale of 0 to 255, whatever the pictures' depth."""

    age: float
    """The mean absolute error in grey levels."""
    peps: float
    """The percentage of error pixels: those wrong by more than 20 levels."""
    pceps: float
    """The percentage of error pixels whose four neighbours are error pixels too."""
    psnr: float
    """In dB. Infinite for equal pictures."""
    ms_ssim: float | None
    """None if a side is under 16 pixels."""
    cqm: float | None
    """In dB. None unless the pictures are in colour."""


def score_background(picture: Image, truth: Image) -> BackgroundScore:
    """Compare two pictures of one shape and type."""
    if (picture.shape, picture.dtype) != (truth.shape, truth.dtype):
        raise ModelError(f"cannot score {picture.shape} of {picture.dtype} against {truth.shape} of {truth.dtype}")
    if not (np.isfinite(picture).all() and np.isfinite(truth).all()):
        raise ModelError("cannot score a picture that holds NaN or infinity")
    scale = _WHITE / white_level(truth)
    found, true = (each.astype(np.float64) * scale for each in (picture, truth))
    found_grey, true_grey = (grey(each).astype(np.float64) for each in (found, true))
    error = np.floor(np.abs(found_grey - true_grey) + 0.5)  # SBI rounds the difference, but not for PSNR.
    wrong = (error > _ERROR_LEVELS).astype(np.uint8)
    clustered = cv2.erode(wrong, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    return BackgroundScore(
        age=float(error.mean()),
        peps=100 * float(wrong.mean()),
        pceps=100 * float(np.count_nonzero(clustered) / clustered.size),
        psnr=_psnr(found_grey - true_grey),
        ms_ssim=_ms_ssim(found_grey, true_grey),
        cqm=_cqm(found, true) if truth.shape[2:] == (3,) else None,
    )


def grey(image: Image) -> Array:
    """(H, W) of float32: the luma of a colour picture, or else the mean of the bands."""
    bands = np.atleast_3d(image).astype(np.float32)
    levels: Array = bands @ _LUMA if bands.shape[2] == len(_LUMA) else bands.mean(axis=2)
    return levels


def _psnr(error: Array) -> float:
    power = float(np.mean(error**2))
    return 10 * math.log10(_WHITE**2 / power) if power else math.inf


def _cqm(found: Array, true: Array) -> float:
    """Yalman and Ertürk (2013): a weighted mean of the PSNRs of Y, U and V."""
    y, u, v = map(_psnr, _yuv(found) - _yuv(true))
    return _RODS * y + _CONES * (u + v) / 2


def _yuv(image: Array) -> Array:
    """The reversible transform as SBI's scripts have it, with Y floored and no U or V below 0."""
    blue, green, red = np.moveaxis(image, -1, 0)
    planes: Array = np.maximum([(red + 2 * green + blue) // 4, red - green, blue - green], 0)
    return planes


def _ms_ssim(first: Array, second: Array) -> float | None:
    """Wang, Simoncelli and Bovik (2003). As in SBI, the window shrinks until it fits the coarsest scale."""
    window = min(_WINDOW, min(first.shape) >> (len(_SCALE_WEIGHTS) - 1))
    if window == 0:
        return None
    taps = np.exp(-(((np.arange(window) - (window - 1) / 2) / _WINDOW_SIGMA) ** 2) / 2)
    taps /= taps.sum()

    def local_mean(image: Array) -> Array:
        height, width = image.shape
        return cv2.sepFilter2D(image, -1, taps, taps, anchor=(0, 0))[: height - window + 1, : width - window + 1]

    similarity = 1.0
    for scale, weight in enumerate(_SCALE_WEIGHTS, 1):
        first_mean, second_mean = local_mean(first), local_mean(second)
        product, squares = first_mean * second_mean, first_mean**2 + second_mean**2
        covariance, variances = local_mean(first * second) - product, local_mean(first**2 + second**2) - squares
        likeness = (2 * covariance + _CONTRAST_FLOOR) / (variances + _CONTRAST_FLOOR)
        if scale == len(_SCALE_WEIGHTS):
            likeness *= (2 * product + _LUMINANCE_FLOOR) / (squares + _LUMINANCE_FLOOR)
        similarity *= max(float(likeness.mean()), 0.0) ** weight
        first, second = _halve(first), _halve(second)
    return similarity


def _halve(image: Array) -> Array:
    return cv2.blur(image, (2, 2), anchor=(0, 0), borderType=cv2.BORDER_REFLECT)[::2, ::2]
