"""Runs the daemon while its broker and its stream are killed and frozen in turn, and fails if anything grows."""

import argparse
import signal
import sys
import time
from contextlib import closing
from statistics import median

from benchmarks.daemon_rig import Listener, Server, Usage, daemon, set_up
from benchmarks.tables import print_table

_FAULTS = (("broker", "killed"), ("stream", "frozen"), ("broker", "frozen"), ("stream", "killed"))
_CAMERAS = 2
_LONGEST_OUTAGE_SECONDS = 45  # Past the camera's timeout and the broker's keep-alive.
_SECONDS_TO_RECOVER = 90
_ALLOWED_GROWTH = {"resident_mb": 5, "threads": 0, "descriptors": 0}


def disturb(server: Server, fault: str, seconds: float) -> None:
    if fault == "killed":
        server.close()
        time.sleep(seconds)
        server.start()
    else:
        server.process.send_signal(signal.SIGSTOP)
        time.sleep(seconds)
        server.process.send_signal(signal.SIGCONT)


def recover(listener: Listener) -> float | None:
    """The seconds until every camera's count of frames rises again, if it does."""
    began, first = time.monotonic(), {}
    listener.stats.clear()
    while (waited := time.monotonic() - began) < _SECONDS_TO_RECOVER:
        latest = {name: stats["frames"] for name, stats in list(listener.stats.items())}
        first = latest | first
        if sum(latest[name] > first[name] for name in latest) == _CAMERAS:
            return waited
        time.sleep(0.1)
    return None


def growth(samples: list[Usage], field: str) -> float:
    """From the second quarter of the run to the last. In the first, buffers are still filling."""
    values, quarter = [getattr(sample, field) for sample in samples], len(samples) // 4
    return float(median(values[-quarter:]) - median(values[quarter : 2 * quarter]))


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    seconds = 60 * parser.parse_args().minutes
    rounds = max(int(seconds / (8 * _LONGEST_OUTAGE_SECONDS)), 1)
    turn = seconds / (rounds * len(_FAULTS))
    samples, rows, problems = [], [], []
    with set_up() as rig, closing(Listener(rig.address)) as listener:
        with daemon(rig, _CAMERAS, listener) as pid:
            began = time.monotonic()
            for number, (part, fault) in enumerate(_FAULTS * rounds, 1):
                disturb(getattr(rig, part), fault, min(turn / 2, _LONGEST_OUTAGE_SECONDS))
                if (waited := recover(listener)) is None:
                    problems.append(f"no recovery after the {part} was {fault}; its log:")
                    problems.append((rig.folder / "daemon.log").read_text())
                    break
                time.sleep(max(began + number * turn - time.monotonic(), 1))
                samples.append(usage := Usage.of(pid))
                figures = ((time.monotonic() - began) / 60, waited, usage.resident_mb, usage.threads, usage.descriptors)
                rows.append([f"{part} {fault}", *(f"{round(figure, 1):g}" for figure in figures)])
                print(*rows[-1], file=sys.stderr)
        time.sleep(1)  # For the last events to reach the listener.
        events = list(listener.events.values())
    print_table("After each fault", ["Fault", "Minute", "Recovery s", "Resident MB", "Threads", "Descriptors"], rows)
    # A killed broker forgets the listener, which may then miss what the daemon delivers first.
    print(f"\n{len(events)} events were heard, {sum({'start', 'end'} <= each for each in events)} from start to end")
    if not events:
        problems.append("no event was heard")
    for field, allowed in _ALLOWED_GROWTH.items() if len(samples) >= len(_FAULTS) else ():
        print(f"Growth of {field}: {(grown := growth(samples, field)):+.1f}")
        if grown > allowed:
            problems.append(f"{field} grew")
    sys.exit("\n".join(problems) or None)


if __name__ == "__main__":
    main()
