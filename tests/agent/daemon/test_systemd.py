"""The daemon as systemd sees it, through a real notification socket."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
import uuid
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from agent.daemon.notify import Notifier
from agent.daemon.supervisor import Supervisor
from agent.errors import UserError
from agent.mqtt.publisher import Publisher
from agent.state.locations import default_state_dir
from tests.agent.recordings import write_images

MODEL = """
import os, time, numba

class Gated:
    def __init__(self):
        numba.njit(lambda: 1)()

    def apply(self, frame):
        while os.path.exists("stuck"):
            time.sleep(0.01)
        return frame > 127
"""


@pytest.fixture
def systemd(monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        name = uuid.uuid4().hex
        listener.bind(f"\0{name}")
        monkeypatch.setenv("NOTIFY_SOCKET", f"@{name}")
        monkeypatch.setenv("WATCHDOG_USEC", "400000")

        def until(wanted, patience=120):
            listener.settimeout(patience)
            heard, deadline = "", time.monotonic() + patience
            while wanted not in heard:
                assert time.monotonic() < deadline
                heard += listener.recv(4096).decode() + "\n"
            return heard

        yield until


@pytest.fixture
def address(mosquitto):
    """Set up before the socket, to which Mosquitto would send notifications of its own."""
    return mosquitto.start()


@pytest.fixture
def service(tmp_path, address, systemd):
    (tmp_path / "gated.py").write_text(MODEL)
    write_images(tmp_path / "images", np.zeros((3, 48, 64), np.uint8))

    def configure(camera, mqtt="", source="images"):
        table = f"[cameras.{camera}]\nsource = '{source}'\nloop = true\nmodel = 'gated:Gated'\n"
        (tmp_path / "settings.toml").write_text(f"[mqtt]\nbroker = '{address}'\n{mqtt}\n{table}")

    configure("door")
    command = [sys.executable, "-c", "from agent.cli import main; main()", "run", "--config", "settings.toml"]
    environment = os.environ | {"STATE_DIRECTORY": str(tmp_path / "state")}
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE, text=True) as process:
        yield SimpleNamespace(process=process, configure=configure, broker=address)
        process.kill()


def test_the_watchdog_is_fed_only_while_frames_get_through(service, systemd, tmp_path):
    assert "EXTEND_TIMEOUT_USEC" in systemd("READY=1")
    systemd("WATCHDOG=1")
    (tmp_path / "stuck").touch()
    next(line for line in service.process.stderr if "one frame has taken" in line)
    with pytest.raises(TimeoutError):
        systemd("nothing", patience=1.5)
    (tmp_path / "stuck").unlink()
    systemd("WATCHDOG=1")
    service.process.terminate()
    systemd("STOPPING=1")
    assert service.process.wait() == 0
    assert len(list(tmp_path.glob("state/checkpoints/door.*.npz"))) == 1


def test_a_reload_takes_good_settings_and_keeps_the_old_ones_for_bad(service, systemd, subscribe):
    def reload(*camera, **more):
        service.configure(*camera, **more)
        service.process.send_signal(signal.SIGHUP)
        systemd("RELOADING=1")
        return systemd("READY=1")

    systemd("READY=1")
    subscriber = subscribe(service.broker)
    subscriber.wait_for("door/status", b"online")
    assert "door; the new settings were refused" in reload("yard", "not toml")
    assert "door; the new settings were refused" in reload("yard", source="absent.mp4")
    assert subscriber.payloads("door/status")[-1] == b"online"
    assert b"offline" not in subscriber.payloads("available")
    assert "door; the new settings were refused" in reload("yard", "username = 'me'\npassword_file = 'absent'")
    assert "Watching yard\n" in reload("yard")
    subscriber.wait_for("yard/status", b"online")


def idle_worker(**fields):
    usual = {
        "has_ended": False,
        "failure": None,
        "stopping": threading.Event(),
        "stalled_for": lambda: 0,
        "problems": lambda: None,
    }
    return SimpleNamespace(input=SimpleNamespace(**{"abandoned_reads": 0} | fields), **usual)


def test_reads_that_hang_for_good_end_the_daemon():
    worker = idle_worker(abandoned_reads=7)
    supervisor = Supervisor({"door": worker}, Notifier(), SimpleNamespace(is_alive=True), None)
    assert supervisor.look()
    worker.input.abandoned_reads += 1
    with pytest.raises(UserError, match="door"):
        supervisor.look()


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("part", ["publisher.Publisher._await_job", "session.Session._stay_connected"])
def test_a_dead_thread_of_the_publisher_ends_the_daemon(address, monkeypatch, wait_until, part):
    monkeypatch.setattr("agent.mqtt.publisher.FLUSH_SECONDS", 0.1)
    with Publisher(address, "stillwatch/test") as publisher:
        assert Supervisor({"door": idle_worker()}, Notifier(), publisher, None).look()
    monkeypatch.setattr(f"agent.mqtt.{part}", lambda *_: 1 / 0)
    with Publisher(address, "stillwatch/test") as publisher:
        wait_until(lambda: not publisher.is_alive)
        with pytest.raises(UserError, match="publisher"):
            Supervisor({"door": idle_worker()}, Notifier(), publisher, None).look()


def test_a_reload_during_the_imports_does_not_kill_the_daemon(service, systemd, wait_until):
    def has_begun():
        """Whether SIGHUP is blocked or caught, which the interpreter's own start does not do."""
        fields = dict(
            line.split(":", 1) for line in Path(f"/proc/{service.process.pid}/status").read_text().splitlines()
        )
        return (int(fields["SigBlk"], 16) | int(fields["SigCgt"], 16)) & 1

    script = "import sys, agent.cli; print(*sys.modules)"
    assert "typer" not in subprocess.check_output([sys.executable, "-c", script], text=True).split()
    wait_until(has_begun)
    service.process.send_signal(signal.SIGHUP)
    systemd("RELOADING=1")
    assert service.process.poll() is None


def test_each_device_of_a_user_has_its_own_state(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_STATE_HOME", "")
    assert default_state_dir("porch") == tmp_path / ".local/state/stillwatch/porch"
