"""The classes of a label, whether it is written as numbers, text, one-hot, soft or multi-hot."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from math import prod

import numpy as np

from datacheck.arrays import Array
from datacheck.scan.cells.feature import hashes_of
from datacheck.scan.reference import numbers_of
from datacheck.sources.block import Block, Column

Class = int | str
_MOST_CLASSES, _LONGEST_NAME = 4096, 100
_ROUNDING = 0.02


@dataclass(frozen=True)
class Classes:
    counts: Counter[Class]
    is_several: bool = False  #: a sample may have more than one

    @classmethod
    def of(cls, block: Block, names: list[str]) -> Classes | None:
        """None if the label's columns do not hold classes."""
        if (found := _members(block, names)) is None:
            return None
        samples, codes, classes = found
        counts = np.bincount(codes, minlength=len(classes)).tolist()
        is_several = bool((samples[1:] == samples[:-1]).any())
        return cls(+Counter(dict(zip(classes, counts, strict=True))), is_several)

    @classmethod
    def merged(cls, runs: Iterable[Classes | None]) -> Classes | None:
        counts: Counter[Class] = Counter()
        is_several = False
        for run in runs:
            if run is None or len(counts) > _MOST_CLASSES:
                return None
            counts.update(run.counts)
            is_several |= run.is_several
        return cls(counts, is_several) if len(counts) <= _MOST_CLASSES else None


def samples_of(block: Block, names: list[str], wanted: set[Class]) -> Array:
    """The samples that have any of these classes."""
    if (found := _members(block, names)) is None:
        return np.zeros(0, np.int64)
    samples, codes, classes = found
    return np.unique(samples[np.array([each in wanted for each in classes], bool)[codes]])


def _members(block: Block, names: list[str]) -> tuple[Array, Array, list[Class]] | None:
    """Pairs of a sample and a place among the classes, and the classes."""
    columns = [block.columns[name] for name in names if name in block.columns]
    if all(each.missing is not None and each.missing.all() for each in columns):
        return np.zeros(0, np.int64), np.zeros(0, np.int64), []
    if len(columns) == 1 and columns[0].is_text:
        return _named(columns[0])
    if any(each.kind != "number" or each.offsets is not None for each in columns):
        return None
    if any(max(shape, default=1) < prod(shape) for shape in (c.values.shape[1:] for c in columns)):
        return None
    cells = np.hstack([numbers_of(each).reshape(block.size, -1) for each in columns])
    return _numbered(cells[:, 0]) if cells.shape[1] == 1 else _marked(cells)


def _named(column: Column) -> tuple[Array, Array, list[Class]] | None:
    if np.diff(column.bounds).max() > _LONGEST_NAME:
        return None
    hashes = hashes_of(column)
    samples = np.flatnonzero(hashes)
    distinct = np.unique(hashes[samples], return_counts=True)[0]
    if len(distinct) > _MOST_CLASSES:
        return None
    codes, examples = distinct.searchsorted(hashes[samples]), np.zeros(len(distinct), np.int64)
    examples[codes] = samples
    names = (column.sample(each).tobytes() for each in examples.tolist())
    return samples, codes, [name.decode(errors="backslashreplace") for name in names]


def _numbered(values: Array) -> tuple[Array, Array, list[Class]] | None:
    samples = np.flatnonzero(np.isfinite(values))
    values = values[samples]
    if (values != np.floor(values)).any():
        return None
    low, high = values.min(initial=0), values.max(initial=0)
    if high - low < 256:
        return samples, (values - low).astype(np.int64), list(range(int(low), int(high) + 1))
    distinct = np.unique(values, return_counts=True)[0]
    if len(distinct) > _MOST_CLASSES:
        return None
    return samples, distinct.searchsorted(values), list(map(int, distinct.tolist()))


def _marked(rows: Array) -> tuple[Array, Array, list[Class]] | None:
    rows = np.nan_to_num(rows)
    marks = rows == 1
    if (is_soft := np.count_nonzero(marks, axis=1) < np.count_nonzero(rows, axis=1)).any():
        soft = rows[is_soft]
        if soft.min() < 0 or soft.max() > 1 or np.abs(soft.sum(axis=1) - 1).max() > _ROUNDING:
            return None
        marks[is_soft] = np.arange(rows.shape[1]) == soft.argmax(axis=1)[:, None]
    samples, codes = marks.nonzero()
    return samples, codes, list(range(rows.shape[1]))
