"""Numbers by which two passes are compared, so that the second need not be kept."""

import zlib
from functools import lru_cache

import numpy as np

from datacheck.arrays import Array
from datacheck.sources.block import Block, Column
from datacheck.sources.parts import WEIGHT

_MOST_REPEATED = 0.9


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
                with np.errstate(all="ignore"):
                    levels += column.values.reshape(block.size, -1).mean(axis=1)
    return inputs, labels, levels


def words(values: Array) -> Array:
    """The cells' bits, with those of a wide cell folded so that all reach the low half."""
    width = min(values.dtype.itemsize, 8)
    values = values.astype(np.float64) if values.dtype.itemsize > 8 else values
    bits = values.view(f"u{width}")
    return bits ^ (bits >> np.uint64(32)) if width == 8 else bits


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
    cells = words(column.values)
    if column.offsets is None:
        rows = cells.reshape(len(column), -1)
        return np.asarray(np.einsum("ij,j->i", rows, _weights_for(rows.shape[1])))
    lengths = np.diff(column.offsets)
    positions = np.arange(len(cells)) - np.repeat(column.offsets[:-1], lengths)
    sums = np.zeros(len(cells) + 1, np.uint64)
    np.cumsum(cells * _weights_for(int(lengths.max()))[positions], out=sums[1:])
    return np.diff(sums[column.offsets])


def _weights_for(length: int) -> Array:
    return _weights(length.bit_length())[:length]


@lru_cache(maxsize=8)
def _weights(bits: int) -> Array:
    return np.asarray(np.random.PCG64(0).random_raw(1 << bits)) | np.uint64(1)
