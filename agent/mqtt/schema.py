"""The JSON Schema of all payloads: `python -m agent.mqtt.schema > docs/mqtt.schema.json`."""

import json
import sys

from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from agent.messages import Alarm, FrameLabel, FrameReport, LineCounts, OutboxHealth, Problems, SentEvent, Stats


def schema_text() -> str:
    payloads = (SentEvent, FrameReport, FrameLabel, Stats, LineCounts, OutboxHealth, Alarm, Problems)
    references, definitions = models_json_schema([(payload, "serialization") for payload in payloads])
    head = {"$schema": GenerateJsonSchema.schema_dialect, "title": "stillwatch's MQTT payloads"}
    return json.dumps(head | {"anyOf": list(references.values())} | definitions, indent=2) + "\n"


if __name__ == "__main__":
    sys.stdout.write(schema_text())
