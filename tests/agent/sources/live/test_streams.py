import base64
import itertools
import logging
import signal
import ssl
import subprocess
import time
from pathlib import Path
from urllib.parse import unquote, urlsplit

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.errors import UserError
from agent.sources.live.address import parse_address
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


def test_https_needs_a_trusted_certificate(mjpeg, feed, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "camera.pem"
    making = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*making.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    accept = mjpeg.get_request
    mjpeg.get_request = lambda: (context.wrap_socket((peer := accept())[0], server_side=True), peer[1])
    url = mjpeg.url.replace("http", "https")
    with pytest.raises(UserError):
        next(iter(feed(url, timeout=0.5)))
    assert mjpeg.requests == []
    assert next(iter(feed(url, ca_file=str(certificate)))).size == (160, 120)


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
