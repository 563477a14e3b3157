"""Keypoint files of either kind, and their parts matched to another file's or a model's."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from agent.errors import UserError
from agent.offline.parts.keypoint_csv import read_keypoint_csv
from agent.offline.parts.labels import Keypoints, LabelledObject, part_name
lazy from agent.offline.parts.keypoint_coco import read_keypoint_coco  # Builds its validators as it loads.

_NAMES_SHOWN = 4


def read_keypoints(path: Path, images: Path | None = None) -> Keypoints:
    """COCO if its name ends in .json, and otherwise CSV. Image paths start from `images` or the file's folder."""
    if path.suffix.lower() == ".json":
        found = read_keypoint_coco(path, images or path.parent)
    else:
        found = read_keypoint_csv(path, images or path.parent)
    if not found.objects:
        raise UserError(f"{path} has no labelled objects; give a file with at least one")
    distinct = _without_repeats(found.objects)
    counts = Counter(each.image for each in distinct)
    return replace(
        found, objects=tuple(replace(each, alone=each.alone and counts[each.image] == 1) for each in distinct)
    )


def match_parts(keypoints: Keypoints, parts: Sequence[str], owner: str, *, by_position: bool = False) -> Keypoints:
    """The same objects with `parts`, which `owner` names. Similar names prove nothing: sets disagree on left."""
    wanted = [part_name(part) for part in parts]
    if set(wanted) == set(keypoints.parts) and not by_position:
        order = [keypoints.parts.index(part) for part in wanted]
        objects = tuple(replace(each, points=each.points[order]) for each in keypoints.objects)
        return Keypoints(keypoints.where, tuple(parts), objects)
    if by_position and len(parts) == len(keypoints.parts):
        return replace(keypoints, parts=tuple(parts))
    differences = {
        "lacks": [part for part in wanted if part not in keypoints.parts],
        "adds": [part for part in keypoints.parts if part not in wanted],
    }
    told = " and ".join(f"{verb} {_some(names)}" for verb, names in differences.items() if names)
    fix = (
        "rename them, or add --by-position if both have the same parts in the same order"
        if len(parts) == len(keypoints.parts)
        else f"give it the same {len(parts)} parts, with nan for any that are not labelled"
    )
    raise UserError(f"{keypoints.where} does not name the parts of {owner}: it {told}; {fix}")


def _without_repeats(objects: Sequence[LabelledObject]) -> list[LabelledObject]:
    """A row that was pasted twice is one object, and must not be both trained and tested on."""
    firsts: dict[tuple[Path, bytes], LabelledObject] = {}
    for each in objects:
        first = firsts.setdefault((each.image, each.points.tobytes()), each)
        if first.split != each.split:
            raise UserError(f"{each.where} repeats {first.where} in another split; remove one")
    return list(firsts.values())


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_NAMES_SHOWN]) + (", ..." if len(names) > _NAMES_SHOWN else "")
