"""The one owner of the state directory. The daemon reaches every stored file through it."""

from functools import partial
from pathlib import Path

from agent.config import Settings
from agent.pipeline import Pipeline, Sink
from agent.state import locations
from agent.state.checkpoints import Checkpoints
from agent.state.counts import StoredCounts
from agent.state.disk import FileWriter
from agent.state.events.folder import wait_for_stores
from agent.state.events.recorder import Recorder
from agent.state.events.store import open_store
from agent.state.outbox import Outbox
from agent.state.overrides import Overrides
from agent.state.privacy import fingerprints, purge_files


class StateDirectory:
    """Lock the folder first. Only opening and closing wait for the disk."""

    def __init__(self, path: Path, settings: Settings, last_run: locations.LastRun) -> None:
        self.path = path
        self.last_run = last_run
        self.writer = FileWriter()
        self.overrides = Overrides(settings.cameras, path, settings.mqtt)
        self.outbox = Outbox(path, settings.mqtt.outbox_bytes, fingerprints(settings))
        self._purged_for: object = None

    @property
    def problem(self) -> str | None:
        if problem := self.outbox.problem:
            return f"messages wait in memory, since the outbox fails: {problem}"
        return self.writer.problem

    def checkpoints(self, camera: str, pipeline: Pipeline) -> Checkpoints:
        return Checkpoints(self.path, camera, pipeline, self.writer)

    def sinks(self, camera: str, pipeline: Pipeline) -> list[Sink]:
        """What else is stored of a camera."""
        return [StoredCounts(self.outbox, camera, pipeline), Recorder(pipeline, partial(open_store, self.path, camera))]

    def follow(self, settings: Settings) -> None:
        """Take the settings that the cameras now work under, and purge whatever their privacy regions hide."""
        regions = fingerprints(settings)
        wanted = regions, settings.detection.privacy
        if wanted != self._purged_for or self.writer.problem:  # A purge that failed is tried again.
            self._purged_for = wanted
            self.outbox.set_privacy(regions)
            self.writer.submit("erase what privacy regions now hide", partial(purge_files, self.path, settings))
        this_run = self.last_run.after(settings)
        if this_run != self.last_run or self.writer.problem:  # So is a write that failed.
            self.last_run = this_run
            self.writer.submit(f"write {locations.FILE_NAME}", partial(this_run.write, self.path))

    def close(self) -> None:
        self.writer.flush()
        wait_for_stores()
