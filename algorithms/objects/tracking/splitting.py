"""From blobs to detections. A blob that holds several objects is split by fitting a silhouette to each."""

import numpy as np
from numpy import float32 as f32

from algorithms.arrays import Array, Floats, Image
from algorithms.jit import inline, kernel
from algorithms.objects.blobs import AREA, FIRST_RUN, X_MOMENT, Y_MOMENT, Integers
from algorithms.objects.runs import REGION, ROW, START, STOP, Runs
from algorithms.objects.tracking.appearance import colour_distance, read_colour
from algorithms.objects.tracking.boxes import at_edge, extent, iou, is_upright, overlap
from algorithms.objects.tracking.perspective import BUILD, SLOPE, walker_height
from algorithms.objects.tracking.records import DETECTION
from algorithms.objects.tracking.silhouettes import (
    FIGURE_CELLS,
    FILL,
    HEIGHT,
    MARGIN,
    TOP,
    UPRIGHT,
    WIDTH,
    X,
    add_people,
    find_pair,
    fit,
    least_fit_of_people,
    person_width,
    place,
    shape,
    stamp,
)

_MOST_CELLS, _MOST_FIGURES = 96, 8  # Along a side of a blob's grid, and in it.
_SMALLEST = 16  # Pixels. The outline of a smaller figure says too little.
_LARGE = 1.25  # A blob with so many times a walker's area may hold more than one.
_PAIR_SECONDS = 0.6  # For about so long a blob must look like a pair, where nothing says how tall people are.
_UNPAIR_SECONDS = 1.5
_LEAST_GAIN, _LEAST_FIT = 0.05, 0.4  # For a track to show in a blob, and for its tracks to explain it.
_STIFFNESS = 0.011  # What a track's figure loses for each squared cell from its prediction, at 10 frames a second.


