import base64
import hashlib
import http.client
import itertools
import logging
import signal
import socketserver
import ssl
import string
import subprocess
import threading
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote, urlsplit

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.config import CameraSettings
from agent.errors import UserError
from agent.sources.live.address import parse_address
from agent.sources.live.http_camera import HttpCamera
from agent.sources.live.stream import RtspCamera, V4l2Camera
from agent.sources.live.tls import Pin, Trust
from agent.sources.pictures import PictureConverter

PASSWORD = "s3cret@#/ +ä"


@pytest.mark.parametrize("fault", ["cut", "frozen"])
def test_a_lost_stream_ends_its_event_and_comes_back(rtsp, mjpeg, watch, wait_until, fault):
    rtsp.occupied = mjpeg.occupied = True
    rtsp.start()
    door, other = watch(rtsp.url), watch(mjpeg.url, timeout=30.0)
    wait_until(lambda: door.events() and other.events())
    rtsp.kill() if fault == "cut" else rtsp.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: door.sent["status"][-1] == "offline")
    assert (door.events()[-1], door.sent["motion"][-1]) == (("end", "stalled"), "OFF")
    rtsp.start() if fault == "cut" else rtsp.process.send_signal(signal.SIGCONT)
    wait_until(lambda: door.events()[-1] == ("start", None))
    assert door.sent["status"][-1] == "online"
    for key in ("t", "frame"):
        assert (values := [event[key] for event in door.messages("event")]) == sorted(values)
    assert (other.events(), other.sent["status"]) == ([("start", None)], ["online"])


def test_a_camera_that_is_absent_at_the_start_is_waited_for(rtsp, watch, wait_until):
    door = watch(rtsp.url)
    wait_until(lambda: door.sent["status"] == ["offline"] and door.sent["stats"])
    rtsp.start()
    wait_until(lambda: door.sent["status"][-1] == "online")


@pytest.mark.parametrize("kind", ["rtsp", "mjpeg"])
def test_a_change_of_resolution_is_followed(request, watch, wait_until, kind):
    camera = request.getfixturevalue(kind)
    camera.occupied = True
    if kind == "rtsp":
        camera.start()
    door = watch(camera.url, timeout=30.0)
    wait_until(door.events)
    camera.size = (256, 144)
    wait_until(lambda: len(door.events()) == 3)
    assert door.events() == [("start", None), ("end", "resized"), ("start", None)]
    last = door.messages("event")[-1]
    assert (last["size"], last["objects"][0]["box"]) == ([256, 144], [64, 36, 64, 36])


