"""`stillwatch parts`"""

import glob
import json
import math
import time
from pathlib import Path
from typing import Annotated, Literal

import typer

from agent.errors import UserError
lazy from agent.cli.progress import frame_progress
lazy from agent.messages import Pose
lazy from agent.offline.outputs.files import check_output
lazy from agent.offline.outputs.image_files import OverlayFolder
lazy from agent.offline.outputs.pose_drawing import draw_pose, draw_targets
lazy from agent.offline.parts.keypoints import match_parts, read_keypoints
lazy from agent.offline.parts.mirror import describe_mirror, mirror_indices
lazy from agent.offline.parts.pictures import MIN_OBJECT_SIDE, read_picture, with_pictures
lazy from agent.offline.parts.scoring import Radius, Scores, choose_objects
lazy from agent.offline.parts.search import Search
lazy from agent.offline.parts.training import TrainingSet, read_backgrounds
lazy from agent.sources.listing import images_matching
lazy from agent.state.parts_model import load_model, save_detector
lazy from algorithms.parts import train as train_detector

_SECONDS_BETWEEN_LINES = 5

parts = typer.Typer(
    help="Train, run and score a detector of an object's parts.", no_args_is_help=True, rich_markup_mode=None
)

_Split = Literal["train", "val", "test", "all"]
_Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `parts train`.")]
_Graph = Annotated[Literal["complete", "tree", "none"], typer.Option(help="Which pairs of parts constrain each other.")]
_Weights = Annotated[Literal["learned", "heuristic"], typer.Option(help="How the terms are weighed.")]
_Overlays = Annotated[Path | None, typer.Option(metavar="DIR", help="Draw each pose on a copy of its picture here.")]
_Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier output.")]
_ByPosition = Annotated[bool, typer.Option("--by-position", help="Match parts by their order, whatever their names.")]
_IMAGES_HELP = "Where the image paths start from.  [default: the keypoint file's folder]"


