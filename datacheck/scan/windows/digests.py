"""Digests of the part of a sample that another covers, and what their agreement is worth."""

from functools import lru_cache

import numpy as np

from datacheck.arrays import Array, kernel
from datacheck.scan.cells.samples import mix
from datacheck.scan.windows.anchors import hash_cell
from datacheck.scan.windows.grid import Grid

_PRICED_CHANGES = 1 << 15
_THREE = np.uint32(3)


def price_of(plane: Array) -> float:
    """The bits in one change of value, given the change before it. Zero if the plane is fixed.

    Samples are compared at equal positions, where overlap does not make them alike, but a
    calendar, a template or a small alphabet does.
    """
    if (plane == plane[0]).all():
        return 0
    is_change = plane[:, 1:] != plane[:, :-1]
    reach = np.cumsum(is_change.sum(axis=0)).searchsorted(_PRICED_CHANGES) + 2
    samples, positions = np.nonzero(is_change[:, :reach])
    changes = positions.astype(np.uint64) << np.uint64(32) | plane[samples, positions + 1]
    is_followed = samples[1:] == samples[:-1]
    first, second = changes[:-1][is_followed], changes[1:][is_followed]
    if not len(first):
        return 1

    def recurrences(keys: Array) -> Array:
        _, group, counts = np.unique(keys, return_inverse=True, return_counts=True)
        return counts[group]

    alone, together = recurrences(first), recurrences(first * np.uint64(2**40 + 435) + second)
    # What was seen once is at least as rare as the change before it.
    odds = np.where(together == 1, np.maximum(alone, len(plane) / alone), alone / together)
    is_continuous = (alone == 1).mean() > 0.95
    return max(1e-3, float(np.log2(odds).mean()) * (2 if is_continuous else 1))


def digests_of(
    cells: Array, rows: Array, shifts: Array, grid: Grid, prices: Array
) -> tuple[Array, Array]:
    """For these rows of `cells`: a digest of what each shift covers, and the bits in it."""
    digests, bits = np.zeros(len(rows), np.uint64), np.zeros(len(rows))
    columns = _columns(*grid.shape[2:])
    _digest(cells, rows, shifts, grid.shape, columns, grid.owners, prices, digests, bits)
    return digests, bits


@lru_cache(maxsize=1)
def _columns(height: int, width: int) -> Array:
    return np.tile(np.arange(width, dtype=np.int32), height)


@kernel()
def _digest(
    samples: Array,
    rows: Array,
    shifts: Array,
    shape: tuple[int, int, int, int],
    columns: Array,
    owners: Array,
    prices: Array,
    digests: Array,
    bits: Array,
) -> None:
    """Only changes along a row count, so a plane that is flat in both samples always agrees."""
    planes, frames, height, width = shape
    for task in range(len(rows)):
        across, ahead = shifts[task, 0], shifts[task, 1]
        down, right = shifts[task, 2], shifts[task, 3]
        # One long loop that passes over the uncovered columns is faster than one for each row.
        corner, covered = max(0, down) * width + max(0, right), np.int32(width - abs(right) - 1)
        length = (height - abs(down) - 1) * width + covered
        for plane in range(max(0, across), planes + min(0, across)):
            price = min(prices[plane], prices[plane - across])
            if owners[plane] != owners[plane - across] or not price:
                continue
            for frame in range(max(0, ahead), frames + min(0, ahead)):
                cells = samples[rows[task], (plane * frames + frame) * height * width + corner :]
                total = changes = np.uint32(0)
                for i in range(length):
                    counts = np.uint32((cells[i] != cells[i + 1]) & (columns[i] < covered))
                    cell = hash_cell(np.uint32(cells[i] * _THREE + cells[i + 1]), i)
                    total = np.uint32(total + np.uint32(cell * counts))
                    changes = np.uint32(changes + counts)
                digests[task] = mix(digests[task] + total + np.uint64(1))
                bits[task] += price * changes
