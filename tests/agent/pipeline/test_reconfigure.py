import numpy as np
import pytest

from agent.config import DetectionSettings, revise
from agent.messages import LineCounts
from agent.pipeline import Pipeline
from agent.sources import Frame
from algorithms.background import create
from algorithms.errors import ModelError
from algorithms.synthetic import demo_scene

SIZE = (160, 120)
ALL = [[0, 0], [1, 0], [1, 1], [0, 1]]
CORNER = [[0, 0], [0.1, 0], [0.1, 0.1]]
LEFT = [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]
LINE = [[0.5, 1], [0.5, 0]]
FRAMES = [Frame(image, t, i, SIZE) for i, (t, image, _) in enumerate(demo_scene(size=SIZE, fps=10).frames(5))]


def changed(pipeline, **changes):
    return revise(pipeline.settings, changes, "the test")


def mid_visit(model=None, **settings):
    """A pipeline with an open event, and the frames that follow."""
    pipeline, frames = Pipeline(DetectionSettings(zones={"all": ALL}, **settings), model=model), iter(FRAMES)
    assert any(pipeline.process(frame).motion for frame in frames)
    return pipeline, frames


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"zones": {"all": ALL, "corner": CORNER}, "lines": {"gate": LINE}},
        {"sensitivity": 0.6, "hold": 30.0, "ignore": {"corner": CORNER}},
        {"min_area": 0.002, "max_area": 0.9, "min_duration": 1.0},
        {"off_delay": 1.0, "max_duration": 60.0, "tamper": False, "max_pixels": 100_000},
    ],
)
def test_tracks_dwell_times_and_the_event_run_on(changes):
    (pipeline, frames), (untouched, _) = mid_visit(), mid_visit()
    states = pipeline.states
    assert pipeline.reconfigure(changed(pipeline, **changes)) == []
    assert changes or pipeline.states is states
    frame = next(frames)
    got, expected = pipeline.process(frame), untouched.process(frame)
    assert got.event_id == expected.event_id == "1"
    assert [(each.track, each.dwell) for each in got.objects] == [(each.track, each.dwell) for each in expected.objects]


@pytest.mark.parametrize(
    "changes", [{"min_area": 0.4}, {"max_area": 0.002}, {"min_duration": 9.0}, {"ignore": {"all": ALL}}]
)
def test_new_limits_are_in_force(changes):
    pipeline = Pipeline(DetectionSettings())
    pipeline.process(FRAMES[0])
    pipeline.reconfigure(changed(pipeline, **changes))
    assert not any(pipeline.process(frame).motion for frame in FRAMES[1:])


@pytest.mark.parametrize(
    ("changes", "reason"), [({"off_delay": 0.1}, "quiet"), ({"max_duration": 1.0}, "max_duration")]
)
def test_new_times_apply_to_the_open_event(bright_pipeline, film, changes, reason):
    pipeline, frames = bright_pipeline(min_duration=0), film("#" + "." * 15)
    pipeline.process(frames[0])
    pipeline.reconfigure(changed(pipeline, **changes))
    assert [event.reason for frame in frames[1:] for event in pipeline.process(frame).events][-1] == reason


@pytest.mark.parametrize("is_given", [False, True])
def test_a_new_privacy_region_leaves_no_trace_of_what_it_hides(is_given):
    states = []
    for secret in (40, 220):
        pipeline = Pipeline(DetectionSettings(), model=create("adaptive") if is_given else None)
        for frame in FRAMES[:10]:
            image = frame.image.copy()
            image[20:90, 10:60] = secret
            pipeline.process(Frame(image, frame.t, frame.index, SIZE))
        pipeline.reconfigure(changed(pipeline, privacy={"left": LEFT}))
        with pytest.raises(ModelError):
            pipeline.state()
        assert not pipeline.process(FRAMES[10]).frame.image[:, :80].any()
        states.append(pipeline.state())
    np.testing.assert_equal(*states)


@pytest.mark.parametrize("changes", [{"privacy": {"left": LEFT}}, {"model": "mog2"}, {"max_pixels": 5000}])
def test_what_starts_the_model_again_ends_the_event(changes):
    pipeline, frames = mid_visit()
    (end,) = pipeline.reconfigure(changed(pipeline, **changes))
    assert (end.event_type, end.id, end.reason, pipeline.states.motion) == ("end", "1", "relearn", False)
    assert "model" in changes or len(end.objects) == 0
    assert pipeline.process(next(frames)).working_mask.shape[::-1] == pipeline.working_size(*SIZE)


def test_a_bad_model_changes_nothing():
    pipeline, frames = mid_visit()
    before = pipeline.settings
    with pytest.raises(ModelError, match="unknown model"):
        pipeline.reconfigure(changed(pipeline, model="nonsense", zones={}))
    assert pipeline.settings is before
    assert pipeline.process(next(frames)).states.zones == {"all": True}


def test_counts_can_be_set_and_last_as_long_as_their_line():
    pipeline = Pipeline(DetectionSettings(lines={"gate": LINE}))
    pipeline.count_from({"gate": (counts := LineCounts(left=3))})
    pipeline.adjust(lines={"gate": LINE, "other": LINE})
    assert pipeline.states.lines == {"gate": counts, "other": LineCounts()}
    pipeline.adjust(lines={})
    assert pipeline.states.lines == {}
    pipeline.adjust(lines={"gate": LINE})
    assert pipeline.states.lines["gate"].left == 0


def test_a_command_outlasts_relearn_and_the_models_own_parameter():
    def masks(pipeline):
        pipeline.relearn()
        return [pipeline.process(frame).working_mask for frame in FRAMES[:30]]

    settings = DetectionSettings().model_copy(update={"model": "adaptive,sensitivity=0.9"})
    commanded = Pipeline(settings)
    assert commanded.settings.sensitivity == 0.9
    commanded.adjust(sensitivity=0.5)
    usual = masks(Pipeline(DetectionSettings()))
    assert np.array_equal(masks(commanded), usual)
    assert np.array_equal(masks(Pipeline(settings.model_copy(update={"sensitivity": 0.5}))), usual)
    assert not np.array_equal(masks(Pipeline(settings)), usual)


def test_relearn_keeps_a_model_that_was_passed_in_and_starts_it_again():
    pipeline, _ = mid_visit(model := create("adaptive", sensitivity=0.7))
    pipeline.relearn()
    pipeline.process(Frame(view := 255 - FRAMES[0].image, 9, 90, SIZE))
    assert np.abs(model.background() - view.astype(float)).mean() < 8
    assert pipeline.settings.sensitivity == model.sensitivity == 0.7
