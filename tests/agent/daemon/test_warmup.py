import subprocess
import sys

from algorithms.synthetic import demo_scene
from tests.agent.recordings import write_video

SCRIPT = """
import sys, threading
from numba.core.dispatcher import Dispatcher
from agent.config import CameraSettings
from agent.pipeline import Pipeline
from agent.daemon.warmup import guessed_frame, warm_up
from agent.sources.camera import open_camera

camera = CameraSettings(source=sys.argv[1])
warm_up(camera, guessed_frame(camera), threading.Event())
assert "scipy.linalg" not in sys.modules

def refuse(kernel, signature):
    sys.exit(f"not rehearsed: {kernel} {signature}")

Dispatcher.compile = refuse
pipeline = Pipeline(camera)
with open_camera(camera, pipeline.working_size) as source:
    print(*(event.event_type for frame in source for event in pipeline.process(frame).events))
"""


def test_after_the_rehearsal_no_frame_waits_for_a_kernel_and_lapack_is_not_loaded(tmp_path):
    images = [image for _, image, _ in demo_scene(size=(640, 480), fps=5).frames(9)]
    video = write_video(tmp_path / "a.avi", images + [images[-1][::-1].copy()] * 25, codec="mpeg4", fps=5)
    result = subprocess.run([sys.executable, "-c", SCRIPT, video], capture_output=True, text=True, check=False)
    assert result.stderr == ""
    assert {"start", "tamper"} <= set(result.stdout.split())
