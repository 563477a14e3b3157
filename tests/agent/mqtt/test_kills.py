import sys

from benchmarks.kills import audit, kill_repeatedly, kill_the_daemon

BUSY_AGENT = """
import pathlib, signal, sys, time, uuid
from agent.config.broker import BrokerAddress
from agent.messages import Event
from agent.mqtt.publisher import Publisher
from agent.state.outbox import Outbox
from agent.topic import Delivery, Topic

stopped = []
signal.signal(signal.SIGTERM, lambda *_: stopped.append(True))
motion, event = Topic("door/motion", Delivery.STATE), Topic("door/event", Delivery.EVENT, camera="door")
frame = dict(camera="door", time=None, t=0, frame=0, size=(1, 1), zones=(), objects=(), mask=None, duration=0)
outbox = Outbox(pathlib.Path("state"), 10**7)
with Publisher(BrokerAddress.parse(sys.argv[1]), "stillwatch/kills", outbox=outbox) as publisher:
    publisher.publish(motion, "ON")
    while not stopped:
        name = uuid.uuid4().hex
        for seq, kind in enumerate(["start", "update", "update", "end"]):
            publisher.publish(event, Event(event_type=kind, id=name, seq=seq, **frame))
            time.sleep(0.01 * (kind != "end"))
    publisher.publish(motion, "OFF")
"""


def test_fifty_kills_break_no_event(mosquitto, tmp_path):
    address = mosquitto.start("allow_anonymous true\nset_tcp_nodelay true")
    found = kill_repeatedly(address, [sys.executable, "-c", BUSY_AGENT, str(address)], tmp_path, 50, within=0.04)
    assert (found["broken"], found["left_on"]) == (0, 0)
    assert found["crash_ends"] >= 25


def test_the_whole_daemon_ends_its_events_after_a_kill(mosquitto, tmp_path):
    found = kill_the_daemon(mosquitto.start(), tmp_path, 2)
    assert (found["broken"], found["left_on"]) == (0, 0)
    assert found["crash_ends"] >= 1


def test_the_audit_notices_a_missing_end_a_gap_and_a_second_end():
    stories = {"open": "s", "gap": "s.e", "twice": "see", "good": "sue"}
    kinds = {"s": "start", "u": "update", "e": "end"}
    events = [
        {"id": name, "seq": seq, "event_type": kinds[mark]}
        for name, story in stories.items()
        for seq, mark in enumerate(story)
        if mark in kinds
    ]
    assert audit([*events, events[-1]]) == {"events": 4, "crash_ends": 0, "repeats": 1, "broken": 3}
