"""Single inputs that once gave a traceback, showed a password, or took time or memory out of proportion."""

import json
import sqlite3
import tracemalloc
from contextlib import closing, contextmanager

import numpy as np
import pytest

from agent.config import DetectionSettings, load_settings
from agent.config.loading import MAX_FILE_BYTES
from agent.config.settings import MAX_CAMERAS
from agent.daemon.detectors import ready_detectors
from agent.errors import UserError
from agent.mqtt.states import RetainedStates
from agent.offline.batch.methods import Method
from agent.pipeline import Pipeline
from agent.pipeline.models import build_model
from agent.sources.live.address import parse_address
from agent.sources.spec import open_source
from agent.state.checkpoints import restore_state
from agent.state.events.stored_event import StoredEvent
from agent.state.outbox.outbox import Outbox
from agent.topic import Delivery
from algorithms.background import ModelError
from tests.agent.fuzz.strategies import PASSWORD, packed
from tests.agent.topics import DEVICE, DOOR


def cameras(count):
    return "".join(f'[cameras.c{number}]\nsource = "a"\n' for number in range(count))


@contextmanager
def refused(message, kind=UserError):
    """In little memory, and with a short message that holds no password."""
    tracemalloc.start()
    try:
        with pytest.raises(kind, match=message) as refusal:
            yield
        assert tracemalloc.get_traced_memory()[1] < 10e6
    finally:
        tracemalloc.stop()
    assert len(str(refusal.value)) < 2000
    assert PASSWORD not in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#" * (MAX_FILE_BYTES + 1), "limit of 1,000,000 bytes"),
        ("a" + ".a" * 5000 + " = 1", "32 dotted parts"),
        ("[a" + """ . "\\"".'.'""" * 2500 + "]", "32 dotted parts"),
        ("a = " + "[" * 5000, "nests"),
        ("a = " + "9" * 5000, "digits|unknown setting"),
        ("".join(f"a{number} = 1\n" for number in range(500)), "and 490 more"),
        (cameras(MAX_CAMERAS + 1), "takes 64, not 65"),
        (f'[cameras."rtsp://me:{PASSWORD}@localhost"]', "a name must be"),
        ('[detection]\nparts_model = "\\u0000"', "NUL"),
        ("[detection]\nstore_mb = 1e308", "store_mb"),
    ],
    ids=lambda text: text[:20],
)
def test_settings_past_a_limit(tmp_path, text, message):
    (tmp_path / "settings.toml").write_text(text)
    with refused(message):
        load_settings(tmp_path / "settings.toml")


def test_settings_at_the_limits(tmp_path):
    (tmp_path / "settings.toml").write_text(cameras(MAX_CAMERAS).ljust(MAX_FILE_BYTES, "#"))
    assert len(load_settings(tmp_path / "settings.toml").cameras) == MAX_CAMERAS


@pytest.mark.parametrize("value", ["{[]}", "-" * 5000 + "1", "0x" + "f" * 5000], ids=["set", "signs", "digits"])
def test_a_parameter_that_python_cannot_read(value):
    with refused("rank must be|1,000 characters", (UserError, ModelError)):
        build_model(f"ostd,rank={value}")


def test_the_hint_for_a_malformed_method_names_no_other_command_s_model():
    with refused("^cannot read 'rank' in 'cp,rank'; after the name, write each parameter as ,KEY=VALUE$"):
        Method.parse("cp,rank")


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("~nobody-here/a.mp4", "does not exist"),
        ("raw:8x8:uint8:~nobody-here/a", "no known user"),
        ("a\0/*", "NUL"),
        (":" * 10_000, "8,192 characters"),
        ("/dev/" + "a" * 300, "too long"),
        (f"rtsp//me:{PASSWORD}@localhost/" + "a" * 300, "no file"),
        (f"me:{PASSWORD}@localhost" + "a" * 300, "too long"),
        (f"me:{PASSWORD}\n@localhost", "no file"),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_a_source_that_is_no_path(spec, message):
    with refused(message):
        open_source(spec)


def test_a_password_that_is_not_utf_8_keeps_its_bytes():
    assert parse_address("rtsp://me:\udce9@localhost", None).url == "rtsp://me:%E9@localhost"


def test_a_parts_model_in_the_home_of_nobody():
    with pytest.raises(UserError, match="cannot read"):
        ready_detectors({"door": DetectionSettings(parts_model="~nobody-here/parts.npz")})


def test_a_small_state_cannot_claim_a_huge_frame():
    pipeline = Pipeline(DetectionSettings())
    claims = {"model": "adaptive", "version": 1, "shape": (4320, 8192, 32), "dtype": "uint8"}
    with refused("another size", ValueError):
        restore_state(pipeline, {f"model.{key}": np.array(value) for key, value in claims.items()}, (64, 48))


@pytest.mark.parametrize(
    "frame",
    [
        {"frame/0/0.0": np.zeros(0, np.uint8)},
        {"frame/0/nan": np.zeros((48, 64), np.uint8)},
        {"frame/0/0.0": b"\x93NUMPY\x01\x00\x02\x00{\n"},
    ],
)
def test_a_stored_event_with_a_damaged_frame(tmp_path, frame):
    header = json.dumps({"camera": "door", "size": [64, 48], "settings": {}})
    (tmp_path / "event.npz").write_bytes(packed({"header": np.array(header)} | frame))
    with pytest.raises(UserError, match="damaged"), StoredEvent(tmp_path / "event.npz") as clip:
        list(clip)


@pytest.mark.parametrize(
    ("damage", "sent", "is_set_aside"),
    [
        ("letters SET payload = x'ff' WHERE event = 'a'", ["b"], False),
        ("facts SET value = '#'", ["a", "b"], False),
        ("letters SET topic = '#'", [], True),
        ("letters SET payload = NULL", [], True),
    ],
)
@pytest.mark.parametrize("privacy", [{}, {"door": "new"}])
def test_a_damaged_value_in_the_outbox_holds_nothing_up(tmp_path, event, damage, sent, is_set_aside, privacy):
    with closing(Outbox(tmp_path, 10**6, {})) as outbox:
        RetainedStates(outbox).keep_only([DOOR.motion.under(DEVICE)])
        for name in "ab":
            outbox.put(DOOR.event, event("tamper", name))
    with closing(sqlite3.connect(tmp_path / "outbox.sqlite")) as link, link:
        link.execute(f"UPDATE {damage}")
    with closing(Outbox(tmp_path, 10**6, privacy)) as outbox:
        RetainedStates(outbox)
        payloads = []
        while message := outbox.first(Delivery.EVENT):
            payloads.append(outbox.read(message))
            outbox.remove(message)
    assert [payload.id for payload in payloads if payload] == sent
    assert (tmp_path / "outbox.damaged").exists() == is_set_aside
