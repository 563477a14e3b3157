"""Small generated recordings for the tests of sources, replay and evaluate."""

from fractions import Fraction

import av
import cv2
import numpy as np

from agent.sources import open_source


def square_scene(count=40, size=(96, 64), arrives=15):
    """(image, truth) pairs: a still texture, then a bright square that crosses it."""
    width, height = size
    noise = np.random.default_rng(0).integers(40, 90, (height, width, 3), np.uint8)
    backdrop = cv2.GaussianBlur(noise, (0, 0), 2)
    for index in range(count):
        image, truth = backdrop.copy(), np.zeros((height, width), np.uint8)
        if index >= arrives:
            left = (index - arrives) * (width // 32) % (width * 5 // 6)
            box = np.s_[height // 4 : height // 2, left : left + width // 6]
            image[box], truth[box] = (60, 200, 250), 255
        yield image, truth


def square_images(**scene):
    return [image for image, _ in square_scene(**scene)]


def write_video(path, images, *, codec="h264", pixels="yuv420p", fps=10, ticks=None, options=None):
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, fps, {"x265-params": "log-level=none"} if codec == "hevc" else {})
        context = stream.codec_context
        context.height, context.width, context.pix_fmt = *images[0].shape[:2], pixels
        for tick, image in zip(ticks or range(len(images)), images, strict=True):
            frame = av.VideoFrame.from_ndarray(image, "bgr24" if image.ndim == 3 else "gray16le")
            frame.pts, frame.time_base = tick, Fraction(1, fps)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def write_images(folder, images, name="in{:06}.png", first=1):
    folder.mkdir(parents=True, exist_ok=True)
    for number, image in enumerate(images, first):
        assert cv2.imwrite(str(folder / name.format(number)), image)
    return folder


def write_sequence(folder, scored="11 40", **scene):
    """A labelled sequence in CDnet's layout."""
    images, truths = zip(*square_scene(**scene), strict=True)
    write_images(folder / "input", images)
    write_images(folder / "groundtruth", truths, "gt{:06}.png")
    (folder / "temporalROI.txt").write_text(scored)
    return folder


def cut(path, share=0.6):
    whole = path.read_bytes()
    path.write_bytes(whole[: int(len(whole) * share)])
    return path


def read_all(spec, **options):
    with open_source(str(spec), **options) as source:
        return list(source)
