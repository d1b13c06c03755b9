"""Digests of the part of a sample that another covers, and what their agreement is worth."""

from functools import lru_cache

import numpy as np

from datacheck.arrays import Array, kernel
from datacheck.scan.cells.samples import mix
from datacheck.scan.windows.anchors import hash_cell
from datacheck.scan.windows.grid import Grid

_PRICED_CHANGES = 1 << 15
_THREE, _ROW, _COLUMN = np.uint32(3), np.uint32(0x27D4EB2F), np.uint32(0x9E3779B2)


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
    cells: Array, rows: Array, boxes: Array, grid: Grid, prices: Array
) -> tuple[Array, Array]:
    """For these rows of `cells`: a digest of what each box covers, and the bits in it.

    A box is where the other sample starts and ends in this one, along `grid.shape`.
    """
    digests, bits = np.zeros(len(rows), np.uint64), np.zeros(len(rows))
    places = _places(*grid.shape[2:])
    _digest(cells, rows, boxes, grid.shape, *places, grid.owners, prices, digests, bits)
    return digests, bits


def boxes_of(shifts: Array, shapes: Array | tuple[int, ...]) -> Array:
    return np.stack([shifts, shifts + shapes], axis=1)


@lru_cache(maxsize=1)
def _places(height: int, width: int) -> tuple[Array, Array]:
    """Each cell's column, and an odd number for its place that is the same at any width."""
    rows, columns = np.indices((height, width), np.uint32).reshape(2, -1)
    return columns.astype(np.int32), (rows * _ROW + columns) * _COLUMN + np.uint32(_COLUMN // 2)


@kernel()
def _digest(
    samples: Array,
    rows: Array,
    boxes: Array,
    shape: tuple[int, int, int, int],
    columns: Array,
    odds: Array,
    owners: Array,
    prices: Array,
    digests: Array,
    bits: Array,
) -> None:
    """Only changes along a row count, so a plane that is flat in both samples always agrees."""
    planes, frames, height, width = shape
    for task in range(len(rows)):
        across, ahead = boxes[task, 0, 0], boxes[task, 0, 1]
        top, left = max(0, boxes[task, 0, 2]), max(0, boxes[task, 0, 3])
        # One long loop that passes over the uncovered columns is faster than one for each row.
        corner, covered = top * width + left, np.int32(min(width, boxes[task, 1, 3]) - left - 1)
        length = (min(height, boxes[task, 1, 2]) - top - 1) * width + covered
        for plane in range(max(0, across), min(planes, boxes[task, 1, 0])):
            price = min(prices[plane], prices[plane - across])
            if owners[plane] != owners[plane - across] or not price:
                continue
            for frame in range(max(0, ahead), min(frames, boxes[task, 1, 1])):
                cells = samples[rows[task], (plane * frames + frame) * height * width + corner :]
                total = changes = np.uint32(0)
                for i in range(length):
                    counts = np.uint32((cells[i] != cells[i + 1]) & (columns[i] < covered))
                    cell = hash_cell(np.uint32(cells[i] * _THREE + cells[i + 1]), odds[i])
                    total = np.uint32(total + np.uint32(cell * counts))
                    changes = np.uint32(changes + counts)
                digests[task] = mix(digests[task] + total + np.uint64(1))
                bits[task] += price * changes
