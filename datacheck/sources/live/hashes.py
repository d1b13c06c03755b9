"""Numbers by which two passes are compared, so that the second need not be kept."""

import zlib
from functools import lru_cache

import numpy as np

from datacheck.arrays import Array, frozen, kernel
from datacheck.sources.block import Block, Column
from datacheck.sources.parts import WEIGHT

_MOST_REPEATED = 0.9
_LEVEL_CELLS = 128


def measure(block: Block, label: str | None) -> tuple[Array, Array, Array]:
    """Each sample's hash of inputs, hash of labels, and level."""
    inputs, labels = np.zeros((2, block.size), np.uint64)
    levels = np.zeros(block.size)
    for name, column in block.columns.items():
        hashes = _hashes(column) * np.uint64(2 * zlib.crc32(name.encode(errors="replace")) + 1)
        if f"{name}.".startswith(f"{label}."):
            labels += hashes
        elif not name.startswith(WEIGHT):
            inputs += hashes
            if column.offsets is None and column.kind == "number" and column.values.size:
                rows = column.values.reshape(block.size, -1)
                some = rows[:, :: rows.shape[1] // _LEVEL_CELLS | 1]
                with np.errstate(all="ignore"):
                    levels += (
                        np.einsum("ij->i", some, dtype=float, casting="unsafe") / some.shape[1]
                    )
    return inputs, labels, levels


def lap_length(hashes: Array, window: int) -> int:
    """Where an endless stream comes round: from there on, nearly all has been seen before."""
    is_old = np.ones(len(hashes), bool)
    is_old[np.unique(hashes, return_index=True)[1]] = False
    old_after = np.append(np.cumsum(is_old[::-1])[::-1], 0)
    starts = np.flatnonzero(is_old)
    for ends in (np.minimum(starts + window, len(hashes)), len(hashes)):
        is_round = old_after[starts] - old_after[ends] >= _MOST_REPEATED * (ends - starts)
        starts = starts[is_round]
    return int(starts[0]) if len(starts) else len(hashes)


def _hashes(column: Column) -> Array:
    """Zeros add nothing, so a sample keeps its hash however far its batch pads it."""
    cells = np.ascontiguousarray(column.values).reshape(-1).view(np.uint8)
    bounds = column.bounds * column.values.itemsize
    weights = _weights((int(np.diff(bounds).max()) // 8).bit_length())
    hashes = np.empty(len(column), np.uint64)
    _hash(frozen(cells), bounds, weights, hashes)
    return hashes


@kernel()
def _hash(cells: Array, bounds: Array, weights: Array, hashes: Array) -> None:
    fold = np.uint64(29)  # So that sign bits, which a product would push out, count too.
    for sample in range(len(hashes)):
        start, stop = bounds[sample], bounds[sample + 1]
        end = stop - (stop - start) % 8
        words = cells[start:end].view(np.uint64)
        last = np.uint64(0)
        for at in range(end, stop):
            last |= np.uint64(cells[at]) << np.uint64(8 * (at - end))
        total = (last ^ (last >> fold)) * weights[len(words)]
        for at in range(len(words)):
            total += (words[at] ^ (words[at] >> fold)) * weights[at]
        hashes[sample] = total ^ (total >> fold)


@lru_cache(maxsize=8)
def _weights(bits: int) -> Array:
    return np.asarray(np.random.PCG64(0).random_raw(1 << bits)) | np.uint64(1)
