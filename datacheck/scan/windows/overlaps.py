"""Confirm that two samples agree wherever a shift lays one over the other.

Each side is read again and gives a digest of its part of the overlap, so the two never have to be
in memory together.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import pairwise
from math import prod

import numpy as np

from datacheck.arrays import Array
from datacheck.scan.runner import Scan
from datacheck.scan.windows.anchors import contents
from datacheck.scan.windows.candidates import likeliest
from datacheck.scan.windows.digests import boxes_of, digests_of, price_of
from datacheck.scan.windows.grid import Grid
from datacheck.scan.windows.rereading import Unsteady, read_cells, read_digests, read_sides

_MOST_DRAWN, _DRAWN_CELLS = 128, 1 << 20
#: In data that repeats itself, this much may agree with no overlap.
_STOCK_BITS, _LEAST_UNEVEN = 256, 16
_BY_PAIR = ("pairs", "shifts", "shares", "bits")


@dataclass(frozen=True)
class Overlaps:
    """Pairs that agree. Samples are numbered through all splits."""

    stored: Grid
    grid: Grid  #: as the pairs show it to be if it is stored flat, and as large as any of them
    prices: Array  #: of a change of value in each plane, in bits
    is_even: bool  #: the samples have one size
    pairs: Array  #: a row for each: the sample of the earlier split, and that of the later
    shifts: Array  #: where the later sample starts in the earlier, along `grid.shape`
    shares: Array  #: how much of the later sample the earlier covers
    bits: Array  #: how unlikely so much agreement is by chance

    @classmethod
    def among(cls, scan: Scan, found: Array, stored: Grid, is_even: bool) -> Overlaps | None:
        """Those of the candidates that a second read confirms."""
        if not len(found):
            return None
        canvas, shapes = (stored, None) if is_even else _on_canvas(scan, stored, found)
        keys, (tried, ballots) = found["key"], likeliest(found, scan.starts)
        found, is_cast = found.take(tried), ballots >= 0
        keys, ballots = keys[is_cast], ballots[is_cast]
        readings = stored.readings() if shapes is None else [canvas]
        grid, prices, is_padded = _study(scan, stored, readings, found, np.bincount(ballots))
        reading = grid if shapes is None else None
        shapes = np.full((len(found), 2, 4), grid.shape) if shapes is None else shapes[tried]
        boxes = boxes_of(_shifts(grid, found), shapes[:, ::-1].reshape(-1, 4))
        digests, bits = read_digests(scan, stored, reading, prices, found, boxes)
        agree = _agree(grid, found, digests, bits)
        bits = _discounted(bits[::2], agree, keys, ballots, bool(reading) and not is_padded)
        shares = shares_of(boxes[1::2], shapes[:, 1])
        every = found["samples"], boxes[::2, 0], shares, bits
        return cls(stored, grid, prices, bool(reading), *every).only(agree)

    def only(self, chosen: Array | slice) -> Overlaps:
        return replace(self, **{name: getattr(self, name)[chosen] for name in _BY_PAIR})

    def plus(self, *more: Array) -> Overlaps:
        """With further pairs, shifts, shares and bits."""
        both = zip(_BY_PAIR, more, strict=True)
        return replace(self, **{name: np.r_[getattr(self, name), own] for name, own in both})

    def cells(self, scan: Scan, samples: Array) -> Array:
        """Reads these samples again, each shaped as `grid.shape`."""
        distinct, each = np.unique(samples, return_inverse=True)
        bits = read_cells(scan, self.stored, distinct, self.stored if self.is_even else self.grid)
        return np.asarray(bits[each].view(np.float32).reshape(*samples.shape, *self.grid.shape))


def shares_of(boxes: Array, shapes: Array | tuple[int, ...]) -> Array:
    """How much of a sample of this shape each box covers."""
    return np.asarray(
        (np.diff(boxes.swapaxes(0, 1).clip(0, shapes), axis=0)[0] / shapes).prod(axis=1)
    )


def _on_canvas(scan: Scan, stored: Grid, found: Array) -> tuple[Grid, Array | None]:
    """Moves the positions to a grid that holds every sample. Returns it, and their own shapes."""
    sides = read_sides(scan, stored, found["samples"])
    if (sides == stored.sides).all():
        return stored, None
    canvas = stored.resized(sides.max(axis=(0, 1)))
    padded = np.concatenate([np.ones_like(sides[..., :1]), sides], axis=-1)
    frames, rows, columns = padded[..., :-2].prod(axis=-1), padded[..., -2], padded[..., -1]
    shapes = np.stack([np.full_like(rows, stored.shape[0]), frames, rows, columns], axis=-1)
    rest = found["notes"]["position"]
    if (rest >= shapes.prod(axis=-1)).any():
        raise Unsteady
    rest, column = np.divmod(rest, columns)
    rest, row = np.divmod(rest, rows)
    plane, frame = np.divmod(rest, frames)
    found["notes"]["position"] = np.ravel_multi_index((plane, frame, row, column), canvas.shape)
    return canvas, shapes


def _discounted(bits: Array, agree: Array, keys: Array, ballots: Array, is_even: bool) -> Array:
    """Clutter and stock phrases recur among different surroundings, which cut windows never do."""
    is_refuted = np.isin(keys, keys[~agree[ballots]])
    votes, refuted = np.bincount(ballots), np.bincount(ballots, is_refuted)
    is_sound = agree & (2 * refuted <= votes)
    is_repetitive = 2 * is_sound[votes > 1].sum() <= (votes > 1).sum()
    if not is_even:  # A short sample may be a single phrase, and lie within any other that has it.
        is_repetitive |= is_sound.sum() < max(_LEAST_UNEVEN, 0.9 * len(is_sound))
    return np.where(is_sound, bits - _STOCK_BITS * is_repetitive, 0)


def _study(
    scan: Scan, stored: Grid, readings: list[Grid], found: Array, votes: Array
) -> tuple[Grid, Array, bool]:
    """From a few pairs: the shape under which most agree, its planes' prices, and any padding."""
    starts = np.array(scan.starts)
    count = max(4, min(_MOST_DRAWN, _DRAWN_CELLS // prod(readings[0].shape)))
    # Samples near the start of their splits are the quickest to reach.
    depths = found["samples"] - starts[starts.searchsorted(found["samples"], "right") - 1]
    probes = found[np.lexsort((depths.sum(axis=1), votes < 2))[: count // 2]]
    drawn = np.union1d(probes["samples"], np.arange(min(count, starts[-1])))
    cells = read_cells(scan, stored, drawn, readings[0])
    rows = drawn.searchsorted(probes["samples"].ravel())
    varies = (cells != cells[0]).any(axis=0)

    def agreeing(grid: Grid) -> int:
        prices = varies.reshape(grid.shape[0], -1).any(axis=1).astype(float)
        boxes = boxes_of(_shifts(grid, probes), grid.shape)
        digests, changes = digests_of(cells, rows, boxes, grid, prices)
        return int(changes[::2][_agree(grid, probes, digests, changes)].sum())

    scores = [agreeing(reading) for reading in readings]
    grid = readings[int(np.argmax(scores))]
    if not any(scores):  # What agrees when flat also agrees as a square, which allows more.
        grid = next((each for each in readings if each.shape[2] == each.shape[3]), grid)
    distinct = cells[np.unique(contents(cells), return_index=True)[1]]
    planes = distinct.reshape(len(distinct), grid.shape[0], -1).swapaxes(0, 1)
    is_padded = stored.shape[1:3] == (1, 1) and _are_padded(planes[0])
    return grid, np.array([price_of(plane) for plane in planes]), is_padded


def _are_padded(rows: Array) -> bool:
    """Then their sizes only seem equal. Of windows, one end is like the other."""
    for end, other in pairwise(rows.T[[0, -1, 0]]):
        values, counts = np.unique(end, return_counts=True)
        if counts.max() > max(4, len(rows) / 10, 8 * (other == values[counts.argmax()]).sum()):
            return True
    return False


def _shifts(grid: Grid, found: Array) -> Array:
    """A row for each side of each pair: where the other sample starts in this one."""
    places = np.stack(np.unravel_index(found["notes"]["position"], grid.shape), axis=-1)
    return np.asarray(places - places[:, ::-1]).reshape(-1, len(grid.shape))


def _agree(grid: Grid, found: Array, digests: Array, bits: Array) -> Array:
    early, late = grid.owners[found["notes"]["position"].T // prod(grid.sides)]
    return np.asarray((digests[::2] == digests[1::2]) & (bits[::2] > 0) & (early == late))
