"""Draws docs/images/adaptive.jpg from generated scenes."""

import cv2
import numpy as np

from algorithms.arrays import Image
from algorithms.background import create
from algorithms.synthetic import Scene, Walker
from algorithms.synthetic.disturbances import disturb


def _panel(image: Image, title: str = "") -> Image:
    panel = image.copy() if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
    if title:
        panel[:22] = 32
        cv2.putText(panel, title, (6, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255), 1, cv2.LINE_AA)
    return panel


def _under(disturbance: str, t: float) -> Image:
    model, peer = create("adaptive"), create("mog2")
    scene = Scene(1, fps=10, walkers=[Walker.crossing(t - 3, t + 3, height=0.45)], shadows=0.25)
    for now, frame, _ in disturb(scene.frames(t), disturbance, seed=1, start=12):
        mask, peer_mask = model.apply(frame, now), peer.apply(frame, now)
    panels = {disturbance: frame, "background()": model.background(), "adaptive": mask, "MOG2": peer_mask}
    return np.hstack([_panel(image, title) for title, image in panels.items()])


def main() -> None:
    picture = np.vstack([_under("lamp_on", 12.5), _under("cloud", 15), _under("shake", 15)])
    cv2.imwrite("docs/images/adaptive.jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 85])


if __name__ == "__main__":
    main()
