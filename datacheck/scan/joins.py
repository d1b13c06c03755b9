"""Joins on 64-bit keys, one partition of the keys at a time."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from datacheck.arrays import Array


@dataclass(frozen=True)
class Keyed:
    """Rows to join, any number of them for each sample. A check's `measure` may return these."""

    size: int  #: how many samples the rows were taken from
    keys: Array  #: uint64, well mixed
    samples: Array  #: int64, counted from the first of those samples
    notes: Array  #: anything else about the row, such as a position

    @classmethod
    def concat(cls, runs: Iterable[Keyed]) -> Keyed:
        size, parts = 0, []
        for run in runs:
            if len(run.keys):
                parts.append((run.keys, run.samples + size, run.notes))
            size += run.size
        parts = parts or [(np.zeros(0, np.uint64), np.zeros(0, np.int64), np.zeros(0, np.int64))]
        return cls(size, *map(np.concatenate, zip(*parts, strict=True)))

    def recurring(self) -> Keyed:
        """The rows whose key is not alone, by key and then in their own order."""
        ordered = np.sort(self.keys)
        repeated = ordered[1:][ordered[1:] == ordered[:-1]]
        # A sieve on the low bits leaves few rows to sort along with their numbers.
        sieve = np.zeros(1 << 22, bool)
        sieve[repeated & (len(sieve) - 1)] = True
        rows = np.flatnonzero(sieve[self.keys.view(np.int64) & (len(sieve) - 1)])
        rows = rows[np.argsort(self.keys[rows], kind="stable")]
        same = self.keys[rows[1:]] == self.keys[rows[:-1]]
        rows = rows[(np.append(same, False) | np.append(False, same))[: len(rows)]]
        return Keyed(self.size, self.keys[rows], self.samples[rows], self.notes[rows])
