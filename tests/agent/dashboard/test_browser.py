"""The page in headless Chromium, with Mosquitto and the real daemon."""

import json
import shutil
import subprocess
import sys
from contextlib import contextmanager

import cv2
import numpy as np
import pytest

from agent.dashboard.server import dashboard
from agent.mqtt.login import Login
from algorithms.objects import encode_rle

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=60_000)

MODEL = "class Bright:\n    def apply(self, frame):\n        return frame.reshape(96, 128, -1)[:, :, 0] > 127\n"
SETTINGS = """
device = 'pi'
[cameras.door]
source = 'door'
fps = 10
loop = true
model = 'bright:Bright'
tamper = false
"""
COUNT_PIXELS = """canvas => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width || 1, canvas.height || 1);
  const counts = { mask: 0, picture: 0 };
  for (let at = 0; at < data.length; at += 4) {
    counts.mask += data[at] > data[at + 1] + 80 && data[at + 2] > data[at + 1] + 30;
    counts.picture += Math.abs(data[at] - 60) < 4 && data[at + 3] === 255;
  }
  return counts;
}"""
IS_SKELETON_AT = """(canvas, shares) => shares.map(([x, y]) => {
  const [red, green, blue] = canvas.getContext("2d").getImageData(x * canvas.width, y * canvas.height, 1, 1).data;
  return green > red + 20 && green > blue + 60;
})"""
DECODE_MASK = """async mask => {
  const [height, width] = mask.size;
  const pen = new OffscreenCanvas(width, height).getContext("2d");
  pen.fill((await import("./mask.js")).maskPath(mask));
  return [...pen.getImageData(0, 0, width, height).data.filter((_, at) => at % 4 === 3)];
}"""


@pytest.fixture(scope="module")
def browser():
    if (program := shutil.which("chromium")) is None:
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    errors = []
    with browser.new_page() as page:
        page.on("pageerror", lambda error: errors.append(error.message))
        yield page
    assert errors == []


@pytest.fixture
def agent(address, tmp_path):
    """Runs the daemon on a figure that paces up and down."""
    (tmp_path / "door").mkdir()
    for index in range(60):
        image, left = np.full((96, 128), 60, np.uint8), 10 + 3 * min(index, 60 - index)
        image[30:60, left : left + 14] = 255
        cv2.imwrite(tmp_path / f"door/{index}.png", image)
    (tmp_path / "bright.py").write_text(MODEL)
    (tmp_path / "settings.toml").write_text(SETTINGS)
    options = ["--config", "settings.toml", "--broker", str(address), "--state-dir", "state"]

    @contextmanager
    def running():
        command = [sys.executable, "-c", "from agent.cli import main; main()", "run", *options]
        with subprocess.Popen(command, cwd=tmp_path) as process:
            try:
                yield
            finally:
                process.terminate()

    return running


def click_on_stage(page, *points):
    box = page.locator("#stage").bounding_box()
    for x, y in points:
        page.mouse.click(box["x"] + x * box["width"], box["y"] + y * box["height"])


def test_a_live_mask_appears_and_returns_with_the_broker(page, serve, agent, mosquitto, wait_until):
    def is_live():
        return min(page.locator(".tile canvas").evaluate(COUNT_PIXELS).values()) > 2000

    page.goto(serve())
    with agent():
        expect(page.locator(".tile .badge")).to_have_text("Motion")
        wait_until(is_live)
        mosquitto.kill()
        expect(page.locator("#problem")).to_contain_text("Waiting for the broker")
        expect(page.locator(".tile .badge")).to_have_text("Unknown")
        assert not is_live()
        mosquitto.start()
        expect(page.locator("#problem")).to_be_hidden()
        wait_until(is_live)


