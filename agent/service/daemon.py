"""Starts the cameras, the publisher and if need be a broker, and stops them in the opposite order."""

import logging
import threading
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing
from pathlib import Path

from agent.config import Settings
from agent.errors import UserError
from agent.mqtt.address import DEFAULT_PORTS, BrokerAddress
from agent.mqtt.layout import layout_of
from agent.mqtt.publisher import Publisher
from agent.mqtt.topics import CameraTopics, DeviceTopics
from agent.service.identity import default_device_name
from agent.service.worker import Camera, SourceOpener, Worker, open_camera
from agent.state_directory import lock_state_directory
from algorithms.background import ModelError

logger = logging.getLogger(__name__)


def serve(
    settings: Settings, stop: threading.Event, opener: SourceOpener = open_camera, *, state_dir: Path | None = None
) -> None:
    """Publish until `stop` is set or every source has ended. Then raise the error of a camera that failed, if any."""
    if not settings.cameras:
        raise UserError("no camera to watch; give a SOURCE, or a --config file with a [cameras.NAME] table")
    topics = DeviceTopics(settings.mqtt.prefix, settings.device or default_device_name())
    with ExitStack() as stack:
        if state_dir is not None:
            stack.enter_context(lock_state_directory(state_dir))
        cameras = [
            stack.enter_context(closing(Camera(name, camera, stop, opener, state_dir)))
            for name, camera in settings.cameras.items()
        ]
        address = settings.mqtt.broker or _start_embedded_broker(stack)
        logger.info("Publishing under %s/", topics.root)
        publisher = stack.enter_context(
            Publisher(address, topics, settings.mqtt, state_dir, layout_of(topics, settings.cameras))
        )
        threads = stack.enter_context(ThreadPoolExecutor(len(cameras), thread_name_prefix="camera"))
        stack.callback(stop.set)  # If this thread is interrupted, the pool must not wait for ever.
        workers = {
            each.name: Worker(each, publisher, CameraTopics(topics, each.name), settings.mqtt) for each in cameras
        }
        _supervise({threads.submit(worker.run): name for name, worker in workers.items()})


def _start_embedded_broker(stack: ExitStack) -> BrokerAddress:
    from agent.mqtt.embedded import embedded_broker

    address = stack.enter_context(embedded_broker(DEFAULT_PORTS["mqtt"]))
    logger.info("No broker is configured, so the embedded one listens on %s, for this machine only", address)
    return address


def _supervise(running: dict[Future[None], str]) -> None:
    """Wait for all cameras. One that fails does not stop the others."""
    failure = None
    for done in as_completed(running):
        name = running.pop(done)
        if error := done.exception():
            failure = error
            if running:
                is_bug = not isinstance(error, UserError | ModelError)
                logger.error("%s stopped: %s", name, error, exc_info=error if is_bug else None)
    if failure:
        raise failure
