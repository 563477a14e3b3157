"""What every built-in model promises."""

import inspect

import numpy as np
import pytest

from algorithms.background import MODEL_NAMES, BackgroundModel, ModelError, create
from algorithms.metrics import Confusion
from algorithms.synthetic import Scene, Walker

RESEEDED = ("mog2", "knn")  # OpenCV cannot export their state.

pytestmark = pytest.mark.parametrize("name", MODEL_NAMES)


def scene(bands=3, bits=8):
    walker = Walker([(1.2, -0.1, 0.9), (2.4, 1.1, 0.9)], height=0.6, spectrum=([250, 10, 245] * 11)[:bands])
    return Scene(size=(96, 72), bands=bands, bits=bits, walkers=[walker])


def trained(name):
    model = create(name)
    for t, frame, _ in scene().frames(1.2):
        model.apply(frame, t)
    return model


@pytest.mark.parametrize(
    ("bands", "bits", "dtype"),
    [(1, 8, "u1"), (3, 8, "u1"), (7, 8, "u1"), (32, 8, "u1"), (2, 16, "u2"), (3, 12, "u2"), (3, 8, "f4"), (1, 8, "f8")],
)
def test_finds_a_walker_and_the_background_in_any_layout(name, bands, bits, dtype):
    place, model, counts = scene(bands, bits), create(name), Confusion()
    white = 1 if dtype[0] == "f" else 2**bits - 1
    scale = white / (2**bits - 1)
    for t, image, truth in place.frames(2):
        frame = (image * scale).astype(dtype)
        frame.flags.writeable = t > 1.2  # Decoders hand out read-only frames.
        mask = model.apply(frame, t)
        assert (mask.shape, mask.dtype) == (truth.shape, np.uint8)
        assert np.isin(mask, (0, 255)).all()
        np.testing.assert_array_equal(frame, (image * scale).astype(dtype))
        if t > 1.4:
            counts += Confusion.of(mask, truth)
    background = model.background()
    assert isinstance(model, BackgroundModel)
    assert counts.f_measure > 0.6
    assert (background.shape, background.dtype) == (frame.shape, frame.dtype)
    assert np.median(np.abs(background - scale * place.background())) < 0.03 * white


@pytest.mark.parametrize("shape", [(1, 1), (1, 9, 3), (9, 1, 1), (3, 2, 4), (17, 33, 3)])
def test_takes_tiny_and_odd_sizes(name, shape):
    model = create(name)
    for frame in np.random.default_rng(0).integers(0, 256, (4, *shape), np.uint8):
        assert model.apply(frame).shape == shape[:2]
    assert model.background().shape == shape


def test_two_models_fed_in_turn_give_the_same_masks_in_new_arrays(name):
    first, second = create(name), create(name)
    pairs = [(first.apply(f, t), second.apply(np.asfortranarray(f), t)) for t, f, _ in scene().frames(2)]
    assert all(np.array_equal(*pair) for pair in pairs)
    assert not np.shares_memory(pairs[-1][0], pairs[-2][0])


def test_values_that_are_not_finite_do_not_poison_the_state(name):
    model = create(name)
    for t, image, truth in scene().frames(2):
        frame = image / np.float32(255)
        if t in (0, 0.4):
            frame[5, 5:8] = [np.nan, np.inf, -np.inf]
        counts = Confusion.of(model.apply(frame, t), truth)
    assert counts.f_measure > 0.6
    assert np.isfinite(model.background()).all()


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (np.zeros(5, np.uint8), "height, width"),
        (np.zeros((0, 4, 3), np.uint8), "height, width"),
        (np.zeros((4, 4), np.int64), "int64"),
        (np.zeros((4, 4, 33), np.uint8), "32 bands"),
        (None, "height, width"),
    ],
)
def test_a_bad_frame_is_refused_by_its_cause(name, frame, cause):
    with pytest.raises(ModelError, match=cause):
        create(name).apply(frame)


@pytest.mark.parametrize("frame", [np.zeros((72, 95, 3), np.uint8), np.zeros((72, 96, 3), np.uint16)])
def test_a_change_of_layout_is_refused(name, frame):
    with pytest.raises(ModelError, match=r"learned \(72, 96, 3\) uint8"):
        trained(name).apply(frame)


def test_there_is_no_background_before_a_frame(name):
    with pytest.raises(ModelError, match="no frame"):
        create(name).background()


@pytest.mark.parametrize("value", ["plenty", float("nan"), -(10**400)], ids=["text", "nan", "negative"])
def test_every_parameter_refuses_nonsense_by_name(name, value):
    for parameter in inspect.signature(type(create(name))).parameters:
        with pytest.raises(ModelError, match=parameter):
            create(name, **{parameter: value})


def test_a_saved_model_carries_on(name, tmp_path):
    original, restored = trained(name), create(name)
    np.savez(tmp_path / "state.npz", **original.state())
    with np.load(tmp_path / "state.npz", allow_pickle=False) as state:
        restored.restore(state)
    np.testing.assert_allclose(restored.background(), original.background(), atol=1)
    for t in np.arange(1.2, 1.8, 0.04):
        frame, _ = scene().render(t)
        assert np.mean(restored.apply(frame, t) != original.apply(frame, t)) <= (0.02 if name in RESEEDED else 0)


def test_a_damaged_state_is_refused(name):
    state = trained(name).state()
    largest = max(state, key=lambda key: state[key].size)
    for damaged, cause in (
        (state | {"model": np.array("other")}, "from other"),
        (state | {largest: state[largest].ravel()[1:]}, largest),
        ({key: value for key, value in state.items() if key != largest}, "lacks"),
    ):
        with pytest.raises(ModelError, match=cause):
            create(name).restore(damaged)
