"""From labelled looks to the classifier's two networks, and their thresholds."""

import math
import sys
from collections.abc import Callable, Collection

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from algorithms.arrays import Array, Floats
from algorithms.objects.tracking.classifier import Classifier, threshold
from algorithms.objects.tracking.features import FEATURES
from algorithms.objects.tracking.records import CUES
from training.tracker.looks import BESIDE_OBJECT, NUISANCE, OBJECT

_UNITS, _STEPS, _RATE, _DECAY = 24, 1000, 0.04, 5e-6
_FALSE_EVENTS = 0.04  # The share of the clips with a false event at the default sensitivity. They are harsh clips.
_GIVEN_UP = 0.003  # The share of the objects that `presence` would give up.
_PROMPT_SECONDS, _SETTLED_SECONDS = 1.0, 2.0
_FALSE_EVENT_COST = 4.0  # Beside 1 for a missed track. An object has several tracks, and a clip one false event.
_PRESENCE = {"pixels", "wobble", "recolouring", "misses", "fill", "aspect", "restlessness", "interval", "guided", *CUES}
_LOOKS, _BLUR = {"fill", "aspect", "recolouring", *CUES}, 0.5
"""Real things look other than generated ones, so these get noise of so many standard deviations, a track at a time."""
_TRENDS = torch.tensor([feature.trend for feature in FEATURES.values()])


class _Bags:
    """Looks in groups, of which the best decides: one look confirms a track, and one track spoils a clip."""

    def __init__(self, chosen: Array, keys: Array) -> None:
        _, groups, counts = np.unique(keys[chosen], return_inverse=True, return_counts=True)
        self._rows, self._groups = torch.tensor(np.flatnonzero(chosen)), torch.tensor(groups)
        self.sizes = torch.tensor(counts, dtype=torch.float32)

    def best(self, scores: Tensor) -> Tensor:
        return torch.zeros_like(self.sizes).scatter_reduce(
            0, self._groups, scores[self._rows], "amax", include_self=False
        )

    def mean(self, values: Tensor) -> Tensor:
        return torch.zeros_like(self.sizes).index_add(0, self._groups, values[self._rows]) / self.sizes


def _scores(network: Tensor, inputs: Tensor) -> Tensor:
    return functional.softsign(inputs @ network[:, :-2].T + network[:, -2]) @ network[:, -1]


def _fit(looks: Array, names: Collection[str], loss: Callable[[Tensor], Tensor]) -> Tensor:
    """A network over the named features, in which a feature with a trend can only act in that direction."""
    inputs, tracks = _inputs(looks), torch.tensor(np.unique(_tracks(looks), return_inverse=True)[1])
    blur = inputs.std(0) * torch.tensor([_BLUR * (name in _LOOKS) for name in FEATURES])
    used = torch.tensor([name in names for name in FEATURES]) / (inputs.std(0) + 0.1)
    weights, outputs = 0.1 * torch.randn(_UNITS, len(FEATURES)), torch.full((_UNITS,), 0.5)
    biases, offset, mean = torch.randn(_UNITS), torch.zeros(1), inputs.mean(0)
    optimiser = torch.optim.Adam([each.requires_grad_() for each in (weights, outputs, biases, offset)], _RATE)

    def network() -> Tensor:
        units = torch.column_stack([weights * used, biases - weights * used @ mean, outputs])
        return torch.vstack([units, torch.cat([torch.zeros(len(FEATURES)), torch.tensor([1e9]), offset])])

    for step in range(_STEPS):
        optimiser.param_groups[0]["lr"] = _RATE * (1 - step / _STEPS)
        optimiser.zero_grad()
        penalty = _DECAY * (4 * weights.square().sum() + outputs.square().sum())
        if step % 10 == 0:
            blurred = inputs + (blur * torch.randn(int(tracks.max()) + 1, len(FEATURES)))[tracks]
        torch.autograd.backward(loss(_scores(network(), blurred)) + penalty)
        optimiser.step()
        weights.data[weights.data * _TRENDS < 0] = 0
        outputs.data.clamp_(min=0)
    return network().detach()


def _inputs(looks: Array) -> Tensor:
    return torch.from_numpy(looks["inputs"].copy())


def _tracks(looks: Array) -> Array:
    return np.asarray(looks["clip"].astype(np.int64) << 32 | looks["track"])


