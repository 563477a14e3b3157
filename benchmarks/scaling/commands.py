"""Each command as a process of its own, on an input and on one about ten times as large."""

import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from agent.mqtt.embedded import embedded_broker, free_port
from agent.state.parts_model import save_detector
from algorithms.parts import train
from algorithms.synthetic.poses import FIGURE_PARTS, stick_figures
from benchmarks.daemon_rig import STILLWATCH
from benchmarks.scaling import peers
from benchmarks.scaling.inputs import ACTIONS, HD, SEED, SMALL, TINY, UHD, VGA, Files, Layout, skeletons, write_images
from benchmarks.scaling.measuring import command_cost, cpu_seconds, figure, pair
from benchmarks.tables import print_table

_INPUT = "{}"
_CAMERA_FRAMES, _STARTS = 100, 3
_BARE_MOG2 = """
import sys, cv2
video, subtractor = cv2.VideoCapture(sys.argv[1]), cv2.createBackgroundSubtractorMOG2()
while (frame := video.read()[1]) is not None:
    subtractor.apply(frame)
"""


class Case(NamedTuple):
    command: str
    """With `_INPUT` where the input goes."""
    description: str
    make: Callable[[int], Path]
    counts: tuple[int, int]
    peer_name: str = "decoding"
    peer: Callable[[Path, int], None] = lambda path, _: peers.decode(path)

    def line(self, path: Path) -> list[object]:
        return [*STILLWATCH, *(path if word == _INPUT else word for word in self.command.split())]


def start(files: Files) -> None:
    clip, empty = files.video(SMALL, 10), str(files.folder / "no kernels")
    commands: dict[str, Sequence[object]] = {
        "Python with OpenCV and bare MOG2, 10 frames": [sys.executable, "-c", _BARE_MOG2, clip],
        "`--help`": [*STILLWATCH, "--help"],
        "`replay`, 10 frames": [*STILLWATCH, "replay", clip],
    }
    costs = {name: min(command_cost(each, files.folder) for _ in range(_STARTS)) for name, each in commands.items()}
    costs["The same with no kernel cached"] = command_cost(
        [*STILLWATCH, "replay", clip], files.folder, NUMBA_CACHE_DIR=empty
    )
    rows = [[name, *map(figure, cost)] for name, cost in costs.items()]
    print_table("Starting", ["Program", "Seconds", "CPU seconds", "Peak MB"], rows)


def replay(files: Files) -> None:
    outputs = ("", " --masks masks", " --video video.mp4")
    cases = [
        _on_video(files, "replay {}", TINY, 2000),
        *(_on_video(files, "replay {}" + output, VGA, 100) for output in outputs),
        *(_on_video(files, "replay {}" + output, HD, 20) for output in outputs),
        _on_video(files, "replay {}", UHD, 10),
        _on_images(files, UHD, "JPEG", 10),
        _on_images(files, Layout(640, 480, 7, "uint16"), "TIFF", 30),
        _on_images(files, Layout(320, 240, 32, "float32"), "TIFF", 10),
    ]
    _compare("`replay`, by frames", cases, files)


def recordings(files: Files) -> None:
    labelled = partial(files.dataset, SMALL)
    cases = [
        *(Case(f"evaluate {{}} --jobs {jobs}", f"2 sequences of {SMALL}", labelled, (300, 3000)) for jobs in (1, 2)),
        _on_video(files, "background {} --output empty.png", VGA, 200),
        _on_video(files, "background {} --output empty.png", HD, 10),
        _on_video(files, "decompose {} --output parts", SMALL, 20),
    ]
    _compare("Other commands on recordings, by frames", cases, files)


def cameras(files: Files) -> None:
    clip = files.video(VGA, _CAMERA_FRAMES)

    def decode_each(_settings: Path, count: int) -> None:
        for _ in range(count):
            peers.decode(clip)

    with embedded_broker(free_port()) as broker:

        def settings(count: int) -> Path:
            tables = "".join(f"[cameras.c{number}]\nsource = '{clip}'\n" for number in range(count))
            (path := files.folder / f"{count}.toml").write_text(f"[mqtt]\nbroker = '{broker}'\n{tables}")
            return path

        description = f"{_CAMERA_FRAMES} frames of {VGA} each"
        cases = [
            Case(f"{command} --config {{}} --state-dir state", description, settings, (1, 16), peer=decode_each)
            for command in ("check", "run")
        ]
        _compare("By cameras. `run` plays a recording in real time", cases, files)


def solvers(files: Files) -> None:
    detector = train(stick_figures(16, SEED), FIGURE_PARTS, trees=6, stages=1, tries=16, copies=1, steps=5)
    save_detector(detector, files.folder / "figures.npz")

    def pictures(count: int) -> Path:
        folder = files.folder / f"{count} figures"
        write_images(folder, "in", ".jpg", (each.image for each in stick_figures(count, SEED + 1)), count)
        return folder

    cases = [
        Case(
            "solve {}", "variables in a chain", files.uai, (2000, 20000),
            "parsing", lambda path, _: peers.parse_numbers(path),
        ),
        Case(
            f"actions cluster {{}} --clusters {ACTIONS}", "sequences", files.skeletons, (100, 1000),
            "k-means", lambda _, count: peers.k_means(skeletons(count)),
        ),
        Case("parts detect ../figures.npz {}", "pictures of 112x120, 6 trees", pictures, (20, 200)),
    ]  # fmt: skip
    _compare("Solvers", cases, files)


def _on_video(files: Files, command: str, layout: Layout, count: int) -> Case:
    return Case(command, f"H.264, {layout}", partial(files.video, layout), (count, 10 * count))


def _on_images(files: Files, layout: Layout, kind: str, count: int) -> Case:
    return Case("replay {}", f"{kind}, {layout}", partial(files.images, layout), (count, 10 * count))


def _compare(title: str, cases: Iterable[Case], files: Files) -> None:
    header = [
        "Command",
        "Input",
        "Count",
        "Seconds",
        "CPU seconds",
        "Peak MB",
        "CPU ms each",
        "Peer's",
        "Ratio",
    ]
    print_table(title, header, [_row(case, files) for case in cases])


def _row(case: Case, files: Files) -> list[str]:
    few, many = case.counts
    small, large = case.make(few), case.make(many)
    command_cost(case.line(small), files.folder)  # Compiles what this input needs.
    costs = [command_cost(case.line(path), files.folder) for path in (small, large)]
    own = 1000 * (costs[1].cpu_seconds - costs[0].cpu_seconds) / (many - few)
    peer = 1000 * cpu_seconds(partial(case.peer, large, many)) / many
    return [
        f"`{case.command.format('…')}`",
        case.description,
        pair(case.counts),
        *map(pair, zip(*costs, strict=True)),
        figure(own),
        f"{figure(peer)} ({case.peer_name})",
        figure(own / peer),
    ]
