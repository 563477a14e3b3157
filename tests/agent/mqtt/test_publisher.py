import shutil
import subprocess
from dataclasses import replace

import pytest

from agent.errors import UserError
from agent.mqtt import publisher as publisher_module
from agent.mqtt.embedded import embedded_broker
from agent.mqtt.publisher import Publisher
from agent.mqtt.topics import CameraTopics, DeviceTopics

DEVICE = DeviceTopics("stillwatch", "pi")
DOOR = CameraTopics(DEVICE, "door")


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(publisher_module, "FLUSH_SECONDS", 0)


def test_events_arrive_in_order_and_offline_comes_last(broker, subscribe):
    subscriber = subscribe(broker)
    payloads = [b"%d" % number for number in range(30)]
    with Publisher(broker, DEVICE) as publisher:
        for payload in payloads:
            publisher.publish(DOOR.event, payload)
    assert subscriber.wait_for("available", b"offline") == [b"online", b"offline"]
    assert subscriber.payloads("event") == payloads


def test_a_late_subscriber_gets_states_but_no_old_events(broker, subscribe):
    with Publisher(broker, DEVICE) as publisher:
        publisher.publish(DOOR.event, "start")
        publisher.publish(DOOR.motion, "ON")
    late = subscribe(broker)
    assert (late.wait_for("motion"), late.wait_for("available"), late.payloads("event")) == ([b"ON"], [b"offline"], [])


def test_a_restarted_broker_gets_the_current_states_and_the_missed_events(mosquitto, subscribe, wait_until, caplog):
    with Publisher(mosquitto.start(), DEVICE) as publisher:
        publisher.publish(DOOR.motion, "ON")
        wait_until(lambda: publisher.backlog == 0)
        mosquitto.kill()
        wait_until(lambda: "Cannot publish" in caplog.text)
        publisher.publish(DOOR.motion, "OFF")
        publisher.publish(DOOR.event, "end")
        subscriber = subscribe(mosquitto.start())
        assert subscriber.wait_for("event") == [b"end"]
        assert (subscriber.payloads("available"), subscriber.payloads("motion")) == ([b"online"], [b"OFF"])


def test_an_absent_broker_is_reported_and_does_not_block_the_exit(mosquitto, impatient, wait_until, caplog):
    with Publisher(mosquitto.address, DEVICE) as publisher:
        publisher.publish(DOOR.event, "start")
        wait_until(lambda: "Connection refused" in caplog.text)
    assert "2 messages never reached" in caplog.text


def test_a_password_is_used_and_never_logged(mosquitto, tmp_path, impatient, wait_until, caplog):
    (tmp_path / "passwords").write_text("pi:hunter2\n")
    subprocess.run(["mosquitto_passwd", "-U", tmp_path / "passwords"], check=True, capture_output=True)
    address = replace(mosquitto.start(f"password_file {tmp_path}/passwords"), username="pi")
    caplog.set_level("INFO", "agent")
    with Publisher(replace(address, password="hunter3"), DEVICE):
        wait_until(lambda: "check the user name and password" in caplog.text)
    with Publisher(replace(address, password="hunter2"), DEVICE):
        wait_until(lambda: "Connected to" in caplog.text)
    assert "hunter" not in caplog.text


@pytest.mark.skipif(not shutil.which("openssl"), reason="OpenSSL is not installed")
def test_tls_needs_a_trusted_certificate(mosquitto, tmp_path, monkeypatch, impatient, wait_until, caplog):
    request = (
        "req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key -out cert"
    )
    subprocess.run(["openssl", *request.split()], cwd=tmp_path, check=True, capture_output=True)
    config = f"allow_anonymous true\ncertfile {tmp_path}/cert\nkeyfile {tmp_path}/key"
    address = replace(mosquitto.start(config), tls=True)
    with Publisher(address, DEVICE) as publisher:
        wait_until(lambda: "CERTIFICATE_VERIFY_FAILED" in caplog.text)
        assert publisher.backlog == 1
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
    with Publisher(address, DEVICE) as publisher:
        wait_until(lambda: publisher.backlog == 0)


def test_the_embedded_broker_says_how_to_use_one_that_has_its_port(broker):
    with pytest.raises(UserError, match=f"--broker {broker}"), embedded_broker(broker.port):
        pass
