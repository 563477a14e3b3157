import numpy as np
import pytest

from algorithms.background import create
from algorithms.background.grassmann_tracker import GrassmannTracker
from algorithms.synthetic import Scene

SIZE, RANK = 300, 3


def random_basis(rng):
    return np.linalg.qr(rng.normal(size=(SIZE, RANK)))[0]


def observe(rng, planted):
    """Half of a vector's values, a tenth of them grossly wrong."""
    indices = rng.permutation(SIZE)[: SIZE // 2]
    values = (planted @ rng.normal(0, 3, RANK))[indices]
    return (values + (rng.random(len(values)) < 0.1) * rng.uniform(-3, 3, len(values))).astype(np.float32), indices


def distance(tracker, planted):
    """The sine of the largest principal angle."""
    return np.linalg.norm(planted - tracker.basis.T @ (tracker.basis @ planted), 2)


def literal_grasta(u, stream, step, levels, rho=20):
    """Dense float64 matrices, with nothing fused. Yields the fit, the basis and the level."""
    mu, level, last = 1, 0, np.zeros_like(u)
    for v, indices in stream:
        chi = np.eye(SIZE)[:, indices]
        u_omega, s, y = chi.T @ u, np.zeros(len(v)), np.zeros(len(v))
        for _ in range(10):
            w = np.linalg.pinv(u_omega) @ (v - s - y / rho)
            x = v - u_omega @ w - y / rho
            s = np.sign(x) * np.maximum(np.abs(x) - 1 / rho, 0)
            y = y + rho * (u_omega @ w + s - v)
        gamma = (np.eye(SIZE) - u @ u.T) @ chi @ y
        gradient = np.outer(gamma, w) / np.linalg.norm(np.outer(gamma, w))
        mu = max(mu - 1 + 2 / (1 + np.exp(np.sum(last * gradient) / 0.1)), 1)
        angle, last = step * 2.0**-level * 2 / (1 + mu), gradient
        if mu <= 1 and level > 0:
            mu, level = 3, level - 1
        elif mu > 15:
            mu, level = (7, level + 1) if level < levels else (15, level)
        fit, unit = u @ w, w / np.linalg.norm(w)
        u = u + np.outer((np.cos(angle) - 1) * u @ unit, unit) - np.sin(angle) * gradient
        yield fit, u, level


@pytest.mark.parametrize("seed", range(3))
def test_matches_the_literal_transcription(seed):
    rng = np.random.default_rng(seed)
    start, tracker = random_basis(rng), GrassmannTracker(SIZE, RANK, step=0.01, levels=2)
    tracker.basis[:] = start.T
    # Errors that flip sign make gradients oppose, and errors that persist make them agree.
    error, indices = rng.normal(0, 0.1, SIZE), np.arange(SIZE)[20:]
    signs = [1, -1] * 20 + [1] * 40
    stream = [((start @ [5, 2, 1] + sign * error)[indices].astype(np.float32), indices) for sign in signs]
    levels = []
    for observation, (fit, basis, level) in zip(stream, literal_grasta(start, stream, 0.01, 2), strict=True):
        tracker.update(*observation)
        np.testing.assert_allclose(tracker.low_rank, fit, atol=1e-3)
        np.testing.assert_allclose(tracker.basis.T, basis, atol=1e-4)
        assert tracker.level == level
        levels.append(level)
    assert (max(levels), levels[-1]) == (2, 0)


@pytest.mark.parametrize("seed", range(3))
def test_recovers_a_planted_subspace_and_follows_it_when_it_jumps(seed):
    rng, tracker = np.random.default_rng(seed), GrassmannTracker(SIZE, RANK, step=0.3, levels=5)
    tracker.basis[:] = random_basis(rng).T
    for planted in (random_basis(rng), random_basis(rng)):
        assert distance(tracker, planted) > 0.9
        for _ in range(2500):
            tracker.update(*observe(rng, planted))
        assert distance(tracker, planted) < 0.03


def test_the_basis_returns_to_orthonormal():
    model, frames = create("grasta"), [frame for _, frame, _ in Scene(size=(32, 24)).frames(1)]
    model.apply(frames[0])
    state = model.state()
    model.restore(state | {"basis": state["basis"] * np.float32(1.001)})
    for frame in frames * 12:
        model.apply(frame)
    basis = model.state()["basis"]
    np.testing.assert_allclose(basis @ basis.T, np.eye(RANK), atol=2e-5)


def test_a_ramp_of_light_is_not_foreground():
    model, frame = create("grasta"), Scene(size=(64, 48)).render(0)[0]
    model.apply(frame)
    shaded = (frame * np.linspace(1, 0.2, 64)[:, None]).astype(np.uint8)
    assert not model.apply(shaded).any()
    assert np.abs(model.background() - shaded.astype(float)).mean() < 4
