"""An exact count of bad cells, with the samples that hold them."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from datacheck.arrays import Array
from datacheck.sources.block import Column


@dataclass
class Tally:
    count: int = 0
    first_cell: tuple[int, ...] = ()  #: within the first sample
    runs: list[Array] = field(default_factory=list)

    @classmethod
    def of_samples(cls, samples: Array) -> Tally:
        return cls(len(samples), (), [samples] if len(samples) else [])

    @classmethod
    def of_cells(cls, flags: Array, column: Column) -> Tally:
        """From one flag for each of the column's values."""
        flags, bounds = flags.reshape(-1), column.bounds
        if not (count := int(np.count_nonzero(flags))):
            return cls()
        filled = np.flatnonzero(np.diff(bounds))
        samples = filled[np.logical_or.reduceat(flags, bounds[filled])]
        shape = column.sample(samples[0]).shape
        cell = np.unravel_index(flags.argmax() - bounds[samples[0]], shape)
        return cls(count, tuple(map(int, cell)), [samples])

    def extend(self, later: Tally, offset: int) -> None:
        if not self.count:
            self.first_cell = later.first_cell
        self.count += later.count
        self.runs += [run + offset for run in later.runs]

    @property
    def samples(self) -> Array:
        return np.concatenate([np.empty(0, np.int64), *self.runs])
