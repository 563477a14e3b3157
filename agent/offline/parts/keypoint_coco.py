"""Reads keypoints from a COCO annotation file."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError
from pydantic.dataclasses import dataclass

from agent.errors import UserError
from agent.offline.csv_file import read_text
from agent.offline.parts.labels import (
    MAX_COORDINATE,
    Keypoints,
    LabelledObject,
    check_part_names,
    find_image,
    parse_split,
    part_name,
)
from algorithms.parts.pose import Points

MAX_BYTES = 256_000_000

_UNLABELLED, _OCCLUDED, _VISIBLE = 0, 1, 2


@dataclass(frozen=True, slots=True)
class _Picture:
    id: int | str
    file_name: str
    width: int | None = None
    height: int | None = None
    split: str | None = None


@dataclass(frozen=True, slots=True)
class _Annotation:
    image_id: int | str
    category_id: int | str
    keypoints: tuple[Annotated[float, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE)], ...] = ()
    iscrowd: bool = False


@dataclass(frozen=True, slots=True)
class _Category:
    id: int | str
    keypoints: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class _File:
    images: list[_Picture]
    annotations: list[_Annotation]
    categories: list[_Category]


def read_keypoint_coco(path: Path, images: Path) -> Keypoints:
    """Crowds and objects with no keypoints are left out, but the others in their pictures are not `alone`."""
    content = _parse(path)
    parts, categories = _parts(content, path)
    pictures = {picture.id: picture for picture in content.images}
    if len(pictures) < len(content.images):
        raise UserError(f"{path} gives two images the same id; number them apart")
    has_splits = any(picture.split for picture in content.images)
    counts = Counter(each.image_id for each in content.annotations if each.category_id in categories)
    known = {category.id for category in content.categories}
    objects = []
    for index, annotation in enumerate(content.annotations):
        where = f"{path}, annotations[{index}]"
        if annotation.category_id not in known:
            raise UserError(f"{where}: no category has the id {annotation.category_id!r}; correct its category_id")
        if annotation.category_id not in categories or annotation.iscrowd or not any(annotation.keypoints):
            continue
        if (picture := pictures.get(annotation.image_id)) is None:
            raise UserError(f"{where}: no image has the id {annotation.image_id!r}; correct its image_id")
        objects.append(
            LabelledObject(
                find_image(picture.file_name, images, where),
                _points(annotation.keypoints, len(parts), where),
                parse_split(picture.split or "", where) if has_splits else None,
                where,
                alone=counts[picture.id] == 1,
                picture_size=(picture.width, picture.height) if picture.width and picture.height else None,
            )
        )
    return Keypoints(f"{path}, categories", parts, tuple(objects))


def _parse(path: Path) -> _File:
    try:
        return TypeAdapter(_File).validate_json(read_text(path, MAX_BYTES, "split it into several files"))
    except ValidationError as cause:
        first = cause.errors(include_input=False)[0]
        place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"][:3])
        where = f"{path}, {place[1:]}" if place else path
        raise UserError(f"{where}: {first['msg']}; give a COCO file with images, annotations and categories") from None


def _parts(content: _File, path: Path) -> tuple[tuple[str, ...], set[int | str]]:
    """The names of the parts, and the categories that have them."""
    used = {annotation.category_id for annotation in content.annotations}
    named = {each.id: tuple(map(part_name, each.keypoints)) for each in content.categories if each.id in used}
    kinds = set(named.values()) - {()}
    if not kinds:
        raise UserError(f"{path} has no annotation in a category that lists keypoints; export it as COCO keypoints")
    if len(kinds) > 1:
        raise UserError(f"{path} has categories with different keypoints; keep one kind of object in each file")
    parts = kinds.pop()
    check_part_names(parts, f"{path}, categories")
    return parts, {category for category, names in named.items() if names}


def _points(values: tuple[float, ...], count: int, where: str) -> Points:
    if len(values) != 3 * count:
        raise UserError(f"{where} has {len(values)} keypoint values; give x, y and visibility for all {count} parts")
    if not set(values[2::3]) <= {_UNLABELLED, _OCCLUDED, _VISIBLE}:
        raise UserError(f"{where} has an unknown visibility; write 0 for unlabelled, 1 for hidden or 2 for visible")
    triples = np.reshape(values, (count, 3))
    return np.where(triples[:, 2:] == _VISIBLE, triples[:, :2], np.nan)
