"""The nearest neighbours of points with a few small whole coordinates, without trying every pair.

Points are sorted along a Z-order curve, and each query meets those beside its own place on it.
Several curves, bent at random, make up for the neighbours that one of them keeps apart.
"""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from datacheck.arrays import Array, kernel
from datacheck.scan.near.vectors import prefetch, square_over

#: A curve is drawn from this many points and coordinates, and from so many bits of each.
_DRAWN, _CURVE_COORDINATES, _CURVE_BITS = 1024, 24, 12
#: A place on a curve costs about as much as this many distances.
_KEY_COST = 12
#: So many distances take about a millisecond.
_WORTH_THREADS = 100_000
#: The bytes of a tensor's point and of a wide row's, and how far ahead they are fetched.
_LONG, _SHORT, _AHEAD = 64, 16, 16
_long_square, _short_square = square_over(_LONG), square_over(_SHORT)
_LAST = np.uint64(2**64 - 1)


@dataclass(frozen=True)
class Neighbours:
    """A row for each query, nearest first. What was not found is infinitely far."""

    squares: Array  #: squared distances
    points: Array

    @classmethod
    def none(cls, queries: int, count: int) -> Neighbours:
        shape = (queries, count)
        return cls(np.full(shape, np.inf, np.float32), np.full(shape, -1, np.int32))

    def __getitem__(self, queries: Array) -> Neighbours:
        return Neighbours(self.squares[queries], self.points[queries])

    def widened(self, count: int) -> Neighbours:
        wider, known = self.none(len(self.points), count), self.points.shape[1]
        wider.squares[:, :known], wider.points[:, :known] = self.squares, self.points
        return wider

    @property
    def distances(self) -> Array:
        return np.sqrt(self.squares, dtype=np.float64)


