import numpy as np
import pytest

from algorithms.synthetic import Scene, add_walker
from algorithms.synthetic.disturbances import DISTURBANCES, disturb


def footage(seconds=4, fps=5, size=(64, 48), **options):
    return list(Scene(1, size, fps=fps, noise=0, **options).frames(seconds))


def same(a, b):
    return len(a) == len(b) and all(x[0] == y[0] and np.array_equal(x[1], y[1]) for x, y in zip(a, b, strict=True))


@pytest.mark.parametrize("name", DISTURBANCES)
@pytest.mark.parametrize(("bands", "bits"), [(1, 8), (2, 16), (3, 8), (7, 12)])
def test_any_footage_is_disturbed_repeatably_and_keeps_its_format(name, bands, bits):
    clean = list(add_walker(footage(bands=bands, bits=bits), 0.05))
    for _, frame, truth in clean:
        frame.flags.writeable = truth.flags.writeable = False
    shots = list(disturb(clean, name, 1, 3, 1, 2))
    assert not same(shots, clean)
    assert same(shots, list(disturb(clean, name, 1, 3, 1, 2)))
    assert same(clean, list(disturb(clean, name, 0, 3, 1, 2)))
    assert np.all(np.diff([t for t, _, _ in shots]) > 0)
    assert {(frame.shape, frame.dtype) for _, frame, _ in shots} == {(clean[0][1].shape, clean[0][1].dtype)}
    assert max(frame.max() for _, frame, _ in shots) < 2**bits
    scenery = ("web", "water", "foliage")
    assert same(shots[:5], clean[:5]) == (name not in (*scenery, "infrared_off"))
    assert same(shots[-5:], clean[-5:]) == (name not in (*scenery, "infrared_on", "knock"))


@pytest.mark.parametrize("name", ["lamp_on", "exposure", "cloud", "sun_patch", "snow", "water", "foliage", "shake"])
def test_the_frame_rate_does_not_change_what_happens(name):
    slow, fast = (list(disturb(footage(2, fps), name, start=0.4)) for fps in (5, 25))
    assert same(slow, fast[::5])


@pytest.mark.parametrize("name", ["shake", "knock"])
def test_the_truth_moves_with_the_view(name):
    square = np.zeros((120, 160), np.uint8)
    square[40:80, 60:100] = 255
    shots = list(disturb([(t / 5, square, square) for t in range(10)], name, 1))
    assert max(np.mean(truth != square) for _, _, truth in shots) > 0.01
    assert max(np.mean((frame > 127) != (truth > 0)) for _, frame, truth in shots) < 0.005


def test_infrared_has_no_colour_and_brightens_leaves_more_than_stone():
    def night(colour):
        return next(
            disturb([(5, np.full((48, 64, 3), colour, np.uint8), np.zeros((48, 64), np.uint8))], "infrared_on")
        )[1]

    leaves, stone = night((52, 112, 70)), night((92, 92, 92))
    assert not np.ptp(leaves, axis=2).any()
    assert leaves.mean() > 1.3 * stone.mean()


@pytest.mark.parametrize("share", [0.003, 0.02, 0.08])
def test_a_walker_covers_the_share_asked_for(share):
    shots = list(add_walker(footage(5, size=(320, 240)), share, start=1, duration=4))
    assert not any(truth.any() for _, _, truth in shots[:5])
    assert np.median([np.mean(truth > 0) for _, _, truth in shots[5:]]) == pytest.approx(share, rel=0.12)


@pytest.mark.parametrize(
    ("arguments", "cause"), [(("fog",), "fog"), (("rain", 2), "strength"), (("rain", 1, 0, 0, 0), "duration")]
)
def test_a_bad_argument_is_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        disturb([], *arguments)


@pytest.mark.parametrize("name", ["lamp_on", "cloud", "sun_patch", "water", "foliage", "knock"])
def test_the_size_does_not_change_what_happens(name):
    def change(size):
        shot = (3, *Scene(size=size, noise=0).render(0))
        difference = next(disturb([shot], name))[1] - shot[1].astype(float)
        return difference.reshape(30, size[1] // 30, 40, -1, 3).mean(axis=(1, 3)).ravel()

    assert np.corrcoef(change((160, 120)), change((320, 240)))[0, 1] > 0.9
