"""From light to a decoded frame: shake, optics, exposure, noise and compression."""

import cv2
import numpy as np
from numpy import float32 as f32
from numpy.random import Generator

from algorithms.arrays import Floats, Image
from training.nuisances import wave
from training.textures import HEIGHT, SIZE, WIDTH, Textures, blur, crop, floats, log_uniform

_BLOCK = 8


class Camera:
    def __init__(
        self, rng: Generator, textures: Textures, start: float, end: float, *, grey: bool, thermal: bool
    ) -> None:
        self._rng, self._grey = rng, grey or thermal
        self.shake = log_uniform(rng, 0.2, 6) * (rng.random() < 0.22)
        self._axes, self._roll = [wave(rng, log_uniform(rng, 0.5, 4)) for _ in range(4)], rng.uniform(0, 0.25)
        self._knock_time = rng.uniform(start + 1, end) if rng.random() < 0.05 else np.inf
        self._knock = rng.normal(0, 1, 4) * (5, 5, 1.5, 0.015)
        self._caption = (rng.uniform(-20, 80), rng.uniform(8, HEIGHT)), rng.uniform(0.25, 0.8) * (rng.random() < 0.08)
        self._clock = rng.integers(10**7, 10**8), log_uniform(rng, 0.1, 3)
        self._softness = log_uniform(rng, 0.6, 1.6) if thermal else log_uniform(rng, 0.35, 1.1)
        self._halo = rng.uniform(0.2, 0.9) * (rng.random() < 0.35), rng.uniform(2, 6) if thermal else 1.3
        self._noise = log_uniform(rng, 0.5, 6) * rng.choice([0.1, 1, 1, 1, 1, 1, 1, 1, 2.5])
        self._noisier = rng.uniform(start, end), log_uniform(rng, 1.3, 4) if rng.random() < 0.06 else 1
        white = crop(rng, textures.white, (WIDTH + 96, HEIGHT + 96))
        coloured = 0 if self._grey else rng.choice([0.2, 0.6, 1])
        white = white * f32(coloured) + white[..., :1] * f32(1 - coloured)
        self._grain = floats(white if rng.random() < 0.5 else 2.2 * blur(white, 0.8))
        self._quality = int(rng.uniform(25, 96)) if rng.random() < 0.6 else 0
        self._skipped_below = log_uniform(rng, 1.5, 6) * (rng.random() < 0.25)
        self._keyframes = rng.integers(4, 20)
        self._count, self._last = 0, np.zeros((HEIGHT, WIDTH, 3), np.uint8)

    def record(self, t: float, light: Floats, labels: Floats) -> tuple[Image, Floats]:
        """The frame, and the (HEIGHT, WIDTH, n) labels moved as it is."""
        if self.shake or t > self._knock_time:
            knock = self._knock * (t > self._knock_time)
            x, y, roll, smear = (self.shake * axis(t) for axis in self._axes)
            move = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), self._roll * roll + knock[2], 1 + knock[3])
            move[:, 2] += (x + knock[0], y + knock[1])
            light, labels = (
                floats(cv2.warpAffine(a, move, SIZE, borderMode=cv2.BORDER_REFLECT)) for a in (light, labels)
            )
            light = floats(cv2.blur(light, (1, 1 + 2 * int(abs(smear) / 4))))
        if self._caption[1]:
            self._stamp(t, light, labels)
        light = blur(light, self._softness)
        if self._halo[0]:
            light = floats(cv2.addWeighted(light, 1 + self._halo[0], blur(light, self._halo[1]), -self._halo[0], 0))
        noise = self._noise * (self._noisier[1] if t > self._noisier[0] else 1)
        frame: Image = cv2.addWeighted(light, 1, crop(self._rng, self._grain), noise, 0, dtype=cv2.CV_8U)
        if self._grey:
            frame = cv2.cvtColor(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
        return self._compress(frame), labels

    def _stamp(self, t: float, light: Floats, labels: Floats) -> None:
        """A burnt-in clock, which ticks and does not shake with the view."""
        (x, y), scale = self._caption
        text = "{} {}{}-{}{}:{}{}:{}{}".format("CAM", *str(int(self._clock[0] + self._clock[1] * t)))
        (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
        if self._clock[0] % 2:
            box = (int(x) - 2, int(y) - height - 2), (int(x) + width + 2, int(y) + 3)
            cv2.rectangle(light, *box, (10, 10, 10), -1)
            cv2.rectangle(labels, *box, (0, 1), -1)
        for level, thickness in ((0, 3), (250, 1)):
            ink = np.zeros((HEIGHT, WIDTH), np.uint8)
            cv2.putText(ink, text, (int(x), int(y)), cv2.FONT_HERSHEY_SIMPLEX, scale, [255], thickness)
            light[ink > 127], labels[ink > 127] = level, (0, 1)

    def _compress(self, frame: Image) -> Image:
        """JPEG's blocks; and, as H.264 does between keyframes, a block that has hardly changed is not sent again."""
        if self._quality:
            coded = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, self._quality])[1]
            frame = np.asarray(cv2.imdecode(coded, cv2.IMREAD_COLOR))
        if self._skipped_below and self._count % self._keyframes:
            blocks = (WIDTH // _BLOCK, HEIGHT // _BLOCK)
            change = cv2.resize(cv2.absdiff(frame, self._last), blocks, interpolation=cv2.INTER_AREA).max(2)
            skipped = (change < self._skipped_below + self._noise / 2).astype(np.uint8)
            cv2.copyTo(self._last, cv2.resize(skipped, SIZE, interpolation=cv2.INTER_NEAREST), frame)
        self._count, self._last = self._count + 1, frame
        return frame
