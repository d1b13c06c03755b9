"""Exact statistics of finite values, which merge to the same result however the data is cut."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from datacheck.arrays import Array, frozen, kernel

EXTREMES = 8
BINS = 256

#: A lane is one channel of an image or one column of a narrow array. Its record holds the lowest
#: distinct values with their counts, and the highest ones negated, so that one routine keeps both.
#: Bins are 2**exponent wide and aligned at zero, so two histograms always coarsen to one grid.
LANE = np.dtype(
    [
        ("count", "i8"),
        ("zeros", "i8"),
        ("fractions", "i8"),
        ("mean", "f8"),
        ("squares", "f8"),
        ("ends", "f8", (2, EXTREMES)),
        ("end_counts", "i8", (2, EXTREMES)),
        ("exponent", "i8"),
        ("first_bin", "f8"),
        ("bins", "i8", (BINS,)),
    ]
)
_EMPTY = np.zeros(1, LANE)
_EMPTY["ends"] = np.inf
_LARGEST = float(np.finfo(np.float64).max)
_MAGNITUDE = (1 << 63) - 1
#: Sums may be reordered, which lets them use vector instructions.
REORDER = {"reassoc", "contract", "nsz"}
#: Only other kernels call these, so they need no way in from Python to be compiled.
_inner = kernel(no_cpython_wrapper=True)


@dataclass
class Values:
    """The finite, unmasked values of one feature."""

    lanes: Array

    @classmethod
    def empty(cls, lanes: int = 1) -> Values:
        return cls(_copied(_EMPTY, lanes))

    def add(self, cells: Array) -> int:
        """Take in float64 cells, a row per lane. Returns how many were not finite."""
        size = cells.shape[1]
        room = np.empty(size + 1), np.empty(size, np.uint16), np.zeros(4 * BINS, np.uint32)
        return _add_cells(self.lanes, frozen(cells), *room)

    def add_bytes(self, cells: Array) -> None:
        """Take in uint8 cells, a column per lane. Counting each value first is far quicker."""
        lanes = len(self.lanes)
        counts = np.zeros((4 * lanes, 256), np.int64)  # Four tallies take turns, as for bins.
        _count_bytes(frozen(np.ascontiguousarray(cells).reshape(-1)), counts)
        counted = np.repeat(_lone_bytes(), lanes)
        for name in ("count", "zeros", "end_counts", "bins"):
            counted[name].T[...] *= counts.reshape(4, lanes, 256).sum(axis=0).T.ravel()
        _add_lanes(self.lanes, counted)

    def merge(self, other: Values) -> None:
        if not other.count:
            return
        if not self.count:
            self.lanes = _copied(other.lanes)
            return
        if len(self.lanes) != len(other.lanes):
            self.lanes, other = self.pooled().lanes, other.pooled()
        _add_lanes(self.lanes, other.lanes)

    def pooled(self) -> Values:
        """All lanes as one."""
        if len(self.lanes) == 1:
            return self
        pooled = Values.empty()
        _add_lanes(pooled.lanes, self.lanes)
        return pooled

    def lane(self, index: int) -> Values:
        return Values(self.lanes[index : index + 1])

    # There are few lanes and may be many features, so lists are quicker than NumPy's reductions.
    @property
    def count(self) -> int:
        return int(sum(self.lanes["count"].tolist()))

    @property
    def zeros(self) -> int:
        return int(sum(self.lanes["zeros"].tolist()))

    @property
    def whole(self) -> bool:
        return not any(self.lanes["fractions"].tolist())

    @property
    def low(self) -> float:
        return float(min(self.lanes["ends"][:, 0, 0].tolist()))

    @property
    def high(self) -> float:
        return -float(min(self.lanes["ends"][:, 1, 0].tolist())) + 0.0

    @property
    def mean(self) -> float:
        return float(self.pooled().lanes["mean"][0])

    @property
    def deviation(self) -> float:
        return math.sqrt(self.pooled().lanes["squares"][0] / max(1, self.count))

    def extremes(self) -> dict[float, int]:
        """The few lowest and the few highest distinct values, ascending, with their counts."""
        record = self.pooled().lanes[0]
        values = (record["ends"] * [[1], [-1]] + 0.0).ravel().tolist()
        pairs = zip(values, record["end_counts"].ravel().tolist(), strict=True)
        return {value: count for value, count in sorted(pairs) if count}

    def bin_counts(self) -> Array:
        """Of equal bins, from the lowest value to the highest."""
        counts = self.pooled().lanes["bins"][0]
        return np.asarray(counts[: counts.nonzero()[0][-1] + 1 if self.count else 0])

    def histogram(self) -> tuple[Array, Array]:
        """The lower edges of those bins, and their counts."""
        record, counts = self.pooled().lanes[0], self.bin_counts()
        with np.errstate(over="ignore"):
            edges = np.ldexp(record["first_bin"] + np.arange(len(counts)), record["exponent"])
        return edges, counts


def _copied(lanes: Array, times: int = 1) -> Array:
    """Through bytes, since NumPy copies a record field by field."""
    return np.ndarray(len(lanes) * times, LANE, bytearray(lanes.tobytes()) * times)


@cache
def _lone_bytes() -> Array:
    """For each value of a byte, a lane that has seen it once."""
    values = Values.empty(256)
    values.add(np.arange(256.0)[:, None])
    return values.lanes


@kernel()
def _count_bytes(cells: Array, counts: Array) -> None:
    for start in range(0, len(cells), len(counts)):
        part = cells[start : start + len(counts)]
        for i in range(len(part)):
            counts[i, part[i]] += 1


@kernel(fastmath=REORDER)
def _add_cells(lanes: Array, cells: Array, kept: Array, slots: Array, tallies: Array) -> int:
    """The last three are room to work in."""
    not_finite = 0
    for lane in range(len(lanes)):
        row = cells[lane]
        finite = 0
        for i in range(len(row)):
            finite += abs(row[i]) <= _LARGEST
        if finite < len(row):
            not_finite += len(row) - finite
            finite = 0
            for i in range(len(row)):
                kept[finite] = row[i]
                finite += abs(row[i]) <= _LARGEST
            row = kept[:finite]
        if finite:
            _add_finite(lanes[lane], row, slots, tallies)
    return not_finite


@kernel(fastmath=REORDER, no_cpython_wrapper=True)
def _add_finite(lane: Any, cells: Array, slots: Array, tallies: Array) -> None:
    # Each loop but the last is simple enough to use vector instructions.
    low = high = _rank(cells[0])
    total, zeros, fractions = 0.0, 0, 0
    for i in range(len(cells)):
        value = cells[i]
        low, high = min(low, _rank(value)), max(high, _rank(value))
        total += value
        zeros += value == 0
        fractions += value != np.floor(value)
    mean, squares = total / len(cells), 0.0
    for i in range(len(cells)):
        squares += (cells[i] - mean) * (cells[i] - mean)
    lane.zeros += zeros
    lane.fractions += fractions
    _add_moments(lane, len(cells), mean, squares)

    # A pass peels one distinct value off each end, for as long as either makes the list.
    below, above = low, high
    while _value(below) <= lane.ends[0, -1] or _value(-above) <= lane.ends[1, -1]:
        at_below = at_above = 0
        step_up = step_down = np.uint64(0xFFFFFFFFFFFFFFFF)
        for i in range(len(cells)):
            rank = _rank(cells[i])
            at_below += rank == below
            at_above += rank == above
            # Unsigned, the distance to a value already peeled wraps round and is never the least.
            step_up = min(step_up, np.uint64(rank - below - 1))
            step_down = min(step_down, np.uint64(above - rank - 1))
        _add_extreme(lane, 0, _value(below), at_below)
        _add_extreme(lane, 1, _value(-above), at_above)
        if below == high:
            break
        below, above = below + np.int64(step_up) + 1, above - np.int64(step_down) - 1

    _fit_bins(lane)
    per_bin, first = math.ldexp(1.0, -lane.exponent), lane.first_bin
    # Four tallies take turns, so that a run of equal values does not wait on one counter.
    for i in range(len(cells)):
        slots[i] = 4 * (np.int32(_bin(cells[i], per_bin) - first) & (BINS - 1)) + (i & 3)
    for i in range(len(cells)):
        tallies[slots[i]] += np.uint32(1)
    for i in range(4 * BINS):
        lane.bins[i // 4] += tallies[i]
        tallies[i] = 0


@kernel(inline="always")
def _rank(value: float) -> Any:
    """An integer that sorts as the float does. numba vectorises `min` only over integers."""
    bits = np.float64(value).view(np.int64)
    return -(bits & _MAGNITUDE) if bits < 0 else bits


@kernel(inline="always")
def _bin(value: float, per_bin: float) -> Any:
    """A negative value stays below bin 0, even if scaling rounds it to nothing."""
    return min(np.floor(value * per_bin), -1.0 if value < 0 else np.inf)


@_inner
def _value(rank: Any) -> Any:
    magnitude = np.int64(abs(rank)).view(np.float64)
    return -magnitude if rank < 0 else magnitude


@kernel()
def _add_lanes(lanes: Array, others: Array) -> None:
    for index in range(len(others)):
        lane, other = lanes[index % len(lanes)], others[index]
        if not other.count:
            continue
        lane.zeros += other.zeros
        lane.fractions += other.fractions
        _add_moments(lane, other.count, other.mean, other.squares)
        for end in range(2):
            for rank in range(EXTREMES):
                _add_extreme(lane, end, other.ends[end, rank], other.end_counts[end, rank])
        _fit_bins(lane)
        for slot in range(BINS):
            if other.bins[slot]:
                lane.bins[_slot(lane, other.exponent, other.first_bin + slot)] += other.bins[slot]


@_inner
def _add_moments(lane: Any, count: int, mean: float, squares: float) -> None:
    """Chan's formula, which keeps the variance of data that lies far from zero."""
    step, share = mean - lane.mean, count / (lane.count + count)
    lane.squares += squares + lane.count * share * step * step
    lane.mean += step * share
    lane.count += count


