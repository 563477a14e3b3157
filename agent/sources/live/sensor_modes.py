"""Finds the mode in which a CSI camera shows all of its sensor, in what the board's program lists."""

import re
from dataclasses import dataclass

from agent.sources.frame import Size

_PI_CAMERA = re.compile(r"^(\d+) : ", re.MULTILINE)
_PI_FORMAT = re.compile(r"'\D*(\d*)[^']*' :([^']*)")
_PI_MODE = re.compile(r"(\d+)x(\d+) \[([\d.]+) fps - \(\d+, \d+\)/([1-9]\d*)x([1-9]\d*) crop\]")
_JETSON_MODE = re.compile(r"([1-9]\d*) x ([1-9]\d*) FR = (\d+[.,]\d+) fps")


@dataclass(frozen=True)
class SensorMode:
    name: str
    """As the program takes it."""
    size: Size
    fps: float
    """The most that it gives."""
    area: int
    """How many of the sensor's pixels it shows."""


def pi_modes(listing: str, camera: int) -> list[SensorMode]:
    """From `rpicam-vid --list-cameras`."""
    _, *parts = _PI_CAMERA.split(listing)
    own = dict(zip(parts[::2], parts[1::2], strict=True)).get(str(camera), "")
    return [
        SensorMode(f"{width}:{height}:{bits or 8}:P", (int(width), int(height)), float(fps), int(across) * int(down))
        for bits, modes in _PI_FORMAT.findall(own)
        for width, height, fps, across, down in _PI_MODE.findall(modes)
    ]


def jetson_modes(listing: str) -> list[SensorMode]:
    """From what `nvarguscamerasrc` prints. It gives no crops, so only the largest mode is surely whole."""
    return [
        SensorMode(str(index), (int(width), int(height)), round(float(fps.replace(",", "."))), int(width) * int(height))
        for index, (width, height, fps) in enumerate(_JETSON_MODE.findall(listing))
    ]


def widest(modes: list[SensorMode], width: int, fps: float) -> SensorMode:
    """The view comes first, so that no other setting moves it. Then the rate, enough pixels, and no more than that."""
    return max(modes, key=lambda mode: (mode.area, min(mode.fps, fps), min(mode.size[0], width), -mode.size[0]))
