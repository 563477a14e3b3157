"""The Python entry points, in this process."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from agent.config import DetectionSettings
from agent.pipeline import Pipeline
from agent.sources import Frame
from algorithms import graphical, lowrank
from algorithms.actions import cluster_actions
from algorithms.arrays import Array, Image
from algorithms.background import MODEL_NAMES, create
from algorithms.graphical.uai import read_uai
from algorithms.lowrank.initialisation import estimate_background
from benchmarks.scaling import peers
from benchmarks.scaling.inputs import ACTIONS, FPS, SMALL, TINY, UHD, Files, Layout, chain, footage, skeletons
from benchmarks.scaling.measuring import allocated_mb, cpu_seconds, figure, pair
from benchmarks.tables import print_table

_PIPELINE = "pipeline"
_EVERY, _DEFAULT = (*MODEL_NAMES, _PIPELINE), ("adaptive", _PIPELINE)
_FOOTAGE = (
    (TINY, 500, _EVERY),
    (SMALL, 100, _EVERY),
    (Layout(1012, 759), 10, _EVERY),  # Ten times the pixels.
    (UHD, 10, _DEFAULT),
    (Layout(320, 240, 1, "uint16"), 100, _DEFAULT),
    (Layout(320, 240, 3, "float32"), 100, _DEFAULT),
    (Layout(640, 480, 7, "uint16"), 40, _DEFAULT),
    (Layout(320, 240, 32, "float32"), 40, _DEFAULT),
)


class _Case(NamedTuple):
    name: str
    description: str
    make: Callable[[int], Any]
    few: int
    call: Callable[[Any], object]
    peer_name: str
    peer: Callable[[Any], object]


def models(_files: Files) -> None:
    rows = []
    for layout, count, names in _FOOTAGE:
        frames = footage(layout, count)
        peer = cpu_seconds(partial(peers.mog2, frames))
        cells = dict.fromkeys(_EVERY, "")
        for name in names:
            call = partial(_watch, name, frames)
            call()  # Compiles what this layout needs.
            own = cpu_seconds(call)
            cells[name] = f"{figure(1000 * own / count)} ({figure(peer / own)}x)"
            if name in _DEFAULT:
                cells[name] += f", {figure(allocated_mb(call))} MB"
        rows.append([str(layout), str(count), figure(1000 * peer / count), *cells.values()])
    title = "CPU ms a frame from the first on, and times the speed of bare MOG2. The pipeline scales large frames down"
    print_table(title, ["Frames", "Count", "Bare MOG2", *_EVERY], rows)


def batch(files: Files) -> None:
    rows = []
    for case in _batch_cases(files):
        counts = case.few, 10 * case.few
        inputs = list(map(case.make, counts))
        case.call(inputs[0])
        peaks = [allocated_mb(partial(case.call, each)) for each in inputs]
        own, peer = ([1000 * cpu_seconds(partial(call, each)) for each in inputs] for call in (case.call, case.peer))
        rows.append([f"`{case.name}`", case.description, *map(pair, (counts, own, peaks)), case.peer_name, pair(peer)])
    print_table("Functions", ["Function", "Input", "Count", "CPU ms", "Peak MB", "Peer", "Peer's CPU ms"], rows)


def _batch_cases(files: Files) -> Iterator[_Case]:
    yield _Case(
        "lowrank.solve", "stable-pcp, grey frames of 160x120",
        lambda count: np.stack(footage(Layout(160, 120, 1), count)),
        50, partial(lowrank.solve, "stable-pcp"), "one SVD", _svd,
    )  # fmt: skip
    yield _Case(
        "estimate_background", f"frames of {SMALL}", partial(footage, SMALL),
        50, estimate_background, "NumPy's median", partial(np.median, axis=0),
    )  # fmt: skip
    yield _Case("graphical.solve", "variables in a chain", chain, 2000, graphical.solve, "Viterbi in NumPy", _viterbi)
    yield _Case("read_uai", "variables in a chain", files.uai, 2000, _read, "parsing", peers.parse_numbers)
    yield _Case(
        "cluster_actions", "sequences", skeletons,
        100, lambda joints: cluster_actions(list(joints), ACTIONS), "k-means", peers.k_means,
    )  # fmt: skip


def _watch(name: str, frames: Sequence[Image]) -> None:
    if name == _PIPELINE:
        pipeline = Pipeline(DetectionSettings())
        for index, image in enumerate(frames):
            pipeline.process(Frame(image, index / FPS, index, (image.shape[1], image.shape[0])))
    else:
        model = create(name)
        for index, image in enumerate(frames):
            model.apply(image, index / FPS)


def _svd(frames: Array) -> None:
    np.linalg.svd(frames.reshape(len(frames), -1).T.astype(np.float32), full_matrices=False)


def _viterbi(model: graphical.PairwiseModel) -> float:
    """The least energy of a chain."""
    least = model.node(0)
    for edge in range(len(model.edges)):
        least = (least[:, None] + model.table(edge)).min(axis=0) + model.node(edge + 1)
    return float(least.min())


def _read(path: Path) -> None:
    with path.open("rb") as file:
        read_uai(file)
