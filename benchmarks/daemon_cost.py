"""What the daemon costs on an RTSP stream of 640x480 at 10 fps: one camera beside `motion`, then several."""

import argparse
import time
from contextlib import ExitStack, closing

import numpy as np

from benchmarks.daemon_rig import FPS, SIZE, Listener, Rig, Usage, daemon, running, set_up
from benchmarks.tables import print_table

_SETTLING_SECONDS = 4


def measure(rig: Rig, cameras: int, seconds: float) -> tuple[dict[str, tuple[float, float]], list[str]]:
    """Each program's share of a core and resident memory; and the daemon's latency and drops."""
    with ExitStack() as stack:
        listener = stack.enter_context(closing(Listener(rig.address)))
        pids = {"stillwatch": stack.enter_context(daemon(rig, cameras, listener))}
        if cameras == 1:
            file = rig.folder / "motion.conf"
            file.write_text(
                f"netcam_url {rig.url}\nwidth {SIZE[0]}\nheight {SIZE[1]}\nframerate {FPS}\ndespeckle_filter EedDl\n"
                f"movie_output off\nwebcontrol_port 0\nstream_port 0\ntarget_dir {rig.folder}\nlog_level 7\n"
            )
            pids["motion"] = stack.enter_context(running(["motion", "-n", "-c", file], rig.folder / "motion.log")).pid
        time.sleep(_SETTLING_SECONDS)
        listener.latencies.clear()
        before = {name: Usage.of(pid) for name, pid in pids.items()}
        time.sleep(seconds)
        after = {name: Usage.of(pid) for name, pid in pids.items()}
        median, p99 = 1000 * np.percentile(listener.latencies, [50, 99])
        delivery = [f"{median:.1f}", f"{p99:.1f}", f"{listener.total('dropped_frames')} of {listener.total('frames')}"]
    if cameras == 1 and "starting event" not in (log := (rig.folder / "motion.log").read_text()):
        raise SystemExit(f"motion saw nothing, so its cost says nothing:\n{log}")
    return {
        name: ((after[name].cpu_seconds - before[name].cpu_seconds) / seconds, after[name].resident_mb) for name in pids
    }, delivery


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.daemon_cost", description=__doc__)
    parser.add_argument("--seconds", type=float, default=44, help="of each measurement (default: one round)")
    parser.add_argument("--cameras", type=int, default=8, help="in the second measurement; at least 2")
    arguments = parser.parse_args()
    with set_up() as rig:
        runs = {count: measure(rig, count, arguments.seconds) for count in (1, max(arguments.cameras, 2))}
    rows = [
        [name, str(count), f"{cpu:.1%}", f"{resident:.0f}", *(delivery if name == "stillwatch" else [""] * 3)]
        for count, (costs, delivery) in runs.items()
        for name, (cpu, resident) in costs.items()
    ]
    header = ["Program", "Cameras", "Of one core", "Resident MB", "Median ms", "p99 ms", "Frames dropped"]
    print_table(__doc__, header, rows)
    one, many = runs[1][0], runs[max(runs)][0]
    print(f"\nCPU over motion's: {one['stillwatch'][0] / one['motion'][0]:.2f}")
    print(f"MB for each further camera: {(many['stillwatch'][1] - one['stillwatch'][1]) / (max(runs) - 1):.1f}")


if __name__ == "__main__":
    main()
