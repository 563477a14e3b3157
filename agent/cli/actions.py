"""`stillwatch actions`"""

import json
import logging
from pathlib import Path
from typing import Annotated, Any

import typer
lazy import numpy as np

lazy from agent.offline.actions.files import read_sequences
lazy from agent.offline.actions.picture import draw_clusters
lazy from agent.offline.outputs.image_files import PictureFile
lazy from algorithms.actions import UNCLUSTERED, cluster_actions
lazy from algorithms.actions.affinities import count_islands
lazy from algorithms.metrics.clusters import score_clusters

logger = logging.getLogger(__name__)

actions = typer.Typer(help="Group sequences of poses by what the body does.", no_args_is_help=True)


@actions.command()
def cluster(
    file: Annotated[
        Path, typer.Argument(metavar="SKELETONS", help="An .npz of joints, or the JSON Lines of poses from `replay`.")
    ],
    clusters: Annotated[int, typer.Option(metavar="K", min=1, help="How many actions to look for.")],
    representation: Annotated[
        str, typer.Option(metavar="NAME", help="ajp or rjp; for 3-D joints also jaq, se3ap or se3rp.")
    ] = "ajp",
    method: Annotated[str, typer.Option(metavar="NAME", help="dtw, ssc, rssc, lrr, lrsc or ls3c.")] = "dtw",
    output: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw the affinity, and the confusion matrix if there are true labels."),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the picture if it exists.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Give each sequence of poses a cluster.

    True labels, if the file has any, only score the result.
    """
    if output is not None:
        picture = PictureFile(output, np.zeros((1, 1, 3), np.uint8), filter(Path.exists, [file]), overwrite=overwrite)
    sequences = read_sequences(file)
    found = cluster_actions(
        sequences.joints,
        clusters,
        times=sequences.times,
        bones=sequences.bones,
        representation=representation.lower(),
        method=method.lower(),
    )
    result: dict[str, Any] = {"labels": found.labels.tolist()}
    if left_out := result["labels"].count(UNCLUSTERED):
        logger.warning("sequences with no frame of two distinct joints get the label %d: %d", UNCLUSTERED, left_out)
    if (islands := count_islands(found.affinity) - left_out) > clusters:
        logger.warning(
            "the sequences fall into %d unlinked groups, so which ones share a cluster is arbitrary", islands
        )
    if sequences.tracks is not None:
        result["tracks"] = [{"camera": camera, "track": track} for camera, track in sequences.tracks]
    score, names = None, []
    if sequences.actions is not None:
        score = score_clusters(sequences.actions, found.labels)
        names = [sequences.action_name(action) for action in score.classes.tolist()]
        result["accuracy"] = score.accuracy
        result["confusion"] = {
            "actions": names,
            "clusters": score.clusters.tolist(),
            "counts": score.confusion.tolist(),
        }
    typer.echo(json.dumps(result) if as_json else _as_text(result))
    if output is not None:
        picture.write(draw_clusters(found, score, names))


def _as_text(result: dict[str, Any]) -> str:
    tracks = [f"{each['camera']}/{each['track']}" for each in result.get("tracks", ())]
    members: dict[int, list[str]] = {}
    for index, label in enumerate(result["labels"]):
        members.setdefault(label, []).append(tracks[index] if tracks else str(index))
    lines = [f"cluster {label} ({len(names)}): {' '.join(names)}" for label, names in sorted(members.items())]
    if "accuracy" in result:
        lines.append(f"accuracy {result['accuracy']:.3f}")
    return "\n".join(lines)