@pytest.mark.parametrize("kind", ["rtsp", "mjpeg"])
def test_damaged_pictures_are_counted_and_never_given(request, feed, kind):
    camera, turns = request.getfixturevalue(kind), itertools.cycle([True, False])
    camera.occupied = True
    if kind == "rtsp":
        camera.start()
    source = feed(camera.url)
    frames = iter(source)
    sound = [next(frames) for _ in range(3)][-1].image
    camera.damage = lambda data, is_key=True: data[: len(data) // 3] if is_key and next(turns) else data
    for frame in itertools.islice(frames, 15):
        assert np.abs(frame.image.astype(int) - sound).mean() < 5
    assert source.dropped >= 5


def test_parameter_sets_may_be_in_the_sdp_alone(rtsp, feed):
    rtsp.start()
    url = rtsp.url.replace("/camera", "/sdp-only")
    with av.open(url, options={"rtsp_transport": "tcp", "analyzeduration": "200000", "fpsprobesize": "0"}) as stream:
        key = next(bytes(packet) for packet in stream.demux() if packet.is_keyframe)
    assert {unit[0] & 31 for unit in key.split(b"\0\0\1")[1:]} & {5, 7, 8} == {5}
    assert [frame.size for frame in itertools.islice(feed(url), 12)] == [(160, 120)] * 12


def test_a_stream_that_outruns_its_decoder_is_reported_and_begun_afresh(mjpeg, feed, monkeypatch, caplog, wait_until):
    monkeypatch.setattr("agent.sources.live.pace.WINDOW_SECONDS", 1.0)
    source, convert = feed(mjpeg.url), PictureConverter.frame
    next(frame for frame in source if frame.t > 1.5)
    assert len(mjpeg.requests) == 1
    monkeypatch.setattr(PictureConverter, "frame", lambda *given: time.sleep(0.2) or convert(*given))
    wait_until(lambda: len(mjpeg.requests) > 1)
    assert "decoding cannot keep up" in caplog.text


def test_a_stream_is_thinned_to_the_rate_asked_for(mjpeg, feed):
    frames = list(itertools.islice(feed(mjpeg.url, fps=5.0), 6))
    assert frames[-1].t > 0.55


@pytest.mark.parametrize("place", ["url", "file", "credential"])
def test_an_rtsp_password_can_come_from(rtsp, feed, tmp_path, monkeypatch, place):
    rtsp.start("admin", PASSWORD)
    (tmp_path / "door").write_text(f"{PASSWORD}\n")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    login = f"admin:{PASSWORD}" if place == "url" else "admin"
    password_file = {"file": str(tmp_path / "door"), "credential": "door"}.get(place)
    source = feed(rtsp.url.replace("//", f"//{login}@"), password_file=password_file)
    assert next(iter(source)).size == (160, 120)


def test_a_password_file_serves_http_logins_and_queries(mjpeg, feed, tmp_path):
    mjpeg.authorization = f"Basic {base64.b64encode(f'admin:{PASSWORD}'.encode()).decode()}"
    (tmp_path / "door").write_text(PASSWORD)
    next(iter(feed(mjpeg.url.replace("//", "//admin@") + "?pw={password}", password_file=str(tmp_path / "door"))))
    assert unquote(mjpeg.requests[-1][0]) == f"/video?pw={PASSWORD}"


@pytest.mark.parametrize("kind", ["rtsp", "mjpeg"])
def test_a_wrong_password_is_named_as_the_cause_and_shown_nowhere(request, watch, wait_until, caplog, capfd, kind):
    caplog.set_level(logging.DEBUG)
    camera = request.getfixturevalue(kind)
    camera.authorization = "Basic other"
    if kind == "rtsp":
        camera.start("admin", "other")
    door = watch(camera.url.replace("//", "//admin:s3cret@") + "?key=s3cret")
    wait_until(lambda: "refused the user name or password" in caplog.text and door.sent["status"] == ["offline"])
    children = [pid for path in Path("/proc/self/task").glob("*/children") for pid in path.read_text().split()]
    commands = [Path(f"/proc/{pid}/cmdline").read_bytes() for pid in children]
    assert "s3cret" not in f"{caplog.text} {capfd.readouterr()} {door.sent} {commands}"


def first_size(kind, source, **given):
    with closing(kind(CameraSettings(source=source, **given), None).connect()) as connection:
        return next(filter(None, connection)).size


def test_rtsp_over_udp_alone(rtsp):
    rtsp.start()
    assert first_size(RtspCamera, rtsp.url.replace("/camera", "/udp-only")) == (160, 120)


@pytest.mark.parametrize("password", [(string.punctuation * 2)[:64], "x" * 200])
def test_a_long_rtsp_password_works_or_its_length_is_blamed(rtsp, tmp_path, password):
    rtsp.start("admin", password)
    (tmp_path / "door").write_text(password)
    try:
        outcome = first_size(RtspCamera, rtsp.url.replace("//", "//admin@"), password_file=str(tmp_path / "door"))
    except UserError as cause:
        outcome = str(cause)
    assert outcome == (160, 120) or (len(password) > 127 and "shorter password" in outcome)


class Sha256Login(socketserver.StreamRequestHandler):
    """An RTSP server with no stream, which says so only to one who has logged in."""

    def handle(self):
        def hashed(*parts):
            return hashlib.sha256(":".join(parts).encode()).hexdigest()

        while line := self.rfile.readline().decode():
            (method, url, _), headers = line.split(), http.client.parse_headers(self.rfile)
            is_right = hashed(hashed("admin:cam:s3cret"), "n", hashed(method, url)) in headers.get("Authorization", "")
            status = "404 Not Found" if is_right else "401 Unauthorized"
            challenge = 'WWW-Authenticate: Digest realm="cam", nonce="n", algorithm="SHA-256"'
            self.wfile.write(f"RTSP/1.0 {status}\r\nCSeq: {headers['CSeq']}\r\n{challenge}\r\n\r\n".encode())


def test_a_sha_256_digest_is_answered():
    with socketserver.TCPServer(("127.0.0.1", 0), Sha256Login) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with pytest.raises(UserError, match="404"):
            first_size(RtspCamera, f"rtsp://admin:s3cret@127.0.0.1:{server.server_address[1]}/a")


def certify(path, name, *more):
    """The certificate is at `path`, and with its key at the path returned."""
    key = path.with_suffix(".key")
    making = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj"
    subprocess.run([*making.split(), name, "-keyout", key, "-out", path, *more], check=True, capture_output=True)
    key.write_text(key.read_text() + path.read_text())
    return key


@pytest.mark.parametrize("scheme", ["https", "rtsps"])
@pytest.mark.parametrize(
    ("names", "is_issued", "trusted"),
    [
        ("IP:127.0.0.1", False, {"own"}),
        (None, False, {"own"}),
        ("IP:192.0.2.7", False, {"own"}),
        ("DNS:camera.example", True, {"own"}),
        ("IP:127.0.0.1", True, {"own", "authority"}),
    ],
)
def test_a_certificate_must_be_pinned_or_issued_for_the_host(
    request, tmp_path, monkeypatch, scheme, names, is_issued, trusted
):
    authority = certify(tmp_path / "authority", "/CN=Authority")
    certify(tmp_path / "namesake", "/CN=IP Camera")
    more = ["-addext", f"subjectAltName={names}"] * bool(names) + ["-CA", authority, "-CAkey", authority] * is_issued
    key = certify(tmp_path / "own", "/CN=IP Camera", *more)
    if scheme == "https":
        kind, camera = HttpCamera, request.getfixturevalue("mjpeg")
        context, accept = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), camera.get_request
        context.load_cert_chain(key)
        camera.get_request = lambda: (context.wrap_socket((peer := accept())[0], server_side=True), peer[1])
    else:
        kind, camera = RtspCamera, request.getfixturevalue("rtsp")
        monkeypatch.setenv("CERTIFICATE", str(key))
        camera.start()
    url = camera.url.replace("://", "s://")
    for name in {None, "namesake", "authority"} - trusted:
        with pytest.raises(UserError, match="certificate is not trusted"):
            first_size(kind, url, ca_file=name and str(tmp_path / name))
    assert getattr(camera, "requests", []) == []
    for name in trusted:
        assert first_size(kind, url, ca_file=str(tmp_path / name)) == (160, 120)
    # One who shows the pinned certificate to the first handshake and another to the second gains nothing.
    monkeypatch.setattr(Trust, "check", lambda *_: Pin("0" * 64, "IP Camera"))
    with pytest.raises(UserError):
        first_size(kind, url, ca_file=str(tmp_path / "namesake"))


