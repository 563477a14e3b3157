"""The network of `algorithms.background.adaptive.network` in torch, and its optimiser."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from algorithms.arrays import Floats
from algorithms.background.adaptive.features import PLANES
from algorithms.background.adaptive.network import LAYERS, Weights

WIDTHS = (8, 16, 24, 48, 48)
"""Channels at each level."""

_CENTRE, _SCALE = 0.25, 4.0  # Bring the features to about zero mean and unit variance. The export folds them in.


class UNet(nn.Module):
    def __init__(self, widths: Sequence[int] = WIDTHS) -> None:
        super().__init__()
        channels = {"features": len(PLANES)}
        self.kernels, self.biases = nn.ParameterDict(), nn.ParameterDict()
        for layer in LAYERS:
            channels[layer.name] = {"logits": 2, "decode1": widths[0]}.get(layer.name, widths[layer.level])
            size = {"down": 2, "up": 1, "same": 3 if layer.level else 1}[layer.kind]
            outputs, inputs = channels[layer.name] * (4 if layer.kind == "up" else 1), channels[layer.source]
            spread = (0.5 if layer.skip else 1.2) / (inputs * size * size) ** 0.5
            self.kernels[layer.name] = nn.Parameter(spread * torch.randn(outputs, size, size, inputs))
            self.biases[layer.name] = nn.Parameter(torch.full((outputs,), -2.0 if layer.name == "logits" else 0.0))

    def forward(self, features: Tensor, active: Tensor) -> Tensor:
        """(n, 2, rows, columns) logits, from (n, rows, columns, planes) features and (n, rows, columns) of tiles."""
        coarse = functional.max_pool2d(active, 2)
        masks = {1: enlarge(active, 4), 2: enlarge(active, 2), 3: enlarge(coarse, 2), 4: coarse}
        maps = {"features": features.sub_(_CENTRE).mul_(_SCALE).permute(0, 3, 1, 2)}
        for layer in LAYERS:
            kernel = self.kernels[layer.name].permute(0, 3, 1, 2)
            stride, padding = 1 + (layer.kind == "down"), (kernel.shape[2] - 1) // 2
            x = functional.conv2d(maps[layer.source], kernel, self.biases[layer.name], stride, padding)
            if layer.kind == "up":
                n, _, rows, columns = x.shape
                x = x.permute(0, 2, 3, 1).reshape(n, rows, columns, 2, -1).transpose(2, 3)
                x = x.reshape(n, 2 * rows, 2 * columns, -1).permute(0, 3, 1, 2)
            if layer.skip:
                x = x + maps[layer.skip]
            # The other maps are read at their own positions only, so their inactive ones never matter.
            if layer.level and layer.name not in ("encode1", "decode1", "decode2"):
                x = x * masks[layer.level][:, None]
            maps[layer.name] = x.relu_() if layer.rectified else x
        return maps["logits"]

    @torch.no_grad()
    def load(self, weights: Weights) -> None:
        """The inverse of `export`."""
        for layer in LAYERS:
            kernel, bias = torch.tensor(weights[layer.name]), torch.tensor(weights[f"{layer.name}.bias"])
            if layer.source == "features":
                kernel, bias = kernel / _SCALE, bias + _CENTRE * kernel.sum((1, 2, 3))
            self.kernels[layer.name].copy_(kernel.permute(0, 2, 3, 1))
            self.biases[layer.name].copy_(bias)

    @torch.no_grad()
    def export(self) -> Weights:
        weights: dict[str, Floats] = {}
        for layer in LAYERS:
            kernel, bias = self.kernels[layer.name].permute(0, 3, 1, 2), self.biases[layer.name]
            if layer.source == "features":
                kernel, bias = _SCALE * kernel, bias - _SCALE * _CENTRE * kernel.sum((1, 2, 3))
            weights |= {layer.name: kernel.numpy().copy(), f"{layer.name}.bias": bias.numpy().copy()}
        return weights


def enlarge(mask: Tensor, factor: int) -> Tensor:
    return mask.repeat_interleave(factor, 1).repeat_interleave(factor, 2)


class Muon:
    """Momentum whose steps are made orthogonal (Jordan et al. 2024). torch's own uses bfloat16, which CPUs emulate."""

    def __init__(self, kernels: Iterable[Tensor]) -> None:
        self._momenta = [(kernel, torch.zeros_like(kernel)) for kernel in kernels]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for kernel, momentum in self._momenta:
            assert kernel.grad is not None
            momentum.lerp_(kernel.grad, 0.08)
            x = kernel.grad.lerp(momentum, 0.92).flatten(1)
            tall = x.shape[0] > x.shape[1]
            x = (x.T if tall else x) / (x.norm() + 1e-12)
            for _ in range(5):
                gram = x @ x.T
                x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
            x = x.T * (x.shape[1] / x.shape[0]) ** 0.5 if tall else x
            kernel.mul_(1 - 0.03 * rate).sub_(x.reshape(kernel.shape), alpha=rate)
            kernel.grad = None
