"""A million small frames through `adaptive`: 28 hours at 10 fps of walkers, daylight and a lamp."""

import math
import resource
from time import thread_time

import cv2
import numpy as np

from algorithms.background import create
from algorithms.metrics import Confusion
from algorithms.synthetic import Scene, Walker
from benchmarks.tables import print_table

_FPS, _FRAMES, _REPORTS = 10, 1_000_000, 5
_LOOP_SECONDS, _DAY_SECONDS, _LAMP_SECONDS = 60, 20_000, 770


def main() -> None:
    scene = Scene(size=(96, 72), fps=_FPS, walkers=[Walker.crossing(20, 28, height=0.7)])
    loop = [(frame, truth) for _, frame, truth in scene.frames(_LOOP_SECONDS)]
    model, rows, span = create("adaptive"), [], _FRAMES // _REPORTS
    for first in range(0, _FRAMES, span):
        counts, seconds, relearned = Confusion(), 0.0, 0
        for index in range(first, first + span):
            t, (frame, truth) = index / _FPS, loop[index % len(loop)]
            light = 0.7 + 0.2 * math.cos(math.tau * t / _DAY_SECONDS) + 0.2 * (t // _LAMP_SECONDS % 2)
            frame = cv2.convertScaleAbs(frame, alpha=light)
            started = thread_time()
            mask = model.apply(frame, t)
            seconds += thread_time() - started
            counts += Confusion.of(mask, truth)
            relearned += model.diagnostics.relearning
        finite = all(np.isfinite(array).all() for array in model.state().values() if array.dtype.kind == "f")
        error = np.abs(model.background() - light * scene.background()).mean()
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        measured = f"{counts.f_measure:.3f} {error:.2f} {relearned} {1e6 * seconds / span:.0f} {megabytes:.0f} {finite}"
        rows.append([f"{first + span:,}", *measured.split()])
    header = ["Frames", "F", "Background error, levels", "Restarts", "µs a frame", "Peak MB", "Finite"]
    print_table("96x72, colour", header, rows)

    counts = Confusion()
    for index, (frame, truth) in enumerate(loop):
        mask = model.apply(frame[::-1], (_FRAMES + index) / _FPS)
        if index >= 3 * _FPS:
            counts += Confusion.of(mask, truth[::-1])
    print(f"\nThen the scene is turned over: F {counts.f_measure:.3f} from 3 s later.")


if __name__ == "__main__":
    main()
