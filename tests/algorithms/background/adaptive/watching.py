"""Running the model over generated footage."""

from algorithms.background import create
from algorithms.metrics import Confusion


def counts(footage, since=0.0, model=None, until=float("inf")):
    model, total = model or create("adaptive"), Confusion()
    for t, frame, truth in footage:
        mask = model.apply(frame, t)
        if since <= t < until:
            total += Confusion.of(mask, truth)
    return total


def altered(footage, change, since=0.0, until=float("inf")):
    return ((t, change(frame) if since <= t < until else frame, truth) for t, frame, truth in footage)
