import json

from hypothesis import given
from hypothesis import strategies as st

from agent.dashboard import fleet as limits
from agent.dashboard.fleet import Fleet
from agent.dashboard.picture_cache import PictureCache

KINDS = "status motion tamper zone/a line/a event objects snapshot preview stats error zones/state sensitivity/state"
KINDS += " problem"
FIELDS = "schema id event_type seq duration time size objects mask fps latency_ms dropped_frames outbox left right"
VALUES = st.recursive(st.none() | st.floats() | st.integers() | st.text(), st.lists, max_leaves=4)
PAYLOADS = (
    st.binary()
    | st.binary().map(b"\xff\xd8\xff\xfe".__add__)
    | st.sampled_from([b"nan", b"1e999", b"[" * 100_000, b'{"a": [[NaN, 0], [0, 0]]}', b'{"id": "\\ud800"}'])
    | st.dictionaries(st.sampled_from(FIELDS.split()), VALUES).map(lambda value: json.dumps(value).encode())
)


def refuse(constant):
    raise AssertionError(f"a browser cannot parse {constant}")


def changes(fleet, after=None, watching=()):
    epoch, since = (after["epoch"], after["version"]) if after else ("", 0)
    return json.loads(fleet.changes(epoch, since, watching), parse_constant=refuse)


def fleet_of(*cameras):
    fleet = Fleet()
    fleet.receive("pi/available", b"online")
    for camera in cameras:
        fleet.receive(f"pi/{camera}/status", b"online")
    return fleet


@given(PAYLOADS)
def test_no_payload_on_any_topic_spoils_the_changes(payload):
    fleet = fleet_of("door", "yard")
    fleet.watch(["pi/door"])
    for topic in ["", "x", "x/outbox", "x/available", *(f"pi/door/{kind}" for kind in KINDS.split())]:
        fleet.receive(topic, payload)
    assert dict(changes(fleet, watching=["pi/door"])["cameras"])["pi/yard"] == {"online": True}


def test_a_page_gets_only_changes_and_starts_afresh_when_a_camera_is_removed():
    fleet = fleet_of("door", "yard")
    first = changes(fleet)
    fleet.receive("pi/yard/motion", b"ON")
    assert changes(fleet, first)["cameras"] == [["pi/yard", {"online": True, "motion": True}]]
    for kind in ("status", "motion", "zone/a", "zones/state"):
        fleet.receive(f"pi/yard/{kind}", b"")
    assert changes(fleet, first)["epoch"] != first["epoch"]
    assert changes(fleet, first)["cameras"] == [["pi/door", {"online": True}]]


def test_cameras_and_events_past_the_limits_take_no_room(event):
    fleet = fleet_of(*range(limits.MAX_CAMERAS + 5))
    for number in range(limits.MAX_EVENTS + 5):
        fleet.receive("pi/0/event", event("start", str(number)).to_json().encode())
    seen = changes(fleet)
    assert (len(seen["cameras"]), seen["ignored"]) == (limits.MAX_CAMERAS, 5)
    assert (len(seen["events"]), seen["events"][0][0]) == (limits.MAX_EVENTS, "pi/0/5")


def test_a_full_cache_gives_up_its_oldest_picture():
    cache = PictureCache(10)
    for key in "abac":
        cache.put(key, b"1234")
    assert [key for key in "abc" if cache.get(key)] == ["a", "c"]


def test_a_repeated_start_does_not_reopen_its_event(event):
    fleet = fleet_of("door")
    for kind, seq in [("start", 0), ("end", 1), ("start", 0)]:
        fleet.receive("pi/door/event", event(kind, seq=seq, duration=seq).to_json().encode())
    assert [values["event_type"] for _, values in changes(fleet)["events"]] == ["end"]


def test_a_camera_is_watched_only_while_someone_keeps_asking(monkeypatch):
    fleet = fleet_of("door", "yard")
    fleet.watch(["pi/door", "pi/#"])
    assert fleet.watched() == ["pi/door"]
    monkeypatch.setattr(limits, "WATCH_SECONDS", -1)
    fleet.watch(["pi/door"])
    assert fleet.watched() == []
