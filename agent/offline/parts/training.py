"""From keypoint files to the examples that a detector trains on, in bounded memory."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np

from agent.errors import UserError
from agent.offline.parts.keypoints import match_parts, read_keypoints
from agent.offline.parts.labels import LabelledObject
from agent.offline.parts.pictures import Crop, inside, large_enough, object_box, read_picture, with_pictures
from algorithms.arrays import Image
from algorithms.metrics.parts import longer_side
from algorithms.parts.pose import Example

MAX_OBJECTS = 2000
MAX_BACKGROUNDS = 200
MAX_OBJECT_SIDE = 256
MAX_CROP_SIDE = 512

type Progress = Callable[[str, int, int], None]


@dataclass(frozen=True, slots=True)
class TrainingSet:
    parts: tuple[str, ...]
    objects: tuple[LabelledObject, ...]
    """Of the train and val splits."""
    test_count: int
    pictures: frozenset[Path]
    """All that the files name."""

    @classmethod
    def read(
        cls, files: Sequence[Path], folders: Sequence[Path], *, by_position: bool, limit: int | None, seed: int
    ) -> TrainingSet:
        """`folders` holds the images: none, one for all the files, or one for each."""
        if len(folders) not in (0, 1, len(files)):
            raise UserError(f"give --images once, or once for each of the {len(files)} keypoint files")
        first, *others = (
            read_keypoints(file, folders[index % len(folders)] if folders else None) for index, file in enumerate(files)
        )
        objects = list(first.objects)
        for other in others:
            objects += match_parts(other, first.parts, str(files[0]), by_position=by_position).objects
        usable = large_enough(each for each in objects if each.split != "test")
        if all(each.split == "val" for each in usable):
            raise UserError(f"no row of {', '.join(map(str, files))} is for training; set some rows' split to train")
        if limit is None and len(usable) > MAX_OBJECTS:
            raise UserError(
                f"{len(usable):,} objects are over the limit of {MAX_OBJECTS:,}; add --limit N to use a random N"
            )
        tested = sum(each.split == "test" for each in objects)
        pictures = frozenset(each.image for each in objects)
        return cls(first.parts, tuple(_sample(usable, limit or MAX_OBJECTS, seed)), tested, pictures)

    @property
    def picture_scale(self) -> float:
        return median(map(_scale, self.objects))

    def describe(self) -> str:
        validating = sum(each.split == "val" for each in self.objects)
        return (
            f"{len(self.parts)} parts: {', '.join(self.parts)}.\n"
            f"Objects: {len(self.objects) - validating} to train on, {validating} to validate on, "
            f"{self.test_count} kept for the test."
        )

    def examples(self, progress: Progress) -> tuple[list[Example], list[Example]]:
        """For training, and for validation."""
        training: list[Example] = []
        validation: list[Example] = []
        usual_scale = self.picture_scale
        for done, (labelled, picture) in enumerate(with_pictures(self.objects), 1):
            (validation if labelled.split == "val" else training).append(_example(labelled, picture, usual_scale))
            progress("Reading pictures", done, len(self.objects))
        return training, validation


def read_backgrounds(files: Sequence[Path], scale: float, seed: int, progress: Progress) -> list[Image]:
    """The middle of each, at the scale of the examples."""
    chosen, backgrounds = _sample(files, MAX_BACKGROUNDS, seed), []
    for done, picture in enumerate(map(read_picture, chosen), 1):
        backgrounds.append(Crop.of(picture, np.array(picture.shape[1::-1]) / 2, MAX_CROP_SIDE / scale, scale).image)
        progress("Reading backgrounds", done, len(chosen))
    return backgrounds


def _scale(labelled: LabelledObject) -> float:
    return min(1.0, MAX_OBJECT_SIDE / longer_side(labelled.points))


def _example(labelled: LabelledObject, picture: Image, usual_scale: float) -> Example:
    scale, (centre, extent) = _scale(labelled), object_box(labelled.points)
    # Whatever else a crop shows is learned as background, so it keeps clear of other objects.
    crop = Crop.of(picture, centre, MAX_CROP_SIDE / scale if labelled.alone else extent, scale)
    points = np.clip(crop.from_picture(labelled.points), 0, np.array(crop.image.shape[1::-1]) - 1)
    return Example(crop.image, np.where(inside(labelled.points, picture)[:, None], points, np.nan), scale / usual_scale)


def _sample[Item](items: Sequence[Item], count: int, seed: int) -> list[Item]:
    """In their own order."""
    return [items[index] for index in sorted(random.Random(seed).sample(range(len(items)), min(count, len(items))))]
