"""The base of everything that publishes a camera's topics."""

from collections.abc import Iterator
from typing import ClassVar

from agent.config import MqttSettings
from agent.mqtt.publisher import Content, Publisher
from agent.pipeline import Pipeline, Sink
from agent.topic import Topic


class Reporter(Sink):
    """Declare `topics`, and override the methods of `Sink` to `publish` them."""

    topics: ClassVar[tuple[Topic, ...]]

    def __init__(self, publisher: Publisher, camera: str, pipeline: Pipeline) -> None:
        self.publisher = publisher
        self.camera = camera
        self.pipeline = pipeline

    @property
    def mqtt(self) -> MqttSettings:
        return self.publisher.settings

    def publish(self, topic: Topic, content: Content, name: str = "") -> None:
        """`name` fills the `{name}` in the topic."""
        self.publisher.publish(topic.of(self.camera, name), content)

    def retained(self) -> Iterator[Topic]:
        """The retained topics that should exist under the present settings. Others are cleared from the broker."""
        return (topic.of(self.camera) for topic in self.topics if topic.retained)
