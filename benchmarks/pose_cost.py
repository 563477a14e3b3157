"""What poses cost the daemon on an RTSP stream of 640x480 at 10 fps: without a parts model, and with one."""

import argparse
import json
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
from paho.mqtt.client import MQTTMessage

from agent.config import DetectionSettings
from agent.config.broker import BrokerAddress
from agent.state.parts_model import save_detector
from algorithms.parts import train
from algorithms.synthetic.poses import FIGURE_PARTS, stick_figures
from benchmarks.daemon_rig import STILLWATCH, Listener, Rig, Usage, running, set_up
from benchmarks.tables import print_table

_BUSY_LOOP = [sys.executable, "-c", "while True: pass"]
_TRAINING_FIGURES = 20
_HEADER = ["Parts model", "Of one core", "Resident MB", "Median ms", "p99 ms", "Frames dropped", "Poses", "Pose age ms"]


class PoseListener(Listener):
    """Also keeps how old each pose was when it was first published."""

    def __init__(self, address: BrokerAddress) -> None:
        self.ages: dict[tuple[str, int, int], float] = {}
        super().__init__(address)

    def _receive(self, message: MQTTMessage) -> None:
        super()._receive(message)
        if message.topic.endswith("/objects"):
            report = json.loads(message.payload)
            for pose in (found["pose"] for found in report["objects"] if "pose" in found):
                self.ages.setdefault((report["camera"], pose["track"], pose["frame"]), report["t"] - pose["t"])


def measure(rig: Rig, model: Path | None, arguments: argparse.Namespace) -> list[str]:
    """One row of the table."""
    settings, log = rig.folder / "settings.toml", rig.folder / "daemon.log"
    settings.write_text(
        f"device = 'bench'\n[mqtt]\nbroker = '{rig.address}'\nstats_interval = 1\n"
        f"[detection]\nparts_model = '{model or ''}'\nparts_budget = {arguments.budget}\n"
        + "".join(f"[cameras.c{number}]\nsource = '{rig.url}'\n" for number in range(arguments.cameras))
    )
    subprocess.run([*STILLWATCH, "compile", "--config", settings], check=True)
    with ExitStack() as stack:
        listener = stack.enter_context(closing(PoseListener(rig.address)))
        command = [*STILLWATCH, "run", "--config", settings, "--state-dir", rig.folder / f"state-{bool(model)}"]
        daemon = stack.enter_context(running(command, log))
        while sum(stats["frames"] > 0 for stats in list(listener.stats.values())) < arguments.cameras:
            if daemon.poll() is not None:
                sys.exit(f"The daemon did not start:\n{log.read_text()}")
            time.sleep(0.1)
        for _ in range(arguments.busy):
            stack.enter_context(running(_BUSY_LOOP, log))
        before = Usage.of(daemon.pid)
        time.sleep(arguments.seconds)
        after, latencies, ages = Usage.of(daemon.pid), list(listener.latencies), list(listener.ages.values())
        dropped = f"{listener.total('dropped_frames')} of {listener.total('frames')}"
    if not latencies or (model and not ages):
        sys.exit(f"No object or no pose was published, so the cost says nothing:\n{log.read_text()}")
    return [
        f"budget {arguments.budget:g}" if model else "none",
        f"{(after.cpu_seconds - before.cpu_seconds) / arguments.seconds:.1%}",
        f"{after.resident_mb:.0f}",
        *(f"{1000 * seconds:.1f}" for seconds in np.percentile(latencies, [50, 99])),
        dropped,
        str(len(ages)),
        f"{1000 * np.median(ages):.0f}" if ages else "",
    ]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.pose_cost", description=__doc__)
    parser.add_argument("--parts", type=Path, metavar="MODEL", help="default: one trained on generated figures")
    parser.add_argument("--budget", type=float, default=DetectionSettings().parts_budget, help="parts_budget")
    parser.add_argument("--seconds", type=float, default=44, help="of each measurement (default: one round)")
    parser.add_argument("--cameras", type=int, default=1)
    parser.add_argument("--busy", type=int, default=0, help="processes that each keep a core busy meanwhile")
    arguments = parser.parse_args()
    with set_up() as rig:
        if (model := arguments.parts) is None:
            model = rig.folder / "figures.npz"
            save_detector(train(stick_figures(_TRAINING_FIGURES, 0), FIGURE_PARTS), model)
        print_table(__doc__, _HEADER, [measure(rig, each, arguments) for each in (None, model)])


if __name__ == "__main__":
    main()
