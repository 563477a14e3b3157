"""The whole `apply` of `adaptive` beside OpenCV's bare MOG2, by size, activity, bands and threads."""

import tracemalloc
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter, thread_time

import cv2
import numpy as np

from algorithms.arrays import Image
from algorithms.background import create
from algorithms.synthetic import Scene, Walker
from benchmarks.footage import Clip, clips_from_command_line
from benchmarks.tables import print_table

_SIZES = ((320, 240), (640, 480), (1280, 720))
_SETTLING, _TIMED, _REPEATS = 50, 150, 3


def _seconds_per_frame(
    new_apply: Callable[[], Callable[[Image], object]],
    frames: Sequence[Image],
    clock: Callable[[], float] = thread_time,
) -> float:
    """The best of a few passes, since everything else on the machine only ever adds time."""
    passes = []
    for _ in range(_REPEATS):
        apply = new_apply()
        for frame in frames[:_SETTLING]:
            apply(frame)
        passes.append(0.0)
        for frame in frames[_SETTLING:]:
            fresh = frame.copy()  # In the cache, as a decoder leaves it.
            started = clock()
            apply(fresh)
            passes[-1] += clock() - started
    return min(passes) / (len(frames) - _SETTLING)


def _adaptive(frames: Sequence[Image], clock: Callable[[], float] = thread_time) -> float:
    return _seconds_per_frame(lambda: create("adaptive").apply, frames, clock)


def _stretches(clip: Clip) -> dict[str, list[Image]]:
    """The stretches in which MOG2 finds the least and the most."""
    peer = cv2.createBackgroundSubtractorMOG2()
    found = [cv2.countNonZero(peer.apply(frame)) for _, frame, _ in clip]
    activity = np.convolve(found[_SETTLING:], np.ones(_TIMED), "valid")
    starts = {"quietest": activity.argmin(), "busiest": activity.argmax()}
    return {label: [frame for _, frame, _ in clip[start:][: _SETTLING + _TIMED]] for label, start in starts.items()}


def _against_mog2(frames: Sequence[Image], size: tuple[int, int]) -> str:
    frames = [cv2.resize(frame, size) for frame in frames]
    own, peer = _adaptive(frames), _seconds_per_frame(lambda: cv2.createBackgroundSubtractorMOG2().apply, frames)
    return f"{1000 * own:.2f} ms ({peer / own:.1f}x)"


def _generated(bands: int, size: tuple[int, int] = _SIZES[0]) -> list[Image]:
    return [frame for _, frame, _ in Scene(0, size, bands, walkers=[Walker.crossing(2, 8)]).frames(8)]


def _print_bands() -> None:
    seconds = {bands: _adaptive(_generated(bands)) for bands in (1, 3, 7, 16, 32)}
    rows = [[str(bands), f"{1000 * own:.2f}", f"{own / seconds[3]:.2f}"] for bands, own in seconds.items()]
    print_table("A generated walker at 320x240", ["Bands", "ms a frame", "Times three bands"], rows)


def _print_memory_and_threads() -> None:
    for size in _SIZES[:2]:
        frames = _generated(3, size)
        alone = _adaptive(frames, perf_counter)
        with ThreadPoolExecutor(2) as pool:
            together = max(pool.map(_adaptive, [frames, frames], [perf_counter] * 2))
        tracemalloc.start()
        model = create("adaptive")
        model.apply(frames[0])
        held = tracemalloc.get_traced_memory()[0] / (size[0] * size[1])
        tracemalloc.stop()
        print(f"\n{size[0]}x{size[1]}: {held:.0f} bytes a colour pixel, scratch included;", end=" ")
        print(f"two threads do {2 * alone / together:.2f} times the work of one.")


def main() -> None:
    cv2.setNumThreads(1)
    rows = [
        [f"{name}, {label}", *(_against_mog2(frames, size) for size in _SIZES)]
        for name, clip in clips_from_command_line(__doc__)
        if len(clip) >= _SETTLING + _TIMED
        for label, frames in _stretches(clip).items()
    ]
    print_table("Time a frame, and times the speed of MOG2", ["Footage", *(f"{w}x{h}" for w, h in _SIZES)], rows)
    idle = [frame for _, frame, _ in Scene().frames(20)]
    print(f"\nAn empty scene at 320x240: {1000 * _adaptive(idle):.3f} ms a frame.")
    _print_bands()
    _print_memory_and_threads()


if __name__ == "__main__":
    main()
