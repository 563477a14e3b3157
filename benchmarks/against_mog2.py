"""F-measure and speed of each model on labelled footage, as Markdown tables."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from agent.cli.progress import frame_progress
from agent.config import DetectionSettings
from agent.offline.evaluation.datasets import find_sequences
from agent.offline.evaluation.results import Score, by_model, summarise
from agent.offline.evaluation.runner import score_sequence
from benchmarks.tables import print_table

PEER = "mog2"


def compare_with_mog2(datasets: Iterable[Path], models: Sequence[str], fps: float | None = None) -> None:
    models = list(dict.fromkeys([*models, PEER]))
    sequences, settings = find_sequences(datasets), DetectionSettings(max_pixels="native")
    sequences = [replace(sequence, fps=fps) for sequence in sequences] if fps else sequences
    scores: list[Score] = []
    with frame_progress("Scoring", sum(sequence.length for sequence in sequences)) as advance:
        for sequence in sequences:
            scores += score_sequence(sequence, models, settings, on_frame=advance)

    rows = {sequence.name: by_model([s for s in scores if s.sequence == sequence.name]) for sequence in sequences}
    rows["**All**"] = by_model(scores)
    _print_scores("F-measure", models, rows, _accuracy)
    _print_scores("Frames per second, and times the speed of MOG2", models, rows, _speed)


def _accuracy(own: list[Score], _peer: list[Score]) -> str:
    return f"{summarise(own)['f_measure']:.3f}"


def _speed(own: list[Score], peer: list[Score]) -> str:
    fps, peer_fps = summarise(own)["fps"], summarise(peer)["fps"]
    return f"{fps:.0f} ({fps / peer_fps:.2f}x)" if fps and peer_fps else "too short"


def _print_scores(
    title: str,
    models: Sequence[str],
    rows: dict[str, dict[str, list[Score]]],
    cell: Callable[[list[Score], list[Score]], str],
) -> None:
    lines = [[name, *(cell(row[model], row[PEER]) for model in models)] for name, row in rows.items()]
    print_table(title, ["Sequence", *models], lines)