def test_a_drawn_zone_takes_effect_and_survives_a_restart(page, serve, agent, address, subscribe):
    subscriber, corners = subscribe(address), [(0.05, 0.4), (0.95, 0.4), (0.95, 0.9), (0.05, 0.9)]
    page.goto(serve())
    with agent():
        page.click(".tile", timeout=60_000)
        page.click("#add-zone")
        click_on_stage(page, *corners)
        page.fill("#name", "path")
        page.click("#save")
        expect(page.locator("#notice")).to_have_text("Saved.")
        subscriber.wait_for("zone/path", b"ON")
        assert np.allclose(json.loads(subscriber.payloads("zones/state")[-1])["path"], corners, atol=0.01)
    expect(page.locator("#state")).to_have_text("Offline")
    subscriber.wait_for("available", b"offline")
    subscriber.messages.clear()
    with agent():
        subscriber.wait_for("zone/path", b"ON")
        expect(page.locator("#shapes small")).to_have_text(["Zone, occupied"])
        page.click("#shapes button")
        expect(page.locator("#shapes li")).to_have_count(0)
        page.click("#undo")
        expect(page.locator("#shapes b")).to_have_text(["path"])
        page.click("#add-line")
        click_on_stage(page, (0.5, 0.98), (0.5, 0.1))
        page.click("#save")
        expect(page.locator("#shapes b")).to_have_text(["path", "line-1"])
        page.click("#snapshot")
        expect(page.locator("#timeline img:not([hidden])").first).to_be_attached()
        page.click("#detection")
        expect(page.locator("#state")).to_have_text("Paused")


def altered(event, **fields):
    return json.dumps(json.loads(event.to_json()) | fields)


def test_a_camera_with_a_problem_does_not_look_still(page, serve, publish):
    frozen = {"problems": [{"cause": "frozen", "detail": "<b>it repeats one picture"}]}
    publish({"pi/available": "online", "pi/door/status": "online", "pi/door/problem": json.dumps(frozen)})
    page.goto(serve())
    expect(page.locator(".tile .badge")).to_have_text("Problem")
    expect(page.locator(".tile small")).to_have_text("frozen: <b>it repeats one picture")
    publish({"pi/door/problem": json.dumps({"problems": []})})
    expect(page.locator(".tile .badge")).to_have_text("Still")


def test_hostile_names_stay_text_and_bad_payloads_do_no_harm(page, serve, publish, event):
    markup = "<img src=x id=intruder>"
    camera, shapes = (
        f"{markup}/__proto__",
        json.dumps({name: [[0, 0], [1, 0], [1, 1]] for name in (markup, "__proto__")}),
    )
    publish({f"{markup}/available": "online", f"{camera}/status": "online", f"{camera}/zones/state": shapes})
    page.goto(serve())
    page.click(".tile")
    huge = {"size": [9, 9], "objects": [], "mask": {"size": [65536, 65536], "counts": "0" + "o" * 9999}}
    junk = {"motion": "ON", "stats": "[", "objects": json.dumps(huge), "snapshot": b"\xff\xd8\xff<script>"}
    publish({f"{camera}/{kind}": payload for kind, payload in junk.items()}, retain=False)
    publish({f"{camera}/event": altered(event("tamper", markup, reason=markup), time=markup)}, retain=False)
    expect(page.locator("#timeline [data-state=tamper] small")).to_have_text(f"Tamper: {markup}")
    expect(page.locator("#title")).to_have_text(f"{markup} / __proto__")
    expect(page.locator("#shapes b")).to_have_text([markup, "__proto__"])
    expect(page.locator("#summary")).to_contain_text("1 unusable")
    assert page.locator("#intruder").count() == 0


