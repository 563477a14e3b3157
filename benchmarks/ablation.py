"""F-measure of `adaptive` on altered footage, and without each of its parts."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack
from statistics import fmean
from unittest.mock import patch

import cv2
import numpy as np

from algorithms.arrays import Image, Mask
from algorithms.background import create
from algorithms.background.adaptive import model
from algorithms.background.adaptive.features import PLANES
from algorithms.background.adaptive.grid import Cells
from algorithms.background.adaptive.light import Light
from algorithms.background.adaptive.network import shipped_weights
from algorithms.background.adaptive.registration import Registration
from algorithms.metrics import Confusion
from algorithms.synthetic import Scene, Walker
from benchmarks.footage import Clip, clips_from_command_line
from benchmarks.tables import print_table

type Frames = Iterable[tuple[float, Image, Mask | None]]
type Patch = Callable[[], AbstractContextManager[object]]

_STATE_SECONDS, _STATE_ORDER, _FIRST_RETURN = 11, (0, 1, 2, 0, 2, 1), 3
SHORT_HOLD = 4.0
"""Each state outlasts the hold, as it does in a real place."""


def recurring_states(seed: int, size: tuple[int, int] = (320, 240)) -> Frames:
    """A place that switches between daylight, a lamp with hard shadows, and blinds, while someone walks by.

    It has labels for the first two seconds after each return of a state.
    """
    rng, (y, x) = np.random.default_rng(seed), np.indices(size[::-1]) / size[0]
    pool = cv2.resize(rng.standard_normal((5, 6)), size, interpolation=cv2.INTER_CUBIC) > 0.6
    slats = (np.sin(90 * (y + 0.2 * x)) > 0) & (abs(x - rng.uniform(0.3, 0.7)) < 0.22) & (y > 0.2)
    gains = [np.ones_like(x), 0.8 + 0.7 * pool, 1 - 0.6 * slats]
    lights = [cv2.merge([cv2.GaussianBlur(gain.astype(np.float32), (0, 0), 0.8)] * 3) for gain in gains]
    scene = Scene(seed, size, fps=5, walkers=[Walker.crossing(0, 5, height=0.45)], period=5)
    for t, frame, truth in scene.frames(_STATE_SECONDS * len(_STATE_ORDER)):
        turn = int(t // _STATE_SECONDS)
        lit = cv2.multiply(frame, lights[_STATE_ORDER[turn]], dtype=cv2.CV_8U)
        yield t, lit, truth if turn >= _FIRST_RETURN and t % _STATE_SECONDS < 2 else None


def _mapped(clip: Clip, picture: Callable[[Image], Image], labels: Callable[[Mask], Mask]) -> Frames:
    return ((t, picture(frame), None if truth is None else labels(truth)) for t, frame, truth in clip)


VERSIONS: dict[str, Callable[[Clip], Frames]] = {
    "As supplied": iter,
    "Scaled by 2": lambda clip: _mapped(
        clip, lambda frame: cv2.resize(frame, None, fx=2, fy=2), lambda truth: truth.repeat(2, 0).repeat(2, 1)
    ),
    "Grey": lambda clip: _mapped(clip, lambda frame: cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), lambda truth: truth),
    "5 fps": lambda clip: clip[::5],
    "2 fps": lambda clip: clip[::12],
    "One frame in 3 s": lambda clip: clip[::75],
}


def without_states() -> AbstractContextManager[object]:
    return patch.object(Light, "remember", lambda _: None)


def _without_recent_light() -> AbstractContextManager[object]:
    predict = Light.predict

    def flat(light: Light, cells: Cells, ceiling: float) -> None:
        light.basis[:] = 0
        predict(light, cells, ceiling)

    return patch.object(Light, "predict", flat)


def _without_tiles() -> AbstractContextManager[object]:
    return patch("algorithms.background.adaptive.light._smooth_tiles", lambda *_: None)


def _without_planes(*names: str) -> Patch:
    """The network was trained with them, so this shows what it leans on, and not what another could do without."""
    weights = {name: array.copy() for name, array in shipped_weights().items()}
    for layer in ("down1", "decode0"):
        weights[layer][:, [PLANES.index(name) for name in names]] = 0
    return lambda: patch.object(model, "shipped_weights", lambda: weights)


def _without_replacing() -> AbstractContextManager[object]:
    weights = {**shipped_weights(), "logits.bias": shipped_weights()["logits.bias"] - np.float32([0, 1e3])}
    return patch.object(model, "shipped_weights", lambda: weights)


PARTS: dict[str, list[Patch]] = {
    "Nothing": [],
    "The basis's remembered states": [without_states],
    "The whole basis": [without_states, _without_recent_light],
    "Tiles of local light": [_without_tiles],
    "The basis and the tiles": [without_states, _without_recent_light, _without_tiles],
    "Registration": [lambda: patch.object(Registration, "shift", lambda *_: (0, 0))],
    "Replacing what is stale": [_without_replacing],
    "The last mask as an input": [_without_planes("last_foreground")],
}


def f_measure(frames: Frames, patches: Iterable[Patch] = (), **parameters: float) -> float:
    counts = Confusion()
    with ExitStack() as stack:
        for each in patches:
            stack.enter_context(each())
        adaptive = create("adaptive", **parameters)
        for t, frame, truth in frames:
            mask = adaptive.apply(frame, t)
            if truth is not None:
                counts += Confusion.of(mask, truth)
    return counts.f_measure


def _rows(scores: dict[str, dict[str, float]], labels: Iterable[str]) -> Iterator[list[str]]:
    whole = scores["As supplied"]
    for label in labels:
        loss, worst = min((scores[label][name] - whole[name], name) for name in whole)
        yield [label, f"{fmean(scores[label].values()):.3f}", f"{worst} {loss:+.3f}" if loss else ""]


def main() -> None:
    scores: dict[str, dict[str, float]] = defaultdict(dict)
    for name, clip in clips_from_command_line(__doc__):
        for version, alter in VERSIONS.items():
            scores[version][name] = f_measure(alter(clip))
        for part, patches in PARTS.items():
            scores[part][name] = f_measure(clip, patches) if patches else scores["As supplied"][name]
    print_table("Altered footage", ["Footage", "Mean F", "Largest loss"], list(_rows(scores, VERSIONS)))
    places = [list(recurring_states(seed)) for seed in range(3)]
    rows = [
        [*row, f"{fmean(f_measure(place, PARTS[row[0]], hold=SHORT_HOLD) for place in places):.3f}"]
        for row in _rows(scores, PARTS)
    ]
    print_table("Ablation", ["Without", "Mean F", "Largest loss", "F with recurring states"], rows)


if __name__ == "__main__":
    main()
