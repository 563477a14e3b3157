import sys

import numpy as np
import pytest

from agent.sources import open_source
from benchmarks.scaling.inputs import TINY, Files, Layout
from benchmarks.scaling.measuring import command_cost


def test_generated_recordings_have_the_length_and_layout_asked_for(tmp_path):
    files = Files(tmp_path)
    for path, bands in ((files.video(TINY, 130), 3), (files.images(Layout(48, 48, 5, "uint16"), 130), 5)):
        with open_source(str(path)) as source:
            assert [frame.image.shape for frame in source] == [(48, 48, bands)] * 130


def test_a_commands_peak_memory_is_its_own(tmp_path):
    held_here = np.ones(200_000_000, np.uint8)
    cost = command_cost([sys.executable, "-S", "-c", "b'x' * 60_000_000"], tmp_path)
    assert 60 < cost.peak_mb < held_here.nbytes / 2e6


def test_a_command_that_fails_is_not_timed(tmp_path):
    with pytest.raises(SystemExit, match="broken"):
        command_cost([sys.executable, "-S", "-c", "raise SystemExit('broken')"], tmp_path)
