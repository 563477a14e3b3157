import subprocess
import sys

import pytest

import stillwatch
from algorithms.synthetic import demo_scene
from tests.agent.recordings import write_images


def test_the_public_names_find_a_visit(tmp_path):
    from stillwatch import DetectionSettings, Pipeline, create_model, open_source

    folder = write_images(tmp_path / "frames", [image for _, image, _ in demo_scene(size=(160, 120), fps=5).frames(6)])
    pipeline = Pipeline(DetectionSettings(), model=create_model())
    with open_source(str(folder), fps=5) as source:
        events = [event for frame in source for event in pipeline.process(frame).events]
    assert events[0].event_type == "start"


def test_every_name_loads_but_none_before_it_is_used():
    assert all(callable(getattr(stillwatch, name)) for name in stillwatch.__all__)
    with pytest.raises(AttributeError):
        stillwatch.absent  # noqa: B018
    script = "import sys, stillwatch; print(*sys.modules)"
    assert "numpy" not in subprocess.check_output([sys.executable, "-c", script], text=True).split()


def test_the_package_runs_as_the_command():
    assert subprocess.check_output([sys.executable, "-m", "stillwatch", "--version"], text=True).startswith(
        "stillwatch"
    )
