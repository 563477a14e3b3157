"""HTTP cameras as they really are: snapshots, loosely framed MJPEG, other video, and their logins."""

import base64
import hashlib
import io
import itertools
import logging
import threading
import time
from contextlib import ExitStack, closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import parse_http_list, parse_keqv_list

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.config import CameraSettings
from agent.errors import UserError
from agent.sources.live.http_camera import SNAPSHOT_FPS, HttpCamera
from agent.sources.live.mjpeg import split_jpegs

PASSWORD = "@#/ +ä%?:&" * 12
SIZE = (64, 48)


def picture(number, suffix=".jpg", *options):
    """Its brightness tells its number."""
    image = np.random.default_rng(number).integers(0, 9, (48, 64, 3), np.uint8) + 20 * (number % 10)
    return cv2.imencode(suffix, image, options)[1].tobytes()


def with_thumbnail(jpeg):
    exif = b"Exif\0\0II*\0\x08\0\0\0\0\0\0\0\0\0" + cv2.imencode(".jpg", np.zeros((8, 8), np.uint8))[1].tobytes()
    return jpeg[:2] + b"\xff\xe1" + (len(exif) + 2).to_bytes(2, "big") + exif + jpeg[2:]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.asked.append((time.monotonic(), self.client_address[1]))
        with suppress(OSError):
            self.server.answer(self, len(self.server.asked) - 1)

    def reply(self, body, kind="image/jpeg", status=200, headers=()):
        self.send_response(status)
        for header in (("Content-Type", kind), ("Content-Length", len(body)), *headers):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def stream(self, kind, parts):
        self.close_connection = True
        self.wfile.write(f"HTTP/1.0 200 OK\r\nContent-Type: {kind}\r\n\r\n".encode())
        for part in parts:
            self.wfile.write(part)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def start(answer):
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
            server.answer, server.asked, server.url = answer, [], f"http://127.0.0.1:{server.server_port}/a"
            threading.Thread(target=server.serve_forever, args=(0.01,)).start()
            stack.callback(server.shutdown)
            return server

        yield start


def frames(url, count, **given):
    with closing(HttpCamera(CameraSettings(source=url, **given), None).connect()) as connection:
        taken = list(itertools.islice(filter(None, connection), count))
    assert {frame.size for frame in taken} == {SIZE}
    return taken


def numbers(taken):
    return [round((frame.image.mean() - 4) / 20) for frame in taken]


@pytest.mark.parametrize(
    "answer",
    [
        lambda link, n: link.reply(picture(n)),
        lambda link, n: link.reply(picture(n, ".png"), "image/png"),
        lambda link, n: link.reply(picture(n), "text/html"),
        lambda link, n: link.reply(with_thumbnail(picture(n)) + picture(9)),
        lambda link, n: link.stream("image/jpeg", [picture(n)]),
        lambda link, n: link.stream("image/jpeg\r\nContent-Length: 99999", [picture(n)]),
        lambda link, n: link.stream("multipart/x-mixed-replace", [b"--b\r\n\r\n", picture(n)]),
        lambda link, n: time.sleep(0.1) or link.reply(picture(n)),
    ],
    ids=["jpeg", "png", "mislabelled", "pictures inside", "no length", "wrong length", "one part", "slow"],
)
def test_a_url_with_one_picture_is_asked_again(serve, answer):
    assert numbers(frames(serve(answer).url, 4, fps=50.0)) == [0, 1, 2, 3]


@pytest.mark.parametrize("fps", [None, 2.0])
def test_snapshots_keep_to_their_rate_and_one_connection(serve, fps):
    camera = serve(lambda link, n: link.reply(picture(n)))
    frames(camera.url, 3, fps=fps)
    times, ports = zip(*camera.asked, strict=True)
    assert times[-1] - times[0] >= 2 / (fps or SNAPSHOT_FPS)
    assert len(set(ports)) == 1


def test_a_failed_snapshot_costs_one_picture_and_lasting_failure_is_named(serve):
    def answer(link, n):
        link.reply(picture(n)[: 700 if n == 3 else None], status=503 if n == 1 or n > 5 else 200)

    camera = serve(answer)
    taken = frames(camera.url, 4, fps=50.0)
    assert numbers(taken) == [frame.index for frame in taken] == [0, 2, 4, 5]
    camera.asked.clear()
    with pytest.raises(UserError, match="503"):
        frames(camera.url, 5, fps=50.0, timeout=1.0)


FRAMINGS = {
    "doubled": ("; boundary=b", b"--b\r\n--b\r\nContent-Type: image/jpeg\r\n\r\n"),
    "quoted": ('; boundary="b"', b"\r\n--b\r\nContent-Type: image/jpeg\r\n\r\n"),
    "another": ("; boundary=--other", b"b\r\nContent-Type: image/jpg\r\n\r\n"),
    "unnamed": ("", b"--b\r\n\r\n"),
    "short length": ("; boundary=b", b"--b\r\nContent-Length: 10\r\n\r\n"),
    "long length": ("; boundary=b", b"--b\r\nContent-Length: 99999\r\n\r\n"),
    "line feeds": ("; boundary=b", b"\n--b\nContent-Type: image/jpeg\n\n"),
    "bare": ("; boundary=b", b""),
}


@pytest.mark.parametrize("kind", ["multipart/x-mixed-replace", "image/jpeg"])
@pytest.mark.parametrize("framing", FRAMINGS)
def test_mjpeg_gives_every_picture_however_it_is_framed(serve, kind, framing):
    parameter, head = FRAMINGS[framing]
    camera = serve(lambda link, _: link.stream(kind + parameter, [head + with_thumbnail(picture(n)) for n in range(9)]))
    assert (numbers(frames(camera.url, 9)), len(camera.asked)) == (list(range(9)), 1)


