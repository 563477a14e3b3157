"""Cameras on loopback whose picture a test can change, and the real worker around them."""

import json
import subprocess
import threading
from collections import defaultdict
from contextlib import ExitStack, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import mkdtemp

import av
import cv2
import numpy as np
import pytest

from agent.config import CameraSettings, MqttSettings, Settings
from agent.daemon.preparation import Plan, Prepared
from agent.daemon.worker import Worker
from agent.messages import Record
from agent.mqtt.embedded import LOOPBACK, free_port
from agent.pipeline import Pipeline
from agent.pipeline.scaling import working_size
from agent.sources.camera import open_camera
from agent.sources.live import reader
from agent.state.directory import StateDirectory
from agent.state.locations import LastRun
from tests.conftest import BrightIsForeground, EveryBlobIsATrack

SYSTEM_PYTHON = "/usr/bin/python3"
INTERVAL = 0.04


class Scene:
    """Dark texture, with a white rectangle while `occupied`."""

    size, occupied = (160, 120), False

    def picture(self):
        width, height = self.size
        image = np.random.default_rng(0).integers(20, 60, (height, width, 3), np.uint8)
        if self.occupied:
            image[height // 4 : height // 2, width // 4 : width // 2] = 255
        return image


class RtspCamera(Scene):
    def __init__(self):
        self.port, self.process, self.damage = free_port(), None, lambda picture, is_key: picture
        self.url = f"rtsp://{LOOPBACK}:{self.port}/camera"

    def start(self, *login):
        command = [SYSTEM_PYTHON, Path(__file__).with_name("rtsp_server.py"), str(self.port), *login]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        assert self.process.stdout.readline() == b"listening\n"
        self._stop = threading.Event()
        self._sender = threading.Thread(target=self._send)
        self._sender.start()

    def kill(self):
        if self.process:
            self._stop.set()
            self.process.kill()
            self._sender.join()
            self.process.communicate()
            self.process = None

    def _send(self):
        encoder = None
        with suppress(BrokenPipeError):
            while not self._stop.wait(INTERVAL):
                picture = av.VideoFrame.from_ndarray(self.picture(), "bgr24")
                if encoder is None or (encoder.width, encoder.height) != (picture.width, picture.height):
                    encoder = av.CodecContext.create("libx264", "w")
                    encoder.width, encoder.height, encoder.pix_fmt = picture.width, picture.height, "yuv420p"
                    encoder.options = {"tune": "zerolatency", "preset": "ultrafast", "g": "5", "threads": "1"}
                for packet in encoder.encode(picture):
                    data = self.damage(bytes(packet), packet.is_keyframe)
                    self.process.stdin.write(len(data).to_bytes(4, "big") + data)


@pytest.fixture(scope="session")
def _has_rtsp_server():
    check = "import gi; gi.require_version('GstRtspServer', '1.0')"
    if not Path(SYSTEM_PYTHON).exists() or subprocess.call([SYSTEM_PYTHON, "-c", check], stderr=subprocess.DEVNULL):
        pytest.skip("GStreamer's RTSP server is not installed")


@pytest.fixture
def rtsp(_has_rtsp_server):
    """Not yet started."""
    camera = RtspCamera()
    yield camera
    camera.kill()


class MjpegHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers["Authorization"]))
        if self.server.authorization not in (None, self.headers["Authorization"]):
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.end_headers()
            return
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        with suppress(OSError):
            while not self.server.stop.wait(INTERVAL):
                jpeg = self.server.damage(cv2.imencode(".jpg", self.server.picture())[1].tobytes())
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                self.wfile.write(head.encode() + jpeg + b"\r\n")

    def log_message(self, *_):
        pass


class MjpegCamera(ThreadingHTTPServer, Scene):
    authorization = None

    def __init__(self):
        super().__init__((LOOPBACK, 0), MjpegHandler)
        self.stop, self.requests, self.damage = threading.Event(), [], lambda jpeg: jpeg
        self.url = f"http://{LOOPBACK}:{self.server_port}/video"


@pytest.fixture
def mjpeg():
    with MjpegCamera() as camera:
        threading.Thread(target=camera.serve_forever, args=(0.02,)).start()
        yield camera
        camera.stop.set()
        camera.shutdown()


class Watched:
    """Stands where the publisher would, and keeps each topic's payloads by the topic's last level."""

    backlog, settings = 0, MqttSettings(stats_interval=0.1)

    def __init__(self, state):
        self.sent, self.outbox, self.overrides = defaultdict(list), state.outbox, state.overrides

    def publish(self, topic, content):
        payloads = self.sent[topic.name.rpartition("/")[2]]
        if not (topic.retained and payloads[-1:] == [content]):
            payloads.append(content.to_json() if isinstance(content, Record) else content)

    def events(self):
        return [
            (event["event_type"], event["reason"])
            for event in self.messages("event")
            if event["event_type"] != "update"
        ]

    def messages(self, name):
        return [json.loads(payload) for payload in self.sent[name]]


@pytest.fixture(autouse=True)
def _quick_retries(monkeypatch):
    monkeypatch.setattr(reader, "FIRST_RETRY_SECONDS", 0.05)
    monkeypatch.setattr(reader, "LAST_RETRY_SECONDS", 0.2)


def _end(worker):
    worker.stop()
    worker.thread.join(30)
    assert (worker.has_ended, worker.failure) == (True, None)


@pytest.fixture
def watch(bright_pipeline, monkeypatch, tmp_path):
    """Runs a worker on a source, with a model for which whatever is bright is an object."""
    monkeypatch.setattr(
        "agent.daemon.worker.Pipeline",
        lambda settings, *_, **__: Pipeline(settings, model=BrightIsForeground(), new_tracker=EveryBlobIsATrack),
    )
    with ExitStack() as stack:

        def start(source, opener=open_camera, **given):
            camera = CameraSettings(source=source, **{"timeout": 1.0, "off_delay": 600.0, "tamper": False} | given)
            settings = Settings().model_copy(update={"cameras": {"door": camera}})
            state = StateDirectory(Path(mkdtemp(dir=tmp_path)), settings, LastRun())
            stack.callback(state.outbox.close)
            watched = Watched(state)
            prepared = Prepared(Plan.read(camera), opener(camera, partial(working_size, camera)))
            watched.worker = Worker("door", prepared, watched, state)
            watched.worker.thread.start()
            stack.callback(_end, watched.worker)
            return watched

        yield start


@pytest.fixture
def feed():
    with ExitStack() as stack:

        def start(source, working_size=None, **given):
            return stack.enter_context(open_camera(CameraSettings(source=source, **given), working_size))

        yield start
