"""A model's parameters: all that it ran with, and sweeps over some of them."""

import dataclasses
import inspect
import itertools
import json
import math
import pkgutil
from collections.abc import Mapping, Sequence

from agent.config import DetectionSettings
from agent.config.detection import MODEL_SETTINGS
from agent.config.model_spec import is_users_model, parse_model
from agent.errors import UserError
from agent.offline.batch.methods import is_batch_method
from agent.pipeline.models import ModelAdapter, build_model, declared_parameters
from algorithms.background import Segmenter
from algorithms.lowrank.registry import load_solver

MAX_MODELS = 256


def expand_sweep(models: Sequence[str], sweeps: Sequence[str], settings: DetectionSettings) -> list[str]:
    """Every combination of the `key=a,b,c` that a model takes and does not fix itself. Others stay as they are."""
    axes = _parse_axes(sweeps, settings)
    unused = set(axes)
    expanded: list[str] = []
    for spec in models:
        signature, given = _signature(spec) if axes else {}, parse_model(spec)[1]
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in signature.values())
        keys = [key for key in axes if (takes_any or key in signature) and key not in given]
        unused -= set(keys)
        if len(expanded) + math.prod(len(axes[key]) for key in keys) > MAX_MODELS:
            raise UserError(f"the sweep is over the limit of {MAX_MODELS} models; give fewer values")
        expanded += [",".join([spec, *chosen]) for chosen in itertools.product(*(axes[key] for key in keys))]
    if unused:
        raise UserError(f"no model leaves '{min(unused)}' to be swept; check --model and the parameter's name")
    return list(dict.fromkeys(expanded))


def parameters_of(spec: str, model: Segmenter | None = None) -> dict[str, object]:
    """Every parameter of a batch method or of a model in its pipeline, the defaults too, as JSON can hold them."""
    signature = _signature(spec, model)
    values = {name: known.default for name, known in signature.items() if known.default is not known.empty}
    values |= parse_model(spec)[1]
    values |= {} if model is None else ModelAdapter(model).settings
    plain: dict[str, object] = json.loads(json.dumps(values, default=_plain, skipkeys=True), parse_constant=str)
    return plain


def _parse_axes(sweeps: Sequence[str], settings: DetectionSettings) -> dict[str, list[str]]:
    axes: dict[str, list[str]] = {}
    for sweep in sweeps:
        key, _, text = (part.strip() for part in sweep.partition("="))
        values = [value.strip() for value in text.split(",")]
        if not key.isidentifier() or not all(values):
            raise UserError(f"cannot read --sweep {sweep}; write it as in threshold=8,16,32")
        if key in MODEL_SETTINGS and key in settings.model_fields_set:
            raise UserError(f"the settings file fixes '{key}', so a sweep would change nothing; remove it there")
        axes.setdefault(key, []).extend(f"{key}={value}" for value in values)
    return axes


def _signature(spec: str, model: Segmenter | None = None) -> Mapping[str, inspect.Parameter]:
    name = parse_model(spec)[0]
    if is_batch_method(spec):
        taken = inspect.signature(load_solver(name)).parameters
        return {key: known for key, known in taken.items() if known.default is not known.empty}
    model = build_model(spec) if model is None else model
    try:
        return declared_parameters(pkgutil.resolve_name(name) if is_users_model(spec) else type(model))
    except ValueError:  # A factory written in C tells nothing, and may take anything.
        return {"any": inspect.Parameter("any", inspect.Parameter.VAR_KEYWORD)}


def _plain(value: object) -> object:
    return dataclasses.asdict(value) if dataclasses.is_dataclass(value) and not isinstance(value, type) else repr(value)