@_inner
def _add_extreme(lane: Any, end: int, value: float, count: int) -> None:
    for rank in range(EXTREMES):
        if value == lane.ends[end, rank]:
            lane.end_counts[end, rank] += count
            return
        if value < lane.ends[end, rank]:
            value, lane.ends[end, rank] = lane.ends[end, rank], value
            count, lane.end_counts[end, rank] = lane.end_counts[end, rank], count


@_inner
def _fit_bins(lane: Any) -> None:
    """Move to the finest bins that hold the lane's whole range."""
    low, high = lane.ends[0, 0], -lane.ends[1, 0]
    exponent = math.frexp(max(abs(low), abs(high), 1e-280))[1] - 50
    per_bin = math.ldexp(1.0, -exponent)
    while _bin(high, per_bin) - _bin(low, per_bin) >= BINS:
        exponent, per_bin = exponent + 1, per_bin / 2
    first_bin = _bin(low, per_bin)
    old_exponent, old_first = lane.exponent, lane.first_bin
    if exponent != old_exponent or first_bin != old_first:
        lane.exponent, lane.first_bin = exponent, first_bin
        # Bins keep their order. Those that move down go from the bottom, and then those that move
        # up from the top, so that none lands on one that has yet to move.
        for turn in range(2 * BINS):
            at = min(turn, 2 * BINS - 1 - turn)
            if lane.bins[at]:
                to = _slot(lane, old_exponent, old_first + at)
                if to != at and (to < at) == (turn < BINS):
                    lane.bins[to] += lane.bins[at]
                    lane.bins[at] = 0


@_inner
def _slot(lane: Any, exponent: int, number: float) -> int:
    """Where the lane counts the bin with this number on a finer grid."""
    coarse = np.floor(math.ldexp(number, max(exponent - lane.exponent, -64)))
    return int(coarse - lane.first_bin) & (BINS - 1)
