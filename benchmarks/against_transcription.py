"""`ostd` beside the literal NumPy transcription that the tests hold it to."""

from time import perf_counter

import numpy as np

from agent.offline.evaluation.runner import UNTIMED_FRAMES
from algorithms.background import create
from algorithms.synthetic import demo_scene
from tests.algorithms.background.ostd_transcription import AllModesOstd

_SIZE = (320, 240)
_SECONDS = 2.5  # Half empty, half with a walker.


def main() -> None:
    models = create("ostd"), AllModesOstd()
    seconds: list[float] = []
    agreement = []
    for _, frame, _ in demo_scene(size=_SIZE).frames(_SECONDS):
        masks = []
        for model in models:
            started = perf_counter()
            masks.append(model.apply(frame))
            seconds.append(perf_counter() - started)
        agreement.append(np.mean(masks[0] == masks[1]))
    ours, literal = 1000 * np.reshape(seconds, (-1, len(models)))[UNTIMED_FRAMES:].mean(axis=0)
    print(f"\nOSTD on {len(agreement)} generated colour frames of {_SIZE[0]}x{_SIZE[1]}\n")
    print(f"ostd {ours:.1f} ms a frame, all-modes transcription {literal:.1f} ms: {literal / ours:.1f}x")
    print(f"The masks agree on {np.mean(agreement):.3%} of pixels.")


if __name__ == "__main__":
    main()
