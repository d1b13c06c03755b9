"""The scan's exact statistics for many features side by side, to judge them all at once."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod

import numpy as np

from datacheck.arrays import Array
from datacheck.scan.cells.feature import Feature
from datacheck.scan.cells.values import LANE, Values


def has_columns(feature: Feature) -> bool:
    """Whether each lane holds one number of a sample, as in a table's row."""
    return None not in feature.shape and prod(filter(None, feature.shape)) == len(
        feature.values.lanes
    )


@dataclass(frozen=True)
class Lanes:
    names: Array  #: of each lane's feature
    indices: Array  #: of each lane within its feature
    records: Array

    @classmethod
    def of(cls, values: Mapping[str, Values]) -> Lanes:
        widths = np.array([len(each.lanes) for each in values.values()], np.int64)
        # np.concatenate would compare the record types of every pair.
        joined = b"".join(each.lanes.tobytes() for each in values.values())
        return cls(
            np.array(list(values), object).repeat(widths),
            np.arange(widths.sum()) - (widths.cumsum() - widths).repeat(widths),
            np.frombuffer(joined, LANE),
        )

    @property
    def count(self) -> Array:
        return np.asarray(np.maximum(1, self.records["count"]))

    @property
    def low(self) -> Array:
        return self.records["ends"][:, 0, 0]

    @property
    def high(self) -> Array:
        return -self.records["ends"][:, 1, 0]

    @property
    def mean(self) -> Array:
        return self.records["mean"]

    @property
    def deviation(self) -> Array:
        return np.asarray(np.sqrt(self.records["squares"] / self.count))

    @property
    def share_at_low(self) -> Array:
        return np.asarray(self.records["end_counts"][:, 0, 0] / self.count)

    @property
    def is_binary(self) -> Array:
        return np.asarray((self.records["ends"][:, 0, 1] == self.high) & (self.low < self.high))
