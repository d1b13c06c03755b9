"""Z-order curves, bent at random. Points that are near mostly lie near on one as well."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from datacheck.arrays import Array, kernel

#: A curve is drawn from this many points and coordinates, and from so many bits of each.
_DRAWN, _COORDINATES, _BITS = 1024, 24, 12
_LAST = np.uint64(2**64 - 1)


@dataclass(frozen=True)
class Curve:
    coordinates: Array
    parts: Array  #: what each level of those coordinates adds to a point's key
    order: Array  #: the sorted keys of the points that it goes through

    @classmethod
    def through(cls, points: Array, left_out: Array, ranks: Array, seed: int) -> Curve:
        rng = np.random.default_rng(seed)
        chosen = rng.permutation(len(ranks))[:_COORDINATES].astype(np.uint64)
        bent = ranks[chosen] ** rng.uniform(0.7, 1.4, (len(chosen), 1))
        levels = (bent * (1 << _BITS)).astype(np.uint64)
        parts = np.zeros_like(levels)
        for depth in range(min(_BITS, 64 // len(chosen))):
            place = 63 - depth * len(chosen) - np.arange(len(chosen), dtype=np.uint64)
            parts |= (levels >> (_BITS - 1 - depth) & 1) << place[:, None]
        parts &= ~index_bits(points)
        order = _keys(points, slice(0, len(points)), chosen, parts)
        order[left_out] = _LAST
        order.sort()
        return cls(chosen, parts, order[: len(points) - len(left_out)])

    def places(self, queries: Array, own: slice) -> Array:
        """The sorted keys of some, which do not depend on how the queries are shared out."""
        places = _keys(queries, own, self.coordinates, self.parts & ~index_bits(queries))
        places.sort()
        return places


def index_bits(points: Array) -> np.uint64:
    """The low bits of a key hold its point's index."""
    return np.uint64((1 << len(points).bit_length()) - 1)


def ranks_of(points: Array) -> Array:
    """For each level of each coordinate, the share of the points below it.

    It is interpolated, so that a curve turns between common values and not upon them.
    """
    limits, ranks = np.iinfo(points.dtype), []
    levels = np.arange(limits.min, limits.max + 1, 1 << max(0, limits.bits - _BITS))
    for column in points[:: len(points) // _DRAWN + 1].T:
        values, counts = np.unique(column, return_counts=True)
        ranks.append(np.interp(levels, values, (counts.cumsum() - counts / 2) / len(column)))
    return np.array(ranks)


def _keys(points: Array, own: slice, coordinates: Array, parts: Array) -> Array:
    keys, bits = np.arange(*own.indices(len(points)), dtype=np.uint64), 8 * points.itemsize
    _add_parts(points[own], coordinates, parts, 1 << bits - 1, max(0, bits - _BITS), keys)
    return keys


@kernel()
def _add_parts(
    points: Array, coordinates: Array, parts: Array, half: int, shift: int, keys: Array
) -> None:
    """A coordinate at a time, over as many points as stay in the cache."""
    start = 0
    while start < len(keys):
        stop = start + 256 if start + 256 < len(keys) else len(keys)
        for j in range(len(coordinates)):
            coordinate = coordinates[j]
            for index in range(start, stop):
                i = np.uint64(index)
                keys[i] |= parts[j, np.uint64((points[i, coordinate] + half) >> shift)]
        start = stop
