import os
import subprocess
import sys
from importlib.metadata import version

import pytest

from agent.sources.images import read_image
from tests.agent.recordings import square_images, write_images

MAIN = [sys.executable, "-c", "from agent.cli import main; main()"]


def test_the_version_is_the_packages(stillwatch):
    assert stillwatch("--version").out == f"stillwatch {version('stillwatch')}\n"


def test_help_loads_no_heavy_library():
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); from agent.cli import main; main()"
    modules = subprocess.check_output([sys.executable, "-c", script, "--help"], text=True).splitlines()[-1].split()
    assert "agent.cli.evaluate" in modules
    assert {"numpy", "cv2", "numba", "av", "pydantic", "paho"}.isdisjoint(modules)


@pytest.mark.parametrize(("model", "cause"), [("mog2", "does not exist"), ("best", "unknown model")])
def test_a_mistake_is_one_line_and_status_2(stillwatch, tmp_path, model, cause):
    result = stillwatch("replay", tmp_path / "gone.mp4", "--model", model)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert cause in result.err


def test_a_closed_pipe_is_no_traceback(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*MAIN, "replay", write_images(tmp_path, square_images()), "--model", "mog2"]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (result.returncode, result.stderr) == (1, b"")


def test_ctrl_c_ends_the_open_event_and_is_no_traceback(stillwatch, tmp_path, monkeypatch):
    def read_until_interrupted(path):
        if path.name == "in000035.png":
            raise KeyboardInterrupt
        return read_image(path)

    monkeypatch.setattr("agent.sources.images.read_image", read_until_interrupted)
    result = stillwatch("replay", write_images(tmp_path, square_images()), "--model", "mog2")
    assert (result.status, result.err.strip()) == (130, "")
    assert '"reason":"shutdown"' in result.out.splitlines()[-1]
