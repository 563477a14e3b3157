import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.offline.batch.methods import Method
from agent.offline.batch.windows import DEFAULT_MEMORY_MB, MIN_FRAMES, WINDOWS_PER_STRETCH, WindowPlan
from agent.sources import Frame

VALUES = Method("scm-rpca", {}).values_within(DEFAULT_MEMORY_MB)

seeded = settings(derandomize=True, deadline=None, database=None)


def plan_for(width, height, bands, length):
    image = np.broadcast_to(np.uint8(0), (height, width, bands))
    return WindowPlan.for_frames_like(Frame(image, 0, 0, (width, height)), length, VALUES)


@seeded
@given(st.integers(0, 700), st.integers(1, 12))
def test_every_frame_is_in_one_window_and_no_window_is_tiny(length, most):
    plan = WindowPlan((1, 1), most)
    stretches = [list(stretch) for stretch in plan.stretches(range(length))]
    assert [frame for stretch in stretches for frame in stretch] == list(range(length))
    for stretch in stretches:
        windows = plan.windows(len(stretch))
        assert sorted(at for window in windows for at in window) == list(range(len(stretch)))
        assert len(windows) <= WINDOWS_PER_STRETCH + 1
        assert all(min(most // 2, length) <= len(window) <= most for window in windows)


@seeded
@given(st.integers(64, 8192), st.integers(64, 4320), st.integers(1, 32), st.none() | st.integers(1, 10**6))
def test_a_window_of_enough_frames_fits_the_budget(width, height, bands, length):
    plan = plan_for(width, height, bands, length)
    assert plan.frames * np.prod(plan.size) * bands <= VALUES
    assert plan.frames >= min(length or MIN_FRAMES, MIN_FRAMES)


def test_a_short_small_clip_is_one_window_at_its_own_size():
    plan = plan_for(344, 224, 1, 176)
    assert (plan.size, plan.windows(176)) == ((344, 224), [range(176)])
