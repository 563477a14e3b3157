import tracemalloc

import numpy as np
import pytest

from agent.offline.batch.methods import Method
from algorithms.lowrank import SOLVER_NAMES
from tests.agent.recordings import square_images

MEMORY_MB = 20


@pytest.mark.parametrize("name", SOLVER_NAMES)
def test_a_window_is_solved_within_the_memory_that_it_was_sized_for(name):
    method = Method.parse(f"{name},max_iterations=3")
    method.warm_up()
    frames = np.stack(square_images(count=method.values_within(MEMORY_MB) // (48 * 32 * 3), size=(48, 32), arrives=9))
    tracemalloc.start()
    try:
        _, masks = method.split(frames)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert masks.shape == frames.shape[:3]
    assert peak < 1.1 * MEMORY_MB * 1e6
