"""The nearest neighbours of points with a few small whole coordinates, without trying every pair.

Points are sorted along a Z-order curve, and each query meets those beside its own place on it.
Several curves, bent at random, make up for the neighbours that one of them keeps apart.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from datacheck.arrays import Array, kernel
from datacheck.scan.near.curves import Curve, index_bits, ranks_of
from datacheck.scan.near.vectors import prefetch, square_over

#: A place on a curve costs about as much as this many distances.
_KEY_COST = 12
#: So many distances take about a millisecond.
_WORTH_THREADS = 100_000
#: Of a larger pool, only one curve is held at a time.
_ROOMY = 1 << 22
#: The bytes of a tensor's point and of a wide row's, and how many queries ahead they are fetched.
_LONG, _SHORT, _AHEAD = 64, 16, 8
_long_square, _short_square = square_over(_LONG), square_over(_SHORT)
_ONE = np.uint64(1)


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
    _latest: dict[int, Curve] = field(default_factory=dict)  #: by its seed

    def __len__(self) -> int:
        return len(self.points) - len(self.left_out)

    def search(
        self, poses: Sequence[Array], found: Neighbours, seeds: range, width: int, step: int = 1
    ) -> None:
        """Improve `found`. A point is as near to a query as to the nearest of its `poses`.

        Each seed gives a curve, of whose points one in `step` is met. The first two poses are
        tried on every curve, and the others take turns.
        """
        size, asked = len(poses[0]), len(poses) * len(poses[0])
        if len(self) * asked <= len(seeds) * (width * asked + _KEY_COST * len(self)):
            order = np.delete(np.arange(len(self.points), dtype=np.uint64), self.left_out)
            for queries in poses:
                every = np.arange(size, dtype=np.uint64)
                _meet(self.points, order[::step].copy(), queries, every, len(self), found)
            return

        def meet(curve: Curve, seed: int, own: slice) -> None:
            order = np.ascontiguousarray(curve.order[::step])
            for pose in (*poses[:2], *poses[2 + seed % max(1, len(poses) - 2) :][:1]):
                _meet(self.points, order, pose, curve.places(pose, own), width, found)

        share = -(-size // min(self.threads, asked * width // _WORTH_THREADS + 1))
        shares = [slice(start, start + share) for start in range(0, size, share)]
        with ThreadPoolExecutor(len(shares)) as threads:
            running: Iterator[None] = iter(())
            for seed in seeds:
                if len(self) > _ROOMY:
                    list(running)
                task = partial(meet, self._curve(seed), seed)
                list(running)
                running = threads.map(task, shares)
                del task
            list(running)

    def _curve(self, seed: int) -> Curve:
        if seed not in self._latest:
            self._latest.clear()
            self._latest[seed] = Curve.through(self.points, self.left_out, self._ranks, seed)
        return self._latest[seed]

    @cached_property
    def _ranks(self) -> Array:
        return ranks_of(self.points)


def _meet(
    points: Array, order: Array, queries: Array, places: Array, width: int, found: Neighbours
) -> None:
    """Each query meets the `width` points about its place in the order."""
    masks, starts = (index_bits(points), index_bits(queries)), np.empty(len(places), np.int64)
    width = min(width, len(order))
    _compare(points, order, queries, places, *masks, width, starts, found.squares, found.points)


@kernel()
def _compare(
    points: Array,
    order: Array,
    queries: Array,
    places: Array,
    point_bits: np.uint64,
    query_bits: np.uint64,
    width: int,
    starts: Array,
    squares: Array,
    nearest: Array,
) -> None:
    count, size, at, fetched = squares.shape[1], points.shape[1], 0, 0
    for index in range(-_AHEAD, len(places)):
        if index + _AHEAD < len(places):
            place = places[np.uint64(index + _AHEAD)]
            while at < len(order) and order[np.uint64(at)] < place:
                at += 1
            start, coming = at - width // 2, np.int64(place & query_bits)
            start = len(order) - width if start > len(order) - width else start
            starts[index + _AHEAD] = start = 0 if start < 0 else start
            prefetch(queries, coming * size)
            prefetch(squares, coming * count)
            prefetch(nearest, coming * count)
            fetched = start if start > fetched else fetched
            while fetched < start + width:
                prefetch(points, np.int64(order[np.uint64(fetched)] & point_bits) * size)
                fetched += 1
        if index < 0:
            continue
        query, step = places[index] & query_bits, starts[index]
        worst, there, stop = squares[query, count - 1], np.int64(query) * size, step + width
        while step < stop:
            point, square, step = np.int64(order[np.uint64(step)] & point_bits), 0, step + 1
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
            while slot < count - 1 and nearest[query, np.uint64(slot)] != point:
                slot += 1
            if total >= squares[query, slot]:
                continue
            rank = np.uint64(slot)
            while rank and squares[query, rank - _ONE] > total:
                squares[query, rank] = squares[query, rank - _ONE]
                nearest[query, rank] = nearest[query, rank - _ONE]
                rank -= _ONE
            squares[query, rank], nearest[query, rank] = total, point
            worst = squares[query, count - 1]
