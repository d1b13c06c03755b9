"""Anchors: the few runs of a sample's cells whose hashes are smallest.

The choice depends on values and not on places, so samples that overlap tend to choose the same
runs. The two positions of a shared anchor then give the shift between the samples.
"""

from __future__ import annotations

from math import isqrt, prod
from typing import Any

import numpy as np

from datacheck.arrays import Array, kernel
from datacheck.scan.cells.samples import mix
from datacheck.scan.windows.grid import Grid
from datacheck.scan.work.joins import Keyed
from datacheck.sources.block import Block

#: For each sample in the scan, and on a closer look.
_ANCHORS, _MORE_ANCHORS = 10, 40
#: `size` is the number of cells, modulo a prime.
NOTE = np.dtype([("position", np.uint32), ("content", np.uint32), ("size", np.uint8)])
_NONE = np.uint64(2**64 - 1)
_A, _B, _C = np.uint32(0x9E3779B1), np.uint32(0x85EBCA6B), np.uint32(0xC2B2AE35)
_TWICE_A = np.uint32(2 * int(_A) % 2**32)
_ODD, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)
#: A key takes in further runs until it has seen this many changes of value.
_RICH = 16
#: A rank is this flag for a key that saw fewer, then the score, then some of the key.
_POOR, _SCORE_AT = np.uint64(1 << 63), np.uint64(31)


def anchors(grid: Grid, block: Block, places: Array, is_closer: bool = False) -> Keyed:
    """A closer look keeps more, and takes shorter and plainer runs too."""
    count = _MORE_ANCHORS if is_closer else _ANCHORS
    ranks, keys, positions = found = np.full((3, len(places), count), _NONE)
    notes, samples, end = np.empty(ranks.shape, NOTE), np.full(len(places), block.size), 0
    for own, at, bits in grid.pieces(block, places):
        frame, width, run, down, most, least = _stencil(grid, own)
        if is_closer:
            most, least = min(most, 4), min(least, 4)
        flags, part = np.zeros(bits.shape[1] // 8 + 1, np.uint64), np.s_[end : end + len(at)]
        stencil = frame, width, run, down, most, least
        _choose(bits, *stencil, flags, flags.view(np.uint8), *found[:, part])
        notes["content"][part], notes["size"][part] = contents(bits)[:, None], bits.shape[1] % 251
        samples[part], end = at, part.stop
    notes["position"] = positions
    rows = np.flatnonzero(ranks != _NONE)
    rows = rows[np.argsort(samples[rows // count], kind="stable")]
    return Keyed(block.size, keys.take(rows), samples[rows // count], notes.take(rows))


def contents(samples: Array) -> Array:
    """A hash of each sample's bits."""
    hashes = np.empty(len(samples), np.uint32)
    _hash(samples, hashes)
    return hashes


def _stencil(planned: Grid, own: Grid) -> tuple[int, int, int, int, int, int]:
    """The length of a frame, a row and a run, the step to the next, the most runs, least changes.

    Samples of every size get the runs of the planned one, so that their keys can meet.
    """
    _, _, height, width = planned.shape
    side, row, frame = isqrt(width), own.shape[3], prod(own.shape[2:])
    if height == 1 and side * side == width and side >= 16:  # It may be a flattened image.
        return frame, row, min(8, side // 4), side, min(12, side // 4), 6
    run = max(3, min(8, width // 4))
    if height > 1:
        return frame, row, run, row, max(2, min(12, height // 4)), min(6, run)
    return frame, row, run, run, max(1, min(8, width // 2 // run)), min(6, run - 1)


@kernel(inline="always")
def _score(first: Any, second: Any, third: Any) -> Any:
    return np.uint32(first * _A + second * _B + third * _C)


@kernel(inline="always")
def hash_cell(bits: Any, odd: Any) -> Any:
    """Every step is cut back to 32 bits, so that eight cells fit in one instruction."""
    bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(16))) * odd)
    return np.uint32(bits ^ (bits >> np.uint32(15)))


@kernel()
def _hash(samples: Array, hashes: Array) -> None:
    for sample in range(len(samples)):
        cells, total = samples[sample], np.uint32(0)
        for i in range(len(cells)):
            total = np.uint32(total + hash_cell(cells[i], np.uint32(np.uint32(i) * _TWICE_A + _A)))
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
    size, last = samples.shape[1], ranks.shape[1] - 1
    for sample in range(len(samples)):
        cells, best = samples[sample], ranks[sample]
        low, high = 0, (3 * (last + 1) << 31) // size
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
                    for i in range(last + 1):
                        slot += best[i] < rank
                    if changes < least or slot > last or best[slot] == rank:
                        continue
                    for i in range(last, slot, -1):
                        best[i], keys[sample, i] = best[i - 1], keys[sample, i - 1]
                        positions[sample, i] = positions[sample, i - 1]
                    best[slot], keys[sample, slot], positions[sample, slot] = rank, key, at
