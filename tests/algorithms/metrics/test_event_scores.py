from hypothesis import given
from hypothesis import strategies as st

from algorithms.metrics import EventScore, Interval

intervals = st.lists(st.builds(lambda a, b: Interval(a, a + b), st.integers(0, 60), st.integers(0, 15)), max_size=8)


@given(intervals, intervals, st.integers(0, 3))
def test_matches_agree_with_trying_every_pair(events, labels, tolerance):
    def meet(a, b):
        return any(abs(x - y) <= tolerance for x in range(a.start, a.end + 1) for y in range(b.start, b.end + 1))

    score = EventScore.of(events, labels, 80, tolerance)
    assert list(score.false_events) == sorted(e for e in events if not any(meet(e, label) for label in labels))
    assert list(score.delays) == [
        min((max(e.start - label.start, 0) for e in events if meet(e, label)), default=None) for label in sorted(labels)
    ]


def test_a_worked_example():
    events = [Interval(12, 30), Interval(100, 118)]
    score = EventScore.of(events, [Interval(10, 20), Interval(25, 28), Interval(50, 60), Interval(70, 71)], 1800)
    assert (score.recall, score.false_per_hour, score.share_on) == (0.5, 2, 0.02)
    assert (score.median_delay, score.max_delay) == (1, 2)


def test_nothing_to_count_gives_no_figure():
    score = EventScore.of([], [], 0)
    assert {score.recall, score.false_per_hour, score.median_delay, score.max_delay, score.share_on} == {None}
