"""Replay the order in which training reads a split, and measure how alike its batches are."""

from __future__ import annotations

import heapq
from dataclasses import dataclass

import numpy as np

from datacheck.arrays import Array, kernel
from datacheck.scan.cells.samples import PROFILE
from datacheck.scan.summary import Samples

_CLASS_BITS = 16


def interleaved(file_starts: list[int], size: int, cycle: int) -> Array:
    """A sample in turn from each of `cycle` open files. A new file takes an ended one's turn."""
    turns = np.empty(size, np.int64)
    free = list(range(cycle))
    for start, stop in zip(file_starts, [*file_starts[1:], size], strict=True):
        turn = heapq.heappop(free)
        turns[start:stop] = turn + cycle * np.arange(stop - start)
        heapq.heappush(free, turn + cycle * (stop - start))
    return np.argsort(turns)


def buffered(order: Array, buffer: int) -> Array:
    """The order that comes out of a shuffle buffer such as tf.data's."""
    if buffer <= 1:
        return order
    order = order.copy()
    _shuffle(order, min(buffer, len(order)), np.random.default_rng(0).random(len(order)))
    return order


@kernel()
def _shuffle(order: Array, buffer: int, draws: Array) -> None:
    for i in range(len(order)):
        j = i + int(draws[i] * min(buffer, len(order) - i))
        order[i], order[j] = order[j], order[i]


@dataclass(frozen=True)
class Effect:
    """Batch size x variance of batch means / variance of samples: 1 in random order."""

    size: float
    significance: float  #: in standard deviations of what a random order gives
    is_label: bool
    summary: Array  #: a number per sample that shows it


class Summaries:
    """A few robust numbers for each sample, and its class."""

    def __init__(self, samples: Samples, only_label: bool = False) -> None:
        self._profiles = samples.profiles
        # A burst of outliers is not a correlated stream.
        some = self._profiles[:, :: len(samples.labels) // 8192 | 1]
        self._bounds = np.quantile(some, [0.01, 0.99], axis=1).astype(np.float32).T
        self._variances = [
            float(self._row(at).var()) if low < high else 0.0
            for at, (low, high) in enumerate(self._bounds)
        ]
        if only_label:
            self._variances[:PROFILE] = [0.0] * PROFILE
        self._classes = (samples.labels >> (64 - _CLASS_BITS)).astype(np.uint16)

    def _row(self, at: int, used: Array | slice = np.s_[:]) -> Array:
        """Made when needed, as a copy of every row would double the memory."""
        return np.asarray(self._profiles[at][used].clip(*self._bounds[at]))

    def effect(self, order: Array | None, batch_size: int) -> Effect:
        """The largest one, for samples read in this order, or as stored."""
        batches = len(self._classes) // batch_size
        used = slice(batches * batch_size) if order is None else order[: batches * batch_size]
        sizes = [
            batch_size * float(batch_means(self._row(at, used), batch_size).var(ddof=1)) / variance
            if variance > 0
            else 0.0
            for at, variance in enumerate(self._variances)
        ]
        classes = self._classes[used]
        pairs = len(classes) * (len(classes) - 1)
        anywhere = _equal_pairs(classes, len(classes)) / pairs
        if anywhere < 1:
            together = _equal_pairs(classes, batch_size) / (len(classes) * (batch_size - 1))
            likeness = (together - anywhere) / (1 - anywhere)
            sizes[PROFILE] = max(sizes[PROFILE], 1 + (batch_size - 1) * likeness)
        worst = int(np.argmax(sizes))
        # Under a random order the effect is chi-squared, and its cube root nearly normal.
        variance = 2 / (9 * (batches - 1))
        significance = (max(0, sizes[worst]) ** (1 / 3) - 1 + variance) / variance**0.5
        shown = self._row(worst) if self._variances[worst] else self._classes
        return Effect(min(sizes[worst], batch_size), significance, worst == PROFILE, shown)


def batch_means(values: Array, batch_size: int) -> Array:
    batches = values[: len(values) // batch_size * batch_size].reshape(-1, batch_size)
    return np.asarray(batches.mean(axis=1))


def _equal_pairs(classes: Array, run: int) -> int:
    """Ordered pairs of samples with the same class, within each run of this length."""
    return _count_pairs(classes, run, np.zeros(1 << _CLASS_BITS, np.int64))


@kernel()
def _count_pairs(classes: Array, run: int, counts: Array) -> int:
    pairs = 0
    for start in range(0, len(classes), run):
        for i in range(start, start + run):
            pairs += 2 * counts[classes[i]]
            counts[classes[i]] += 1
        for i in range(start, start + run):
            counts[classes[i]] = 0
    return pairs