def _is_prompt(looks: Array) -> Array:
    """The first second of a track, or its first four frames."""
    hits = list(FEATURES).index("hits")
    return np.asarray(
        (looks["age"] <= _PROMPT_SECONDS) | (looks["inputs"][:, hits] <= math.asinh(4.1 / FEATURES["hits"].unit))
    )


def _share_kept(looks: Array) -> Array:
    """Looks that follow each other closely, or are of an old track, are much alike."""
    interval = np.sinh(looks["inputs"][:, list(FEATURES).index("interval")]) * FEATURES["interval"].unit
    return np.asarray(interval / np.clip(looks["age"] / 6, 0.1, 1))


def _fit_arrival(looks: Array) -> Tensor:
    tracks, labels = _tracks(looks), looks["label"]
    prompt, ever = _Bags((labels == OBJECT) & _is_prompt(looks), tracks), _Bags(labels == OBJECT, tracks)
    clips, beside = _Bags(labels == NUISANCE, looks["clip"]), _Bags(labels == BESIDE_OBJECT, tracks)
    nuisances, softplus = _Bags(labels == NUISANCE, tracks), functional.softplus

    def loss(scores: Tensor) -> Tensor:
        missed = (softplus(-ever.best(scores)) * (ever.sizes / 4).clamp(max=1)).sum()
        late = softplus(-prompt.best(scores)).sum() / 3 + ever.mean(softplus(-scores)).sum() / 4
        false = _FALSE_EVENT_COST * softplus(clips.best(scores)).sum() + softplus(nuisances.best(scores)).sum()
        return (missed + late + false + softplus(beside.best(scores)).sum() / 5) / len(ever.sizes)

    return _fit(looks, FEATURES, loss)


def _fit_presence(looks: Array) -> Tensor:
    objects, others = (_Bags((looks["label"] == OBJECT) == wanted, _tracks(looks)) for wanted in (True, False))

    def loss(scores: Tensor) -> Tensor:
        return objects.mean(functional.softplus(-scores)).mean() + others.mean(functional.softplus(scores)).mean()

    return _fit(looks, _PRESENCE, loss)


def fit(looks: Array, clips: int, seed: int) -> Classifier:
    """Three clips in four give the weights. The fourth sets the thresholds, and gives the figures that are printed."""
    torch.manual_seed(seed)
    is_held_out, is_settled = looks["clip"] % 4 == 0, looks["age"] > _SETTLED_SECONDS
    is_fitted = ~is_held_out & (np.random.default_rng(seed).random(len(looks)) < _share_kept(looks))
    arrival, presence = _fit_arrival(looks[is_fitted]), _fit_presence(looks[is_fitted & is_settled])

    held = looks[is_held_out & looks["is_default"]]
    scores, count = _scores(arrival, _inputs(held)), clips / 4 * 6 / 7
    worst = _Bags(held["label"] == NUISANCE, held["clip"]).best(scores).sort(descending=True).values
    level = worst[min(round(_FALSE_EVENTS * count), len(worst) - 1)] + 1e-3
    arrival[-1, -1] -= level
    objects = _Bags(held["label"] == OBJECT, _tracks(held))
    lasting = objects.best(scores)[objects.sizes >= 5]
    for sensitivity in (0.1, 0.3, 0.5, 0.7, 0.9):
        false, found = ((each - level > threshold(sensitivity)).sum() for each in (worst, lasting))
        sys.stdout.write(f"sensitivity {sensitivity}: {false / count:.1%} of {count:.0f} clips have a false event, ")
        sys.stdout.write(f"{found / len(lasting):.1%} of {len(lasting)} tracks of objects are confirmed\n")

    held = looks[is_held_out & is_settled]
    scores = _scores(presence, _inputs(held))
    objects, others = (_Bags((held["label"] == OBJECT) == wanted, _tracks(held)) for wanted in (True, False))
    level = objects.mean(scores)[objects.sizes >= 10].quantile(_GIVEN_UP)
    presence[-1, -1] -= level
    sys.stdout.write(f"presence gives up {(others.mean(scores) < level).float().mean():.1%} of the other tracks\n")
    typical: Floats = np.median(looks["inputs"][looks["label"] == OBJECT], axis=0)
    return Classifier(arrival.numpy(), presence.numpy(), typical)
