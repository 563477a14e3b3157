import numpy as np

from agent.sources import Frame
from agent.sources.live.temporal_median import TemporalMedian


def flat(value, side=4):
    full = np.full((8, 8), 255, np.uint8)
    return Frame(np.full((side, side), value, np.uint8), 0, 0, (8, 8), lambda: full)


def test_it_follows_a_lasting_change_but_not_a_brief_one_at_either_size():
    median = TemporalMedian()
    for second in range(110):
        median.add(flat(10 if second < 60 else 90 if second < 100 else 200), second)
        if second in (70, 109):
            assert median.frame().full_image().tolist() == [[10 if second == 70 else 90] * 8] * 8


def test_it_starts_again_when_the_picture_changes_size():
    median = TemporalMedian()
    median.add(flat(10), 0)
    median.add(flat(20, side=2), 0.1)
    assert median.frame().image.tolist() == [[20, 20], [20, 20]]
