import json
import subprocess
import sys
from pathlib import Path

import cv2
import jsonschema
import numpy as np
import pytest
from pycocotools import mask as coco

from algorithms.objects import decode_rle

ROOT = Path(__file__).parents[3]
COMMAND = [sys.executable, "-c", "from agent.cli import main; main()"]
MODEL = """
class Bright:
    def apply(self, frame):
        return frame.reshape(*frame.shape[:2], -1)[:, :, 0] > 127
"""
WALK = "#" * 30


def walk(script):
    """Black images. In each that the script marks "#", a white figure has walked a little further."""
    images = np.zeros((len(script), 96, 128), np.uint8)
    for index in (index for index, mark in enumerate(script) if mark == "#"):
        images[index, 30:60, 10 + 2 * index : 24 + 2 * index] = 255
    return images


@pytest.fixture
def start(tmp_path):
    """Runs the daemon on folders of images, one camera for each script."""
    processes = []

    def start_daemon(broker, *options, **scripts):
        (tmp_path / "bright.py").write_text(MODEL)
        settings = "[detection]\nmodel = 'bright:Bright'\nmin_duration = 0\noff_delay = 0.1\ntamper = false\n"
        for camera, script in scripts.items():
            settings += f"[cameras.{camera}]\nsource = '{camera}'\nfps = 25\n"
            (tmp_path / camera).mkdir()
            for index, (image, mark) in enumerate(zip(walk(script), script, strict=True)):
                cv2.imwrite(tmp_path / camera / f"{index}.png", image[:9] if mark == "!" else image)
        (tmp_path / "settings.toml").write_text(settings)
        arguments = ["run", "--config", "settings.toml", "--broker", str(broker), "--device", "pi", *options]
        processes.append(subprocess.Popen(COMMAND + arguments, cwd=tmp_path, stderr=subprocess.PIPE, text=True))
        return processes[-1]

    yield start_daemon
    for process in processes:
        with process:
            process.kill()


def reasons(subscriber, camera):
    events = map(json.loads, subscriber.payloads(f"{camera}/event"))
    return [event["reason"] for event in events if event["event_type"] != "update"]


def test_a_visit_reaches_a_subscriber_on_every_topic(broker, subscribe, start):
    subscriber = subscribe(broker)
    script = ".." + WALK + "." * 60
    assert start(broker, door=script).wait() == 0
    subscriber.wait_for("available", b"offline")
    names = ("status", "problem", "motion", "tamper", "event", "objects", "mask", "snapshot", "stats")
    names += ("detection/state", "sensitivity/state", "zones/state", "lines/state")
    names += ("ha/alarm", "ha/count", "ha/image", "ha/foreground")
    topics = {f"stillwatch/pi/door/{name}" for name in names}
    topics |= {f"stillwatch/pi/{name}" for name in ("available", "outbox", "instance")}
    assert {message.topic for message in subscriber.messages} == topics
    begin, *_, end = (json.loads(event) for event in subscriber.payloads("event"))
    assert (begin["id"], end["reason"]) == (end["id"], "quiet")
    mask = decode_rle(begin["mask"]["counts"], *begin["mask"]["size"])
    np.testing.assert_array_equal(mask, walk(script)[begin["frame"]])
    assert (subscriber.payloads("motion")[-1], subscriber.payloads("status")[-1]) == (b"OFF", b"offline")
    stats = json.loads(subscriber.payloads("stats")[-1])
    assert stats["frames"] + stats["dropped_frames"] == len(script)


def test_sigterm_ends_the_open_event_and_exits_cleanly(broker, subscribe, start):
    subscriber = subscribe(broker)
    daemon = start(broker, "--loop", door=WALK + "#" * 20)
    subscriber.wait_for("snapshot")  # It comes while the event is still open.
    daemon.terminate()
    assert daemon.wait() == 0
    subscriber.wait_for("available", b"offline")
    assert (reasons(subscriber, "door"), subscriber.payloads("motion")[-1]) == ([None, "shutdown"], b"OFF")


def test_the_broker_announces_a_killed_daemon(broker, subscribe, start):
    subscriber = subscribe(broker)
    daemon = start(broker, "--loop", door="...")
    subscriber.wait_for("available", b"online")
    daemon.kill()
    assert subscriber.wait_for("available", count=2) == [b"online", b"offline"]


def test_a_camera_that_fails_ends_its_event_and_spares_the_others(mosquitto, subscribe, start):
    subscriber = subscribe(mosquitto.start())
    daemon = start(mosquitto.address, door=WALK + "!", yard=WALK + "#" * 15)
    log = daemon.communicate()[1]
    subscriber.wait_for("available", b"offline")
    assert (reasons(subscriber, "door"), reasons(subscriber, "yard")) == ([None, "error"], [None, "end_of_source"])
    assert (daemon.returncode, "30.png" in log, "Traceback" in log) == (2, True, False)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [([], "no camera to watch"), (["absent.mp4"], "absent.mp4"), (["a.mp4", "--device", "a/b"], "a name must be")],
)
def test_a_mistake_gives_one_message_before_anything_starts(arguments, cause):
    result = subprocess.run([*COMMAND, "run", *arguments], capture_output=True, text=True, check=False)
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
    assert cause in result.stderr


def test_the_daemon_loads_no_broker_and_no_evaluation():
    code = "import sys, agent.cli, agent.daemon.daemon; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"amqtt", "agent.offline.evaluation", "algorithms.synthetic"}.isdisjoint(loaded)


def test_the_demo_says_how_to_subscribe_and_shows_an_event():
    with subprocess.Popen([*COMMAND, "demo", "--seconds", "7"], stdout=subprocess.PIPE, text=True) as demo:
        output = ""
        for line in demo.stdout:
            output += line
            if "event_type=start" in line:
                demo.terminate()
    assert demo.returncode == 0
    assert all(text in output for text in ("mosquitto_sub -h 127.0.0.1", "reason=shutdown", "JPEG", "offline"))


def test_pycocotools_and_the_example_subscriber_decode_the_masks_that_are_sent(mosquitto, subscribe, start):
    subscriber, script = subscribe(address := mosquitto.start()), ".." + WALK + "." * 40
    example = [sys.executable, ROOT / "examples/subscriber.py", address.host, str(address.port)]
    with subprocess.Popen(example, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "Waiting for events\n"
            assert start(address, door=script).wait() == 0
            line = process.stdout.readline()
        finally:
            process.kill()
    subscriber.wait_for("available", b"offline")
    frame = subscriber.events()[0]["frame"]
    assert line.startswith(f"door start in frame {frame}: 420 pixels around ({16.5 + 2 * frame}, 44.5)")
    for report in [*subscriber.events(), *map(json.loads, subscriber.payloads("objects")[:-1])]:
        np.testing.assert_array_equal(255 * coco.decode(report["mask"]), walk(script)[report["frame"]])
    definitions = json.loads((ROOT / "docs/mqtt.schema.json").read_text())["$defs"]
    kinds = {
        "event": "SentEvent",
        "objects": "FrameReport",
        "stats": "Stats",
        "alarm": "Alarm",
        "outbox": "OutboxHealth",
        "problem": "Problems",
    }
    for topic, kind in kinds.items():
        for payload in subscriber.wait_for(topic):
            jsonschema.validate(json.loads(payload), {"$defs": definitions, "$ref": f"#/$defs/{kind}"})
