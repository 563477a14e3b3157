"""Writes one small file of every stored format, from generated scenes, with the release that is on PYTHONPATH.

    PYTHONPATH=RELEASE_CHECKOUT python tests/released/write.py tests/released/v1

It uses only what users do: the command line, a broker and the documented imports. Mosquitto must be on PATH.
"""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
from paho.mqtt.publish import single

from algorithms.background import MODEL_NAMES, create
from algorithms.synthetic import demo_scene
from algorithms.synthetic.poses import FIGURE_PARTS, stick_figures

COMMAND = [sys.executable, "-c", "from agent.cli import main; main()"]
PORT, FPS, SIZE = 18831, 5, (80, 60)
SETTINGS = f"""version = 1
device = "porch"

[mqtt]
broker = "mqtt://127.0.0.1:{PORT}"

[detection]
off_delay = 1
max_pixels = 120000
min_area = 0.002

[cameras.door]
source = "frames"
fps = {FPS}
store_mb = 8
zones.path = [[0, 0.5], [1, 0.5], [1, 1], [0, 1]]
privacy.window = [[0, 0], [0.2, 0], [0.2, 0.2], [0, 0.2]]
"""
TRAIN = """
import functools, algorithms.parts
algorithms.parts.train = functools.partial(algorithms.parts.train, trees=2, stages=1, copies=1, steps=1)
from agent.cli import main; main()
"""


def write_frames(folder):
    folder.mkdir()
    for index, (_, image, _) in enumerate(demo_scene(size=SIZE, fps=FPS).frames(8)):
        cv2.imwrite(str(folder / f"{index}.png"), image & 0xFC)  # With less noise, the files are smaller.


def write_state(folder):
    """One run takes commands and stops cleanly. The next has no broker, and is killed during an event."""
    run = [*COMMAND, "run", "--config", "settings.toml", "--state-dir", "state"]
    with subprocess.Popen(["mosquitto", "-p", str(PORT)]) as broker, subprocess.Popen(run, cwd=folder) as daemon:
        while not (folder / "state/privacy.json").exists():
            time.sleep(0.1)
        time.sleep(2)
        drawn = {"path": [[0, 0.5], [1, 0.5], [1, 1], [0, 1]], "drawn": [[0.5, 0], [1, 0], [1, 1]]}
        for name, value in {"zones": drawn, "lines": {"gate": [[0.5, 1], [0.5, 0]]}, "sensitivity": 0.6}.items():
            single(f"stillwatch/porch/door/{name}/set", json.dumps(value), 1, port=PORT)
        daemon.wait()
        broker.terminate()
    with subprocess.Popen(run, cwd=folder) as daemon:
        while not list(folder.glob("state/events/door/*.part")):
            time.sleep(0.1)
        time.sleep(0.5)
        daemon.kill()
    for unfinished in folder.glob("state/events/door/*.part"):
        unfinished.unlink()
    (stored,) = folder.glob("state/events/door/*.npz")
    (folder / "stored-event.jsonl").write_bytes(subprocess.check_output([*COMMAND, "replay", stored], cwd=folder))


def write_parts_model(folder):
    (pictures := folder / "figures").mkdir()
    rows = [["image", *(f"{name}_{axis}" for name in FIGURE_PARTS for axis in "xy")]]
    for index, figure in enumerate(stick_figures(12, 0)):
        cv2.imwrite(str(pictures / f"{index}.png"), figure.image)
        rows.append([f"{index}.png", *np.ravel(figure.points).astype(str)])
    (pictures / "all.csv").write_text("\n".join(map(",".join, rows)))
    train = [sys.executable, "-c", TRAIN, "parts", "train", "figures/all.csv", "--output", "parts.npz"]
    subprocess.run(train, cwd=folder, check=True)
    shutil.rmtree(pictures)


def write_model_states(folder):
    """Each built-in model's state after some frames, and its background."""
    (folder / "models").mkdir()
    for name in MODEL_NAMES:
        model = create(name)
        for t, image, _ in demo_scene(size=SIZE, fps=FPS).frames(2):
            model.apply(cv2.resize(image, (20, 16), interpolation=cv2.INTER_AREA), t)
        np.savez_compressed(folder / f"models/{name}.npz", expected_background=model.background(), **model.state())


if __name__ == "__main__":
    (target := Path(sys.argv[1]).resolve()).mkdir()
    (target / "settings.toml").write_text(SETTINGS)
    write_frames(target / "frames")
    write_state(target)
    write_parts_model(target)
    write_model_states(target)
    schema = subprocess.check_output([sys.executable, "-m", "agent.mqtt.schema"], cwd=target)
    (target / "schema.json").write_text(json.dumps(json.loads(schema)))
    shutil.rmtree(target / "frames")
