import re
import signal
import socket
import ssl
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from agent.config import MqttSettings, Settings
from agent.errors import UserError
from agent.mqtt.login import Login
from agent.mqtt.probe import probe_broker
from agent.mqtt.publisher import Publisher
from tests.agent.topics import DEVICE, DOOR, YARD, stored_publisher

EXAMPLE = Path(__file__).parents[3] / "deploy/mosquitto"


@pytest.fixture
def passwords(tmp_path):
    path = tmp_path / "stillwatch.passwords"
    path.write_text("pi:hunter2\nviewer:look\n")
    subprocess.run(["mosquitto_passwd", "-U", path], check=True, capture_output=True)
    return path


@pytest.fixture
def example(mosquitto, passwords, tmp_path, monkeypatch):
    """Starts the example broker, and gives a function that probes it. Its files are also systemd credentials."""
    (tmp_path / "certs").mkdir()
    signed = "-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1"
    authority = "-addext keyUsage=keyCertSign"
    for name, more in {"ca": authority, "other": authority, "broker": signed, "pi": signed}.items():
        request = f"req -x509 -newkey ed25519 -nodes -subj /CN={name} -keyout {name}.key -out {name}.crt {more}"
        subprocess.run(["openssl", *request.split()], cwd=tmp_path / "certs", check=True, capture_output=True)
    (tmp_path / "certs/password").write_text("hunter2\n")
    (tmp_path / "stillwatch.acl").write_text((EXAMPLE / "stillwatch.acl").read_text())
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path / "certs"))

    def probe(device="pi", **settings):
        broker = replace(mosquitto.address, tls=True)
        return probe_broker(Settings(device=device, mqtt=MqttSettings(**{"broker": broker} | settings)))

    def start(*, certificates=False):
        config = (EXAMPLE / "stillwatch.conf").read_text().replace("/etc/mosquitto", str(tmp_path))
        config = re.sub(r"(?m)^#(?=\w)", "", config) if certificates else config
        mosquitto.start(config.replace("listener 8883\n", ""))
        return probe

    return start


def test_the_example_broker_needs_the_right_authority_password_and_name(example, mosquitto):
    probe = example()
    login = {"username": "pi", "password_file": "password", "ca_file": "ca.crt"}
    assert "over MQTT 5" in probe(**login)
    mistakes = [
        ({"ca_file": "other.crt"}, "certificate is not trusted"),
        ({"ca_file": None}, "certificate is not trusted"),
        ({"broker": f"mqtts://localhost:{mosquitto.address.port}"}, "certificate is not trusted"),
        ({"ca_file": "password"}, "cannot load mqtt.ca_file"),
        ({"cert_file": "pi.crt", "key_file": "other.key"}, "cannot load mqtt.cert_file"),
        ({"broker": mosquitto.address, "ca_file": None}, "needs mqtts://"),
        ({"username": "viewer"}, "user name and password"),
        ({"password_file": "hunter2"}, "cannot read a password file"),
        ({"device": "porch"}, "ACL should allow stillwatch/porch/#"),
    ]
    for mistake, message in mistakes:
        with pytest.raises(UserError, match=message) as raised:
            probe(**login | mistake)
        assert "hunter" not in str(raised.value)


def test_a_client_certificate_stands_in_for_the_password(example, mosquitto, event, wait_until):
    probe = example(certificates=True)
    for wrong in ({}, {"cert_file": "other.crt", "key_file": "other.key"}):
        with pytest.raises(UserError, match=r"cert_file|SSL"):
            probe(ca_file="ca.crt", **wrong)
    settings = MqttSettings(ca_file="ca.crt", cert_file="pi.crt", key_file="pi.key")
    with Publisher(replace(mosquitto.address, tls=True), DEVICE, settings) as publisher:
        publisher.publish(DOOR.event, event("tamper"))
        publisher.publish(DOOR.snapshot, bytes(300_000))
        wait_until(lambda: publisher.backlog == 0)
    assert publisher.outbox.dropped == 0


