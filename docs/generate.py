"""Writes the manual's tables of settings and topics from the code: `make docs`.

A page asks for one with `<!-- generated: NAME -->` and `<!-- end -->`, each on a line of its own.
"""

import json
import re
from collections.abc import Callable, Container, Iterable, Sequence
from pathlib import Path

from pydantic import BaseModel

from agent.config import CameraSettings, DetectionSettings, MqttSettings, Settings
from agent.config.cameras import LayerSettings
from agent.mqtt.topics import DEVICE_TOPICS
from agent.report import CAMERA_TOPICS
from agent.topic import Topic

DOCS = Path(__file__).parent

_BLOCK = re.compile(r"(?ms)^<!-- generated: (?P<name>[\w ]+) -->\n.*?^<!-- end -->$")


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (header, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(header), *lines[1:]])


def _toml(default: object) -> str:
    """Empty for a setting that is off, or chosen at run time, when it is left out."""
    if isinstance(default, float):
        return f"`{default:g}`"
    return f"`{json.dumps(default)}`" if isinstance(default, int | str) else ""


def _settings(model: type[BaseModel], without: Container[str] = ()) -> str:
    rows = []
    for name, field in model.model_fields.items():
        if name in without:
            continue
        if not field.description:
            raise ValueError(f"{model.__name__}.{name} needs a description")
        rows.append((f"`{name}`", "required" if field.is_required() else _toml(field.default), field.description))
    return _table(("Setting", "Default", "Meaning"), rows)


def _topics(topics: Iterable[Topic]) -> str:
    rows = (
        (
            f"`{topic.name.format(name='<name>')}`",
            topic.payload,
            f"{topic.qos}, retained" if topic.retained else str(topic.qos),
            topic.sent,
        )
        for topic in topics
    )
    return _table(("Topic", "Payload", "QoS", "Sent"), rows)


TABLES: dict[str, Callable[[], str]] = {
    "top level": lambda: _settings(Settings, without={"mqtt", "detection", "cameras"}),
    "mqtt": lambda: _settings(MqttSettings),
    "detection": lambda: _settings(DetectionSettings),
    "camera": lambda: _settings(CameraSettings, without=DetectionSettings.model_fields),
    "stack": lambda: _settings(LayerSettings, without=CameraSettings.model_fields),
    "device topics": lambda: _topics(DEVICE_TOPICS),
    "camera topics": lambda: _topics(CAMERA_TOPICS),
}


def render(page: str) -> str:
    """The page's text with each of its tables up to date."""
    return _BLOCK.sub(
        lambda block: f"<!-- generated: {block['name']} -->\n\n{TABLES[block['name']]()}\n\n<!-- end -->", page
    )


def main() -> None:
    for page in DOCS.rglob("*.md"):
        text = page.read_text(encoding="utf-8")
        if (fresh := render(text)) != text:
            page.write_text(fresh, encoding="utf-8")


if __name__ == "__main__":
    main()
