"""What users stored with a release opens whole. `v1` was written by commit ca29525, with `write.py`."""

import json
import shutil
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from agent.config import load_settings
from agent.daemon.daemon import serve
from agent.mqtt.schema import schema_text
from agent.sources import Frame, Source
from agent.state.events.stored_event import StoredEvent
from agent.state.parts_model import load_detector
from algorithms.background import create
from algorithms.synthetic import demo_scene
from algorithms.synthetic.poses import FIGURE_PARTS, stick_figures

V1 = Path(__file__).parent / "v1"
SIZE = (80, 60)


class EmptyYard(Source):
    fps = 5

    def __iter__(self):
        _, image, _ = next(iter(demo_scene(size=SIZE, fps=self.fps).frames(1)))
        return (Frame(image & 0xFC, index / self.fps, index, SIZE) for index in range(10_000))


def test_a_daemon_carries_on_from_the_settings_and_state(mosquitto, subscribe, tmp_path, caplog, monkeypatch):
    state = shutil.copytree(V1 / "state", tmp_path / "state")
    (stored_event,) = state.glob("events/door/*.npz")
    content = stored_event.read_bytes()
    monkeypatch.setattr("agent.state.checkpoints.MAX_AGE_SECONDS", time.time())
    caplog.set_level("INFO")
    settings, heard, stop = load_settings(V1 / "settings.toml"), subscribe(mosquitto.start()), threading.Event()
    settings = settings.model_copy(update={"mqtt": settings.mqtt.model_copy(update={"broker": mosquitto.address})})
    daemon = threading.Thread(target=serve, args=(settings, stop, lambda *_: EmptyYard()), kwargs={"state_dir": state})
    daemon.start()
    try:
        heard.wait_for("status", b"online")
        heard.wait_for("event", count=2)
        assert heard.wait_for("snapshot")[0].startswith(b"\xff\xd8")
    finally:
        stop.set()
        daemon.join()
    first, *_, last = (event for event in heard.events() if event["id"] == heard.events()[0]["id"])
    assert (first["event_type"], first["mask"]["size"], last["reason"]) == ("start", [60, 80], "crash")
    assert list(json.loads(heard.payloads("zones/state")[-1])) == ["path", "drawn"]
    assert list(json.loads(heard.payloads("lines/state")[-1])) == ["gate"]
    assert heard.payloads("sensitivity/state") == [b"0.6"]
    assert "door: carrying on from its checkpoint" in caplog.text
    assert stored_event.read_bytes() == content
    assert not [record for record in caplog.records if "damaged" in record.message]


def test_a_stored_event_replays_with_its_settings_and_what_was_learned(caplog):
    with StoredEvent(next(V1.glob("state/events/door/*.npz"))) as stored:
        pipeline = stored.pipeline(None, None)
        events = [event for frame in stored for event in pipeline.process(frame).events]
    expected = json.loads((V1 / "stored-event.jsonl").read_text().splitlines()[0])
    assert (pipeline.settings.min_area, pipeline.settings.off_delay) == (0.002, 1)
    assert (list(pipeline.settings.privacy), caplog.text) == (["window"], "")
    assert (events[0].event_type, events[0].zones) == ("start", ("path",))
    assert events[0].t == pytest.approx(expected["t"], abs=1)  # The model may have improved since.


@pytest.mark.parametrize("path", sorted(V1.glob("models/*.npz")), ids=lambda path: path.stem)
def test_each_model_restores_its_background(path):
    model, state = create(path.stem), dict(np.load(path))
    model.restore(state)
    assert np.abs(model.background().astype(int) - state["expected_background"]).mean() < 2


def test_a_parts_model_finds_a_figure_that_it_was_trained_on():
    detector, figure = load_detector(V1 / "parts.npz"), next(iter(stick_figures(12, 0)))
    errors = np.linalg.norm(detector.detect(figure.image).points - figure.points, axis=1)
    assert tuple(detector.parts) == tuple(FIGURE_PARTS)
    assert np.nanmedian(errors) < 0.1 * len(figure.image)


def test_no_field_of_a_message_is_removed_or_changed():
    def shape(part):
        if isinstance(part, dict):
            return {key: shape(value) for key, value in part.items() if key not in ("description", "title")}
        return [shape(each) for each in part] if isinstance(part, list) else part

    released, current = (json.loads(text)["$defs"] for text in ((V1 / "schema.json").read_text(), schema_text()))
    for name, message in released.items():
        assert shape(message["properties"]).items() <= shape(current[name]["properties"]).items(), name
        assert set(message.get("required", ())) <= set(current[name].get("required", ())), name