def test_a_picture_does_not_wait_for_the_next_and_silence_is_named(serve):
    def answer(link, _):
        link.stream("multipart/x-mixed-replace", map(picture, range(9)))
        link.rfile.read()

    connection = filter(None, HttpCamera(CameraSettings(source=serve(answer).url, timeout=1.0), None).connect())
    assert numbers(itertools.islice(connection, 9)) == list(range(9))
    with pytest.raises(UserError, match="no answer for 1 s"):
        next(connection)


@given(
    st.lists(st.binary(max_size=9).filter(lambda junk: b"\xd8" not in junk), min_size=3, max_size=3),
    st.integers(1, 999),
)
def test_pictures_are_found_wherever_the_chunks_end(junk, step):
    pictures = [
        with_thumbnail(picture(0)),
        picture(1, ".jpg", cv2.IMWRITE_JPEG_PROGRESSIVE, 1),
        picture(2, ".jpg", cv2.IMWRITE_JPEG_RST_INTERVAL, 1),
    ]
    data = b"".join(itertools.chain(*zip(junk, pictures, strict=True)))
    assert list(split_jpegs(data[at : at + step] for at in range(0, len(data), step))) == pictures


@pytest.mark.parametrize("kind", ["mpegts", "flv", "hls"])
def test_other_video_is_still_read(serve, kind):
    with av.open(video := io.BytesIO(), "w", "flv" if kind == "flv" else "mpegts") as output:
        stream = output.add_stream("libx264", 10, width=64, height=48)
        for n in range(20):
            output.mux(stream.encode(av.VideoFrame.from_ndarray(np.full((48, 64, 3), 4 + 20 * (n % 10), np.uint8))))
        output.mux(stream.encode())

    def answer(link, _):
        playlist = b"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n0.ts\n#EXT-X-ENDLIST\n"
        link.stream("application/octet-stream", [playlist if link.path.endswith("m3u8") else video.getvalue()])

    assert numbers(frames(serve(answer).url + ".m3u8" * (kind == "hls"), 5)) == list(range(5))


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda link, _: link.reply(b"<html>", "text/html"), "web page"),
        (lambda link, _: link.reply(b"", status=404), "status 404"),
        (lambda link, _: link.reply(b"", status=401), "asks for a user name"),
        (lambda link, _: link.reply(b"", status=302, headers=[("Location", link.path)]), "TooManyRedirects"),
        (lambda link, _: link.stream("multipart/x-mixed-replace", itertools.repeat(b"--b\r\n")), "no JPEG picture"),
        (lambda link, _: link.stream("text/html\r\nno header", [b"<html>"]), "web page"),
    ],
)
def test_a_wrong_answer_is_named_without_the_url(serve, caplog, capfd, answer, cause):
    caplog.set_level(logging.DEBUG)
    with pytest.raises(UserError, match=cause) as refusal:
        frames(serve(answer).url + "?key=s3cret", 1, timeout=1.0)
    assert "s3cret" not in f"{refusal.value} {caplog.text} {capfd.readouterr()}"


def challenge(name):
    digest = f'Digest realm="cam", nonce="n", qop="auth", algorithm={name}'
    return "WWW-Authenticate", 'Basic realm="other"' if name == "Basic" else digest


def is_right(link, wanted):
    scheme, _, rest = link.headers.get("Authorization", "").partition(" ")
    if "Basic" in (wanted, scheme):
        return scheme == wanted and base64.b64decode(rest).decode() == f"admin:{PASSWORD}"

    def hashed(*parts):
        return hashlib.new(wanted.replace("-", ""), ":".join(parts).encode()).hexdigest()

    said = {"nc": "", "cnonce": "", "response": ""} | parse_keqv_list(parse_http_list(rest))
    secret = hashed("admin", "cam", PASSWORD)
    return said["response"] == hashed(secret, "n", said["nc"], said["cnonce"], "auth", hashed("GET", link.path))


@pytest.mark.parametrize(
    ("offered", "wanted"),
    [("Basic", "Basic"), ("MD5", "MD5"), ("SHA-256", "SHA-256"), ("Basic SHA-512-256 SHA-256 MD5 Basic", "SHA-256")],
)
def test_a_long_password_serves_each_login_through_a_redirect(serve, tmp_path, offered, wanted):
    def answer(link, _):
        if not is_right(link, wanted):
            link.reply(b"no", status=401, headers=map(challenge, offered.split()))
        elif link.path == "/a":
            link.reply(b"", status=302, headers=[("Location", "/b?c=d")])
        else:
            link.reply(picture(next(served)))

    served, secret = itertools.count(), tmp_path / "password"
    url = serve(answer).url.replace("//", "//admin@")
    secret.write_text(PASSWORD)
    assert numbers(frames(url, 3, fps=50.0, password_file=str(secret))) == [0, 1, 2]
    secret.write_text("wrong")
    with pytest.raises(UserError, match="refused the user name or password"):
        frames(url, 1, password_file=str(secret))


@pytest.mark.parametrize(("host", "offered"), [("localhost", "Basic"), ("127.0.0.1", "SHA-512-256")])
def test_a_password_is_neither_sent_nor_blamed_where_it_does_not_belong(serve, host, offered):
    def answer(link, n):
        sent.append(link.headers["Authorization"])
        headers = [challenge(offered)] if n else [("Location", camera.url.replace("127.0.0.1", host))]
        link.reply(b"", status=401 if n else 302, headers=headers)

    sent, camera = [], serve(answer)
    with pytest.raises(UserError, match="wants a login that is not"):
        frames(camera.url.replace("//", "//admin:s3cret@"), 1)
    assert sent == [None, None]
