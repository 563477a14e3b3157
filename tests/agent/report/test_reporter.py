import io
import json
from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from agent.config import MqttSettings
from agent.messages import Record
from agent.report import REPORTERS


@pytest.fixture
def report(bright_pipeline):
    def play(frames, **settings):
        sent = defaultdict(list)

        def publish(topic, content):
            payloads = sent[topic.name.split("/")[-1]]
            if not (topic.retained and payloads[-1:] == [content]):  # As the publisher does.
                payloads.append(content.to_json() if isinstance(content, Record) else content)

        publisher = SimpleNamespace(publish=publish, settings=MqttSettings(home_assistant=False))
        pipeline = bright_pipeline(min_duration=0, off_delay=1, **settings)
        reporters = [each(publisher, "door", pipeline) for each in REPORTERS]
        for frame in frames:
            observation = pipeline.process(frame)
            for reporter in reporters:
                reporter.write(observation)
        events = pipeline.finish("shutdown")
        for reporter in reporters:
            reporter.interrupt(events)
        return sent

    return play


def test_a_still_scene_sends_its_states_once_and_nothing_else(report, film):
    assert report(film("." * 20)) == {"motion": ["OFF"], "tamper": ["OFF"]}


def test_zones_and_lines_have_states_and_none_is_left_on(report, film):
    frames = film("..###")
    frames[4].image[:] = np.roll(frames[4].image, 20, axis=1)
    zones = {"all": [[0, 0], [1, 0], [1, 1], [0, 1]], "sky": [[0, 0], [1, 0], [1, 0.1]]}
    sent = report(frames, zones=zones, lines={"gate": [[0.5, 1], [0.5, 0]]})
    assert (sent["all"], sent["sky"]) == (["OFF", "ON", "OFF"], ["OFF"])
    assert [json.loads(text) for text in sent["gate"]] == [{"schema": 1, "left": 0, "right": n} for n in (0, 1)]
    assert json.loads(sent["event"][-1])["crossings"] == [{"line": "gate", "track": 1, "direction": "right", "t": 0.4}]


def test_motion_stays_on_while_one_event_continues_another(report, film):
    sent = report(film("#" * 25), max_duration=1)
    assert (sent["motion"], len(sent["event"]), len(sent["snapshot"])) == (["ON", "OFF"], 6, 3)


def test_masks_are_rate_limited_and_rest_during_the_off_delay(report, film):
    sent = report(film("#####" + "." * 20))
    reports = [json.loads(text) for text in sent["objects"]]
    assert [(each["frame"], len(each["objects"])) for each in reports] == [(0, 1), (2, 1), (4, 1), (6, 0), (14, 0)]
    assert (sent["motion"], len(sent["mask"]), len(sent["snapshot"])) == (["ON", "OFF"], 5, 1)


def test_an_interrupted_event_still_ends_with_an_empty_mask(report, film):
    frames = film("#")
    first, last = (Image.open(io.BytesIO(png)) for png in report(frames)["mask"])
    assert (first.mode, json.loads(first.text["stillwatch"])["id"]) == ("1", "1")
    np.testing.assert_array_equal(np.asarray(first), frames[0].image > 0)
    assert not np.asarray(last).any()


def test_each_event_has_a_snapshot_at_its_start_and_another_only_if_that_is_better(report, film):
    frames = film("###" + "." * 12 + "###")
    frames[16].image[12:36, 16:40] = 255
    labels = [json.loads(Image.open(io.BytesIO(jpeg)).info["comment"]) for jpeg in report(frames)["snapshot"]]
    assert [(label["id"], label["frame"]) for label in labels] == [("1", 0), ("2", 15), ("2", 16)]


def test_the_last_snapshot_prefers_a_large_object_that_is_all_in_view(report, film):
    frames = film("####")
    frames[1].image[12:36, 16:40] = 255
    frames[2].image[12:36, 0:40] = 255
    snapshot = Image.open(io.BytesIO(report(frames)["snapshot"][-1]))
    assert np.asarray(snapshot).shape == (48, 64, 3)
    assert json.loads(snapshot.info["comment"])["frame"] == 1


def test_a_large_grainy_snapshot_is_made_coarser_until_it_can_be_sent(report, film):
    frames = film("#", size=(2560, 1440))
    frames[0].image[:] |= np.random.default_rng(0).integers(0, 100, (1440, 2560), np.uint8)
    (snapshot,) = report(frames)["snapshot"]
    assert (len(snapshot) <= 1_000_000, Image.open(io.BytesIO(snapshot)).size) == (True, (2560, 1440))
