"""Whatever is in a stored file, it is used or refused, and the daemon works on."""

import json
import sqlite3
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from agent.config import CameraSettings, DetectionSettings, MqttSettings
from agent.errors import UserError
from agent.mqtt.states import RetainedStates
from agent.pipeline import Pipeline
from agent.sources import Frame
from agent.state.archives import DAMAGE
from agent.state.checkpoints import Checkpoints
from agent.state.disk import FileWriter
from agent.state.events.stored_event import StoredEvent, frame_entry
from agent.state.outbox.clock import Moment
from agent.state.outbox.database import StorageError
from agent.state.outbox.outbox import Outbox
from agent.state.outbox.queued import as_sent
from agent.state.overrides import Overrides
from agent.state.parts_model import load_detector, save_detector
from agent.topic import Delivery
from algorithms.background import MODEL_NAMES, ModelError, create
from algorithms.parts import train
from algorithms.synthetic.poses import FIGURE_PARTS, stick_figures
from tests.agent.fuzz.strategies import altered_arrays, altered_json, damaged_archives, packed, spliced
from tests.agent.topics import DEVICE, DOOR, make_event

SIZE = (48, 32)
NOISE = np.random.default_rng(0).integers(0, 256, (3, 32, 48, 3), np.uint8)
FRAMES = [Frame(image, index / 5, index, SIZE) for index, image in enumerate(NOISE)]
COMMANDS = {
    "detection": {"value": False, "file": True},
    "sensitivity": {"value": 0.7, "file": 0.5},
    "zones": {"value": {"a": [[0, 0], [1, 0], [1, 1]]}, "file": {}},
}
HEADER = {"version": 1, "camera": "door", "size": list(SIZE), "settings": {"model": "adaptive", "max_pixels": 2000}}
COLUMNS = ["key", "topic", "camera", "kind", "event", "privacy", "boot", "uptime", "wall", "is_set", "payload"]


def watch(pipeline):
    assert [pipeline.process(frame).working_mask.shape for frame in FRAMES] == [SIZE[::-1]] * len(FRAMES)


@cache
def model_state(name):
    model = create(name)
    for image in NOISE:
        model.apply(image)
    return model.state()


@cache
def checkpoint():
    with TemporaryDirectory() as folder:
        pipeline, writer = Pipeline(DetectionSettings()), FileWriter()
        checkpoints = Checkpoints(Path(folder), "door", pipeline, writer)
        checkpoints.restore(FRAMES[0])
        watch(pipeline)
        checkpoints.save()
        writer.flush()
        (path,) = Path(folder).glob("*/*")
        with np.load(path) as entries:
            return path.name, dict(entries)


@cache
def stored_event():
    state = {f"state/{key}": array for key, array in checkpoint()[1].items() if "." in key}
    return {"header": np.array(json.dumps(HEADER))} | state | {frame_entry(frame): frame.image for frame in FRAMES}


def stored_events():
    entries = stored_event()
    headers = altered_json(HEADER).map(lambda text: {"header": np.array(text.decode("latin-1"))})
    frames = st.sampled_from(["3/nan", "3/inf", "3/-1", "-3/1", "3/1e308", "3", "a/b"]).map(
        lambda stamp: {f"frame/{stamp}": NOISE[0]}
    )
    images = altered_arrays({frame_entry(FRAMES[0]): NOISE[0]})
    return damaged_archives(entries) | (headers | frames | images).map(lambda changes: packed(entries | changes))


@cache
def parts_model():
    with TemporaryDirectory() as folder:
        detector = train(stick_figures(12, 0), FIGURE_PARTS, trees=2, stages=1, tries=4, copies=1, steps=1)
        save_detector(detector, Path(folder, "parts.npz"))
        with np.load(Path(folder, "parts.npz")) as entries:
            return dict(entries)


