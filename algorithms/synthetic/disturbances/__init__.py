"""Seeded light, weather, camera and stream faults that can be laid over any footage."""

from algorithms.synthetic.disturbances.suite import DISTURBANCES, disturb

__all__ = ["DISTURBANCES", "disturb"]