def test_a_renewed_certificate_is_used_and_an_unchanged_one_keeps_the_link(example, mosquitto, tmp_path, wait_until):
    example()
    address, authority = replace(mosquitto.address, tls=True), tmp_path / "authority"
    settings = MqttSettings(username="pi", password_file="password", ca_file=str(authority))
    authority.write_bytes((tmp_path / "certs/other.crt").read_bytes())
    with Publisher(address, DEVICE, settings) as publisher:
        authority.write_bytes((tmp_path / "certs/ca.crt").read_bytes())
        publisher.reconfigure(address, DEVICE, settings)
        wait_until(lambda: not publisher.backlog)
    assert Login.read(address, settings) == Login.read(address, settings)


def test_a_rename_clears_the_old_name_though_the_new_login_may_not(mosquitto, passwords, subscribe, wait_until):
    subprocess.run(["mosquitto_passwd", "-b", passwords, "porch", "new"], check=True, capture_output=True)
    acl = passwords.with_name("acl")
    acl.write_text((EXAMPLE / "stillwatch.acl").read_text())
    address = mosquitto.start(f"password_file {passwords}\nacl_file {acl}")
    viewer = subscribe(replace(address, username="viewer", password="look"))
    with Publisher(replace(address, username="pi", password="hunter2"), DEVICE) as publisher:
        viewer.wait_for("pi/available")
        porch = replace(address, username="porch", password="new")
        publisher.reconfigure(porch, "stillwatch/porch", MqttSettings())
        viewer.wait_for("porch/available")
    assert viewer.payloads("pi/available") == [b"online", b""]


def test_the_protocol_is_named_in_the_tls_handshake(example, impatient, tmp_path):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "certs/broker.crt", tmp_path / "certs/broker.key")
    context.set_alpn_protocols(["x-amzn-mqtt-ca"])
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        broker = f"mqtts://127.0.0.1:{server.getsockname()[1]}"
        settings = MqttSettings(broker=broker, ca_file="ca.crt", alpn="x-amzn-mqtt-ca")
        with Publisher(settings.broker, DEVICE, settings), context.wrap_socket(server.accept()[0], True) as link:
            assert link.selected_alpn_protocol() == "x-amzn-mqtt-ca"


def test_a_password_is_used_and_never_shown(mosquitto, passwords, subscribe, impatient, wait_until, caplog):
    address = replace(mosquitto.start(f"password_file {passwords}"), username="pi", password="hunter2")
    subscriber = subscribe(address)
    caplog.set_level("DEBUG")
    with Publisher(replace(address, password="hunter3"), DEVICE):
        wait_until(lambda: "check the user name and password" in caplog.text)
    with Publisher(address, DEVICE):
        subscriber.wait_for("available", b"online")
    heard = [(each.topic, each.payload) for each in subscriber.messages]
    assert "hunter" not in f"{caplog.text} {heard} {MqttSettings(broker=address)!r}"


def test_events_that_an_acl_refuses_wait_and_hold_up_no_others(mosquitto, subscribe, event, tmp_path, caplog):
    acl = tmp_path / "acl"
    acl.write_text("topic read #\ntopic write stillwatch/pi/+\ntopic write stillwatch/pi/yard/#\n")
    subscriber = subscribe(mosquitto.start(f"allow_anonymous true\nacl_file {acl}"))
    with stored_publisher(mosquitto.address, DEVICE, tmp_path) as publisher:
        for seq, kind in enumerate(["start", *["update"] * 3, "end"]):
            publisher.publish(DOOR.event, event(kind, seq=seq))
        publisher.publish(YARD.event, event("tamper", "b"))
        subscriber.wait_for("yard/event")
        acl.write_text("topic readwrite #\n")
        mosquitto.send_signal(signal.SIGHUP)
        subscriber.wait_for("door/event", count=5)
    assert [each["seq"] for each in subscriber.events()] == [0, 0, 1, 2, 3, 4]
    assert caplog.text.count("check its ACL") == 1
