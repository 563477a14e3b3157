import pytest

from agent.errors import UserError
from agent.sources import open_source
from agent.sources.live.base import LiveSource
from agent.sources.registry import LIVE_SOURCES, live_class

NEW_FILE = """
import itertools
import time

import numpy as np

from agent.sources.frame import Frame
from agent.sources.live.base import Frames, LiveSource


class GreyCard(LiveSource):
    name = "grey card"
    accepts_size = True

    def connect(self) -> Frames:
        width, height = self.settings.size or (640, 480)
        for index in itertools.count():
            time.sleep(0.1)
            yield Frame(np.full((height, width), 128, np.uint8), 0.0, index, (width, height))
"""


def test_a_new_source_takes_one_file_and_one_line(tmp_path, monkeypatch, feed):
    (tmp_path / "grey_card.py").write_text(NEW_FILE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(LIVE_SOURCES, "grey:", "grey_card:GreyCard")
    assert next(iter(feed("grey:", size=[32, 16]))).image.shape == (16, 32)
    assert next(iter(feed("GREY://1", size=[32, 16], rotation=90))).image.shape == (32, 16)
    with pytest.raises(UserError, match="view is asked of"):
        feed("grey:", view="full")
    with pytest.raises(UserError, match="that source is live"):
        open_source("grey:")


@pytest.mark.parametrize("prefix", LIVE_SOURCES)
def test_every_line_names_a_live_source(prefix):
    assert issubclass(live_class(prefix + "8x8:uint8:-"), LiveSource)


@pytest.mark.parametrize("source", ["a.mp4", "watch:frames", "rtsp://127.0.0.1/a"])
def test_a_size_is_refused_where_it_would_be_ignored(feed, source):
    with pytest.raises(UserError, match="size is asked of"):
        feed(source, size=[32, 16])
