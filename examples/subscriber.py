"""Prints each event, with the size of its mask.

pip install paho-mqtt pycocotools
python subscriber.py HOST [PORT]
"""

import json
import sys

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from pycocotools import mask as coco


def on_message(_client: Client, _data: object, message: MQTTMessage) -> None:
    event = json.loads(message.payload)
    line = f"{event['camera']} {event['event_type']} in frame {event['frame']}"
    if event["mask"]:
        mask = coco.decode(event["mask"])  # A NumPy array of 0 and 1, shaped (height, width).
        rows, columns = mask.nonzero()
        if rows.size:
            line += f": {rows.size} pixels around ({columns.mean():.1f}, {rows.mean():.1f})"
    print(line + (" (late)" if "delay" in event else ""), flush=True)


client = Client(CallbackAPIVersion.VERSION2)
client.on_connect = lambda *_: client.subscribe("stillwatch/+/+/event", qos=1)
client.on_subscribe = lambda *_: print("Waiting for events", flush=True)
client.on_message = on_message
client.connect(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 1883)
client.loop_forever()
