"""The cameras' parts models, loaded and ready. Where none is configured, nothing of theirs is imported."""

import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
lazy import multiprocessing

import cv2
import numpy as np

from agent.config import DetectionSettings
from agent.errors import UserError
from agent.pipeline import Pipeline, Sink
from agent.sources import Frame
from algorithms.objects.tracking import Track
lazy from agent.daemon.pose_thread import PoseThread
lazy from agent.pipeline.pose_search import ImmediateSearch
lazy from agent.pipeline.poses import TrackedFrame
lazy from agent.state.parts_model import load_detector
lazy from algorithms.parts import PartDetector

SAMPLE_HEIGHT = 150

_LOWEST_PRIORITY = 19
_LOOK_EVERY_SECONDS = 0.25


class PoseFinder(Sink):
    """Gives a pipeline a thread that searches for poses, for as long as the settings name a parts model."""

    def __init__(self, camera: str, pipeline: Pipeline, detector: PartDetector | None) -> None:
        self.detector = detector
        self._camera = camera
        self._pipeline = pipeline
        self._thread: PoseThread | None = None
        self._started_with: object = None

    def reconfigure(self, settings: DetectionSettings) -> None:
        self.detector = self.detector if settings.parts_model else None
        if (wanted := (self.detector, settings.parts_budget)) == self._started_with:
            return
        self.close()
        self._thread, self._started_with = None, wanted
        if self.detector is not None:
            self._thread = PoseThread(self.detector, self._camera, settings.parts_budget)
        self._pipeline.find_poses_with(self._thread)

    def close(self) -> None:
        if self._thread is not None:
            self._thread.close()


def ready_detectors(cameras: Mapping[str, DetectionSettings]) -> dict[str, PartDetector]:
    """By camera, with their kernels compiled or loaded. Cameras that name one file share one detector."""
    load = cache(_ready_detector)
    return {name: load(path) for name, path in _model_files(cameras).items()}


def compile_apart(cameras: Mapping[str, DetectionSettings], keep_waiting: Callable[[], bool]) -> None:
    """Fill the kernels' cache from another process, since the compiler would hold the GIL that running cameras need."""
    if not (paths := set(_model_files(cameras).values())):
        return
    compiler = multiprocessing.get_context("spawn").Process(target=_compile, args=(paths,), daemon=True)
    compiler.start()
    while compiler.is_alive() and keep_waiting():
        compiler.join(_LOOK_EVERY_SECONDS)
    compiler.kill()
    compiler.join()


def pose_seconds(detector: PartDetector) -> float:
    """The CPU time of one search in a made-up object, `SAMPLE_HEIGHT` pixels high."""
    side, left, top = 2 * SAMPLE_HEIGHT, 3 * SAMPLE_HEIGHT // 4, SAMPLE_HEIGHT // 2
    right, bottom = left + SAMPLE_HEIGHT // 2, top + SAMPLE_HEIGHT
    tiles = np.random.default_rng(0).integers(0, 256, (30, 30, 3), np.uint8)
    frame = Frame(cv2.resize(tiles, (side, side)), 0.0, 0, (side, side))
    mask = np.zeros((side, side), np.uint8)
    mask[top:bottom, left:right] = 255
    track = Track(1, (left, top, right, bottom), cv2.countNonZero(mask), (0, 0), 0, visible=True, measurements={})
    began = time.thread_time()
    ImmediateSearch(detector)(TrackedFrame(frame, mask, [track]))
    return time.thread_time() - began


def model_file(name: str) -> Path:
    # Unlike Path's methods, these raise nothing for an unknown user or a loop of links.
    return Path(os.path.realpath(os.path.expanduser(name)))  # noqa: PTH111


def _model_files(cameras: Mapping[str, DetectionSettings]) -> dict[str, Path]:
    return {name: model_file(each.parts_model) for name, each in cameras.items() if each.parts_model}


def _ready_detector(path: Path) -> PartDetector:
    detector = load_detector(path)
    pose_seconds(detector)
    return detector


def _compile(paths: set[Path]) -> None:
    os.nice(_LOWEST_PRIORITY)
    with suppress(UserError):  # The daemon reads the files next, and reports it.
        for path in paths:
            _ready_detector(path)
