import threading
from itertools import count

import numpy as np

from agent.config import Settings
from agent.mqtt import publisher
from agent.mqtt.embedded import LOOPBACK, free_port
from agent.mqtt.topics import CameraTopics, DeviceTopics
from agent.service.daemon import Reload, serve
from agent.sources import Frame, Source


def test_events_that_wait_in_memory_outlast_a_reload(mosquitto, subscribe, event, wait_until, tmp_path, monkeypatch):
    class Empty(Source):
        fps = 25

        def __iter__(self):
            return (Frame(np.zeros((32, 48), np.uint8), index / self.fps, index, (48, 32)) for index in count())

    def settings(broker):
        return Settings.model_validate({"mqtt": {"broker": broker}, "cameras": {"door": {"source": "empty"}}})

    def enter(self, enter=publisher.Publisher.__enter__):
        entered.append(self)
        return enter(self)

    entered, stop = [], threading.Event()
    monkeypatch.setattr(publisher.Publisher, "__enter__", enter)
    monkeypatch.setattr(publisher, "FLUSH_SECONDS", 0)
    (tmp_path / "outbox.sqlite").mkdir()  # No database can be opened there.
    subscriber = subscribe(mosquitto.start())
    reload = Reload(threading.Event(), lambda: settings(mosquitto.address))
    absent = settings(f"mqtt://{LOOPBACK}:{free_port()}")
    options = {"state_dir": tmp_path, "reload": reload}
    daemon = threading.Thread(target=serve, args=(absent, stop, lambda *_: Empty()), kwargs=options)
    daemon.start()
    try:
        wait_until(lambda: entered)
        entered[0].publish(CameraTopics(DeviceTopics("stillwatch", "pi"), "door").event, event("tamper", "waiting"))
        assert not entered[0].outbox.is_durable
        reload.requested.set()
        subscriber.wait_for("event")
    finally:
        stop.set()
        daemon.join()
    assert subscriber.events()[0]["id"] == "waiting"
