"""How unlikely a sample is to recur by chance, in bits, if its cells were independent."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from datacheck.arrays import Array, kernel
from datacheck.scan.cells.feature import hashes_of
from datacheck.scan.exact.blank import changes, distinct, nearly_blank, plain_limit
from datacheck.scan.plan import Plan
from datacheck.scan.reference import Layout, numbers_of
from datacheck.sources.block import Block, Column

#: Stands for NaN, so that two gaps compare as equal.
_GAP = -1.2345e300
BITS_PER_LETTER = 1.5
_BITS_PER_MEASUREMENT = 20.0
_BACKGROUND_SHARE, _BACKGROUND_SAMPLES = 0.25, 8
_FALSE_DISCOVERIES = 0.05


def is_unlikely(bits: Array, pool: int) -> Array:
    """Whether chance would seldom put a twin of each sample among `pool` others."""
    return np.asarray(bits >= np.log2(max(1, pool) / _FALSE_DISCOVERIES))


def beyond_chance(bits: Array, tried: int, pool: int) -> bool:
    """Whether so many twins, among `tried` samples, are too many (Benjamini and Hochberg)."""
    chances = pool * np.exp2(np.sort(-bits))
    return bool((chances <= _FALSE_DISCOVERIES * np.arange(1, len(bits) + 1) / tried).any())


class Chance:
    """A cell either has its commonest value or another one, and each has a price in bits."""

    def __init__(self, reference: Array, layout: Layout, plan: Plan, names: Iterable[str]) -> None:
        """`reference` holds distinct samples, and is taken over. Only the named features count."""
        self._layout, self._plan = layout, plan
        self._names = [name for name in names if name in layout.spans]
        self._reference = _with_gaps(reference)
        size = len(reference)

        ordered = self._reference.T.copy()
        ordered.sort(axis=1)
        counts = np.empty((4, layout.width), np.int64)
        _count_equals(ordered, counts)
        values, pairs, repeats, last_common = counts
        commonest = ordered[np.arange(layout.width), last_common]
        other_pairs = 2 * pairs - repeats * (repeats + 1.0)
        others = size - np.where(repeats, repeats + 1, 0)

        self._common = np.where(repeats, commonest, np.nan)
        self._common_bits = np.log2(max(1, size - 1) / np.maximum(1, repeats))
        # The zeros of a one-hot code follow from its one, so they are no further coincidence.
        self._common_bits[values == 2] = 0
        self._other_bits = np.log2((others + 1.0) * size / (other_pairs + 1))
        # A few samples cannot show how rare a value is, but its many digits can.
        is_measured = (repeats == 0) & _has_many_digits(ordered[:, :64]).any(axis=1)
        self._other_bits[is_measured] = self._other_bits[is_measured].clip(_BITS_PER_MEASUREMENT)
        self._is_varied = 2 * values >= others
        is_background = (repeats >= _BACKGROUND_SHARE * size) & (size >= _BACKGROUND_SAMPLES)
        self._background = np.where(is_background, commonest, np.nan)
        self._is_used = np.zeros(layout.width, bool)
        for name in self._names:
            self._is_used[layout.spans[name]] = True
        # A lone number that recurs is only a common value: there is no coincidence to weigh.
        if np.count_nonzero(self._is_used & (values > 1)) == 1:
            self._other_bits[:] = self._common_bits[:] = 0
        self._pictures = [
            (cells, plain_limit(self._reference[:, cells], channels), channels)
            for cells, channels in self._cell_groups()
        ]

    def bits(self, block: Block, samples: Array) -> Array:
        """Zero for a nearly blank sample."""
        return np.asarray(self._price(block, samples)[1].sum(axis=1))

    def own_bits(self, block: Block, samples: Array) -> Array:
        """Only what a sample does not share with the most similar other one.

        Columns that go together, as a shop's do, are not independent evidence.
        """
        rows, prices = self._price(block, samples)
        own = prices.sum(axis=1)
        for index, (row, price) in enumerate(zip(rows, prices, strict=True)):
            differs = (self._reference != row) & self._is_used
            own[index] = (differs[differs.any(axis=1)] @ price).min(initial=own[index])
        return np.asarray(own)

    def _cell_groups(self) -> Iterable[tuple[Array | slice, int]]:
        """Each tensor, and the numeric scalars together, with the number of channels."""
        scalars = []
        for name in self._names:
            trait, span = self._plan.traits[name], self._layout.spans[name]
            if name in self._layout.coded or trait.kind != "number":
                continue
            if span.stop - span.start == 1:
                scalars.append(span.start)
            else:
                yield span, len(trait.scales) if len(trait.shape) > 1 else 1
        if scalars:
            yield np.array(scalars), 1

    def _price(self, block: Block, samples: Array) -> tuple[Array, Array]:
        coded = self._layout.coded.intersection(self._names, block.columns)
        columns = {name: block.columns[name].take(samples) for name in coded}
        hashes = {
            name: hashes_of(column, self._plan.salt(name)) for name, column in columns.items()
        }
        rows = _with_gaps(self._layout.matrix(block, samples, hashes))
        is_common = rows == self._common
        is_other = ~is_common & (rows != _GAP)
        prices = (is_common * self._common_bits + is_other * self._other_bits) * self._is_used

        for name, column in columns.items():
            cell, content = self._layout.spans[name].start, _content_bits(column)
            if self._is_varied[cell]:
                prices[:, cell] = np.maximum(prices[:, cell], content * is_other[:, cell])
            prices[content == 0, cell] = 0
        for cells, limit, channels in self._pictures:
            picture = rows[:, cells]
            foreground = np.where(picture == self._background[cells], 0, picture)
            blank = nearly_blank(picture, limit, channels)
            if limit > 0:
                blank |= nearly_blank(foreground, limit, channels)
            prices[:, cells] *= ~blank[:, None]
        return rows, prices


@kernel()
def _count_equals(ordered: Array, counts: Array) -> None:
    """For each sorted row: its distinct values, equal pairs, most repeats, and where those end."""
    for row in range(len(ordered)):
        values = pairs = repeats = last = earlier = 0
        for i in range(ordered.shape[1]):
            earlier = (earlier + 1) * (i > 0 and ordered[row, i] == ordered[row, i - 1])
            values += earlier == 0
            pairs += earlier
            if earlier > repeats:
                repeats, last = earlier, i
        counts[0, row], counts[1, row], counts[2, row], counts[3, row] = (
            values,
            pairs,
            repeats,
            last,
        )


def _with_gaps(cells: Array) -> Array:
    """In place."""
    np.copyto(cells, _GAP, where=np.isnan(cells))
    return cells


def _has_many_digits(values: Array) -> Array:
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(np.abs(values - values.round(3)) > 1e-6 * np.abs(values))


def _content_bits(column: Column) -> Array:
    """A modest guess at the information in each text, or large or ragged tensor."""
    lengths = np.diff(column.bounds)
    if column.is_text:
        return lengths * BITS_PER_LETTER
    last = column.shape[-1] if len(column.shape) > 1 else None
    channels = last if last and last <= 16 else 1
    bits = np.zeros(len(column))
    for length in np.unique(lengths[lengths > 0]).tolist():
        samples = np.flatnonzero(lengths == length)
        rows = _with_gaps(numbers_of(column.take(samples)))
        rows = rows.reshape(len(samples), length)
        is_measured = _has_many_digits(rows[:, :64]).all(axis=1)
        price = np.where(is_measured, _BITS_PER_MEASUREMENT, np.log2(distinct(rows[:, :4096]) + 1))
        blank = nearly_blank(rows, plain_limit(rows[:0], channels), channels)
        bits[samples] = (changes(rows, channels) + 1) * price * ~blank
    return bits