@parts.command()
def train(
    keypoints: Annotated[list[Path], typer.Argument(metavar="KEYPOINTS", help="Keypoint CSV or COCO JSON files.")],
    output: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.")],
    backgrounds: Annotated[Path | None, typer.Option(metavar="DIR", help="Pictures without the object.")] = None,
    images: Annotated[list[Path] | None, typer.Option(metavar="DIR", help=_IMAGES_HELP)] = None,
    by_position: _ByPosition = False,
    mirror: Annotated[bool, typer.Option(help="Also learn from mirror images, if the names come in pairs.")] = True,
    limit: Annotated[int | None, typer.Option(metavar="N", min=1, help="Use at most N objects, at random.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, max=2**31 - 1, help="For every random choice.")] = 0,
    overwrite: _Overwrite = False,
) -> None:
    """Train a detector on pictures with labelled parts."""
    chosen = TrainingSet.read(keypoints, images or (), by_position=by_position, limit=limit, seed=seed)
    empty_scenes = _pictures([backgrounds] if backgrounds else [])
    check_output(output, [*keypoints, *empty_scenes, *chosen.pictures], overwrite=overwrite)
    typer.echo(chosen.describe(), err=True)
    opposites = mirror_indices(chosen.parts) if mirror else None
    if mirror:
        typer.echo(describe_mirror(chosen.parts, opposites), err=True)

    progress = _ProgressLines()
    examples, validation = chosen.examples(progress)
    scenes = read_backgrounds(empty_scenes, chosen.picture_scale, seed, progress)
    detector = train_detector(
        examples,
        chosen.parts,
        validation=validation,
        backgrounds=scenes,
        mirror=opposites,
        seed=seed,
        progress=progress,
    )
    save_detector(detector, output, chosen.picture_scale)
    typer.echo(f"Wrote {output}.", err=True)


@parts.command()
def detect(
    model: _Model,
    images: Annotated[list[Path], typer.Argument(metavar="IMAGES", help="Pictures, or folders of them.")],
    size: Annotated[
        float | None, typer.Option(metavar="PIXELS", help="The object's rough longer side.  [default: as in training]")
    ] = None,
    graph: _Graph = "complete",
    weights: _Weights = "learned",
    overlays: _Overlays = None,
    overwrite: _Overwrite = False,
) -> None:
    """Find one object's parts in each picture, as JSON Lines."""
    if size is not None and not MIN_OBJECT_SIDE <= size < math.inf:
        raise UserError(f"--size is the object's longer side in pixels, at least {MIN_OBJECT_SIDE}, not {size:g}")
    search, files = Search(load_model(model), graph, weights), _pictures(images)
    detector = search.model.detector
    folder = OverlayFolder(overlays, files, overwrite=overwrite) if overlays else None
    for index, file in enumerate(files):
        picture = read_picture(file)
        found = search.anywhere(picture, size, str(file))
        pose = Pose.of(found, detector.parts, detector.bones).model_dump(mode="json")
        typer.echo(json.dumps({"schema": 1, "image": str(file), "pose": pose}))
        if folder:
            draw_pose(picture, found.points, detector.bones)
            folder.write(index, picture)


@parts.command()
def evaluate(
    model: _Model,
    keypoints: Annotated[Path, typer.Argument(metavar="KEYPOINTS", help="A keypoint CSV or COCO JSON file.")],
    split: Annotated[_Split | None, typer.Option(help="The rows to score.  [default: test, or all if unsplit]")] = None,
    radius: Annotated[float, typer.Option(metavar="SHARE", help="Of the longer side of the parts' box.")] = 0.1,
    between: Annotated[
        tuple[str, str] | None, typer.Option(metavar="PART PART", help="Make --radius a share of their distance.")
    ] = None,
    boxes: Annotated[bool, typer.Option("--boxes", help="Tell the detector each object's box and size.")] = False,
    graph: _Graph = "complete",
    weights: _Weights = "learned",
    images: Annotated[Path | None, typer.Option(metavar="DIR", help=_IMAGES_HELP)] = None,
    by_position: _ByPosition = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    overlays: _Overlays = None,
    overwrite: _Overwrite = False,
) -> None:
    """Score a detector against labelled parts."""
    search = Search(load_model(model), graph, weights)
    detector = search.model.detector
    rule = Radius.parse(radius, detector.parts, between)
    labels = match_parts(read_keypoints(keypoints, images), detector.parts, str(model), by_position=by_position)
    split_name, objects = choose_objects(labels, split, rule)
    folder = OverlayFolder(overlays, [each.image for each in objects], overwrite=overwrite) if overlays else None

    found, boxed = [], 0
    with frame_progress("Detecting", len(objects)) as advance:
        for index, (each, picture) in enumerate(with_pictures(objects)):
            if boxes or not each.alone:  # Among several objects, only its box says which one is meant.
                pose, boxed = search.around(picture, each.points, each.where), boxed + 1
            else:
                pose = search.anywhere(picture, None, each.where)
            found.append(pose.points)
            if folder:
                overlay = picture.copy()
                draw_targets(overlay, each.points, radius * rule.length(each.points))
                draw_pose(overlay, pose.points, detector.bones)
                folder.write(index, overlay)
            advance()

    scores = Scores.of(found, objects, rule)
    if as_json:
        method = {"split": split_name, "objects": len(objects), "given_boxes": boxed, "radius": radius}
        options = {"radius_of": rule.reference, "graph": graph, "weights": weights}
        typer.echo(json.dumps({"schema": 1} | method | options | scores.as_json()))
    else:
        typer.echo(f"Split: {split_name}. Objects: {len(objects)}, of which {boxed} with their box given.")
        typer.echo(f"Radius: {radius:g} of {rule.reference}.\n")
        scores.print_table()


def _pictures(places: list[Path]) -> list[Path]:
    files = []
    for place in places:
        if not place.exists():
            raise UserError(f"there is no {place}; name a picture or a folder of pictures")
        files += images_matching(f"{glob.escape(str(place))}/*") if place.is_dir() else [place]
    return files


class _ProgressLines:
    """Plain lines, so that a log shows them too: one as each stage starts, and then one every few seconds."""

    def __init__(self) -> None:
        self._start = self._last = time.monotonic()
        self._stage = ""

    def __call__(self, stage: str, done: int, total: int) -> None:
        now = time.monotonic()
        if stage != self._stage or now - self._last >= _SECONDS_BETWEEN_LINES:
            self._stage, self._last = stage, now
            typer.echo(f"{now - self._start:4.0f} s  {stage}: {done}/{total}", err=True)
