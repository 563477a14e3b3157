"""The Hungarian method. SciPy's would cost the daemon more memory than the whole model."""

import numpy as np

from algorithms.arrays import Array
from algorithms.jit import kernel
from algorithms.objects.blobs import Integers

UNMATCHED = -1


@kernel
def best_assignment(gains: Array) -> Integers:
    """For each row of (rows, columns), its column or `UNMATCHED`, so that the gains have the largest sum.

    Only positive gains are taken. It adds one row at a time along the shortest augmenting path.
    """
    rows, real = gains.shape
    columns = real + rows  # Each row can also take a spare column, for no gain.
    row_price, column_price = np.zeros(rows), np.zeros(columns + 1)
    owner, before = np.full(columns + 1, UNMATCHED), np.zeros(columns + 1, np.int64)
    slack, visited = np.empty(columns + 1), np.empty(columns + 1, np.bool_)
    for new_row in range(rows):
        column, owner[columns] = columns, new_row
        slack[:] = np.inf
        visited[:] = False
        while owner[column] != UNMATCHED:
            visited[column], row, least, nearest = True, owner[column], np.inf, 0
            for other in range(columns):
                if not visited[other]:
                    cost = (-gains[row, other] if other < real else 0.0) - row_price[row] - column_price[other]
                    if cost < slack[other]:
                        slack[other], before[other] = cost, column
                    if slack[other] < least or (slack[other] == least and owner[other] == UNMATCHED):
                        least, nearest = slack[other], other
            for other in range(columns + 1):
                if visited[other]:
                    row_price[owner[other]] += least
                    column_price[other] -= least
                else:
                    slack[other] -= least
            column = nearest
        while column != columns:
            owner[column], column = owner[before[column]], before[column]
    chosen = np.full(rows, UNMATCHED)
    for column in range(real):
        if owner[column] != UNMATCHED and gains[owner[column], column] > 0:
            chosen[owner[column]] = column
    return chosen
