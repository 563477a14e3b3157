"""What changes a picture and is no object: water, leaves, light, weather and webs."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from numpy import float32 as f32
from numpy.random import Generator

from algorithms.arrays import Array, Floats
from training.textures import HEIGHT, SIZE, WIDTH, Textures, blur, colour, field, floats, log_uniform

Y, X = np.indices((HEIGHT, WIDTH), f32)
Plane = Callable[[float], Floats]
"""A picture for each time."""


def wave(rng: Generator, rate: float) -> Callable[[float], float]:
    """A smooth random signal of about unit variance."""
    rates, phases = rate * rng.uniform(0.4, 1.6, 3), rng.uniform(0, 2 * np.pi, 3)
    return lambda t: float(0.8 * np.sin(rates * t + phases).sum())


def churn(rng: Generator, across: float, down: float, rate: float) -> Plane:
    """A random field that changes with time and does not repeat."""
    fields = np.array([field(rng, across, down).ravel() for _ in range(6)]) / f32(3**0.5)
    rates, phases = rate * rng.uniform(0.4, 1.6, 6), rng.uniform(0, 2 * np.pi, 6)
    return lambda t: floats(floats(np.sin(rates * t + phases)) @ fields).reshape(HEIGHT, WIDTH)


def water(rng: Generator, ground: Floats) -> tuple[Callable[[float], Floats], Floats]:
    """The ground with ripples, glints or spray in part of it, and where that is."""
    area = floats(np.clip(3 * field(rng, rng.uniform(40, 200), rng.uniform(30, 100)) + rng.normal(1, 2), 0, 1))
    if rng.random() < 0.6:
        ground += area[..., None] * (colour(rng, rng.uniform(50, 180)) - ground) * f32(rng.uniform(0.6, 1))
    down = log_uniform(rng, 1.3, 8)
    ripples = churn(rng, down * log_uniform(rng, 0.7, 7), down, log_uniform(rng, 0.3, 4))
    depth = area * log_uniform(rng, 4, 45) * np.exp(0.3 * field(rng, 50))
    glint, tint, gust = rng.choice([0, 0, 0.4, 1]), colour(rng, 1, 0.4).tolist(), wave(rng, 0.15)

    def at(t: float) -> Floats:
        height = ripples(t)
        change = (height + f32(glint) * np.maximum(height - 0.7, 0) ** 2) * depth * f32(1 + 0.2 * gust(t))
        return floats(ground + cv2.merge([change * share for share in tint]))

    return at, area


def foliage(rng: Generator, textures: Textures, tempo: float) -> tuple[Plane, Floats]:
    """Leaves and twigs in the wind, as BGR times cover and cover; and where they can reach."""
    crown = np.minimum(1.4 * field(rng, rng.uniform(35, 110)) + rng.normal(-0.3, 0.7), rng.uniform(-0.3, 1.2))
    leaf = log_uniform(rng, 1.5, 8)
    cover = floats(np.clip(3 * (crown + 0.7 * field(rng, leaf) + 0.5 * field(rng, 3 * leaf) - 0.2), 0, 1))
    if rng.random() < 0.35:  # A near branch, whose leaves are seen one by one.
        cover[:], spread, length = 0, rng.uniform(15, 60), log_uniform(rng, 4, 18)
        for centre in rng.normal(
            rng.uniform(0, SIZE), spread, (int(rng.uniform(1, 8) * (spread / length) ** 2) + 3, 2)
        ):
            box = centre.tolist(), (length * rng.uniform(0.7, 1.3), length * rng.uniform(0.3, 0.7)), rng.uniform(0, 180)
            cv2.ellipse(cover, box, [1], -1)
    for _ in range(rng.choice([0, 0, 2, 6])):
        twig = rng.uniform(0, SIZE) + rng.normal(rng.normal(0, 14, 2), 5, (6, 2)).cumsum(0)
        cv2.polylines(cover, [twig.astype(np.int32)], False, [1], int(rng.integers(1, 4)))
    shading = np.exp(rng.uniform(0.1, 0.55) * field(rng, leaf) + 0.2 * textures.grain(rng))
    paint = colour(rng, log_uniform(rng, 20, 150)) * floats([0.8, 1.1, 0.95]) ** rng.uniform(0, 2)
    layer = floats(np.dstack([(shading * cover)[..., None] * paint, cover]))
    reach, scale, rate = (
        log_uniform(rng, 0.8, 12),
        log_uniform(rng, 20, 250),
        np.clip(tempo, 0.4, 2.5) * rng.uniform(0.5, 1.5),
    )
    across, down, gust = churn(rng, scale, scale, rate), churn(rng, scale, scale, rate), wave(rng, 0.12)

    def at(t: float) -> Floats:
        wind = f32(reach * np.exp(0.45 * gust(t)))
        x, y = X + wind * across(t), Y + wind / 2 * down(t)
        return floats(cv2.remap(layer, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT))

    return at, floats(blur(cover, reach + 1) > 0.03)


def blinds(rng: Generator, tempo: float) -> tuple[Plane, Floats]:
    """Slats, or a pleated curtain, that hang from above and swing in a draught. The result is as for `foliage`."""
    (left, top), (width, height) = rng.uniform(-20, (120, 60)), rng.uniform(30, 110, 2)
    inside = (np.abs(X - left - width / 2) < width / 2) & (np.abs(Y - top - height / 2) < height / 2)
    pleats = np.sin((X if rng.random() < 0.6 else Y + rng.normal(0, 0.2) * X) * log_uniform(rng, 0.35, 1.6))
    cover = blur(floats(inside & (pleats > rng.uniform(-1.3, 0.3))), 0.6)
    paint = (cover * (1 + rng.uniform(0.05, 0.4) * pleats))[..., None] * colour(rng, rng.uniform(40, 220), 0.6)
    layer, lever = floats(np.dstack([paint, cover])), floats(np.clip((Y - top) / height, 0, 1.2))
    reach, rise, rate = log_uniform(rng, 1, 12), rng.uniform(0, 0.5), np.clip(tempo, 0.4, 2.5) * rng.uniform(0.2, 1)
    swing, gust = churn(rng, log_uniform(rng, 30, 300), 300, rate), wave(rng, 0.15)

    def at(t: float) -> Floats:
        push = lever * swing(t) * f32(reach * np.exp(0.7 * gust(t)))
        return floats(cv2.remap(layer, X + push, Y + f32(rise) * push, cv2.INTER_LINEAR))

    return at, floats(blur(floats(inside), reach + 1) > 0.03)


def lighting(rng: Generator, start: float, end: float, *, textured: bool) -> Callable[[float], tuple[Floats, Floats]]:
    """For each time, the log of the light's gain, and where that is passing and should not be learned."""
    lasting: list[Plane] = []
    passing: list[Plane] = []

    def switch(pattern: Array) -> Plane:
        when, duration = rng.uniform(start, end), rng.choice([0.01, *rng.uniform(1, 20, 2)])
        return lambda t: pattern * f32(np.clip((t - when) / duration, 0, 1))

    if rng.random() < 0.3:  # A lamp, or a cloud.
        lasting.append(switch(rng.normal(0, 0.25) + rng.uniform(0.03, 0.3) * field(rng, rng.uniform(30, 140))))
    if rng.random() < 0.24 and textured:  # Sun through a window, or a lamp's shadows.
        patch = floats(field(rng, rng.uniform(20, 90), rng.uniform(20, 90)) > rng.uniform(0, 1.2))
        if rng.random() < 0.5:
            patch[:], corner, sides = 0, rng.uniform(0, SIZE), rng.normal(0, 30, (2, 2))
            for pane in np.ndindex(*rng.integers(1, 3, 2)):
                outline = corner + (0.9 * np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) + pane) @ sides
                cv2.fillConvexPoly(patch, outline.astype(np.int32), [1])
        lasting.append(
            switch(blur(patch, log_uniform(rng, 0.6, 6)) * f32(rng.choice([-1, 1, 1]) * rng.uniform(0.15, 0.9)))
        )
    if rng.random() < 0.12 and textured:  # The sun comes out, and every surface answers in its own way.
        lasting.append(
            switch(rng.uniform(0.05, 0.2) * np.tanh(2 * field(rng, rng.uniform(4, 20))) + rng.normal(0, 0.2))
        )
    if rng.random() < 0.15:  # Clouds, or the shade of leaves.
        scale = log_uniform(rng, 10, 120)
        shade, depth = churn(rng, scale, scale, log_uniform(rng, 0.05, 1)), f32(rng.uniform(0.02, 0.06) * scale**0.35)
        passing.append(lambda t: depth * shade(t))
    if rng.random() < 0.14:  # Headlights, a torch, or the shadow of something out of view.
        (x, y), (vx, vy), when = (
            rng.uniform(0, SIZE),
            rng.normal(0, log_uniform(rng, 2, 25), 2),
            rng.uniform(start, end),
        )
        wide, high, peak = rng.uniform(12, 70), rng.uniform(12, 70), rng.choice([-0.5, 1, 1]) * rng.uniform(0.3, 1.2)

        def beam(t: float) -> Floats:
            across = np.exp(-np.minimum(((X[:1] - x - vx * (t - when)) / wide) ** 2, 20))
            down = np.exp(-np.minimum(((Y[:, :1] - y - vy * (t - when)) / high) ** 2, 20))
            return floats(across) * floats(down * peak * (t > start))

        passing.append(beam)
    if rng.random() < 0.04:  # A mains lamp beats against the rolling shutter.
        pitch, roll, swing = rng.uniform(0.04, 0.2), rng.normal(0, 0.8), rng.uniform(0.03, 0.2)
        passing.append(lambda t: floats(swing * (t > start) * np.sin(pitch * Y + roll * t)))

    def at(t: float) -> tuple[Floats, Floats]:
        brief = floats(sum((plane(t) for plane in passing), np.zeros_like(X)))
        return floats(sum((plane(t) for plane in lasting), brief)), brief

    return at