@cache
def outbox_file():
    with TemporaryDirectory() as folder:
        outbox = Outbox(Path(folder), 10**6, {"door": "before"})
        outbox.put(DOOR.event, make_event("start", time="2027-01-02T10:15:04.120Z"))
        outbox.put(DOOR.snapshot, b"picture")
        RetainedStates(outbox).keep_only([DOOR.motion.under(DEVICE)])
        outbox.close()
        return Path(folder, "outbox.sqlite").read_bytes()


@given(st.sampled_from(MODEL_NAMES).flatmap(lambda name: st.tuples(st.just(name), altered_arrays(model_state(name)))))
def test_no_state_of_a_model_crashes_a_kernel(named_state):
    model = create(named_state[0])
    with suppress(*DAMAGE):
        model.restore(named_state[1])
    with suppress(ModelError, np.linalg.LinAlgError, OverflowError):  # It may suit other frames, or hold 1e38.
        assert [model.apply(image).shape for image in NOISE] == [SIZE[::-1]] * len(NOISE)


@given(st.deferred(lambda: damaged_archives(checkpoint()[1])))
def test_any_checkpoint(content):
    with TemporaryDirectory() as folder:
        Path(folder, "checkpoints").mkdir()
        Path(folder, "checkpoints", checkpoint()[0]).write_bytes(content)
        pipeline = Pipeline(DetectionSettings())
        Checkpoints(Path(folder), "door", pipeline, FileWriter()).restore(FRAMES[0])
        watch(pipeline)


@given(st.deferred(stored_events))
def test_any_stored_event(content):
    with TemporaryDirectory() as folder, suppress(UserError, ModelError):
        Path(folder, "event.npz").write_bytes(content)
        with StoredEvent(Path(folder, "event.npz")) as clip:
            pipeline = clip.pipeline(None, None)
            assert len([pipeline.process(frame) for frame in clip]) == clip.length


@given(st.deferred(lambda: damaged_archives(parts_model())))
def test_any_parts_model(content):
    with TemporaryDirectory() as folder, suppress(UserError):
        Path(folder, "parts.npz").write_bytes(content)
        detector = load_detector(Path(folder, "parts.npz"))
        assert detector.detect(NOISE[0], size=24).points.shape == (len(detector.parts), 2)


@given(altered_json({"version": 1, "cameras": {"door": COMMANDS}}))
def test_any_stored_commands(content):
    with TemporaryDirectory() as folder:
        Path(folder, "commands.json").write_bytes(content)
        camera = Overrides({"door": CameraSettings(source="a")}, Path(folder), MqttSettings()).camera("door")
    assert CameraSettings(**dict(camera)) == camera


@given(
    st.deferred(lambda: spliced(outbox_file()))
    | st.tuples(
        st.sampled_from([*(f"letters SET {column}" for column in COLUMNS[1:]), "facts SET value"]),
        st.sampled_from(
            ["NULL", "1", "1e999", "-1e300", "''", "'#'", "'[1]'", "x'ff'", "x'5b5d'", "CAST(x'ff' AS TEXT)"]
        ),
    ),
    st.sampled_from(["before", "after"]),
)
def test_any_outbox(damage, privacy):
    with TemporaryDirectory() as folder:
        path = Path(folder, "outbox.sqlite")
        path.write_bytes(damage if isinstance(damage, bytes) else outbox_file())
        if isinstance(damage, tuple):
            with closing(sqlite3.connect(path)) as link, link:
                link.execute("UPDATE {} = {}".format(*damage))
        with closing(Outbox(Path(folder), 10**6, {"door": privacy})) as outbox:
            RetainedStates(outbox).keep_only([])
            outbox.put(DOOR.event, make_event("tamper", "new"))
            sent = []
            while message := outbox.first(Delivery.EVENT):
                assert message.topic.name
                assert "#" not in message.topic.name
                with suppress(StorageError):
                    if payload := outbox.read(message):
                        sent.append(json.loads(as_sent(payload, message.queued, Moment.now(), 10**6)))
                outbox.remove(message)
    assert sent[-1]["id"] == "new"
