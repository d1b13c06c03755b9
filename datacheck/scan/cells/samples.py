"""What the scan keeps of each sample: a fingerprint of its values, and a profile of a few numbers.

A cell's hash depends on its float64 value and its position, and hashes add up. So the width of the
stored type does not matter, nor the order of columns, nor how a large sample is cut into pieces.
"""

from functools import lru_cache
from hashlib import blake2b
from typing import Any

import numpy as np

from datacheck.arrays import Array, kernel
from datacheck.scan.cells.values import REORDER

#: Numbers in a profile. A tensor gives the mean of each quarter, a scalar goes into all four.
PROFILE = 4
_WILD = 1e12
_NAN_BITS = np.uint64(0x7FF8000000000000)
_ODD = np.uint64(0x9E3779B97F4A7C15)
_ODDER = np.uint64(0xD6E8FEB86659FD93)
_HALF = np.uint64(32)


@lru_cache(maxsize=1 << 17)
def salt_of(name: str) -> np.uint64:
    digest = blake2b(name.encode(errors="replace"), digest_size=8).digest()
    return np.uint64(int.from_bytes(digest))


@kernel(inline="always")
def mix(bits: Any) -> Any:
    """Scramble 64 bits, one to one. Zero stays zero."""
    bits = (bits ^ (bits >> _HALF)) * _ODDER
    bits = (bits ^ (bits >> _HALF)) * _ODDER
    return bits ^ (bits >> _HALF)


@kernel(inline="always")
def _cell_hash(value: float, position: int) -> Any:
    bits = np.float64(value).view(np.uint64)
    bits = np.uint64(0) if value == 0 else _NAN_BITS if value != value else bits
    bits = (bits ^ (bits >> _HALF)) * _ODDER
    bits = (bits ^ (bits >> _HALF)) * (np.uint64(2 * position + 1) * _ODD)
    return bits ^ (bits >> _HALF)


@kernel(inline="always")
def _standard(value: float, centre: float, gain: float) -> float:
    """About log2(1 + |z|), with z's sign, read off the float's own bits.

    One wild value cannot dominate that. Unlike a clipped score, it also keeps the order of values
    far beyond the first samples, from which the centre and gain come.
    """
    score = (value - centre) * gain
    size = abs(score) + 1 if abs(score) < _WILD else 1.0
    logarithm = np.int32((np.float64(size).view(np.int64) >> 32) - (1023 << 20)) * 2.0**-20
    return float(-logarithm if score < 0 else logarithm)


@kernel(fastmath=REORDER)
def fold_scalars(
    cells: Array, start: int, scales: Array, hashes: Array, profile: Array, scores: Array
) -> None:
    """Add samples that have one cell in each lane, from sample `start` on. `scores` is room."""
    lanes, size = cells.shape
    sums = hashes[start : start + size]
    for lane in range(lanes):
        row, centre, gain = cells[lane], scales[lane, 0], scales[lane, 1]
        for i in range(size):
            sums[i] += _cell_hash(row[i], lane)
            scores[i] = _standard(row[i], centre, gain)
        for slot in range(PROFILE):
            weight, numbers = np.float32(scales[lane, 2 + slot]), profile[slot][start:]
            for i in range(size):
                numbers[i] += weight * scores[i]


@kernel(fastmath=REORDER)
def fold_tensors(
    cells: Array,
    start: int,
    bounds: Array,
    first: int,
    scales: Array,
    hashes: Array,
    profile: Array,
) -> None:
    """Add a piece that begins at cell `start` of each lane, which lies in sample `first`."""
    lanes, size = cells.shape
    for sample in range(first, len(hashes)):
        begin, length = bounds[sample] - start, bounds[sample + 1] - bounds[sample]
        if begin >= size:
            break
        for slot in range(PROFILE):
            left = max(0, begin + length * slot // PROFILE)
            right = max(left, min(size, begin + length * (slot + 1) // PROFILE))
            for lane in range(lanes):
                part, centre, gain = cells[lane][left:right], scales[lane, 0], scales[lane, 1]
                position, hashed, total = (left - begin) * lanes + lane, np.uint64(0), 0.0
                for i in range(len(part)):
                    hashed += _cell_hash(part[i], position + i * lanes)
                    total += _standard(part[i], centre, gain)
                hashes[sample] += hashed
                profile[slot, sample] += scales[lane, 2 + slot] * total * PROFILE / max(1, length)


@kernel()
def seal(hashes: Array, salt: np.uint64) -> None:
    """Bind a feature's hashes to its name, so that sums over features tell columns apart."""
    for i in range(len(hashes)):
        hashes[i] = mix(hashes[i] + salt)
