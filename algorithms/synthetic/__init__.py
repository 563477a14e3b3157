"""Seeded scenes with exact ground truth, for the demo, tests and benchmarks."""

from algorithms.synthetic.demo import demo_scene
from algorithms.synthetic.passer_by import add_walker
from algorithms.synthetic.scene import Scene
from algorithms.synthetic.walker import Outfit, Walker, Waypoint

__all__ = ["Outfit", "Scene", "Walker", "Waypoint", "add_walker", "demo_scene"]
