from contextlib import ExitStack

import pytest
from paho.mqtt.publish import multiple

from agent.dashboard.server import dashboard
from agent.mqtt.login import Login


@pytest.fixture
def address(mosquitto):
    return mosquitto.start()


@pytest.fixture
def serve(address):
    with ExitStack() as stack:
        yield lambda password=None: stack.enter_context(
            dashboard(Login(address, None), "stillwatch", "127.0.0.1:0", password)
        )


@pytest.fixture
def publish(address):
    def send(messages, retain=True):
        full = [(f"stillwatch/{topic}", payload, 1, retain) for topic, payload in messages.items()]
        multiple(full, address.host, address.port)

    return send
