"""The generator needs nothing more than the product does. The rest needs the extra `training`."""

import numpy as np
import pytest

from algorithms.background.adaptive.features import PLANES
from algorithms.background.adaptive.grid import TILE
from algorithms.background.adaptive.network import Network, shipped_weights
from tests.algorithms.background.adaptive.test_network import compiled_forward, enlarged
from training.clips import Mix
from training.examples import watch
from training.textures import Textures

MIX = Mix(slow_loiterer=0.2, wall_shadows=0.2, glossy_floor=0.2, false_masks=0.2)


def examples(seed, clips):
    rng = np.random.default_rng(seed)
    textures = Textures(rng, 4)
    return [example for _ in range(clips) for example in watch(rng, textures, shipped_weights(), MIX)]


def test_a_seed_fixes_the_examples():
    first, again, other = (np.array([each.features for each in examples(seed, 3)]) for seed in (1, 1, 2))
    assert len(first)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_examples_are_bounded_and_their_labels_lie_on_the_residuals():
    features, _, targets = map(np.array, zip(*examples(0, 30), strict=True))
    residual, inside = np.abs(features[..., PLANES.index("residual")].astype(float)), targets[..., 0] > 127
    assert np.abs(features).max() <= 1
    assert 0.02 < inside.mean() < 0.5
    assert targets[..., 1].any()
    assert residual[inside].mean() > 2 * residual[~inside].mean()


def test_the_exported_network_computes_what_was_trained():
    torch = pytest.importorskip("torch")
    from training.unet import UNet

    torch.manual_seed(0)
    rng, trained = np.random.default_rng(0), UNet()
    for bias in trained.biases.values():
        bias.data.normal_(0, 0.3)
    features, active = rng.random((len(PLANES), 4 * TILE, 6 * TILE), np.float32), rng.random((4, 6)) < 0.4
    logits = trained(torch.tensor(features).permute(1, 2, 0)[None], torch.tensor(active)[None].float())
    expected = logits[0].permute(1, 2, 0).detach().numpy() * enlarged(active, TILE)[..., None]
    found = compiled_forward(Network(active.shape, trained.export()), features, active)
    np.testing.assert_allclose(found, expected, atol=1e-3)
