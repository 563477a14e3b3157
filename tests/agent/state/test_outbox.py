import json
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.state.outbox import outbox as outbox_module
from agent.state.outbox.outbox import Outbox
from agent.topic import Delivery
from tests.agent.topics import DOOR, YARD


def take(outbox, delivery=Delivery.EVENT):
    message = outbox.first(delivery)
    payload = outbox.read(message)
    outbox.remove(message)
    return json.loads(payload.to_json()) if delivery is Delivery.EVENT else payload


def drain(outbox, delivery=Delivery.EVENT):
    taken = []
    while outbox.first(delivery):
        taken.append(take(outbox, delivery))
    return taken


def story(events):
    return [f"{event['id']} {event['event_type']}" for event in events]


@pytest.fixture
def reopen(tmp_path):
    opened = []

    def open_again(capacity=10**6, **privacy):
        if opened:
            opened.pop().close()
        opened.append(Outbox(tmp_path, capacity, privacy))
        return opened[0]

    yield open_again
    opened[0].close()


def test_only_an_event_left_open_gets_a_crash_end(reopen, event):
    outbox = reopen()
    outbox.put(DOOR.event, event("start", "a"))
    outbox.sync()
    outbox.put(DOOR.event, event("end", "a", 1, reason="max_duration"))
    outbox.put(DOOR.event, event("start", "b", continues="a"))
    outbox.put(YARD.event, event("tamper", "c"))
    outbox.put(DOOR.event, event("update", "b", 1, crossings=[{"line": "a", "track": 1, "direction": "left", "t": 0}]))
    assert story([take(outbox)]) == ["a start"]
    reopen()
    events = drain(reopen())
    assert story(events) == ["a end", "b start", "c tamper", "b update", "b end"]
    assert [events[-1][key] for key in ("seq", "reason", "continues", "crossings")] == [2, "crash", None, []]
    assert not len(reopen())


def test_a_full_outbox_gives_up_pictures_then_updates_then_whole_events(reopen, event):
    outbox = reopen(capacity=6500)
    for name in "ab":
        for seq, kind in enumerate(["start", "update", "end"][:: 1 if name == "a" else 2]):
            outbox.put(DOOR.event, event(kind, name, seq, bulk=900))
    outbox.put(DOOR.snapshot, b"x" * 400)
    outbox.put(DOOR.event, event("start", "c", bulk=200))
    assert (outbox.dropped, outbox.first(Delivery.PICTURE)) == (1, None)
    outbox.put(DOOR.event, event("end", "c", bulk=900))
    assert outbox.dropped == 2
    outbox.put(DOOR.event, event("start", "d", bulk=900))
    assert (outbox.dropped, story(drain(outbox))) == (4, ["b start", "b end", "c start", "c end", "d start"])


@given(st.lists(st.sampled_from(["step", "end", "send", "fail", "picture"]), min_size=20, max_size=120))
def test_shedding_never_parts_a_start_from_its_end(event, actions):
    outbox, heard, number, seq, total = Outbox(None, 2200, {}), [], 0, 0, 0
    for action in [*actions, "step", "end"]:
        if action == "step" or (action == "end" and seq):
            outbox.put(DOOR.event, event("end" if action == "end" else "update" if seq else "start", str(number), seq))
            number, seq, total = (number + 1, 0, total + 1) if action == "end" else (number, seq + 1, total + 1)
        elif action == "picture":
            outbox.put(DOOR.snapshot, b"x" * 300)
            total += 1
        elif action != "end" and (message := outbox.first(Delivery.EVENT)):
            heard.append(json.loads(outbox.read(message).to_json()))
            if action == "send":
                outbox.remove(message)
                total -= 1
        assert len(outbox) <= 8
    assert len(outbox) + outbox.dropped == total
    heard += drain(outbox)
    order = [(int(each["id"]), each["seq"]) for each in heard]
    starts, ends = ({each["id"] for each in heard if each["event_type"] == kind} for kind in ("start", "end"))
    assert (order, starts) == (sorted(order), ends)


def test_memory_is_bounded_without_a_disk(monkeypatch, event):
    monkeypatch.setattr(outbox_module, "MAX_MEMORY_BYTES", 12_000)
    outbox = Outbox(None, 10**9, {})
    for number in range(100):
        outbox.put(DOOR.event, event("tamper", str(number), bulk=900))
    assert ([each["id"] for each in drain(outbox)], outbox.dropped) == ([str(n) for n in range(90, 100)], 90)


def test_new_privacy_regions_erase_that_cameras_pictures_and_masks(reopen, event, tmp_path):
    outbox = reopen(door="1", yard="1")
    outbox.put(DOOR.snapshot, b"neighbour" * 5000)
    outbox.put(DOOR.event, event("tamper", mask={"size": (1, 1), "counts": "neighbour" * 1000}))
    outbox.put(YARD.snapshot, b"lawn")
    outbox.put(YARD.event, event("tamper", "b"))
    outbox = reopen(door="2", yard="1")
    assert not any(b"neighbour" in path.read_bytes() for path in tmp_path.iterdir())
    assert [each["mask"] is None for each in drain(outbox)] == [True, False]
    assert drain(outbox, Delivery.PICTURE) == [b"lawn"]
    outbox.put(YARD.snapshot, b"lawn")
    outbox.put(YARD.event, event("tamper", "c"))
    outbox.set_privacy({"yard": "2"})
    assert (take(outbox)["mask"], len(outbox)) == (None, 0)


def test_a_damaged_file_is_set_aside_and_replaced(reopen, tmp_path, caplog):
    (tmp_path / "outbox.sqlite").write_bytes(b"rubbish" * 999)
    reopen().remember("fact", '"kept"')
    assert (reopen().recall("fact", str), (tmp_path / "outbox.damaged").stat().st_size) == ("kept", 6993)
    assert "set aside" in caplog.text


def test_a_newer_format_is_left_alone(reopen, tmp_path):
    with closing(sqlite3.connect(tmp_path / "outbox.sqlite")) as link:
        link.execute("PRAGMA user_version = 2")
    before = (tmp_path / "outbox.sqlite").read_bytes()
    assert "version 2" in reopen().problem
    assert (tmp_path / "outbox.sqlite").read_bytes() == before
