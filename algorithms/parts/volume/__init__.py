"""Parts in a 3-D volume, such as the discs of a spine (Kappes 2011, section 3.4.5)."""

from algorithms.parts.volume.detector import VolumeDetector, VolumePose, train_volume

__all__ = ["VolumeDetector", "VolumePose", "train_volume"]