@pytest.mark.parametrize(
    ("mjpeg_size", "taken"), [("640x480", ["mjpeg"]), ("1280x720", ["mjpeg", None]), (None, ["mjpeg", None])]
)
def test_a_webcam_is_read_as_mjpeg_if_it_has_that_at_the_size_asked_for(monkeypatch, mjpeg_size, taken):
    def device(_path, _mode, _kind, container_options, **_):
        asked.append(container_options.get("input_format"))
        size = mjpeg_size if asked[-1] else container_options["video_size"]
        return real_open(f"testsrc=size={size}", format="lavfi")

    asked, real_open = [], av.open
    monkeypatch.setattr(av, "open", device)
    assert (first_size(V4l2Camera, "/dev/video0"), asked) == ((640, 480), taken)


@pytest.mark.parametrize(
    "source",
    [
        "ftp://me:s3cret@127.0.0.1/a",
        "rtsp:/me:s3cret@127.0.0.1",
        "rtsp//me:s3cret@127.0.0.1",
        "me:s3cret@127.0.0.1/a",
        "127.0.0.1/a?password=s3cret",
        "rtsp://me:s3cret",
        "rtsp://me:s3cret@127.0.0.1/a@localhost",
        "stack:rtsp://me:s3cret+s3cret@127.0.0.1",
    ],
)
def test_a_mistyped_url_is_refused_without_being_quoted(feed, source):
    with pytest.raises(UserError) as refusal:
        feed(source)
    assert "s3cret" not in str(refusal.value)


@given(st.text("ab1@:/?#[]+ &ä", min_size=1))
def test_a_password_as_typed_is_either_understood_or_refused(password):
    try:
        address = parse_address(f"rtsp://admin:{password}@127.0.0.1:554/a?b", None)
    except UserError:
        assert set(password) & set("/?")
    else:
        assert (unquote(urlsplit(address.url).password), address.shown) == (password, "rtsp://127.0.0.1:554")
