from pathlib import Path

from agent.mqtt.schema import schema_text


def test_the_published_schema_is_current():
    published = (Path(__file__).parents[3] / "docs/mqtt.schema.json").read_text(encoding="utf-8")
    assert published == schema_text(), "run: python -m agent.mqtt.schema > docs/mqtt.schema.json"
