"""The second read of the samples that may overlap."""

from typing import Any

import numpy as np

from datacheck.arrays import Array
from datacheck.scan.runner import Scan
from datacheck.scan.windows.anchors import contents
from datacheck.scan.windows.digests import digests_of
from datacheck.scan.windows.grid import Grid
from datacheck.sources.block import Block


class Unsteady(Exception):
    """The second read gave other values than the first."""


def read_sides(scan: Scan, stored: Grid, samples: Array) -> Array:
    distinct, each = np.unique(samples, return_inverse=True)
    return np.asarray(
        np.concatenate([at for _, at in scan.revisit(stored.sides_in, distinct)])[each]
    )


def read_cells(scan: Scan, stored: Grid, samples: Array, canvas: Grid) -> Array:
    """The bits of these ascending samples, each in a row, cut or padded to the canvas."""

    def look(block: Block, places: Array) -> Array:
        cells = np.full((len(places), *canvas.shape), np.nan, np.float32).view(np.uint32)
        for own, at, bits in stored.pieces(block, places):
            box: list[Any] = [slice(side) for side in np.minimum(own.shape, canvas.shape)]
            cells[places.searchsorted(at), *box] = bits.reshape(-1, *own.shape)[:, *box]
        return cells.reshape(len(places), -1)

    return np.concatenate([part for _, part in scan.revisit(look, samples)])


def read_digests(
    scan: Scan, stored: Grid, reading: Grid | None, prices: Array, found: Array, boxes: Array
) -> tuple[Array, Array]:
    """Those of each side of each pair. A block looks its samples' tasks up by their content."""
    samples, sought = found["samples"].ravel(), found["notes"]["content"].ravel()
    reach = abs(boxes).max(axis=(0, 1))
    starts, ends = np.ravel_multi_index(tuple((boxes + reach).T), 2 * reach + 1)
    order = np.lexsort((starts, ends, sought))
    is_new = np.diff([sought[order], starts[order], ends[order]], prepend=-1).any(axis=0)
    tasks, task_of = order[is_new], np.empty(len(order), np.int64)
    task_of[order] = np.cumsum(is_new) - 1
    sought, boxes = sought[tasks], boxes[tasks]

    def look(block: Block, places: Array) -> list[tuple[Array, Array, Array]]:
        parts = []
        for grid, at, cells in stored.pieces(block, places):
            own = contents(cells)
            first, end = sought.searchsorted(own), sought.searchsorted(own, "right")
            rows = np.repeat(np.arange(len(own)), end - first)
            due = np.arange(len(rows)) + (end - np.cumsum(end - first))[rows]
            digests = digests_of(cells, rows, boxes[due], reading or grid, prices)
            parts.append((at[rows] * len(sought) + due, *digests))
        return parts

    parts = [
        (at * len(tasks) + done, digests, bits)
        for at, parts in scan.revisit(look, np.unique(samples))
        for done, digests, bits in parts
    ]
    if not parts:
        raise Unsteady
    done, digests, bits = map(np.concatenate, zip(*parts, strict=True))
    wanted, order = samples * len(tasks) + task_of, np.argsort(done, kind="stable")
    rows = order[done[order].searchsorted(wanted) % len(done)]
    if (done[rows] != wanted).any():
        raise Unsteady
    return digests[rows], bits[rows]
