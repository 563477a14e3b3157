"""Plays video files to the real `motion` program, in real time, and reads its events from its log."""

import subprocess
import sys
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2

from agent.errors import UserError
from agent.sources import Size
from algorithms.arrays import Image

_RETRIES = 6  # Now and then it stops while it opens the file.
_WIDTH = 640
"""Its default threshold is a count of pixels, meant for its default width."""


@dataclass(frozen=True)
class Video:
    path: Path
    size: Size
    fps: float
    seconds: float


def write_video(frames: Iterable[tuple[float, Image]], path: Path, fps: int) -> Video:
    """Uncompressed, so that the peer meets no codec noise. Each tick shows the latest frame, as its own loop does."""
    ticks, planes = 0, b""
    with path.open("wb") as file:
        for t, image in frames:
            height, width = (side // 2 * 2 for side in image.shape[:2])
            if not planes:
                file.write(f"YUV4MPEG2 W{width} H{height} F{fps}:1 Ip C420jpeg\n".encode())
            while planes and ticks < t * fps - 1e-6:
                file.write(planes)
                ticks += 1
            colour = image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
            planes = b"FRAME\n" + cv2.cvtColor(colour[:height, :width], cv2.COLOR_BGR2YUV_I420).tobytes()
        file.write(planes)
    return Video(path, (width, height), fps, (ticks + 1) / fps)


def motion_events(video: Video, gap: float, threshold: int = 1500) -> tuple[list[float], float]:
    """When its events started, on the video's clock, and how long playing took as a share of the video's length."""
    for _ in range(_RETRIES):
        try:
            return _play(video, gap, threshold)
        except UserError as failure:
            print(f"{failure}; trying again", file=sys.stderr)
    return _play(video, gap, threshold)


def _play(video: Video, gap: float, threshold: int) -> tuple[list[float], float]:
    with TemporaryDirectory() as folder:
        (Path(folder) / "video").symlink_to(video.path.resolve())
        settings = {
            "netcam_url": f"file://{folder}/video",
            "netcam_params": f"capture_rate={round(video.fps)}",
            "width": _WIDTH,
            "height": round(_WIDTH * video.size[1] / video.size[0] / 8) * 8,
            "framerate": round(video.fps),
            "despeckle_filter": "EedDl",  # As in the settings file that it ships with.
            "threshold": threshold,
            "event_gap": round(gap),
            "movie_output": "off",
            "webcontrol_port": 0,
            "stream_port": 0,
            "target_dir": folder,
            "log_level": 7,
        }
        file = Path(folder) / "motion.conf"
        file.write_text("".join(f"{name} {value}\n" for name, value in settings.items()))
        with subprocess.Popen(["motion", "-n", "-c", file], stderr=subprocess.PIPE, text=True) as process:
            deadline = threading.Timer(2 * video.seconds + 30, process.kill)
            deadline.start()
            try:
                return _read_log(process.stderr or (), video)
            finally:
                deadline.cancel()
                process.kill()


def _read_log(lines: Iterable[str], video: Video) -> tuple[list[float], float]:
    began, starts, line = None, [], ""
    for line in lines:
        now = time.monotonic()
        if began is None:
            began = now if "netcam_rtsp_connect" in line and "connected" in line else None
        elif "starting event" in line:
            starts.append(now - began)
        elif "End of file" in line or "Reconnecting" in line:
            pace = (now - began) / video.seconds
            return [start / pace for start in starts], pace
    raise UserError(f"motion did not play {video.path} to its end; its last words were {line.strip()!r}")
