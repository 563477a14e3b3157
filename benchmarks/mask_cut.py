"""How close the mask's sweeps come to the exact minimum cut, on the fields that `adaptive` really meets."""

import time
from collections import Counter
from unittest.mock import patch

import numpy as np

from algorithms.arrays import Array
from algorithms.background import create
from algorithms.background.adaptive.grid import Cells
from algorithms.background.adaptive.mrf import Mrf, edge_weights
from algorithms.graphical.cuts.flow import minimum_cut
from algorithms.metrics import Confusion
from benchmarks.footage import Clip, clips_from_command_line
from benchmarks.tables import print_table


def exact_cut(score: Array, rightward: Array, downward: Array) -> Array:
    """The labels of least `energy`, from (rows, columns) planes."""
    cell = np.arange(score.size).reshape(score.shape)
    one, other = np.append(cell[:, :-1], cell[:-1]), np.append(cell[:, 1:], cell[1:])
    weights = np.append(rightward[:, :-1], downward[:-1]).astype(float)
    arcs = np.append(one, other), np.append(other, one), np.tile(weights, 2)
    return minimum_cut(score.ravel().astype(float), *arcs)[0].reshape(score.shape).astype(int)


def energy(labels: Array, score: Array, rightward: Array, downward: Array) -> int:
    across, down = rightward[:, :-1][labels[:, 1:] != labels[:, :-1]], downward[:-1][labels[1:] != labels[:-1]]
    return int(across.sum() + down.sum() - score[labels != 0].sum())


def _f_measure(clip: Clip, totals: Counter[str] | None = None) -> float:
    """With `totals`, the exact cut stands in for the sweeps, and the two are compared on every field."""
    sweep = Mrf.label

    def cut(mrf: Mrf, cells: Cells) -> bool:
        began, grid = time.process_time(), cells.grid
        sweep(mrf, cells)
        swept_at, weights = time.process_time(), np.zeros((2, grid.size), np.int16)
        whole = (1, grid.rows - 1, 1, grid.columns - 1)
        edge_weights(cells.luma, cells.expected, grid.columns, whole, mrf.tuning, *weights)
        labels, *field = (grid.picture(plane)[1:-1, 1:-1] for plane in (cells.foreground, cells.score, *weights))
        exact = exact_cut(*field)
        totals.update(
            sweep_seconds=swept_at - began,
            cut_seconds=time.process_time() - swept_at,
            swept=energy(labels, *field),
            least=energy(exact, *field),
            different=np.count_nonzero(labels != exact),
            foreground=np.count_nonzero(exact),
        )
        labels[:] = exact
        return bool(exact.any())

    model, counts = create("adaptive"), Confusion()
    with patch.object(Mrf, "label", sweep if totals is None else cut):
        for t, frame, truth in clip:
            mask = model.apply(frame, t)
            if truth is not None:
                counts += Confusion.of(mask, truth)
    return counts.f_measure


def main() -> None:
    rows = []
    for name, clip in clips_from_command_line(__doc__):
        totals: Counter[str] = Counter()
        swept, exact = _f_measure(clip), _f_measure(clip, totals)
        gap, different = 1 - totals["swept"] / totals["least"], totals["different"] / totals["foreground"]
        speed = totals["cut_seconds"] / totals["sweep_seconds"]
        rows.append([name, f"{gap:.2%}", f"{different:.1%}", f"{swept:.3f}", f"{exact:.3f}", f"{speed:.0f}x"])
    header = ["Sequence", "Energy gap", "Cells that differ, of the foreground", "F", "F with the cut", "The cut's time"]
    print_table("The sweeps beside the exact cut", header, rows)


if __name__ == "__main__":
    main()
