import base64
import json
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from agent.dashboard.guard import MAX_GUESSES
from agent.dashboard.server import dashboard
from agent.errors import UserError
from agent.mqtt.login import Login

OFF = {"camera": "pi/door", "name": "detection", "value": False}


def ask(url, path, body=None, headers=None):
    headers = {"Origin": url.rstrip("/")} | (headers or {})
    with closing(HTTPConnection(urlsplit(url).netloc)) as link:
        sent = {name: value for name, value in headers.items() if value}
        link.request("GET" if body is None else "POST", path, None if body is None else json.dumps(body), sent)
        response = link.getresponse()
        return response.status, response.read().decode()


def login(password):
    return {"Authorization": f"Basic {base64.b64encode(f'anyone:{password}'.encode()).decode()}"}


@pytest.fixture
def url(serve, publish, wait_until):
    publish({"pi/available": "online", "pi/door/status": "online"})
    url = serve()
    wait_until(lambda: ask(url, "/command", OFF | {"name": "relearn"})[0] == 204)
    return url


def test_only_the_page_itself_can_read_or_command(url, address, subscribe):
    subscriber = subscribe(address)
    for headers in (
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Origin": None, "Sec-Fetch-Site": "same-site"},
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Host": "localhost.other.example:80", "Origin": None},
    ):
        requests = [("/command", OFF), ("/news", {}), ("/picture?key=pi/door", None)]
        assert [ask(url, *request, headers)[0] for request in requests] == [403] * 3
    assert ask(url, "/command", OFF, {"Origin": None})[0] == 403
    assert ask(url, "/command", OFF | {"value": True})[0] == 204
    assert subscriber.wait_for("detection/set") == [b"ON"]


def test_bad_commands_are_explained(url):
    assert ask(url, "/command", OFF | {"name": "privacy"})[0] == 400
    assert ask(url, "/command", OFF | {"camera": "pi/#"})[0] == 409
    assert ask(url, "/command", OFF | {"value": "x" * 200_000})[0] == 413
    bow_tie = {"a": [[0, 0], [1, 1], [1, 0], [0, 1]]}
    assert "cross" in ask(url, "/command", OFF | {"name": "zones", "value": bow_tie})[1]


def test_a_password_guards_every_path_and_cannot_be_guessed_quickly(serve):
    url = serve("sésame:1")
    assert {ask(url, path)[0] for path in ("/", "/main.js", "/picture", "/news", "/command")} == {401}
    assert ask(url, "/news", {}, login("sésame:1"))[0] == 200
    assert ask(url, "/command", OFF, login("sésame:1") | {"Origin": "http://other.example"})[0] == 403
    assert {ask(url, "/", None, login(guess))[0] for guess in range(MAX_GUESSES)} == {401}
    assert ask(url, "/", None, login("sésame:1"))[0] == 429


@pytest.mark.parametrize(
    ("listen", "advice"), [("0.0.0.0:0", "--password-file"), ("[::]:0", "--password-file"), ("8420", "HOST:PORT")]
)
def test_an_open_or_mistyped_address_is_refused(address, listen, advice):
    with pytest.raises(UserError, match=advice), dashboard(Login(address, None), "stillwatch", listen):
        pass


def test_a_malformed_request_leaves_no_password_in_the_log(serve, caplog):
    header = login("secret")["Authorization"]
    assert ask(serve("secret"), "/", None, {"Authorization": f"{header}\x01"})[0] == 400
    assert header not in caplog.text


def test_the_command_takes_its_broker_and_password_from_files(address, publish, tmp_path, monkeypatch, wait_until):
    publish({"barn/pi/door/status": "online"})
    (tmp_path / "page").write_text("secret\r\n")
    (tmp_path / "settings.toml").write_text(f"[mqtt]\nbroker = '{address}'\nprefix = 'stillwatch/barn'\n")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    options = ["--config", tmp_path / "settings.toml", "--listen", "127.0.0.1:0", "--password-file", "page"]
    command = [sys.executable, "-c", "from agent.cli import main; main()", "dashboard", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().split()[-1]
            assert ask(url, "/")[0] == 401
            wait_until(lambda: '"pi/door"' in ask(url, "/news", {}, login("secret"))[1])
        finally:
            process.terminate()
    assert process.returncode == 0


def test_the_daemon_does_not_load_the_web_server():
    script = "import sys, agent.cli, agent.daemon.daemon, agent.mqtt.embedded; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"aiohttp", "agent.dashboard"} & set(modules)
