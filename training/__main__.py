"""Train the default model's network on generated clips, and write its weights."""

import argparse
import sys
from collections import Counter
from pathlib import Path
from time import process_time
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from algorithms.background import adaptive
from algorithms.background.adaptive.features import PLANES
from algorithms.background.adaptive.grid import TILE
from algorithms.background.adaptive.network import Weights
from training.clips import Mix
from training.examples import Example, watch
from training.textures import Textures
from training.unet import WIDTHS, Muon, UNet, enlarge

_HARDER = Mix(
    grey=0.38, water=0.15, leaves_in_front=0.1, loiterer=0.3, slow_loiterer=0.14, wall_shadows=0.25, glossy_floor=0.15,
    false_masks=0.08,
)  # fmt: skip
_PLAINER = _HARDER._replace(silhouettes=0.14, weather=0.21, wall_shadows=0.2)
_HAUNTED = _PLAINER._replace(loiterer=0.15, slow_loiterer=0.03, shimmer=0.18, phantoms=0.22)
_WIDEST = _HAUNTED._replace(
    loiterer=0.25, slow_loiterer=0.1, silhouettes=0.1, shimmer=0.12, phantoms=0.15, distant=0.12, stray_shadows=0.2,
    own_lights=0.05, blinds=0.05,
)  # fmt: skip


class Stage(NamedTuple):
    mix: Mix
    steps: int
    pace: tuple[float, float]
    """The share of the full learning rate at its start and at its end."""
    parents: tuple[int, ...]
    """It starts from the mean of these stages' weights. Each errs in its own way, and a mean does better than any."""


_STAGES = (
    Stage(Mix(), 13_000, (1.02, 0.74), ()),
    Stage(_HARDER, 6_000, (0.74, 0.61), (0,)),
    Stage(_PLAINER, 17_000, (0.61, 0.24), (1,)),
    Stage(_HAUNTED, 10_000, (0.24, 0.02), (2,)),
    Stage(_WIDEST, 15_000, (0.4, 0.3), (1, 2, 3)),
    Stage(_WIDEST, 15_000, (0.3, 0.18), (4,)),
    Stage(_WIDEST, 15_000, (0.18, 0.02), (5,)),
)
_SHIPPED = {1: 1, 2: 1, 3: 1, 5: 6, 6: 3}
"""The stages whose mean is shipped, and their weights in it."""

_BATCH, _NEW_PER_STEP, _FIRST_EXAMPLES, _MOST_EXAMPLES = 16, 2.8, 400, 24_000
_STEPS_PER_ROUND, _STEPS_PER_REPORT = 50, 1000
_RATE, _BIAS_RATE = 0.008, 0.002
_AVERAGE_RATE = 0.04  # The weights that are written are a running mean over the rounds.


def _mean(paths: list[Path]) -> Weights:
    """A file may be named several times, and then counts as often."""
    stored = [dict(np.load(path)) for path in paths]
    return {name: np.mean([each[name] for each in stored], 0, np.float32) for name in stored[0]}


def _write(path: Path, weights: Weights) -> None:
    np.savez(path, allow_pickle=False, **{name: array.astype(np.float16) for name, array in weights.items()})


def _batch(rng: np.random.Generator, pool: list[Example]) -> tuple[Tensor, Tensor, Tensor]:
    chosen = [pool[index] for index in rng.integers(len(pool), size=_BATCH)]
    features, active, targets = (torch.from_numpy(np.stack(part)) for part in zip(*chosen, strict=True))
    if rng.random() < 0.5:
        features, active, targets = features.flip(2), active.flip(2), targets.flip(2)
    features = features.float()
    # One goes without the last mask, so that the network does not come to lean on it.
    features[0, ..., PLANES.index("last_foreground")] = 0
    return features, active.float(), targets.permute(0, 3, 1, 2).contiguous() / 255


def _loss(logits: Tensor, active: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy, and one less the F-measure of each example, which makes small objects count."""
    logits, shown = logits.contiguous(), enlarge(active, TILE)[:, None]
    entropy = functional.binary_cross_entropy_with_logits(logits, targets, shown, reduction="none").mean((0, 2, 3))
    found, truth = logits[:, 0].sigmoid() * shown[:, 0], targets[:, 0] * shown[:, 0]
    f_measure = (2 * (found * truth).sum((1, 2)) + 30) / ((found + truth).sum((1, 2)) + 30)
    return entropy[0] + 0.3 * entropy[1] + 0.3 * (1 - f_measure.mean())


def train(stage: Stage, seed: int, widths: list[int], parents: list[Path], output: Path) -> None:
    torch.manual_seed(seed)
    rng, network = np.random.default_rng(seed), UNet(widths)
    if parents:
        network.load(_mean(parents))
    textures = Textures(rng, min(20 + stage.steps // 10, 600))
    muon = Muon(kernel for name, kernel in network.kernels.items() if name != "logits")
    adam = torch.optim.Adam([*network.biases.values(), network.kernels["logits"]], fused=True)
    average = network.export()
    pool, made, losses = list[Example](), 0, list[float]()
    for step, pace in enumerate(np.linspace(*stage.pace, stage.steps).tolist()):
        if step % _STEPS_PER_ROUND == 0:
            weights = network.export()
            share = max(_AVERAGE_RATE, 0 if parents else min(10 * _STEPS_PER_ROUND / (step + 1), 1))
            average = {name: own + share * (weights[name] - own) for name, own in average.items()}
            while made < _FIRST_EXAMPLES + _NEW_PER_STEP * step:
                examples = list(watch(rng, textures, weights, stage.mix))
                pool, made = pool + examples, made + len(examples)
            # Old examples show the errors of a network that is gone.
            pool = pool[-min(_FIRST_EXAMPLES + made // 2, _MOST_EXAMPLES) :]
        features, active, targets = _batch(rng, pool)
        loss = _loss(network(features, active), active, targets)
        torch.autograd.backward(loss)
        warmed = min((step + 1) / 100, pace)
        adam.param_groups[0]["lr"] = _BIAS_RATE * warmed
        muon.step(_RATE * warmed)
        adam.step()
        adam.zero_grad()
        losses.append(loss.item())
        if (step + 1) % _STEPS_PER_REPORT == 0 or step + 1 == stage.steps:
            _write(output, average)
            sys.stdout.write(f"step {step + 1}: loss {np.mean(losses):.4f}, {made} examples, {process_time():.0f} s\n")
            sys.stdout.flush()
            losses.clear()


def main() -> None:
    parser = argparse.ArgumentParser("python -m training", description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the number of steps")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--widths", type=int, nargs=len(WIDTHS), default=WIDTHS, help="channels, in multiples of 8")
    parser.add_argument("--output", type=Path, default=Path(adaptive.__file__).with_name("weights.npz"))
    parser.add_argument(
        "--checkpoints", type=Path, default=Path("dist/training"), help="a folder for each stage's result"
    )
    parser.add_argument("--stage", type=int, default=0, help="resume at this stage, counted from 0")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    options.checkpoints.mkdir(parents=True, exist_ok=True)
    results = [options.checkpoints / f"stage{stage}.npz" for stage in range(len(_STAGES))]
    for number, stage in list(enumerate(_STAGES))[options.stage :]:
        scaled, parents = stage._replace(steps=round(options.scale * stage.steps)), [results[n] for n in stage.parents]
        train(scaled, options.seed + number, options.widths, parents, results[number])
    _write(options.output, _mean([results[number] for number in Counter(_SHIPPED).elements()]))


if __name__ == "__main__":
    main()
