"""Cameras, streams, pipes, video files, images and band stacks, as timestamped frames."""

from agent.sources.frame import Frame, Size, Source, WorkingSize
from agent.sources.spec import open_source

__all__ = ["Frame", "Size", "Source", "WorkingSize", "open_source"]
