import json

import cv2
import numpy as np
import pytest

from agent.mqtt.embedded import LOOPBACK, free_port

DESK = [[0.55, 0.0], [1.0, 0.0], [1.0, 1.0], [0.55, 1.0]]
TOP = [[0.0, 0.0], [1.0, 0.0], [1.0, 0.2], [0.0, 0.2]]
GATE = [[0.5, 1.0], [0.5, 0.0]]


@pytest.fixture
def door(room):
    made = room()
    return made, {"source": made.source, "zones": {"desk": DESK}, "lines": {"gate": GATE}}


def visit(site, room):
    """Someone crosses the gate, and stands at the desk."""
    site.heard.wait_for("door/status", b"online")
    room.goal = 90
    site.heard.wait_for("zone/desk", b"ON")
    site.heard.wait_for("line/gate", count=2)
    site.await_causes()


def retained_since(site, mark):
    site.heard.wait_for("door/stats", count=len(site.heard.payloads("door/stats")) + 2)
    flowing = ("stats", "objects", "mask", "event", "snapshot")
    return {it.topic.split("/", 2)[2] for it in site.heard.messages[mark:] if not it.topic.endswith(flowing)}


def test_an_unchanged_file_changes_no_state_and_drops_no_frame(site, door, caplog):
    room, camera = door
    with site.running({"door": camera}):
        visit(site, room)
        retained_since(site, 0)
        mark = len(site.heard.messages)
        for _ in range(3):
            site.reload(caplog, {"door": camera})
        assert retained_since(site, mark) == set()
        assert site.latest("stats")["dropped_frames"] == 0
        assert "end" not in [event["event_type"] for event in site.heard.events()]


@pytest.mark.parametrize(
    "changes",
    [
        {"off_delay": 9.0, "sensitivity": 0.6, "min_area": 0.002, "ignore": {"top": TOP}, "store_mb": 5.0},
        {"zones": {"desk": DESK, "top": TOP}, "lines": {"gate": GATE, "other": [[0.1, 1], [0.1, 0]]}},
        {"timeout": 20.0},
    ],
)
def test_a_visit_runs_on_through_other_changes(site, door, room, caplog, changes):
    with site.running({"door": door[1]}):
        visit(site, door[0])
        cameras = {"door": door[1] | changes, "yard": {"source": room("yard").source}}
        site.reload(caplog, cameras, mqtt={"mask_interval": 0.1})
        site.heard.wait_for("yard/status", b"online")
        site.heard.wait_for("door/objects", count=len(site.heard.payloads("door/objects")) + 3)
        assert site.heard.payloads("zone/desk") == site.heard.payloads("door/motion") == [b"OFF", b"ON"]
        assert (site.latest("line/gate")["right"], site.heard.payloads("door/status")) == (1, [b"online"])
        times = [json.loads(report)["t"] for report in site.heard.payloads("door/objects")]
        assert times == sorted(times)


def test_a_source_that_gives_no_picture_does_not_replace_one_that_does(site, door, room, caplog):
    with site.running({"door": door[1]}):
        visit(site, door[0])
        mistyped = door[1] | {"source": f"rtsp://me:secret@{LOOPBACK}:{free_port()}/", "timeout": 0.5}
        log = site.reload(caplog, {"door": mistyped})
        assert ("door: keeping its old settings" in log, "secret" in log) == (True, False)
        assert b"gives no picture" in site.heard.wait_for("error")[0]
        assert site.heard.payloads("zone/desk")[-1] == b"ON"
        site.reload(caplog, {"door": door[1] | {"source": room("other").source}})
        site.heard.wait_for("zone/desk", b"OFF", count=2)
        assert site.heard.payloads("status") == [b"online"]


@pytest.mark.parametrize("view", [{}, {"rotation": 90}])
def test_a_model_that_does_not_suit_the_frames_does_not_replace_one_that_does(site, door, caplog, view):
    with site.running({"door": door[1]}):
        visit(site, door[0])
        assert "bands 0 to 2" in site.reload(caplog, {"door": door[1] | view | {"model": "adaptive,thermal=3"}})
        assert site.heard.payloads("zone/desk")[-1] == b"ON"


@pytest.mark.parametrize(("name", "view"), [("door", {}), ("door", {"flip": "horizontal"}), ("front", {})])
def test_no_picture_from_before_a_privacy_region_leaves_after_it(site, door, caplog, name, view):
    with site.running({"door": door[1]}):
        visit(site, door[0])
        site.heard.wait_for("snapshot")
        door[0].height = 40  # A later frame is then the event's best, which its end would bring.
        site.heard.wait_for("objects", count=len(site.heard.payloads("objects")) + 2)
        site.reload(caplog, {name: door[1] | view | {"privacy": {"top": TOP}}})
        site.command("snapshot", "", name)
        site.heard.wait_for("snapshot", count=2)
    site.heard.wait_for("available", b"offline")
    for jpeg in site.heard.payloads("snapshot")[1:]:
        assert cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)[:19].max() < 10


def test_a_visit_that_the_broker_missed_reaches_the_new_one_under_the_new_name(site, door, caplog, wait_until):
    room, camera = door
    (site.state_dir / "outbox.sqlite").mkdir(parents=True)  # No database can be opened there.
    with site.running({"door": camera}, mqtt={"broker": f"mqtt://{LOOPBACK}:{free_port()}"}):
        wait_until(lambda: room.written > 10)
        room.goal, mark = 90, room.written
        wait_until(lambda: room.written > mark + 50)
        site.reload(caplog, {"door": camera}, device="porch")
        site.heard.wait_for("porch/door/zone/desk", b"ON")
        assert site.heard.wait_for("porch/door/event")
        site.await_causes("storage")
        assert site.latest("porch/door/line/gate")["right"] == 1
        assert {event["event_type"] for event in site.heard.events()} <= {"start", "update"}
        assert not [it.topic for it in site.heard.messages if "/pi/" in it.topic and it.payload]


def test_a_removed_camera_is_cleared_while_the_other_runs_on(site, door, room, caplog):
    with site.running({"door": door[1], "yard": {"source": room("yard").source}}):
        visit(site, door[0])
        site.await_causes(camera="yard")
        site.reload(caplog, {"door": door[1]})
        site.heard.wait_for("yard/problem", b"")
        assert site.heard.payloads("zone/desk") == [b"OFF", b"ON"]


def test_counts_outlast_undo_and_a_restart_and_say_since_when(site, door):
    room, camera = door
    with site.running({"door": camera}):
        visit(site, room)
        counted = site.heard.payloads("line/gate")[-1]
        site.command("lines", "{}")
        site.heard.wait_for("line/gate", b"")
        site.command("lines", json.dumps({"gate": GATE}))
        site.heard.wait_for("line/gate", counted, count=2)
    with site.running({"door": camera}):
        site.heard.wait_for("line/gate", counted, count=3)
    first = json.loads(site.heard.payloads("line/gate")[0])
    assert first["since"]
    assert json.loads(counted) == first | {"right": 1}
