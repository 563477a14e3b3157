from agent.mqtt.dispatcher import Dispatcher
from agent.mqtt.topics import CameraTopics, DeviceTopics, Layout
from agent.state.outbox.outbox import Outbox


def test_new_settings_discard_a_waiting_picture_only_if_privacy_regions_change():
    device, layout = DeviceTopics("stillwatch", "pi"), Layout({}, {"door": "before"})
    dispatcher = Dispatcher(Outbox(None, 10**6, layout.privacy), device, 10**6)
    dispatcher.lay_out(layout)
    dispatcher.put(CameraTopics(device, "door").ha_snapshot, b"picture")
    dispatcher.lay_out(layout)
    assert dispatcher.backlog == 1
    dispatcher.lay_out(Layout({}, {"door": "after"}))
    assert dispatcher.backlog == 0
