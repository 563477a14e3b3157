from hypothesis import given, settings
from hypothesis import strategies as st

from agent.sources.video.timeline import Timeline


def place_all(stamps):
    return list(map(Timeline(fps=10).place, stamps))


@settings(derandomize=True, deadline=None)
@given(st.lists(st.none() | st.floats(-1e5, 1e5), min_size=1))
def test_time_starts_at_zero_and_never_decreases(stamps):
    times = place_all(stamps)
    assert times[0] == 0
    assert times == sorted(times)


def test_a_clock_that_starts_again_is_followed_from_there():
    assert place_all([50, 55, 0, 2]) == [0, 5, 5.1, 7.1]


def test_disorder_does_not_add_up():
    assert place_all([0, 0.2, 0.1, 0.4, 0.3, 0.5])[-1] == 0.5


def test_frames_without_stamps_take_the_nominal_interval():
    assert place_all([None, None, 7, None]) == [0, 0.1, 0.2, 0.3]
