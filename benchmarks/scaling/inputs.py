"""Footage, graphs and skeletons, from a seed that nothing was tuned on."""

from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import lru_cache
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

from agent.offline.outputs.image_files import encode_tiff
from algorithms.arrays import Array, Image, Mask
from algorithms.graphical import PairwiseModel, packed_model
from algorithms.graphical.uai import write_uai
from algorithms.synthetic import Scene, Walker

SEED, FPS, ACTIONS = 7319, 25, 5

_ROUND_FRAMES, _ROUND_VALUES = (10, 100), 100e6
_LABELS, _POSES, _JOINTS = 8, 40, 15


class Layout(NamedTuple):
    width: int
    height: int
    bands: int = 3
    dtype: str = "uint8"

    def __str__(self) -> str:
        return f"{self.width}x{self.height}" + (f", {self.dtype} x {self.bands}" if self[2:] != (3, "uint8") else "")


TINY, SMALL, VGA, HD, UHD = Layout(48, 48), Layout(320, 240), Layout(640, 480), Layout(1920, 1080), Layout(3840, 2160)


@lru_cache(maxsize=2)
def one_round(layout: Layout) -> list[tuple[Image, Mask]]:
    """Someone crosses a yard, in as many frames as are quick to draw. Longer footage repeats them."""
    count = int(np.clip(_ROUND_VALUES / (layout.width * layout.height * layout.bands), *_ROUND_FRAMES))
    walkers, bits = [Walker.crossing(0.1 * count / FPS, 0.9 * count / FPS)], 8 if layout.dtype == "uint8" else 12
    scene = Scene(SEED, layout[:2], layout.bands, FPS, walkers=walkers, shadows=0.25, bits=bits)
    shots = (scene.render(index / FPS) for index in range(count))
    return [(image / np.float32(2**bits) if layout.dtype == "float32" else image, truth) for image, truth in shots]


def footage(layout: Layout, count: int) -> list[Image]:
    return [image for _, (image, _) in zip(range(count), cycle(one_round(layout)))]


def chain(variables: int) -> PairwiseModel:
    """Its cost should grow with its length, which that of a model with loops need not."""
    random, first = np.random.default_rng(SEED), np.arange(variables - 1)
    unary, pairwise = random.random((variables, _LABELS)), random.random((variables - 1, _LABELS, _LABELS))
    return packed_model([_LABELS] * variables, unary, np.column_stack([first, first + 1]), pairwise)


def skeletons(count: int) -> Array:
    """(count, poses, joints, 3): noisy copies of a few smooth movements."""
    random = np.random.default_rng(SEED)
    actions = random.normal(size=(_JOINTS, 3)) + random.normal(0, 0.05, (ACTIONS, _POSES, _JOINTS, 3)).cumsum(axis=1)
    return np.asarray(actions[np.arange(count) % ACTIONS] + random.normal(0, 0.02, (count, *actions.shape[1:])))


class Files:
    """Writes each input once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def video(self, layout: Layout, count: int) -> Path:
        """H.264 without B-frames, as cameras send it."""
        once = self._made(f"{layout}.mp4", lambda path: _encode(path, layout))
        return self._made(f"{layout} {count}.mp4", lambda path: _repeat(once, path, count))

    def images(self, layout: Layout, count: int) -> Path:
        """JPEG where that can hold them, and otherwise TIFF with a page for each band."""
        pictures = (image for image, _ in one_round(layout))
        suffix = ".jpg" if layout[2:] == (3, "uint8") else ".tif"
        return self._made(f"{layout} {count}", lambda path: write_images(path, "in", suffix, pictures, count))

    def dataset(self, layout: Layout, count: int) -> Path:
        """Two labelled sequences that have `count` frames together."""

        def write(path: Path) -> None:
            images, truths = zip(*one_round(layout), strict=True)
            for name in ("first", "second"):
                write_images(path / name / "input", "in", ".jpg", images, count // 2)
                write_images(path / name / "groundtruth", "gt", ".png", truths, count // 2)

        return self._made(f"{layout} {count} labelled", write)

    def uai(self, variables: int) -> Path:
        def write(path: Path) -> None:
            with path.open("wb") as file:
                write_uai(chain(variables), file)

        return self._made(f"{variables}.uai", write)

    def skeletons(self, count: int) -> Path:
        joints, offsets = np.concatenate(skeletons(count)), _POSES * np.arange(count + 1)
        return self._made(f"{count}.npz", lambda path: np.savez(path, joints=joints, offsets=offsets))

    def _made(self, name: str, write: Callable[[Path], None]) -> Path:
        if not (path := self.folder / name).exists():
            write(path)
        return path


def write_images(folder: Path, prefix: str, suffix: str, images: Iterable[Image], count: int) -> None:
    """Numbered from 1. When the images run out, links to them follow."""
    folder.mkdir(parents=True)
    paths, written = [folder / f"{prefix}{number + 1:06}{suffix}" for number in range(count)], []
    for path, image in zip(paths, images, strict=False):
        path.write_bytes(encode_tiff(image) if suffix == ".tif" else cv2.imencode(suffix, image)[1].tobytes())
        written.append(path)
    for path, earlier in zip(paths[len(written) :], cycle(written)):
        path.hardlink_to(earlier)


def _encode(path: Path, layout: Layout) -> None:
    with av.open(str(path), "w") as container:
        stream = container.add_stream("h264", FPS, {"preset": "veryfast", "bf": "0"})
        stream.codec_context.width, stream.codec_context.height = layout[:2]
        for image, _ in one_round(layout):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        container.mux(stream.encode(None))


def _repeat(source: Path, path: Path, count: int) -> None:
    with av.open(str(source)) as once, av.open(str(path), "w") as container:
        stream = container.add_stream_from_template(once.streams.video[0])
        pictures = [(bytes(packet), packet.is_keyframe) for packet in once.demux() if packet.size]
        for index, (content, is_key) in zip(range(count), cycle(pictures)):
            packet: av.Packet[av.stream.Stream] = av.Packet(content)
            packet.stream, packet.is_keyframe, packet.time_base = stream, is_key, Fraction(1, FPS)
            packet.pts, packet.dts, packet.duration = index, index, 1
            container.mux(packet)
