"""Running statistics of the columns of a matrix that arrives in parts."""

import numpy as np

from datacheck.arrays import Array


class Moments:
    """Of finite values alone. A column with none has a mean of 0."""

    def __init__(self, width: int) -> None:
        self.count, self.mean, self._squares = np.zeros((3, width))
        self.low, self.high = np.full(width, np.inf), np.full(width, -np.inf)

    def add(self, rows: Array) -> None:
        # NumPy is slow to reduce many short rows, and quick along one long one.
        columns = np.ascontiguousarray(rows.reshape(-1, len(self.mean)).T, np.float64)
        finite = np.isfinite(columns)
        where = True if finite.all() else finite
        count = finite.sum(axis=1)
        mean = columns.sum(axis=1, where=where) / np.maximum(count, 1)
        self.low = np.minimum(self.low, columns.min(axis=1, where=where, initial=np.inf))
        self.high = np.maximum(self.high, columns.max(axis=1, where=where, initial=-np.inf))
        # Chan's formula: a sum of squares would lose the variance of values far from 0.
        shift, share = mean - self.mean, count / np.maximum(self.count + count, 1)
        self._squares += np.square(columns - mean[:, None]).sum(axis=1, where=where)
        self._squares += shift**2 * self.count * share
        self.mean += shift * share
        self.count += count

    @property
    def deviation(self) -> Array:
        """1 for a constant column, so that it can be divided by."""
        deviation = np.sqrt(self._squares / np.maximum(self.count, 1))
        return np.where(self.high > self.low, deviation, 1.0)
