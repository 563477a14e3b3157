"""Divides an evaluation into jobs that can run anywhere, and puts their scores together."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from agent.config import DetectionSettings
from agent.config.model_spec import is_users_model, parse_model
from agent.errors import UserError
from agent.offline.batch.methods import Method, is_batch_method
from agent.offline.evaluation.datasets import find_masks
from agent.offline.evaluation.results import Score
from agent.offline.evaluation.runner import score_sequence
from agent.offline.evaluation.sequence import LabelledSequence
from agent.pipeline.models import build_model
from algorithms.background import MODEL_NAMES
from algorithms.lowrank import SOLVER_NAMES

type Job = partial[list[Score]]

_MODELS_PER_JOB = 4
"""Beside the reference. More would share the decoding better, but crowd each other out of the processor's cache."""


def choose_reference(models: Sequence[str]) -> str | None:
    """The model against which speed is stated."""
    return "mog2" if "mog2" in models else next(iter(models), None)


def plan_jobs(
    sequences: Sequence[LabelledSequence],
    models: Sequence[str],
    masks: Sequence[Path],
    settings: DetectionSettings,
    *,
    bands: Sequence[int] | None,
    detailed: bool,
) -> list[Job]:
    """Longest first. Every job times the reference again, so that a ratio never spans two machines or two loads."""
    for model in models:
        _check_model(model)  # A bad parameter is better found now than an hour in.
    if clash := set(models) & set(map(str, masks)):
        raise UserError(f"{min(clash)} names both a model and a folder of masks; give the folder's full path")
    reference = choose_reference(models)
    others = [model for model in models if model != reference]
    groups = [others[start : start + _MODELS_PER_JOB] for start in range(0, len(others), _MODELS_PER_JOB)] or [[]]
    found = {str(root): find_masks(root, sequences) for root in masks}
    jobs = []
    for sequence in sorted(sequences, key=lambda sequence: -sequence.length):
        files: Mapping[str, Mapping[int, Path]] = {name: own[sequence.name] for name, own in found.items()}
        for group in groups:
            timed = [reference, *group] if reference else []
            jobs.append(partial(score_sequence, sequence, timed, settings, masks=files, bands=bands, detailed=detailed))
            files = {}
    return jobs


def _check_model(spec: str) -> None:
    name = parse_model(spec)[0]
    if is_batch_method(spec):
        Method.parse(spec)
    elif name in MODEL_NAMES or is_users_model(spec):
        build_model(spec)
    else:
        raise UserError(f"unknown model '{name}'; choose from {', '.join(MODEL_NAMES + SOLVER_NAMES)}")


def frames_in(job: Job) -> int:
    sequence: LabelledSequence = job.args[0]
    return sequence.length


def merge_scores(scores: Sequence[Score], sequences: Sequence[LabelledSequence], names: Sequence[str]) -> list[Score]:
    """In the order asked for, with the reference once for each sequence."""
    first = {(score.sequence, score.model): score for score in reversed(scores)}
    return [first[sequence.name, name] for sequence in sequences for name in names]
