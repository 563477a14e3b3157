"""Brokers that differ from Mosquitto's defaults."""

import json
from contextlib import closing

import pytest

from agent.config import MqttSettings, Settings
from agent.dashboard import broker_client
from agent.dashboard.fleet import Fleet
from agent.errors import UserError
from agent.mqtt import probe, session
from agent.mqtt.connection import Connection
from agent.mqtt.login import Login
from agent.mqtt.publisher import Publisher
from tests.agent.topics import DEVICE, DOOR

FORGETFUL = "allow_anonymous true\nretain_available false"


def check(address, **settings):
    return probe.probe_broker(Settings(device="pi", mqtt=MqttSettings(broker=address, **settings)))


@pytest.fixture
def old_protocol(monkeypatch):
    monkeypatch.setattr(Connection, "negotiate", lambda login, options: Connection(login, options, mqtt5=False))


def test_a_broker_that_retains_nothing_gets_states_and_the_will(mosquitto, subscribe):
    subscriber = subscribe(mosquitto.start(FORGETFUL))
    assert "retains none" in check(mosquitto.address)
    with Publisher(mosquitto.address, DEVICE) as agent:
        agent.publish(DOOR.motion, "ON")
        assert (subscriber.wait_for("available"), subscriber.wait_for("motion")) == ([b"online"], [b"ON"])
        agent.reconfigure(mosquitto.address, DEVICE, MqttSettings(client_id="other"))
        subscriber.wait_for("available", b"offline")


def test_a_refused_will_is_not_taken_for_a_wrong_password(mosquitto, old_protocol):
    with pytest.raises(UserError, match="retained will") as raised:
        check(mosquitto.start(FORGETFUL))
    assert "password" not in str(raised.value)


def test_the_dashboard_asks_for_states_that_the_broker_does_not_give_it(mosquitto, wait_until, monkeypatch):
    monkeypatch.setattr(broker_client, "ROLL_CALL_SECONDS", 0)
    fleet = Fleet()
    with Publisher(mosquitto.start(FORGETFUL), DEVICE) as agent:
        agent.publish(DOOR.motion, "ON")
        wait_until(lambda: not agent.backlog)
        with closing(broker_client.BrokerClient(Login(mosquitto.address, None), "stillwatch", fleet)):
            wait_until(lambda: fleet.is_reachable("pi/door"))
    assert dict(json.loads(fleet.changes("", 0, []))["cameras"])["pi/door"]["motion"] is True


@pytest.mark.parametrize("client_id", [None, "thing"])
def test_a_check_and_a_dashboard_leave_the_agent_connected(mosquitto, subscribe, wait_until, tmp_path, client_id):
    log, settings, fleet = tmp_path / "log", MqttSettings(client_id=client_id), Fleet()
    subscriber = subscribe(mosquitto.start(f"allow_anonymous true\nlog_dest file {log}"))
    with Publisher(mosquitto.address, DEVICE, settings) as agent:
        subscriber.wait_for("available")
        check(mosquitto.address, client_id=client_id)
        with closing(broker_client.BrokerClient(Login.read(mosquitto.address, settings), "stillwatch", fleet)):
            agent.publish(DOOR.motion, "ON")
            wait_until(lambda: fleet.is_reachable("pi/door"))
        assert subscriber.payloads("available") == [b"online"]
    for suffix in ("", "-bulk", "-check", "-check-bulk", "-dashboard"):
        assert (f" as thing{suffix} " in log.read_text()) == bool(client_id)


def test_a_refusal_that_mqtt_3_hides_is_noticed(mosquitto, old_protocol, wait_until, tmp_path, monkeypatch, caplog):
    acl = tmp_path / "acl"
    acl.write_text("topic read #\ntopic write stillwatch/other/#\n")
    address = mosquitto.start(f"allow_anonymous true\nacl_file {acl}")
    for module in (probe, session):
        monkeypatch.setattr(module, "ECHO_SECONDS", 0.2)
    with pytest.raises(UserError, match="ACL should allow stillwatch/pi/#"):
        check(address)
    with Publisher(address, DEVICE):
        wait_until(lambda: "ACL should allow stillwatch/pi/#" in caplog.text)


def test_check_passes_a_broker_that_takes_everything(broker):
    assert "takes messages under stillwatch/pi/" in check(broker)