def test_a_skeleton_follows_its_box_and_a_malformed_one_is_left_out(page, serve, publish, event, wait_until):
    markup = "<img id=intruder src=x>"
    parts = {markup: [20, 20, 0.9], "9": [20, 60, 0.9], "1": [40, 60, 0.9], "__proto__": None}
    pose = {"score": 0.62, "parts": parts, "bones": [[0, 1], [1, 2], [2, 3]], "box": [10, 10, 40, 60]}
    faults = [{"bones": [[0, 4]]}, {"parts": [1]}, {"parts": {"a": [1e99, 0, 0]}}, {"score": markup}, {"box": None}]
    objects = [{"track": 1, "box": [50, 10, 40, 60], "visible": True, "pose": pose}]
    objects += [{"track": 2, "box": pose["box"], "visible": True, "pose": pose | fault} for fault in faults]
    publish({"pi/available": "online", "pi/door/status": "online", "pi/door/motion": "ON"})
    page.goto(serve())
    page.click(".tile")

    def is_drawn():
        publish({"pi/door/objects": json.dumps({"size": [100, 100], "objects": objects, "mask": None})}, retain=False)
        return page.locator("#stage").evaluate(IS_SKELETON_AT, [[0.6, 0.4], [0.7, 0.6]]) == [True, True]

    wait_until(is_drawn)
    assert page.locator("#stage").evaluate(IS_SKELETON_AT, [[0.2, 0.4], [0.7, 0.4]]) == [False, False]
    for name, best in {"a": pose, "b": {"score": markup}}.items():
        publish(
            {"pi/door/event": altered(event("end", name, duration=2, reason="quiet"), best_pose=best)}, retain=False
        )
    expect(page.locator("#timeline small")).to_have_text(["2.0 s", "2.0 s · pose 0.62"])
    assert page.locator("#intruder").count() == 0


def test_the_page_decodes_masks_to_the_same_pixels(page, serve):
    page.goto(serve())
    for density in (0, 0.02, 0.5, 0.98, 1):
        mask = (np.random.default_rng(0).random((23, 41)) < density) * np.uint8(255)
        assert page.evaluate(DECODE_MASK, {"size": [23, 41], "counts": encode_rle(mask)}) == mask.ravel().tolist()


def test_a_page_from_another_origin_cannot_command_or_read(page, serve, publish, address, subscribe):
    publish({"pi/available": "online", "pi/door/status": "online"})
    subscriber, url = subscribe(address), serve()
    page.goto(url)
    page.click(".tile")
    with page.context.browser.new_page(bypass_csp=True) as other:
        other.goto(serve() + "nothing")
        send = "([url, body]) => fetch(url, {method: 'POST', mode: 'no-cors', body}).then(() => 0, () => 0)"
        other.evaluate(send, [f"{url}command", json.dumps({"camera": "pi/door", "name": "relearn"})])
        read = "url => fetch(url, {method: 'POST', body: '{}'}).then(answer => answer.text(), () => 'refused')"
        assert other.evaluate(read, f"{url}news") == "refused"
    page.click("#snapshot")
    subscriber.wait_for("snapshot/set")
    assert subscriber.payloads("relearn/set") == []


def test_only_cameras_in_sight_are_asked_for_previews(page, serve, publish, address, subscribe):
    publish({"pi/available": "online"} | {f"pi/c{number}/status": "online" for number in range(60)})
    subscriber = subscribe(address)
    page.goto(serve())
    subscriber.wait_for("c0/preview/set")
    assert subscriber.payloads("c59/preview/set") == []
    page.fill("#filter", "c59")
    subscriber.wait_for("c59/preview/set")


def test_the_page_outlasts_a_restart_of_a_dashboard_with_a_password(page, publish, address):
    publish({"pi/available": "online", "pi/door/status": "online"})
    with dashboard(Login(address, None), "stillwatch", "127.0.0.1:0", "secret") as url:
        page.goto(url.replace("//", "//me:secret@"))
        expect(page.locator(".tile .badge")).to_have_text("Still")
    expect(page.locator("#problem")).to_contain_text("does not answer")
    with dashboard(Login(address, None), "stillwatch", url.split("/")[2], "secret"):
        expect(page.locator(".tile .badge")).to_have_text("Still")
