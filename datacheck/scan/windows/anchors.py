"""Anchors: the few runs of a sample's cells whose hashes are smallest.

The choice depends on values and not on places, so samples that overlap tend to choose the same
runs. The two positions of a shared anchor then give the shift between the samples.
"""

from __future__ import annotations

from itertools import combinations, pairwise
from math import isqrt, prod
from typing import Any

import numpy as np

from datacheck.arrays import Array, kernel
from datacheck.scan.cells.samples import mix
from datacheck.scan.windows.grid import Grid
from datacheck.scan.work.joins import Keyed
from datacheck.sources.block import Block

ANCHORS = 10

_NOTE = np.dtype([("position", np.uint32), ("content", np.uint32)])
#: Two rows of one key, that of the earlier split first, and which of them picked the other.
_CANDIDATE = np.dtype(
    [("samples", np.int64, 2), ("notes", _NOTE, 2), ("key", np.uint32), ("picker", np.uint8)]
)
_NONE = np.uint64(2**64 - 1)
_A, _B, _C = np.uint32(0x9E3779B1), np.uint32(0x85EBCA6B), np.uint32(0xC2B2AE35)
_TWICE_A = np.uint32(2 * int(_A) % 2**32)
_ODD, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)
#: A key takes in further runs until it has seen this many changes of value.
_RICH = 16
#: A rank is this flag for a key that saw fewer, then the score, then some of the key.
_POOR, _SCORE_AT = np.uint64(1 << 63), np.uint64(31)


