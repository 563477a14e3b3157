"""A picture of the empty scene, from a clip in which the scene may never be empty."""

from algorithms.lowrank.initialisation.completion import complete_background, frame_activity, select_frames
from algorithms.lowrank.initialisation.montage import estimate_background
from algorithms.lowrank.initialisation.sampling import sample_evenly

__all__ = ["complete_background", "estimate_background", "frame_activity", "sample_evenly", "select_frames"]
