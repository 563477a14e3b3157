import cv2
import numpy as np

from algorithms.background import create
from algorithms.metrics import Confusion
from algorithms.synthetic import Scene, Walker, demo_scene


def test_mog2_is_opencvs_with_shadows_dropped_and_a_median():
    model, plain = create("mog2"), cv2.createBackgroundSubtractorMOG2()
    for _, frame, _ in demo_scene(size=(96, 72)).frames(3):
        expected = cv2.medianBlur(np.where(plain.apply(frame) == 255, 255, 0).astype(np.uint8), 5)
        np.testing.assert_array_equal(model.apply(frame), expected)


def test_an_object_in_the_last_band_alone_is_found():
    walker = Walker.crossing(1, 2, height=0.7)
    scene = Scene(size=(96, 72), bands=7, walkers=[Walker(walker.path, walker.height, spectrum=[None] * 6 + [255])])
    model = create("mog2")
    scores = [Confusion.of(model.apply(frame), truth).f_measure for _, frame, truth in scene.frames(1.5)]
    assert scores[-1] > 0.7


def test_a_dark_first_frame_does_not_clip_deep_frames_for_good():
    frame, model = Scene(size=(32, 24), bits=12).background(), create("mog2")
    model.apply(np.zeros_like(frame))
    for _ in range(100):
        model.apply(frame)
    assert model.background().max() > frame.max() / 2
