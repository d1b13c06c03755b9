"""Confirm that two samples agree wherever a shift lays one over the other.

Each side is read again and gives a digest of its part of the overlap, so the two never have to be
in memory together.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import prod

import numpy as np

from datacheck.arrays import Array
from datacheck.scan.runner import Scan
from datacheck.scan.windows.anchors import candidates, contents
from datacheck.scan.windows.digests import digests_of, price_of
from datacheck.scan.windows.grid import Grid
from datacheck.sources.block import Block

_MOST_TRIES, _MOST_DRAWN, _DRAWN_CELLS = 4, 128, 1 << 20
#: In data that repeats itself, this much may agree with no overlap.
_STOCK_BITS = 256


@dataclass(frozen=True)
class Overlaps:
    """Pairs that agree. Samples are numbered through all splits."""

    grid: Grid  #: as the pairs show it to be, if it is stored flat
    pairs: Array  #: a row for each: the sample of the earlier split, and that of the later
    shifts: Array  #: where the later sample starts in the earlier, along `grid.shape`
    bits: Array  #: how unlikely so much agreement is by chance
    cells: Callable[[Array], Array]  #: reads these samples again, each shaped as `grid.shape`

    @classmethod
    def among(cls, scan: Scan, check: str, stored: Grid) -> Overlaps | None:
        starts = scan.starts
        found = np.concatenate(scan.joined(check, partial(candidates, starts=starts)))
        if not len(found):
            return None
        keys, (tried, ballots) = found["key"], _likeliest(found, starts)
        found, is_cast = found[tried], ballots >= 0
        keys, ballots = keys[is_cast], ballots[is_cast]
        votes = np.bincount(ballots)
        grid, prices = _study(scan, stored, found, votes)
        digests, bits = _read_digests(scan, stored, grid, prices, found)
        agree = _agree(grid, found, digests, bits)
        bits = _discounted(bits[::2], agree, keys, ballots)[agree]
        found = found[agree]

        def cells(samples: Array) -> Array:
            distinct, each = np.unique(samples, return_inverse=True)
            bits = _fetch(scan, stored, distinct)[each]
            return bits.view(np.float32).reshape(*samples.shape, *grid.shape)

        return cls(grid, found["samples"], _shifts(grid, found)[::2], bits, cells)

    def only(self, chosen: Array | slice) -> Overlaps:
        pairs, shifts, bits = self.pairs[chosen], self.shifts[chosen], self.bits[chosen]
        return replace(self, pairs=pairs, shifts=shifts, bits=bits)


def _likeliest(found: Array, starts: tuple[int, ...]) -> tuple[Array, Array]:
    """For each sample and other split: the pair that most anchors vote for, or a few in doubt.

    Returns their rows, and for every row the number of the pair that it votes for, or -1.
    """
    early, late = found["samples"].T
    own, other = np.where(found["picker"], [late, early], [early, late])
    asker = own * len(starts) + np.searchsorted(starts, other, "right")
    at_early, at_late = found["notes"]["position"].T.astype(np.int64)
    shift = at_early - at_late
    order = np.lexsort((shift << 32 | at_early, other, own))
    firsts = np.flatnonzero(np.diff([own[order], other[order], shift[order]], prepend=-1).any(0))
    sizes, rows = np.diff(firsts, append=len(order)), order[firsts]

    ranked = np.lexsort((abs(shift[rows]) - (sizes << 32), asker[rows]))
    votes, rows = sizes[ranked], rows[ranked]
    best = asker[rows].searchsorted(asker[rows])
    is_kept = np.arange(len(rows)) - best < np.where(votes[best] > 2, 1, _MOST_TRIES)
    numbers, ballots = np.full(len(rows), -1), np.empty(len(order), np.int64)
    numbers[ranked[is_kept]] = np.arange(is_kept.sum())
    ballots[order] = np.repeat(numbers, sizes)
    return rows[is_kept], ballots


def _discounted(bits: Array, agree: Array, keys: Array, ballots: Array) -> Array:
    """Clutter and stock phrases recur among different surroundings, which cut windows never do."""
    is_refuted = np.isin(keys, keys[~agree[ballots]])
    votes, refuted = np.bincount(ballots), np.bincount(ballots, is_refuted)
    is_sound = agree & (2 * refuted <= votes)
    is_repetitive = 2 * is_sound[votes > 1].sum() <= (votes > 1).sum()
    return np.where(is_sound, bits - _STOCK_BITS * is_repetitive, 0)


def _study(scan: Scan, stored: Grid, found: Array, votes: Array) -> tuple[Grid, Array]:
    """From a few pairs: the shape under which most agree, and the price of each of its planes."""
    starts = np.array(scan.starts)
    count = max(4, min(_MOST_DRAWN, _DRAWN_CELLS // prod(stored.shape)))
    # Samples near the start of their splits are the quickest to reach.
    depths = found["samples"] - starts[starts.searchsorted(found["samples"], "right") - 1]
    probes = found[np.lexsort((depths.sum(axis=1), votes < 2))[: count // 2]]
    drawn = np.union1d(probes["samples"], np.arange(min(count, starts[-1])))
    cells, rows = _fetch(scan, stored, drawn), drawn.searchsorted(probes["samples"].ravel())
    varies = (cells != cells[0]).any(axis=0)

    def agreeing(grid: Grid) -> int:
        prices = varies.reshape(grid.shape[0], -1).any(axis=1).astype(float)
        digests, changes = digests_of(cells, rows, _shifts(grid, probes), grid, prices)
        return int(changes[::2][_agree(grid, probes, digests, changes)].sum())

    readings = stored.readings()
    scores = [agreeing(reading) for reading in readings]
    grid = readings[int(np.argmax(scores))]
    if not any(scores):  # What agrees when flat also agrees as a square, which allows more.
        grid = next((each for each in readings if each.shape[2] == each.shape[3]), stored)
    distinct = cells[np.unique(contents(cells), return_index=True)[1]]
    planes = distinct.reshape(len(distinct), grid.shape[0], -1).swapaxes(0, 1)
    return grid, np.array([price_of(plane) for plane in planes])


def _shifts(grid: Grid, found: Array) -> Array:
    """A row for each side of each pair: where the other sample starts in this one."""
    places = np.stack(np.unravel_index(found["notes"]["position"], grid.shape), axis=-1)
    return np.asarray(places - places[:, ::-1]).reshape(-1, len(grid.shape))


def _agree(grid: Grid, found: Array, digests: Array, bits: Array) -> Array:
    early, late = grid.owners[found["notes"]["position"].T // prod(grid.sides)]
    return np.asarray((digests[::2] == digests[1::2]) & (bits[::2] > 0) & (early == late))


def _read_digests(
    scan: Scan, stored: Grid, grid: Grid, prices: Array, found: Array
) -> tuple[Array, Array]:
    """Those of each side of each pair. A block looks its samples' tasks up by their content."""
    samples, shifts = found["samples"].ravel(), _shifts(grid, found)
    sought = found["notes"]["content"].ravel()
    numbered = np.ravel_multi_index(tuple((shifts + grid.shape).T), 2 * np.array(grid.shape))
    order = np.lexsort((numbered, sought))
    is_new = np.diff([sought[order], numbered[order]], prepend=-1).any(axis=0)
    tasks, task_of = order[is_new], np.empty(len(order), np.int64)
    task_of[order] = np.cumsum(is_new) - 1
    sought, shifts = sought[tasks], shifts[tasks]

    def look(block: Block, places: Array) -> list[Array]:
        parts = []
        for start, cells in stored.pieces(block, places):
            own = contents(cells)
            first, end = sought.searchsorted(own), sought.searchsorted(own, "right")
            rows = np.repeat(np.arange(len(own)), end - first)
            due = np.arange(len(rows)) + (end - np.cumsum(end - first))[rows]
            digests = digests_of(cells, rows, shifts[due], grid, prices)
            parts.append((places[start + rows], due, *digests))
        return [np.concatenate(each) for each in zip(*parts, strict=True)]

    parts = [
        ((at + places) * len(tasks) + due, digests, bits)
        for at, (places, due, digests, bits) in scan.revisit(look, np.unique(samples))
    ]
    done, digests, bits = map(np.concatenate, zip(*parts, strict=True))
    wanted = samples * len(tasks) + task_of
    if not np.isin(wanted, done, kind="sort").all():
        raise Unsteady
    return digests[done.searchsorted(wanted)], bits[done.searchsorted(wanted)]


class Unsteady(Exception):
    """The second read gave other values than the first."""


def _fetch(scan: Scan, grid: Grid, samples: Array) -> Array:
    def look(block: Block, places: Array) -> Array:
        return np.concatenate([bits.copy() for _, bits in grid.pieces(block, places)])

    return np.concatenate([part for _, part in scan.revisit(look, samples)])