@kernel
def _draw(found: Integers, runs: Runs, cell: int) -> Floats:
    """The blob `found`, a row of a `Blobs` table, as 0 and 1 on a grid with a margin."""
    left, top, right, bottom = found[0], found[1], found[2], found[3]
    blob = np.zeros((2 * MARGIN - (top - bottom) // cell, 2 * MARGIN - (left - right) // cell), f32)
    for run in runs[found[FIRST_RUN] :]:
        if run[REGION] == found[FIRST_RUN] and (run[ROW] - top) % cell == cell // 2:
            for j in range((run[START] - left + cell // 2) // cell, (run[STOP] - left + cell // 2) // cell):
                blob[MARGIN + (run[ROW] - top) // cell, MARGIN + j] = 1
    return blob


@kernel
def _colour_bonus(
    tracks: Array, members: Integers, blob: Floats, grid: Floats, image: Image, palette: Floats
) -> Floats:
    """(members, rows, columns): how much better each cell's colour suits each track than it does the mean of them.

    `grid` is the x and y of the grid's corner and the size of a cell, in pixels.
    """
    bonus, colour = np.zeros((len(members), blob.shape[0], blob.shape[1]), f32), np.empty(3, f32)
    for i in range(blob.shape[0]):
        y = min(max(int(grid[1] + (i + 0.5) * grid[2]), 0), image.shape[0] - 1)
        for j in range(blob.shape[1]):
            if blob[i, j]:
                read_colour(image, y, min(max(int(grid[0] + (j + 0.5) * grid[2]), 0), image.shape[1] - 1), colour)
                mean = 0.0
                for index, slot in enumerate(members):
                    part = min(max(int(3 * (y - tracks[slot].predicted[1]) / tracks[slot].usual_size[1]), 0), 2)
                    bonus[index, i, j] = -min(colour_distance(tracks[slot].colours[part], colour, palette), 0.7)
                    mean += bonus[index, i, j] / len(members)
                for index in range(len(members)):
                    bonus[index, i, j] -= mean
    return bonus


@kernel
def _follow_figures(
    figures: Floats, tracks: Array, members: Integers, blob: Floats, cover: Floats, bonus: Floats, grid: Floats,
    plane: Floats, elapsed: float,
) -> int:  # fmt: skip
    """Fit a figure to each of the tracks `members`, near its prediction. Keep those that show, and count them."""
    gains, stiffness = np.empty(len(members)), _STIFFNESS * 0.1 / max(elapsed, 0.02)
    for sweep in range(3):
        for index, slot in enumerate(members):
            track, figure, box = tracks[slot], figures[index], tracks[slot].predicted
            width, height = track.usual_size[0], track.usual_size[1]
            upright = is_upright(width, height) and track.usual_area < 0.85 * width * height
            typical = walker_height(plane, (box[0] + box[2]) / 2, box[3])
            if upright and abs(height - typical) < 0.35 * typical:
                height += (typical - height) / 4
                width = person_width(height, plane[BUILD] * height**2)
            elif upright:
                width = person_width(height, track.usual_area)
            if sweep:
                stamp(figure, cover, -1.0)
            middle, head = (box[0] + box[2]) / 2 - grid[0], (box[1] + box[3] - height) / 2 - grid[1]
            shape(figure, middle / grid[2], head / grid[2], height / grid[2], width / grid[2], upright)
            gains[index] = place(figure, blob, cover, bonus[index], 5.0 * (sweep > 0), stiffness)
    shown = 0
    for index in range(len(members)):
        for field in range(figures.shape[1]):
            figures[shown, field] = figures[index, field]
        shown += gains[index] > _LEAST_GAIN
    return shown


@inline
def _review_split_offs(tracks: Array, members: Integers, blob: Floats, explained: float, elapsed: float) -> None:
    """A track that was split off and has never been seen alone ends once one figure would do as well as several."""
    least = -1.0  # Costly, and seldom needed.
    for slot in members:
        track = tracks[slot]
        if not track.was_alone:
            least = least_fit_of_people(blob) if least < 0 else least
            track.paired += min(elapsed / _UNPAIR_SECONDS, 0.3) * ((explained > least) - track.paired)
            track.alive = track.paired > 0.2


@kernel
def _split(
    figures: Floats, found: Integers, runs: Runs, tracks: Array, members: Integers, image: Image, palette: Floats,
    plane: Floats, elapsed: float,
) -> int:  # fmt: skip
    """Fill `figures`, in pixels, for the blob `found` and the tracks in it. Returns how many, or 0 for one object."""
    left, top, right, bottom = found[0], found[1], found[2], found[3]
    width, height, first = right - left, bottom - top, tracks[members[0]]
    typical = walker_height(plane, (left + right) / 2, bottom)
    typical = walker_height(plane, (left + right) / 2, (top + bottom + typical) / 2)
    is_group = (
        typical >= _SMALLEST and 0.75 < height / typical < 2.4 and found[AREA] > _LARGE * plane[BUILD] * typical**2
    )
    may_be_pair = not typical and height >= _SMALLEST and 0.35 < width / height < 0.9 and found[AREA] > 0.2 * height**2
    if len(members) == 1 and not (is_group or may_be_pair):
        first.paired *= 0.8
        return 0
    cell = max(round((typical if is_group else height) / FIGURE_CELLS), 1 + max(width, height) // _MOST_CELLS)
    blob, grid = _draw(found, runs, cell), np.array([left - MARGIN * cell, top - MARGIN * cell, cell], f32)
    cover, count = np.zeros_like(blob), 0
    if len(members) > 1:
        bonus = _colour_bonus(tracks, members, blob, grid, image, palette)
        count = _follow_figures(figures, tracks, members, blob, cover, bonus, grid, plane, elapsed)
    if is_group and figures[:count, UPRIGHT].sum() == count:
        count = add_people(figures, count, blob, cover, typical / cell, plane[SLOPE], plane[BUILD])
    if len(members) > 1:
        explained = fit(blob, cover)
        count = count if explained > _LEAST_FIT else 0
        _review_split_offs(tracks, members, blob, explained, elapsed)
    elif is_group:
        count = count if count > 1 and fit(blob, cover) > least_fit_of_people(blob) else 0
    else:
        # One frame proves nothing here: a stride or a bag can look like a second person.
        first.paired += min(elapsed / _PAIR_SECONDS, 0.3) * (find_pair(figures, blob) - first.paired)
        count = 2 if first.paired > 0.45 else 0
    for figure in figures[:count]:
        figure[X], figure[TOP] = grid[0] + cell * figure[X], grid[1] + cell * figure[TOP]
        figure[HEIGHT], figure[WIDTH] = cell * figure[HEIGHT], cell * figure[WIDTH]
    return count


@kernel
def detect(
    blobs: Integers, runs: Runs, tracks: Array, image: Image, palette: Floats, plane: Floats, elapsed: float
) -> Array:
    """(n,) `DETECTION` with their places, from a `Blobs` table and its runs. `plane` is a `Perspective`'s."""
    boxes, homes = blobs[:, :AREA].astype(f32), np.full(len(tracks), -1)
    for slot, track in enumerate(tracks):
        best = 0.4
        for index in range(len(blobs) if track.alive and track.id else 0):
            score = overlap(track.predicted, boxes[index]) / extent(track.predicted)
            score += 2 * iou(track.predicted, boxes[index])
            if score > best:
                best, homes[slot] = score, index
    detections, count = np.zeros(len(blobs) * _MOST_FIGURES, DETECTION), 0
    figures = np.empty((_MOST_FIGURES, 5), f32)
    for index, blob in enumerate(blobs):
        members = np.flatnonzero(homes == index)[:_MOST_FIGURES]
        # Only what is known to be an object is worth the time, and an outline that the picture's edge cuts misleads.
        is_whole = not at_edge(boxes[index], image.shape[1], image.shape[0])
        worth = len(members) > 1 or (len(members) == 1 and is_whole)
        parts = _split(figures, blob, runs, tracks, members, image, palette, plane, elapsed) if worth else 0
        for figure in figures[:parts]:
            part, half = detections[count], figure[WIDTH] / 2
            part.box[0], part.box[2] = figure[X] - half, figure[X] + half
            part.box[1], part.box[3] = figure[TOP], figure[TOP] + figure[HEIGHT]
            part.centre[0], part.centre[1] = figure[X], figure[TOP] + figure[HEIGHT] / 2
            part.area, part.shared = min((FILL if figure[UPRIGHT] else 0.85) * extent(part.box), blob[AREA]), True
            count += 1
        if not parts:
            whole = detections[count]
            for side in range(4):
                whole.box[side] = blob[side]
            whole.area = blob[AREA]
            whole.centre[0], whole.centre[1] = blob[X_MOMENT] / (2 * blob[AREA]), blob[Y_MOMENT] / (2 * blob[AREA])
            count += 1
    return detections[:count]
