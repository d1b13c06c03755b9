"""A sample is a near copy when it is far closer to an earlier one than its other neighbours are."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from datacheck.arrays import Array
from datacheck.scan.near.neighbours import Neighbours, Pool
from datacheck.scan.runner import Scan
from datacheck.scan.split import within
from datacheck.sources.block import Block

NEIGHBOURS, MANY_NEIGHBOURS, FEWEST_POINTS = 32, 128, 4
#: The neighbour that serves as a yardstick comes after this many, which may all be copies.
MOST_COPIES, _POINTS_PER_COPY = 11, 40
_PILOTS, _CROWD_RATIO = 32, 0.25
_FEWEST_FOR_PROOF, _CLASS_SIZE = 200, 4
#: How often clean data may show any match, and the share of the matches that may be false.
_FALSE_ALARMS, _FALSE_DISCOVERIES = 1e-3, 0.05


@dataclass(frozen=True)
class Matches:
    """Pairs of samples, numbered through all splits. A sample's closest partner comes first."""

    samples: Array
    partners: Array
    is_sure: bool

    @classmethod
    def none(cls) -> Matches:
        return cls(np.zeros(0, np.int64), np.zeros(0, np.int64), False)

    @classmethod
    def of(cls, samples: Array, neighbours: Array, is_copy: Array, is_sure: Any) -> Matches:
        """From a row of neighbours for each sample."""
        rows, ranks = np.nonzero(is_copy)
        return cls(samples[rows], neighbours[rows, ranks].astype(np.int64), bool(is_sure))

    @classmethod
    def joined(cls, parts: list[Matches]) -> Matches:
        pairs = np.hstack([[part.samples, part.partners] for part in parts])
        samples, partners = pairs[:, pairs[0].argsort(kind="stable")]
        return cls(samples, partners, any(part.is_sure for part in parts))

    def unless_a_class(self) -> Matches:
        """One or two knots of many samples are rare classes, where copying would leave more."""
        _, firsts, sizes = np.unique(self.samples, return_index=True, return_counts=True)
        if not len(firsts) or sizes.min() < _CLASS_SIZE:
            return self
        knots = np.unique(np.minimum.reduceat(self.partners, firsts))
        return self if len(knots) > 2 else self.none()


@dataclass(frozen=True)
class Surroundings:
    """How the neighbours of each query thin out, beyond those that may be its copies.

    That is measured over the usual neighbours, and over all, which may reach past a cluster's edge.
    """

    rank: int
    yardstick: Array
    spacings: Array  #: how many were seen; each is exponential, at the rate of the local dimension
    spread: Array  #: their sum

    @classmethod
    def of(cls, distances: Array, points: int, is_crowded: bool = False) -> Surroundings:
        most = MANY_NEIGHBOURS // 3 if is_crowded else MOST_COPIES
        rank = min(max(1, points // _POINTS_PER_COPY), most)
        with np.errstate(invalid="ignore"):
            steps = np.diff(np.log(distances[:, rank:]), axis=1)
        is_seen = np.isfinite(steps)
        steps = np.where(is_seen, steps, 0) * np.arange(rank + 1, distances.shape[1])
        ends = [None] if is_crowded else [NEIGHBOURS - rank - 1, None]
        spacings, spread = (
            np.column_stack([each[:, :end].sum(axis=1) for end in ends])
            for each in (is_seen, steps)
        )
        return cls(rank, distances[:, rank], spacings, spread + 1e-9)

    def __getitem__(self, queries: Array) -> Surroundings:
        parts = self.yardstick, self.spacings, self.spread
        return Surroundings(self.rank, *(part[queries] for part in parts))

    def chance(self, ratios: Array, dimensions: Array | int) -> Array:
        """Of a neighbour this close by luck, in data that has at most so many dimensions.

        Within a small ball, the share of points inside a radius r grows as r ** dimension.
        The dimension is Hill's estimate, with its uncertainty integrated out.
        """
        depth = -np.log(ratios.clip(1e-9, 1))
        estimated = np.exp(-(self.spacings * np.log1p(depth[:, None] / self.spread)).max(axis=1))
        return np.asarray(self.rank * np.maximum(estimated, np.exp(-depth * dimensions)))


def discoveries(chances: Array, tried: int) -> Array:
    """Flags what Benjamini and Hochberg's rule accepts, if clean data would hardly show any."""
    ordered = np.sort(chances)
    rates = ordered * tried / np.arange(1, len(ordered) + 1)
    if not (rates <= _FALSE_ALARMS).any():
        return np.zeros(len(chances), bool)
    return np.asarray(chances <= ordered[rates <= _FALSE_DISCOVERIES].max())


def has_crowds(pool: Pool, poses: list[Array], seeds: range = range(6)) -> bool:
    """Whether most queries have so many copies that a yardstick lies beyond the usual rank."""
    if len(pool) < MOST_COPIES * _POINTS_PER_COPY:
        return False
    pilots = [pose[:: len(pose) // _PILOTS + 1].copy() for pose in poses]
    found = Neighbours.none(len(pilots[0]), MANY_NEIGHBOURS)
    pool.search(pilots, found, seeds, 12 * MANY_NEIGHBOURS // len(seeds))
    distances = found.distances + 1
    yardstick = Surroundings.of(distances, len(pool), is_crowded=True).yardstick
    ratios = distances[:, MOST_COPIES // 2] / yardstick
    return bool(np.median(ratios) < _CROWD_RATIO)


def are_many(count: int, tried: int) -> bool:
    """A catalogue holds a few look-alikes that nobody copied, but not one in two hundred."""
    return bool(count >= max(3, tried / 200))


@dataclass(frozen=True)
class Sides:
    """One split against all before it, less the exact copies, which another check reports."""

    scan: Scan
    span: range
    repeated: Array  #: earlier samples that equal a yet earlier one
    is_asked: Array  #: for each sample of the span

    @classmethod
    def of(cls, scan: Scan, span: range) -> Sides:
        repeats, is_asked = scan.repeats, np.ones(len(span), bool)
        exact = np.append(repeats.samples[repeats.firsts < span.start], repeats.excused)
        is_asked[exact[within(exact, span)] - span.start] = False
        is_repeated = (repeats.samples != repeats.firsts) & (repeats.samples < span.start)
        return cls(scan, span, repeats.samples[is_repeated], is_asked)

    def are_convincing(self, matches: int, tried: int) -> bool:
        """Among few samples, the members of a tight class cannot be told from copies."""
        return self.span.start >= _FEWEST_FOR_PROOF and are_many(matches, tried)


def read_again(scan: Scan, samples: Array, look: Callable[[Block], Array]) -> Array:
    """`look` gets blocks of these samples alone, and gives a row for each."""
    distinct, again = np.unique(samples, return_inverse=True)
    parts = [part for _, part in scan.revisit(lambda block, at: look(block.take(at)), distinct)]
    return np.asarray(np.concatenate(parts)[again.reshape(samples.shape)])
