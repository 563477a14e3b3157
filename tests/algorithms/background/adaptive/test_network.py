"""The compiled forward pass, beside a plain one."""

from importlib.resources import files

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from algorithms.background.adaptive.features import PLANES
from algorithms.background.adaptive.grid import TILE
from algorithms.background.adaptive.network import LAYERS, Network, shipped_weights


def enlarged(mask, factor):
    return mask.repeat(factor, 0).repeat(factor, 1)


def plain_forward(weights, features, active):
    """(rows, columns, 2) logits, in float64."""
    squares = active.reshape(len(active) // 2, 2, -1, 2).any((1, 3))
    masks = [enlarged(active, 8), enlarged(active, 4), enlarged(active, 2), enlarged(squares, 2), squares]
    maps = {"features": features.transpose(1, 2, 0).astype(float)}
    for layer in LAYERS:
        kernel = weights[layer.name]
        size, stride = kernel.shape[2], 2 if layer.kind == "down" else 1
        padded = np.pad(maps[layer.source], [((size - 1) // 2,) * 2] * 2 + [(0, 0)])
        windows = sliding_window_view(padded, (size, size), (0, 1))[::stride, ::stride]
        x = np.einsum("yxikl,oikl->yxo", windows, kernel) + weights[f"{layer.name}.bias"]
        if layer.kind == "up":
            x = x.reshape(*x.shape[:2], 2, 2, -1).swapaxes(1, 2).reshape(2 * len(x), 2 * x.shape[1], -1)
        x = x + maps.get(layer.skip, 0)
        maps[layer.name] = (np.maximum(x, 0) if layer.rectified else x) * masks[layer.level][..., None]
    return maps["logits"]


def compiled_forward(network, features, active):
    network.features[:, :-1] = features
    network.run(active.astype(np.uint8))
    return network.logits[1:-1, 1:-1, :2] * enlarged(active, TILE)[..., None]


@pytest.mark.parametrize("tiles", [(2, 2), (4, 6)])
def test_matches_a_plain_forward_pass_whichever_tiles_were_active_before(tiles):
    rng, network = np.random.default_rng(0), Network(tiles, shipped_weights())
    for share in (1, 0.5, 0.1, 0, 0.7):
        features, active = rng.random((len(PLANES), TILE * tiles[0], TILE * tiles[1])), rng.random(tiles) < share
        expected = plain_forward(shipped_weights(), features, active)
        assert expected.any() == active.any()
        np.testing.assert_allclose(compiled_forward(network, features, active), expected, rtol=1e-3, atol=2e-3)


def test_the_weights_are_small():
    assert len(files("algorithms.background.adaptive").joinpath("weights.npz").read_bytes()) < 300_000