@dataclass(frozen=True)
class Pool:
    points: Array  #: int8 or int16, in C order, as the queries must be
    left_out: Array  #: distinct indices
    threads: int = 1

    def __len__(self) -> int:
        return len(self.points) - len(self.left_out)

    def search(self, poses: Sequence[Array], found: Neighbours, curves: range, width: int) -> None:
        """Improve `found`. A point is as near to a query as to the nearest of its `poses`.

        The first two poses are tried on every curve, and the others take turns.
        """
        asked = len(poses) * len(poses[0])
        if len(self) * asked <= len(curves) * (width * asked + _KEY_COST * len(self)):
            order = np.delete(np.arange(len(self.points), dtype=np.uint64), self.left_out)
            for queries in poses:
                every = np.arange(len(queries), dtype=np.uint64)
                _meet(self.points, order, queries, every, _LAST, len(self), *vars(found).values())
            return
        low_bits = np.uint64((1 << max(len(self.points), len(poses[0])).bit_length()) - 1)
        drawn = self.points[:: len(self.points) // _DRAWN + 1]
        ranks = np.array([_ranks(column) for column in drawn.T])
        for seed in curves:
            curve = _curve(ranks, np.random.default_rng(seed), ~low_bits)
            order = _keys(self.points, *curve)
            order[self.left_out] = _LAST
            order.sort()
            for queries in (*poses[:2], *poses[2 + seed % max(1, len(poses) - 2) :][:1]):
                places = _keys(queries, *curve)
                places.sort()
                self._share_out(order[: len(self)], queries, places, low_bits, width, found)
            del order  # Or two would be held as the next is made.

    def _share_out(
        self,
        order: Array,
        queries: Array,
        places: Array,
        low_bits: np.uint64,
        width: int,
        found: Neighbours,
    ) -> None:
        """Each thread takes a stretch of the curve. A query lies in only one."""

        def meet(own: Array) -> None:
            near = order[max(0, int(order.searchsorted(own[0])) - width) :]
            _meet(self.points, near, queries, own, low_bits, width, found.squares, found.points)

        if self.threads == 1 or len(places) * width < _WORTH_THREADS:
            meet(places)
            return
        with ThreadPoolExecutor(self.threads) as pool:
            list(pool.map(meet, filter(len, np.array_split(places, self.threads))))


def _ranks(column: Array) -> Array:
    """For each level of a coordinate, the share of the points below it.

    It is interpolated, so that a curve turns between common values and not upon them.
    """
    values, counts = np.unique(column, return_counts=True)
    limits = np.iinfo(column.dtype)
    levels = np.arange(limits.min, limits.max + 1, 1 << max(0, limits.bits - _CURVE_BITS))
    return np.asarray(np.interp(levels, values, (counts.cumsum() - counts / 2) / len(column)))


def _curve(ranks: Array, rng: np.random.Generator, used_bits: np.uint64) -> tuple[Array, ...]:
    """Some coordinates, and what each of their levels adds to a point's key."""
    chosen = rng.permutation(len(ranks))[:_CURVE_COORDINATES]
    bent = ranks[chosen] ** rng.uniform(0.7, 1.4, (len(chosen), 1))
    levels = (bent * (1 << _CURVE_BITS)).astype(np.uint64)
    parts = np.zeros_like(levels)
    for depth in range(min(_CURVE_BITS, 64 // len(chosen))):
        place = 63 - depth * len(chosen) - np.arange(len(chosen), dtype=np.uint64)
        parts |= (levels >> (_CURVE_BITS - 1 - depth) & 1) << place[:, None]
    return chosen.astype(np.uint64), parts & used_bits


def _keys(points: Array, coordinates: Array, parts: Array) -> Array:
    """Each point's place on the curve, with its index in the low bits."""
    keys, bits = np.empty(len(points), np.uint64), 8 * points.itemsize
    _fill_keys(points, coordinates, parts, 1 << bits - 1, max(0, bits - _CURVE_BITS), keys)
    return keys


@kernel()
def _fill_keys(
    points: Array, coordinates: Array, parts: Array, half: int, shift: int, keys: Array
) -> None:
    for i in range(len(keys)):
        key = np.uint64(i)
        for j in range(len(coordinates)):
            key |= parts[j, np.uint64((points[i, coordinates[j]] + half) >> shift)]
        keys[i] = key


@kernel()
def _meet(
    points: Array,
    order: Array,
    queries: Array,
    places: Array,
    low_bits: np.uint64,
    width: int,
    squares: Array,
    nearest: Array,
) -> None:
    at, count, size = 0, squares.shape[1], points.shape[1]
    for index in range(len(places)):
        if index + _AHEAD < len(places):
            coming = np.int64(places[index + _AHEAD] & low_bits)
            prefetch(queries, coming * size)
            prefetch(squares, coming * count)
            prefetch(nearest, coming * count)
        while at < len(order) and order[at] < places[index]:
            at += 1
            if at + width + _AHEAD < len(order):
                prefetch(points, np.int64(order[at + width + _AHEAD] & low_bits) * size)
        query, start = places[index] & low_bits, at - width // 2
        start = len(order) - width if start > len(order) - width else start
        start = 0 if start < 0 else start
        worst, there = squares[query, count - 1], np.int64(query) * size
        for step in range(start, start + width):
            point, square = np.int64(order[np.uint64(step)] & low_bits), 0
            if size * points.itemsize == _LONG:
                square = _long_square(points, point * size, queries, there)
            elif size * points.itemsize == _SHORT:
                square = _short_square(points, point * size, queries, there)
            else:
                j = 0
                while j < size:
                    gap = points[point, j] - queries[query, j]
                    square, j = square + gap * gap, j + 1
            total = np.float32(square)
            if total >= worst:
                continue
            slot = 0
            while slot < count - 1 and nearest[query, slot] != point:
                slot += 1
            if total >= squares[query, slot]:
                continue
            while slot and squares[query, slot - 1] > total:
                squares[query, slot] = squares[query, slot - 1]
                nearest[query, slot] = nearest[query, slot - 1]
                slot -= 1
            squares[query, slot], nearest[query, slot] = total, point
            worst = squares[query, count - 1]
