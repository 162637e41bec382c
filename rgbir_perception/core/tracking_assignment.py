"""The cheapest one-to-one matching, where few pairs are possible and anything may stay single."""

from __future__ import annotations

import heapq
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray


def assign(costs: NDArray[np.float64]) -> dict[int, int]:
    """Each matched column's row. Staying single costs 0, so only negative costs are worth taking.

    This is the Hungarian method by shortest augmenting paths. SciPy has it, but would be a large
    dependency for one function.
    """
    rows, columns = np.nonzero(costs < 0)
    # Row r stays single by taking a column of its own, numbered ~r.
    options = {row: {~row: 0.0} for row in rows.tolist()}
    worth_taking = rows.tolist(), columns.tolist(), costs[rows, columns].tolist()
    for row, column, cost in zip(*worth_taking, strict=True):
        options[row][column] = cost
    owners: dict[int, int] = {}
    prices: dict[int, float] = defaultdict(float)
    for row, own in options.items():
        # Each entry is a distance, a column, and the column whose owner would move there.
        frontier = [(cost + prices[column], column, column) for column, cost in own.items()]
        heapq.heapify(frontier)
        reached: dict[int, tuple[float, int]] = {}
        while True:
            distance, column, previous = heapq.heappop(frontier)
            if column in reached:
                continue
            reached[column] = distance, previous
            if column not in owners:
                break
            moves = options[owners[column]]
            base = distance - moves[column] - prices[column]
            for other, cost in moves.items():
                heapq.heappush(frontier, (base + cost + prices[other], other, column))
        for contested, (nearer, _) in reached.items():
            prices[contested] += distance - nearer
        while (previous := reached[column][1]) != column:
            owners[column], column = owners[previous], previous
        owners[column] = row
    return {column: row for column, row in owners.items() if column >= 0}