def anchors(block: Block, grid: Grid) -> Keyed:
    ranks = np.full((block.size, ANCHORS), _NONE)
    keys, positions = np.zeros_like(ranks), np.zeros_like(ranks)
    notes = np.empty(ranks.shape, _NOTE)
    flags = np.zeros(prod(grid.shape) // 8 + 1, np.uint64)
    stencil = prod(grid.shape[2:]), *_stencil(grid)
    for start, bits in grid.pieces(block, np.arange(block.size)):
        found = ranks[start:], keys[start:], positions[start:]
        _choose(bits, *stencil, flags, flags.view(np.uint8), *found)
        notes["content"][start : start + len(bits)] = contents(bits)[:, None]
    notes["position"] = positions
    rows = np.flatnonzero(ranks != _NONE)
    return Keyed(block.size, keys.ravel()[rows], rows // ANCHORS, notes.ravel()[rows])


def contents(samples: Array) -> Array:
    """A hash of each sample's bits."""
    hashes = np.empty(len(samples), np.uint32)
    _hash(samples, hashes)
    return hashes


def candidates(rows: Keyed, starts: tuple[int, ...]) -> Array:
    """Pair each row with the nearest one of its key in every other split.

    `starts` has the first sample of each split, and the end of the last.
    """
    found = [np.zeros(0, _CANDIDATE)]
    if not len(rows.keys):
        return found[0]
    group = np.cumsum(np.diff(rows.keys, prepend=rows.keys[:1]) != 0)
    spots = group << 32 | rows.notes["position"]
    order = np.argsort(spots, kind="stable")
    spots, samples, notes = spots[order], rows.samples[order], rows.notes[order]

    # One place in a series or a scene lies at each position of one window only. A run that
    # different samples hold at the same position is a mask, a calendar, clutter or chance.
    follows = np.diff(spots, prepend=-1) == 0
    is_common = np.zeros(len(spots), bool)
    is_common[group[follows & (notes != np.roll(notes, 1))]] = True
    split = np.searchsorted(starts, samples, "right")
    first = np.maximum.accumulate(np.where(follows, 0, np.arange(len(spots))))
    is_usable = ~is_common[group] & (split == split[first])  # Else it copies an earlier split's.

    members = [np.flatnonzero(is_usable & (split == at + 1)) for at in range(len(starts) - 1)]
    for early, late in combinations(filter(len, members), 2):
        for side, (own, others) in enumerate(pairwise((early, late, early))):
            both = np.column_stack(_nearest(spots, own, others)[:: -1 if side else 1])
            pairs = np.empty(len(both), _CANDIDATE)
            pairs["samples"], pairs["notes"], pairs["picker"] = samples[both], notes[both], side
            pairs["key"] = rows.keys[order[both[:, 0]]]
            found.append(pairs)
    return np.concatenate(found)


def _nearest(spots: Array, own: Array, others: Array) -> tuple[Array, Array]:
    after = spots[others].searchsorted(spots[own])
    beside = others[np.clip([after - 1, after], 0, len(others) - 1)]
    gaps = np.where(spots[beside] >> 32 == spots[own] >> 32, abs(spots[beside] - spots[own]), 2**32)
    has_one = gaps.min(axis=0) < 2**32
    return own[has_one], np.where(gaps[0] <= gaps[1], *beside)[has_one]


def _stencil(grid: Grid) -> tuple[int, int, int, int, int]:
    """The length of a row and of a run, the step to the next run, the most runs, least changes."""
    _, _, height, width = grid.shape
    side = isqrt(width)
    if height == 1 and side * side == width and side >= 16:  # It may be a flattened image.
        return width, min(8, side // 4), side, min(12, side // 4), 6
    run = max(3, min(8, width // 4))
    if height > 1:
        return width, run, width, max(2, min(12, height // 4)), min(6, run)
    return width, run, run, max(1, min(8, width // 2 // run)), min(6, run - 1)


@kernel(inline="always")
def _score(first: Any, second: Any, third: Any) -> Any:
    return np.uint32(first * _A + second * _B + third * _C)


@kernel(inline="always")
def hash_cell(bits: Any, position: int) -> Any:
    """Every step is cut back to 32 bits, so that eight cells fit in one instruction."""
    odd = np.uint32(np.uint32(position) * _TWICE_A + _A)
    bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(16))) * odd)
    return np.uint32(bits ^ (bits >> np.uint32(15)))


@kernel()
def _hash(samples: Array, hashes: Array) -> None:
    for sample in range(len(samples)):
        cells, total = samples[sample], np.uint32(0)
        for i in range(len(cells)):
            total = np.uint32(total + hash_cell(cells[i], i))
        hashes[sample] = total


@kernel()
def _choose(
    samples: Array,
    frame: int,
    width: int,
    run: int,
    down: int,
    most: int,
    least: int,
    words: Array,
    flags: Array,
    ranks: Array,
    keys: Array,
    positions: Array,
) -> None:
    """Flag the runs whose score is in a low band, and widen the band until it holds enough."""
    size, last = samples.shape[1], ANCHORS - 1
    for sample in range(len(samples)):
        cells, best = samples[sample], ranks[sample]
        low, high = 0, (3 * ANCHORS << 31) // size
        while low < 1 << 32 and best[last] >= _POOR:
            floor, band = np.uint32(low), np.uint32(min(high, 1 << 32) - 1 - low)
            for i in range(size - 2):
                score = _score(cells[i], cells[i + 1], cells[i + 2])
                flags[i] = (np.uint32(score - floor) <= band) & (cells[i] != cells[i + 1])
            low, high = high, high * 4
            for word in range(len(words)):
                if not words[word]:
                    continue
                for at in range(8 * word, 8 * word + 8):
                    if not flags[at] or at % width + run > width:
                        continue
                    score = np.uint64(_score(cells[at], cells[at + 1], cells[at + 2])) << _SCORE_AT
                    if score > best[last]:
                        continue
                    key, changes, start = _ODD, 0, at
                    for row in range(most):
                        if start + run > at - at % frame + frame:
                            # A picture's last rows may still match those of another clip.
                            changes *= down != run
                            break
                        echoes = 0
                        for i in range(start, start + run):
                            key = (key ^ (key >> _HALF) ^ cells[i]) * _ODD
                            changes += i > start and cells[i] != cells[i - 1]
                            echoes += i > start + 1 and cells[i] == cells[i - 2]
                        if changes >= _RICH or (row == echoes == 0 and changes == run - 1):
                            changes = _RICH
                            break
                        start += down
                    key = mix(key)
                    rank, slot = score | key >> np.uint64(33), 0
                    rank = rank if changes >= _RICH else rank | _POOR
                    for i in range(ANCHORS):
                        slot += best[i] < rank
                    if changes < least or slot > last or best[slot] == rank:
                        continue
                    for i in range(last, slot, -1):
                        best[i], keys[sample, i] = best[i - 1], keys[sample, i - 1]
                        positions[sample, i] = positions[sample, i - 1]
                    best[slot], keys[sample, slot], positions[sample, slot] = rank, key, at
