import cv2
import numpy as np
import pytest

from agent.config import DetectionSettings
from agent.config.cameras import SourceSettings
from agent.pipeline import Pipeline
from agent.sources import Frame
from agent.sources.stacking import Stacker

SIZE = (96, 72)
RNG = np.random.default_rng(0)
COLOUR = cv2.resize(RNG.uniform(60, 190, (12, 16, 3)), SIZE).astype(np.uint8)
PATTERN = cv2.resize(RNG.uniform(-1, 1, (9, 12)), SIZE)


def stacked(times, kelvin):
    """Colour that shows nothing new, beside a thermal sensor in hundredths of a kelvin."""
    stacker, rng = Stacker([SourceSettings(source="a"), SourceSettings(source="b")]), np.random.default_rng(1)
    for index, t in enumerate(times):
        thermal = (100 * kelvin(t) + rng.normal(0, 4, PATTERN.shape)).astype(np.uint16)
        yield stacker.stack([Frame(image, t, index, SIZE) for image in (COLOUR, thermal)], t, index)


@pytest.mark.parametrize(("change", "spread"), [(30, 0), (-30, 0), (25, 12)])
def test_a_scene_that_warms_or_cools_gives_no_event_and_hides_no_one(change, spread):
    def kelvin(t):
        scene = 290 + 2 * PATTERN + (change + spread * PATTERN) * min(t / 7200, 1)
        if t > 7205:
            left = round((t - 7205) * 12)
            scene[25:60, left : left + 12] += 8 + spread
        return scene

    pipeline, starts = Pipeline(DetectionSettings()), []
    for frame in stacked([*range(0, 7200, 2), *np.arange(7200, 7211, 0.2)], kelvin):
        assert frame.t > 7205 or np.isin(frame.image[..., 3], (0, 255)).mean() < 0.01
        starts += [event.t for event in pipeline.process(frame).events if event.event_type in ("start", "tamper")]
    assert starts == [pytest.approx(7207, abs=2)]


def test_levels_that_a_first_frame_got_wrong_are_found_again_in_seconds():
    *_, last = stacked(range(10), lambda t: 290 + 2 * PATTERN if t else np.full_like(PATTERN, 310))
    assert 10 < last.image[..., 3].std() < 40


def test_a_stove_does_not_flatten_the_rest():
    scene = 290 + 2 * PATTERN
    scene[:12, :12] = 600
    (frame,) = stacked([0], lambda _: scene)
    assert frame.image[20:, :, 3].std() > 5
