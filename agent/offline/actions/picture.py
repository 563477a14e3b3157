"""The affinity between sequences and, beside it, the confusion matrix."""

from collections.abc import Sequence

import cv2
import numpy as np

from algorithms.actions import UNCLUSTERED, Clustering
from algorithms.arrays import Array, Image
from algorithms.metrics.clusters import ClusterScore

_SIDE, _TOP, _MARGIN, _NAME_WIDTH, _GAP = 640, 70, 40, 170, 8
_MAX_NAME = 18
_LEGIBLE_CELL = 22
_FONT, _FONT_SCALE = cv2.FONT_HERSHEY_SIMPLEX, 0.45
_WHITE, _BLACK, _INK, _OUTLINE = (255, 255, 255), (0, 0, 0), (120, 60, 8), (0, 94, 213)


def draw_clusters(clustering: Clustering, score: ClusterScore | None, class_names: Sequence[str]) -> Image:
    """A BGR picture. `class_names` name the rows of the score's confusion matrix."""
    panels = [_affinity_panel(clustering)]
    if score is not None:
        panels.append(_confusion_panel(score, class_names))
    return np.hstack(panels)


def _affinity_panel(clustering: Clustering) -> Image:
    order = np.argsort(clustering.labels, kind="stable")
    # The root shows the weak links too, which are the ones between clusters.
    panel = _panel("Affinity between sequences, sorted by cluster", np.sqrt(clustering.affinity[np.ix_(order, order)]))
    clusters, sizes = np.unique(clustering.labels, return_counts=True)
    edges = (np.concatenate([[0], sizes.cumsum()]) * _SIDE // len(order)).tolist()
    for cluster, start, end in zip(clusters.tolist(), edges, edges[1:], strict=False):
        cv2.rectangle(panel, (_MARGIN + start, _TOP + start), (_MARGIN + end, _TOP + end), _OUTLINE)
        if end - start >= _LEGIBLE_CELL:
            _write(panel, _cluster_name(cluster), _MARGIN + (start + end) / 2, _TOP - 2 * _GAP)
    return panel


def _confusion_panel(score: ClusterScore, class_names: Sequence[str]) -> Image:
    shares = score.confusion / score.confusion.sum(axis=1, keepdims=True)
    panel = _panel(f"True actions (rows) in clusters (columns): accuracy {score.accuracy:.3f}", shares, _NAME_WIDTH)
    height, width = _SIDE / shares.shape[0], _SIDE / shares.shape[1]
    if min(height, width) < _LEGIBLE_CELL:
        return panel
    for column, cluster in enumerate(score.clusters.tolist()):
        _write(panel, _cluster_name(cluster), _NAME_WIDTH + (column + 0.5) * width, _TOP - 2 * _GAP)
    for row, name in enumerate(class_names):
        middle = _TOP + (row + 0.5) * height
        _write(panel, name[:_MAX_NAME], _NAME_WIDTH - _GAP, middle, anchor=1)
        for column in np.flatnonzero(shares[row]).tolist():
            colour = _WHITE if shares[row, column] > 0.5 else _BLACK
            _write(panel, str(score.confusion[row, column]), _NAME_WIDTH + (column + 0.5) * width, middle, colour)
    return panel


def _panel(title: str, strengths: Array, left: int = _MARGIN) -> Image:
    """A matrix of values from 0 to 1, as a square that runs from white to dark."""
    interpolation = cv2.INTER_AREA if len(strengths) > _SIDE else cv2.INTER_NEAREST_EXACT
    square = cv2.resize(strengths.astype(np.float32), (_SIDE, _SIDE), interpolation=interpolation)[..., None]
    panel = np.full((_TOP + _SIDE + _MARGIN, left + _SIDE + _MARGIN, 3), _WHITE, np.uint8)
    panel[_TOP : _TOP + _SIDE, left : left + _SIDE] = (1 - square) * _WHITE + square * _INK
    cv2.rectangle(panel, (left - 1, _TOP - 1), (left + _SIDE, _TOP + _SIDE), _BLACK)
    _write(panel, title, left, _TOP / 3, anchor=0)
    return panel


def _cluster_name(cluster: int) -> str:
    return "none" if cluster == UNCLUSTERED else str(cluster)


def _write(
    panel: Image, text: str, x: float, y: float, colour: tuple[int, int, int] = _BLACK, anchor: float = 0.5
) -> None:
    """`anchor` is the share of the text that lies left of x."""
    (width, height), _ = cv2.getTextSize(text, _FONT, _FONT_SCALE, 1)
    cv2.putText(
        panel, text, (round(x - anchor * width), round(y + height / 2)), _FONT, _FONT_SCALE, colour, 1, cv2.LINE_AA
    )
