"""A fair draw of distinct samples, for the judgements that need whole samples side by side.

The draw keeps the samples with the smallest hashes, so it depends on the data alone.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import prod

import numpy as np

from datacheck.arrays import Array
from datacheck.scan.cells.feature import void_cells
from datacheck.scan.plan import Plan
from datacheck.sources.block import Block, Column

_MOST_SAMPLES, _MOST_CELLS, _WIDEST_FEATURE = 2048, 1 << 21, 1 << 15


@dataclass(frozen=True)
class Layout:
    """Where each feature lies when samples are the rows of one float64 matrix.

    What is masked or missing is NaN. Text, and a large or ragged tensor, is one cell with a code.
    """

    spans: dict[str, slice]
    coded: frozenset[str]
    width: int

    @classmethod
    def of(cls, plan: Plan) -> Layout:
        spans, coded, width = {}, set(), 0
        for name, trait in plan.traits.items():
            cells = prod(axis or 0 for axis in trait.shape)
            if trait.kind == "text" or not 0 < cells <= _WIDEST_FEATURE:
                coded.add(name)
            spans[name] = slice(width, width := width + (1 if name in coded else cells))
        return cls(spans, frozenset(coded), width)

    def matrix(self, block: Block, samples: Array, hashes: Mapping[str, Array]) -> Array:
        """`hashes` has each coded feature's hashes for these samples."""
        matrix = np.full((len(samples), self.width), np.nan)
        for name, span in self.spans.items():
            if name in self.coded and name in hashes:
                matrix[:, span.start] = np.where(hashes[name], hashes[name] >> 11, np.nan)
            elif (column := block.columns.get(name)) is not None:
                _place(column, samples, matrix[:, span])
        return matrix


def numbers_of(column: Column) -> Array:
    """The column's values as float64, with NaN for what is masked or missing."""
    if column.kind == "time":
        cells = (column.values - np.datetime64(0, "us")) / np.timedelta64(1, "us")
    else:
        cells = column.values.astype(np.float64)
    for blank in (column.mask, None if column.missing is None else void_cells(column)):
        if blank is not None:
            cells[blank] = np.nan
    return np.asarray(cells)


def _place(column: Column, samples: Array, rows: Array) -> None:
    is_plain = column.mask is None and column.missing is None and column.kind == "number"
    if is_plain and column.offsets is None and column.values.ndim == rows.shape[1] == 1:
        rows[:, 0] = column.values[samples]
        return
    column = column.take(samples)
    if column.offsets is not None:
        fits = np.flatnonzero(np.diff(column.offsets) == rows.shape[1])
        rows[fits] = numbers_of(column.take(fits)).reshape(len(fits), rows.shape[1])
    elif column.values.size == rows.size:
        rows[:] = numbers_of(column).reshape(rows.shape)


@dataclass
class Reference:
    layout: Layout
    cutoff: np.uint64 = field(default=np.uint64(2**64 - 1))  #: no larger hash can be drawn any more
    _drawn: dict[int, tuple[int, Array]] = field(default_factory=dict)

    def add(self, block: Block, hashes: Mapping[str, Array], totals: Array, offset: int) -> None:
        candidates = np.flatnonzero(totals <= self.cutoff)
        if len(candidates) > 4 * self._size:
            smallest = np.sort(totals[candidates])
            distinct = smallest[1:][smallest[1:] != smallest[:-1]]
            candidates = candidates[
                totals[candidates] <= distinct[: self._size].max(initial=smallest[0])
            ]
        keys, firsts = np.unique(totals[candidates], return_index=True)
        keys, samples = keys[: self._size].tolist(), candidates[firsts[: self._size]]
        if keys:
            rows = self.layout.matrix(
                block,
                samples,
                {name: hashes[name][samples] for name in self.layout.coded & hashes.keys()},
            )
            for key, sample, row in zip(keys, samples.tolist(), rows, strict=True):
                self._drawn.setdefault(key, (sample + offset, row.copy()))
            self._trim()

    def extend(self, later: Reference, offset: int) -> None:
        for key, (sample, row) in later._drawn.items():
            self._drawn.setdefault(key, (sample + offset, row))
        self._trim()

    @property
    def samples(self) -> Array:
        return np.array([self._drawn[key][0] for key in sorted(self._drawn)], np.int64)

    @property
    def matrix(self) -> Array:
        rows = [self._drawn[key][1] for key in sorted(self._drawn)]
        return np.array(rows).reshape(len(rows), self.layout.width)

    def cells(self, name: str, most: int = _MOST_SAMPLES) -> Array:
        """One feature's part of the matrix's first rows, which are a fair draw too."""
        span = self.layout.spans[name]
        rows = [self._drawn[key][1][span] for key in sorted(self._drawn)[:most]]
        return np.array(rows).reshape(len(rows), span.stop - span.start)

    @property
    def _size(self) -> int:
        return max(16, min(_MOST_SAMPLES, _MOST_CELLS // max(1, self.layout.width)))

    def _trim(self) -> None:
        if len(self._drawn) > self._size:
            keys = sorted(self._drawn)
            for key in keys[self._size :]:
                del self._drawn[key]
            self.cutoff = np.uint64(keys[self._size - 1])
