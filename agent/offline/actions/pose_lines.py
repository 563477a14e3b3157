"""The 2-D poses of `replay`: the lines of `--poses`, or events whose objects carry poses."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from agent.errors import UserError
from agent.offline.actions.sequences import Sequences
from algorithms.actions.clustering import MAX_JOINTS, MAX_SEQUENCES
from algorithms.arrays import Array

MAX_BYTES = 256 << 20

type _Track = tuple[str, int]


class _Pose(BaseModel):
    """Only what clustering needs of `agent.messages.TrackPose`, so that other programs need write no more."""

    parts: dict[str, tuple[float, float, float] | tuple[float, float] | None]
    bones: list[tuple[int, int]] = []
    t: FiniteFloat | None = None


class _Object(BaseModel):
    track: int
    pose: _Pose | None = None


class _Line(BaseModel):
    schema_version: Literal[1] = Field(default=1, alias="schema")
    camera: str
    t: FiniteFloat
    track: int | None = None
    pose: _Pose | None = None
    objects: list[_Object] = []


class _Collector:
    """Gathers each track's poses by time. Parts are known by name, so their order may vary."""

    def __init__(self) -> None:
        self.tracks: dict[_Track, dict[float, Array]] = {}
        self._parts: dict[str, int] = {}
        self._bones: set[tuple[int, int]] = set()

    def add(self, line: _Line) -> None:
        for track, pose in [(line.track, line.pose), *((each.track, each.pose) for each in line.objects)]:
            if pose is None:
                continue
            if track is None:
                raise UserError("a pose needs a `track`")
            # Events repeat a track's latest pose, with the time at which it was found.
            time, points = line.t if pose.t is None else pose.t, self._points(pose)
            earlier = self.tracks.setdefault((line.camera, track), {}).setdefault(time, points)
            if earlier is not points and not np.array_equal(earlier, points[: len(earlier)], equal_nan=True):
                raise UserError(
                    f"track {track} of {line.camera!r} has a second pose at {time:g} s; "
                    "to join several replays, give each its own camera name"
                )
        if len(self.tracks) > MAX_SEQUENCES:
            raise UserError(f"there are more than {MAX_SEQUENCES:,} tracks; split the file")

    def sequences(self) -> Sequences:
        tracks = sorted(self.tracks)
        times = [sorted(self.tracks[track]) for track in tracks]
        joints: list[Array] = [np.full((len(each), len(self._parts), 2), np.nan) for each in times]
        for track, instants, frames in zip(tracks, times, joints, strict=True):
            for frame, points in zip(frames, map(self.tracks[track].__getitem__, instants), strict=True):
                frame[: len(points)] = points
        bones = np.array(sorted(self._bones)) if self._bones else None
        return Sequences(joints, bones, list(map(np.array, times)), tracks)

    def _points(self, pose: _Pose) -> Array:
        columns = [self._parts.setdefault(name, len(self._parts)) for name in pose.parts]
        if len(self._parts) > MAX_JOINTS:
            raise UserError(f"there are more than {MAX_JOINTS} names of parts")
        if not all(0 <= end < len(columns) for bone in pose.bones for end in bone):
            raise UserError(f"`bones` must number the parts from 0 to {len(columns) - 1}")
        self._bones.update((columns[first], columns[second]) for first, second in pose.bones)
        places = [(np.nan, np.nan)] * len(self._parts)
        for column, place in zip(columns, pose.parts.values(), strict=True):
            if place is not None:
                places[column] = place[:2]
        return np.array(places).reshape(-1, 2)


def read_pose_lines(path: Path) -> Sequences:
    """One sequence for each track, in order of camera and then track."""
    collector = _Collector()
    for number, text in _lines(path):
        try:
            collector.add(_Line.model_validate_json(text))
        except ValidationError as cause:
            first = cause.errors()[0]
            field = ".".join(map(str, first["loc"][:3])) or "the line"
            raise UserError(
                f"{path}, line {number}: {field}: {first['msg']}; give JSON Lines from `replay`, or an .npz"
            ) from None
        except UserError as cause:
            raise UserError(f"{path}, line {number}: {cause}") from None
    if not collector.tracks:
        raise UserError(f"{path} has no poses; write some with `replay --parts MODEL --poses FILE`")
    return collector.sequences()


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is larger than {MAX_BYTES >> 20} MB; split it")
    try:
        with path.open(encoding="utf-8-sig") as lines:
            yield from ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text; give JSON Lines in UTF-8, or a file named .npz") from None
