import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.sources import Frame

RIGHT_HALF = [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]
UPWARDS = [[0.5, 0.9], [0.5, 0.4]]


def visit(pipeline, footings, first=0):
    """Observations of a figure that stands at each (x, y) of a 200x100 picture in turn, ten a second."""
    observations = []
    for index, (x, y) in enumerate(footings, first):
        image = np.zeros((100, 200), np.uint8)
        image[y - 15 : y, x - 3 : x + 4] = 255
        observations.append(pipeline.process(Frame(image, index / 10, index, (200, 100))))
    return observations


def level(xs):
    return [(x, 70) for x in xs]


def test_a_zone_is_on_while_someone_stands_in_it_and_tells_the_dwell_time(bright_pipeline):
    pipeline = bright_pipeline(min_duration=0, zones={"path": RIGHT_HALF})
    seen = visit(pipeline, level([50] * 5 + [150] * 10 + [50] * 8))
    assert [each.states.zones["path"] for each in seen] == [False] * 5 + [True] * 15 + [False] * 3
    assert seen[14].objects[0].dwell == {"path": pytest.approx(0.9)}
    events = [event for each in seen for event in each.events]
    assert [(event.event_type, event.zones, event.entered_zones) for event in events] == [
        ("start", (), ()),
        ("update", ("path",), ("path",)),
        ("update", (), ("path",)),
    ]


@given(st.lists(st.integers(98, 102), max_size=60))
def test_jitter_on_an_edge_flaps_no_zone_and_counts_one_crossing(bright_pipeline, jitter):
    pipeline = bright_pipeline(min_duration=0, zones={"path": RIGHT_HALF}, lines={"gate": UPWARDS})
    seen = visit(pipeline, level([60, *jitter, 140]))
    assert [state for state, _ in itertools.groupby(each.states.zones["path"] for each in seen)] == [False, True]
    assert (pipeline.states.lines["gate"].left, pipeline.states.lines["gate"].right) == (0, 1)


@given(st.lists(st.integers(10, 95) | st.integers(105, 190), min_size=1, max_size=30))
def test_every_change_of_side_is_counted_and_reported_once(bright_pipeline, xs):
    pipeline = bright_pipeline(min_duration=0, lines={"gate": UPWARDS})
    events = [event for each in visit(pipeline, level(xs)) for event in each.events] + pipeline.finish("shutdown")
    expected = [side for side, _ in itertools.groupby("right" if x > 100 else "left" for x in xs)][1:]
    assert [crossing.direction for event in events for crossing in event.crossings] == expected
    counts = pipeline.states.lines["gate"]
    assert (counts.left, counts.right) == (expected.count("left"), expected.count("right"))


def test_walking_round_the_end_of_a_line_is_no_crossing(bright_pipeline):
    pipeline = bright_pipeline(min_duration=0, lines={"gate": UPWARDS})
    visit(pipeline, [(60, 70), (60, 20), (140, 20), (140, 70), (60, 70)])
    assert (pipeline.states.lines["gate"].left, pipeline.states.lines["gate"].right) == (1, 0)


def test_zones_and_lines_can_be_replaced_during_an_event(bright_pipeline):
    pipeline = bright_pipeline(min_duration=0, zones={"kept": RIGHT_HALF, "old": RIGHT_HALF}, lines={"gate": UPWARDS})
    visit(pipeline, level([50, 150]))
    pipeline.adjust(zones={"new": RIGHT_HALF, "kept": RIGHT_HALF}, lines={"gate": UPWARDS, "other": UPWARDS})
    latest = visit(pipeline, level([150]), first=11)[0]
    assert (latest.event_id, latest.states.zones) == ("1", {"new": True, "kept": True})
    assert latest.objects[0].dwell == {"new": 0, "kept": pytest.approx(1)}
    assert {name: counts.right for name, counts in latest.states.lines.items()} == {"gate": 1, "other": 0}


def test_all_of_the_most_zones_allowed_work(bright_pipeline):
    pipeline = bright_pipeline(min_duration=0, zones={f"z{number}": RIGHT_HALF for number in range(32)})
    assert len(visit(pipeline, level([150]))[0].objects[0].zones) == 32


def test_nothing_in_overlapping_ignore_regions_is_foreground(bright_pipeline):
    pipeline = bright_pipeline(min_duration=0, ignore={"road": RIGHT_HALF, "tree": RIGHT_HALF})
    hidden, shown = visit(pipeline, level([150, 50]))
    assert (hidden.mask.any(), hidden.motion, shown.motion) == (False, False, True)
