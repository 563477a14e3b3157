"""F-measure of `adaptive` on altered footage, and without each of its parts."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from statistics import fmean
from unittest.mock import patch

import cv2

from algorithms.arrays import Image, Mask
from algorithms.background import create
from algorithms.background.adaptive.registration import Registration
from algorithms.background.adaptive.scene import Tuning
from algorithms.metrics import Confusion
from benchmarks.footage import Clip, clips_from_command_line
from benchmarks.tables import print_table

Frames = Iterable[tuple[float, Image, Mask | None]]
_NEVER = 1e6


def _mapped(clip: Clip, picture: Callable[[Image], Image], labels: Callable[[Mask], Mask]) -> Frames:
    return ((t, picture(frame), None if truth is None else labels(truth)) for t, frame, truth in clip)


def _rescaled(factor: float) -> Callable[[Clip], Frames]:
    return lambda clip: _mapped(
        clip,
        lambda frame: cv2.resize(frame, None, fx=factor, fy=factor),
        lambda truth: cv2.resize(truth, None, fx=factor, fy=factor, interpolation=cv2.INTER_NEAREST_EXACT),
    )


VERSIONS: dict[str, Callable[[Clip], Frames]] = {
    "As supplied": iter,
    "Mirrored": lambda clip: _mapped(clip, lambda frame: cv2.flip(frame, 1), lambda truth: cv2.flip(truth, 1)),
    "Upside down": lambda clip: _mapped(clip, lambda frame: cv2.flip(frame, 0), lambda truth: cv2.flip(truth, 0)),
    "Scaled by 0.75": _rescaled(0.75),
    "Scaled by 2": _rescaled(2),
    "Grey": lambda clip: _mapped(clip, lambda frame: cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), lambda truth: truth),
    "5 fps": lambda clip: clip[::5],
}

PARTS: dict[str, dict[str, dict[str, float]]] = {
    "The low-rank terms: only a gain and tiles": {"light": {"ridge": _NEVER}},
    "Learning the basis": {"light": {"basis_gain": 0.0}},
    "Tiles of local light": {"light": {"tile_pull": _NEVER}},
    "Registration": {},
    "The texture residual": {"evidence": {"texture_floor": _NEVER}},
    "The colour residual": {"colour": {"floor": _NEVER}},
    "Kept texture as a case for background": {"evidence": {"kept_texture": 0.0}},
    "Tolerance in proportion to brightness": {"evidence": {"darker": 0.0, "brighter": 0.0}},
    "The learned depth of shadows": {"shadows": {"share": _NEVER}},
    "Stirring": {"evidence": {"stir_floor": _NEVER}},
    "The MRF": {"mrf": {"anywhere": 0.0, "smooth": 0.0}},
    "Its awareness of edges": {"mrf": {"edge": _NEVER}},
    "Filling holes": {"regions": {"hole": -10.0}},
    "Ghosts by their outline": {"regions": {"ghost": 0.0, "settled_ghost": 0.0}},
    "Outlasting a glimpse": {"history": {"glimpse_seconds": 0.0}},
    "Outlines at full size": {"outline": {"sharpness": 0.0}},
}


def _f_measure(frames: Frames, changes: dict[str, dict[str, float]]) -> float:
    defaults = Tuning()
    tuning = replace(defaults, **{stage: getattr(defaults, stage)._replace(**new) for stage, new in changes.items()})
    model, counts = create("adaptive", tuning=tuning), Confusion()
    for t, frame, truth in frames:
        mask = model.apply(frame, t)
        if truth is not None:
            counts += Confusion.of(mask, truth)
    return counts.f_measure


def _switched_off(part: str) -> AbstractContextManager[object]:
    """Registration has no constant that turns it off."""
    return patch.object(Registration, "shift", lambda *_: (0, 0)) if part == "Registration" else nullcontext()


def main() -> None:
    scores: dict[str, dict[str, float]] = defaultdict(dict)
    for name, clip in clips_from_command_line(__doc__):
        for version, alter in VERSIONS.items():
            scores[version][name] = _f_measure(alter(clip), {})
        for part, changes in PARTS.items():
            with _switched_off(part):
                scores[part][name] = _f_measure(clip, changes)
    whole = scores["As supplied"]

    def row(label: str) -> list[str]:
        worst = min(whole, key=lambda name: scores[label][name] - whole[name])
        loss = f"{worst} {scores[label][worst] - whole[worst]:+.3f}" if scores[label] is not whole else ""
        return [label, f"{fmean(scores[label].values()):.3f}", loss]

    print_table("Altered footage", ["Footage", "Mean F", "Largest loss"], [*map(row, VERSIONS)])
    print_table("Ablation", ["Without", "Mean F", "Largest loss"], [*map(row, PARTS)])


if __name__ == "__main__":
    main()