def airborne(rng: Generator, start: float, kinds: Sequence[str] = ("rain", "snow", "snow", "insect", "web")) -> Plane:
    """The opacity of rain, snow, insects or a web, all of which are bright."""
    kind, opacity = rng.choice(kinds), rng.uniform(0.3, 1)
    count, slant, fall = int(log_uniform(rng, 10, 150)), rng.normal(0, 0.25), log_uniform(rng, 1.5, 20)
    flakes, widths = rng.uniform(0, SIZE, (count, 2)), rng.choice([1, 1, 1, 1, 1, 2, 2, 2, 3, 3, 4, 6], count).tolist()
    strands, sway = rng.uniform(-20, 180, (rng.integers(1, 5), 2, 1, 2)), wave(rng, log_uniform(rng, 0.2, 2))
    reach, soft = rng.normal(0, 6, 2), log_uniform(rng, 0.5, 2)
    begins = start * (rng.random() < 0.5)

    def at(t: float) -> Floats:
        veil = np.zeros_like(X)
        if kind == "web":
            along = np.linspace(0, 1, 12)[:, None]
            for one, other in strands:
                points = one + along * (other - one) + np.sin(np.pi * along) * reach * sway(t)
                cv2.polylines(veil, [points.astype(np.int32)], False, [1], widths[0])
        elif t < begins:
            return veil
        elif kind == "insect":
            if rng.random() < 0.3:
                box = (rng.uniform(0, SIZE).tolist(), (rng.uniform(4, 60), rng.uniform(3, 18)), rng.uniform(0, 180))
                cv2.ellipse(veil, box, [1], -1)
            return blur(veil, 2 + 2 * soft) * f32(opacity)
        else:
            heads = rng.uniform(0, SIZE, flakes.shape) if kind == "rain" else flakes
            length = rng.uniform(5, 20) if kind == "rain" else fall / 8
            for head, width in zip(heads, widths, strict=True):
                x, y = (head + t * fall * width * np.array([slant, 1])) % SIZE
                tail = int(x + slant * length), int(y + length)
                cv2.line(veil, (int(x), int(y)), tail, [1], 1 + width // 4 if kind == "rain" else width)
        return blur(veil, soft) * f32(opacity)

    return at
