"""Whole samples beside their labels: the scan's fair draw, or a second read where that is thin."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from datacheck.arrays import Array
from datacheck.scan.cells.feature import hashes_of
from datacheck.scan.cells.samples import PROFILE
from datacheck.scan.reference import Layout
from datacheck.scan.split import Split
from datacheck.sources.block import Block

_MOST_STRATA, _ENOUGH_VARIETY, _LOOKED_AT = 64, 100, 4096


@dataclass(frozen=True)
class Examples:
    """Labelled samples in random order, as the rows of a matrix."""

    samples: Array
    cells: Array

    @classmethod
    def drawn(cls, split: Split) -> Examples:
        samples, cells = split.reference.samples, split.reference.matrix
        kept = split.samples.labels[samples] != 0
        return cls(samples, cells) if kept.all() else cls(samples[kept], cells[kept])

    @classmethod
    def read(
        cls, split: Split, samples: Array, look: Callable[[Block, Array], Array] | None = None
    ) -> Examples:
        """`samples` ascend. By default the rows are laid out as the draw's."""
        look = look or partial(laid_out, split.reference.layout)
        cells = np.concatenate([rows for _, rows in split.revisit(look, samples)])
        order = np.random.default_rng(0).permutation(len(samples))
        return cls(samples[order], cells[order])

    def part(self, rows: Array | slice) -> Examples:
        return Examples(self.samples[rows], self.cells[rows])


def laid_out(layout: Layout, block: Block, places: Array) -> Array:
    coded = layout.coded & block.columns.keys()
    hashes = {name: hashes_of(block.columns[name].take(places)) for name in coded}
    return layout.matrix(block, places, hashes)


def variety(labels: Array) -> int:
    """How many samples lack the commonest label."""
    return len(labels) - int(np.unique(labels, return_counts=True)[1].max(initial=0))


def is_thin(split: Split, samples: Array) -> bool:
    """Whether the draw misses a rare class, or hides how often equal rows recur."""
    if len(samples) == split.size:
        return False
    rows = split.samples.everything[:: split.size // _LOOKED_AT | 1]
    if len(np.unique(rows, return_counts=True)[0]) < 0.8 * len(rows):
        return True
    own, labels = variety(split.samples.labels[samples]), split.samples.labels
    return own < min(_ENOUGH_VARIETY, len(samples) / 4) and variety(labels[labels != 0]) > 2 * own


def stratified(split: Split, most: int) -> Array:
    """Ascending labelled samples, with as many of each class as it has up to an equal share."""
    labels, rng = split.samples.labels, np.random.default_rng(0)
    classes = np.unique(labels[labels != 0], return_counts=True)[0]
    strata = [labels != 0] if len(classes) > _MOST_STRATA else (labels == each for each in classes)
    share = most if len(classes) > _MOST_STRATA else -(-most // len(classes))
    members = map(np.flatnonzero, strata)
    return np.sort(np.concatenate([rng.choice(m, min(share, len(m)), False) for m in members]))


def label_ranks(split: Split, samples: Array) -> Array:
    """Ranks by the label's profile, which keeps the order of a number. Ties share one."""
    _, index, counts = np.unique(split.samples.profiles[PROFILE, samples], False, True, True)
    return np.asarray((counts.cumsum() - counts / 2)[index])


def class_marks(labels: Array, most: int) -> Array:
    """A column for each class or, if they are more than `most`, for random halves of them."""
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) <= most:
        return np.asarray(codes[:, None] == np.arange(len(classes) == 2, len(classes)))
    if 2 * len(classes) > len(labels):
        return np.zeros((len(labels), 0), bool)
    return np.asarray(labels[:, None] >> np.arange(most, dtype=np.uint64) & 1 == 1)
