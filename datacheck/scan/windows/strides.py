"""Once some pairs have shown the stride, a whole overlap can serve as the key of a join."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import log2

import numpy as np

from datacheck.arrays import Array
from datacheck.scan.runner import Scan
from datacheck.scan.windows.anchors import contents
from datacheck.scan.windows.digests import boxes_of, digests_of
from datacheck.scan.windows.grid import Grid
from datacheck.scan.windows.members import LEAST_STEPS
from datacheck.scan.windows.overlaps import Overlaps, shares_of
from datacheck.sources.block import Block

#: Windows were cut on a grid if this many shifts account for this share of the pairs.
_MOST_STRIDES, _REGULAR = 6, 0.4
#: Of the pairs that are added, at most this share may be due to chance.
_STRAYS = 0.03
#: The part of a sample that a neighbour would cover. Even `shift`s go forward, and odd ones back.
_PART = np.dtype(
    [("key", "u8"), ("sample", "i8"), ("content", "u4"), ("bits", "f4"), ("shift", "u1")]
)


def at_strides(scan: Scan, found: Overlaps, earlier: Array, left: Array) -> Overlaps | None:
    """With pairs for the samples that are left, or None if the shifts are irregular."""
    picture = _as_picture(found)
    if not found.is_even or (strides := _strides(picture)) is None:
        return None
    shifts = np.stack([strides, -strides], axis=1).reshape(-1, 4)
    boxes = boxes_of(shifts, picture.grid.shape)
    look = partial(_parts, found.stored, picture.grid, found.prices, boxes, log2(len(earlier)))

    def read(samples: Array, keys: Array | None = None) -> Iterator[Array]:
        for start, parts in scan.revisit(partial(look, keys), samples):
            parts["sample"] += start
            yield parts

    if not len(late := np.concatenate([*read(left)])):
        return found
    early, late = _met(np.concatenate([*read(earlier, np.unique(late["key"]))]), late)
    shifts, shares = shifts[early["shift"]], shares_of(boxes[early["shift"]], picture.grid.shape)
    if picture is not found and not shifts[:, 3].any():  # It is a series after all.
        picture, shifts = found, np.outer(shifts[:, 2], [0, 0, 0, picture.grid.shape[3]])
    return picture.plus(np.c_[early["sample"], late["sample"]], shifts, shares, late["bits"])


def is_among(keys: Array, ascending: Array) -> Array:
    """As `np.isin`, which would sort both for every block."""
    return np.asarray(ascending[ascending.searchsorted(keys) % len(ascending)] == keys)


def _as_picture(found: Overlaps) -> Overlaps:
    """In a small flat picture a run spans whole rows, so anchors only see it move up and down."""
    if found.grid.shape[1:3] != (1, 1) or found.grid.members[0].planes > 1:
        return found
    [cells] = found.grid.sides
    for channels in range(1, 5):
        side = round((cells / channels) ** 0.5)
        width = side * channels
        is_whole = found.shifts[:, 3] % max(1, width) == 0
        if side >= LEAST_STEPS and side * width == cells and is_whole.mean() >= 0.9:
            shifts = np.zeros_like(found.shifts)
            shifts[:, 2] = np.round(found.shifts[:, 3] / width)
            shifts[:, 3] = found.shifts[:, 3] - width * shifts[:, 2]
            return replace(found, grid=found.grid.unflattened((side, width)), shifts=shifts)
    return found


def _strides(found: Overlaps) -> Array | None:
    """The commonest shifts, without their signs. Square patches also move as far sideways."""
    shifts = found.shifts
    leading = shifts[np.arange(len(shifts)), (shifts != 0).argmax(axis=1)]
    strides, counts = np.unique(shifts * np.sign(leading)[:, None], axis=0, return_counts=True)
    order = np.argsort(-counts, kind="stable")[:_MOST_STRIDES]
    order = order[counts[order] > 2]
    if counts[order].sum() < _REGULAR * len(shifts):
        return None
    strides = strides[order]
    _, _, height, width = found.grid.shape
    if width % height or width > 4 * height:
        return np.asarray(strides)
    down = strides[~strides[:, [0, 1, 3]].any(axis=1), 2]
    return np.unique(np.r_[strides, np.outer(down, [0, 0, 0, width // height])], axis=0)


def _parts(
    stored: Grid,
    grid: Grid,
    prices: Array,
    boxes: Array,
    least_bits: float,
    keys: Array | None,
    block: Block,
    places: Array,
) -> Array:
    """Those that chance would not repeat and, if there are `keys`, that have one of them."""
    found = [np.zeros(0, _PART)]
    for _, at, cells in stored.pieces(block, places):
        rows, shifts = np.divmod(np.arange(len(at) * len(boxes)), len(boxes))
        digests, bits = digests_of(cells, rows, boxes[shifts], grid, prices)
        digests += (shifts // 2).astype(np.uint64)
        is_kept = bits >= least_bits
        if keys is not None:
            is_kept &= is_among(digests, keys)
        fields = [digests, at[rows], contents(cells)[rows], bits, shifts]
        found.append(np.rec.fromarrays([each[is_kept] for each in fields], _PART))
    return np.concatenate(found)


def _met(early: Array, late: Array) -> tuple[Array, Array]:
    """Pairs that hold one part on opposite sides. What a third sample also holds is clutter."""
    both = np.sort(np.r_[early, late][["key", "content", "shift"]])
    keys, holders = np.unique(np.unique(both)["key"], return_counts=True)
    early = early[np.isin(early["key"], keys[holders == 2])]
    early = early[np.unique(early["key"], return_index=True)[1]]
    late = late[np.isin(late["key"], early["key"])]
    early = early[early["key"].searchsorted(late["key"])]
    # Chance gives as many pairs on the same side, which shows how plain a part may be.
    are_opposite, order = early["shift"] != late["shift"], np.argsort(-late["bits"], kind="stable")
    is_beyond_chance = np.cumsum(np.where(are_opposite[order], _STRAYS, -1)) > 0
    are_opposite &= late["bits"] >= late["bits"][order][is_beyond_chance].min(initial=np.inf)
    return early[are_opposite], late[are_opposite]
