"""Joins on 64-bit keys, one partition of the keys at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

import numpy as np

from datacheck.arrays import Array

Result = TypeVar("Result")
#: A partition of this many rows is sorted in about 200 MB.
_PARTITION_ROWS = 3_000_000
_MOST_PARTITIONS = 1 << 16


@dataclass(frozen=True)
class Keyed:
    """Rows to join, any number of them for each sample. A check's `measure` may return these."""

    size: int  #: how many samples the rows were taken from
    keys: Array  #: uint64, well mixed
    samples: Array  #: counted from the first of those samples
    notes: Array  #: anything else about the row, such as a position

    @classmethod
    def concat(cls, runs: Iterable[tuple[int, Keyed]], dtype: type = np.int64) -> Keyed:
        """Each run comes with the number of its first sample."""
        runs = list(runs)
        if not runs:
            return cls(0, np.zeros(0, np.uint64), np.zeros(0, dtype), np.zeros(0, np.int64))
        filled = [(start, run) for start, run in runs if len(run.keys)] or runs[:1]
        keys = np.concatenate([run.keys for _, run in filled])
        samples: Array = np.empty(len(keys), dtype)
        at = 0
        for start, run in filled:
            own = samples[at : (at := at + len(run.keys))]
            np.add(run.samples, start, out=own, dtype=dtype, casting="unsafe")
        notes = np.concatenate([run.notes for _, run in filled])
        return cls(runs[-1][0] + runs[-1][1].size, keys, samples, notes)

    def take(self, rows: Array) -> Keyed:
        return Keyed(self.size, self.keys[rows], self.samples[rows], self.notes[rows])

    def partitioned(self, count: int) -> list[Keyed]:
        """By the keys' high bits, each in the rows' own order."""
        if count == 1:
            return [self]
        homes = ((self.keys >> 48) * count >> 16).astype(np.uint16)
        rows = np.argsort(homes, kind="stable")
        bounds = np.bincount(homes, minlength=count).cumsum().tolist()
        return [self.take(rows[start:stop]) for start, stop in pairwise([0, *bounds])]

    def recurring(self) -> Keyed:
        """The rows whose key is not alone, by key and then in their own order."""
        ordered = np.sort(self.keys)
        repeated = ordered[1:][ordered[1:] == ordered[:-1]]
        # A sieve on the low bits leaves few rows to sort along with their numbers.
        sieve = np.zeros(1 << 20, bool)
        sieve[repeated & (len(sieve) - 1)] = True
        rows = np.flatnonzero(sieve[self.keys.view(np.int64) & (len(sieve) - 1)])
        rows = rows[np.argsort(self.keys[rows])]
        is_new = np.diff(self.keys[rows], prepend=~self.keys[rows[:1]]) != 0
        # Two quick sorts take a third of the time of a stable one.
        rows = np.sort(is_new.cumsum() << 32 | rows) & 0xFFFFFFFF
        return self.take(rows[~(is_new & np.append(is_new[1:], True))])


#: Gives other keys to the rows, for a join that the scan could not foresee.
Rekey = Callable[[Keyed], Keyed]


def partition_count(rows: int, least: int = 1) -> int:
    return min(_MOST_PARTITIONS, max(least, -(-rows // _PARTITION_ROWS)))


def deal(rows: Keyed, rekey: Rekey | None, count: int) -> list[Keyed]:
    """The first half of a join, done for each shard."""
    return (rekey(rows) if rekey else rows).partitioned(count)


def meet(reduce: Callable[[Keyed], Result], starts: list[int], *pieces: Keyed) -> Result:
    """The second half, done for each partition. `starts` has each piece's first sample."""
    return reduce(Keyed.concat(zip(starts, pieces, strict=True)))
