"""The scene of `stillwatch demo`."""

from algorithms.synthetic.scene import Scene
from algorithms.synthetic.walker import Outfit, Walker

_COURIER = Outfit(jacket=(40, 176, 226, 200), trousers=(52, 48, 46, 60), skin=(70, 96, 140, 160))
_NEIGHBOUR = Outfit(jacket=(160, 96, 36, 130), trousers=(48, 66, 84, 110), hair=(70, 130, 170, 150))

# Three visits, with the yard empty for longer than an event's default off delay between them.
_VISITORS = (
    Walker.crossing(1.0, 6.0, y=0.88, height=0.44),
    Walker([(14.0, 1.1, 0.8), (16.5, 0.6, 0.66), (19.5, 0.6, 0.66), (23.0, -0.1, 0.76)], 0.38, _COURIER),
    Walker([(31.0, -0.1, 0.72), (37.0, 1.1, 0.72)], 0.38, _NEIGHBOUR),
    Walker([(31.5, 1.12, 0.93), (37.0, -0.12, 0.9)], 0.46),
)
_PERIOD = 44.0


def demo_scene(seed: int = 0, size: tuple[int, int] = (320, 240), bands: int = 3, fps: float = 25.0) -> Scene:
    """Without end: someone walks past, a courier waits at the door, then two people cross."""
    return Scene(seed, size, bands, fps, walkers=_VISITORS, shadows=0.25, period=_PERIOD)
