"""The one shape in which all data travels: a block of samples, held as named columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import prod
from typing import Any, Literal

import numpy as np

from datacheck.arrays import Array

#: A source aims for blocks of about this size, and never cuts a sample in two.
BLOCK_BYTES = 8 << 20

#: Text that stands for no value, once surrounding spaces are gone.
MISSING_SPELLINGS = (
    *("", "?", "NA", "N/A", "n/a", "#N/A", "<NA>"),
    *("NaN", "nan", "NaT", "null", "NULL", "\\N"),
)

#: Joins the strings of a sample that has several.
TEXT_SEPARATOR = b"\x1f"

Kind = Literal["number", "text", "time"]


@dataclass(frozen=True)
class Column:
    """One feature's values for the samples of a block.

    Samples of one shape are stacked in `values`. Otherwise the column is ragged: `values` is flat
    and sample `i` is `values[offsets[i]:offsets[i + 1]]`. Text is always ragged, as UTF-8 bytes.
    Numbers are of any real dtype, bool included. Times are datetime64.
    """

    values: Array
    offsets: Array | None = None  #: int64, from 0 to len(values)
    shapes: Array | None = None  #: (samples, axes), when ragged samples have several axes
    mask: Array | None = None  #: shaped like `values`, which keep what lies under it
    missing: Array | None = None  #: one bool per sample that has no value; its cells mean nothing
    is_text: bool = False
    tabular: bool = False  #: a table's scalar column, in which NaN is a way to write "missing"

    @classmethod
    def of(cls, array: Array) -> Column:
        """From a plain or masked array whose first axis runs over samples."""
        data = np.asarray(np.ma.getdata(array))
        mask = np.ma.getmaskarray(array) if np.ma.is_masked(array) else None
        if data.dtype.kind == "c":
            data = np.stack([data.real, data.imag], axis=-1)
            mask = None if mask is None else np.stack([mask, mask], axis=-1)
        if data.dtype.kind in "SUT":
            text = data if data.dtype.kind == "S" else np.strings.encode(data, "utf-8", "replace")
            rows = text.reshape(len(text), prod(text.shape[1:])).tolist()
            missing = None if mask is None else np.asarray(mask.reshape(len(mask), -1).any(axis=1))
            return replace(cls.text([TEXT_SEPARATOR.join(row) for row in rows]), missing=missing)
        if data.dtype.kind == "m":
            data = data / np.timedelta64(1, "s")
        return cls(data, mask=mask)

    @classmethod
    def stack(cls, samples: Sequence[Array]) -> Column:
        """From one array per sample, of any shapes."""
        return cls.concat([cls.of(np.asanyarray(sample)[None]) for sample in samples])

    @classmethod
    def text(cls, strings: Sequence[bytes]) -> Column:
        lengths = np.fromiter(map(len, strings), np.int64, len(strings))
        return cls(np.frombuffer(b"".join(strings), np.uint8), _offsets(lengths), is_text=True)

    @classmethod
    def concat(cls, parts: Sequence[Column]) -> Column:
        """Join columns of one kind. The result is ragged if their shapes differ."""
        first = parts[0]
        if len(parts) == 1:
            return first
        missing = _concat_flags([part.missing for part in parts], [(len(part),) for part in parts])
        offsets = shapes = None
        if all(part.offsets is None and part.shape == first.shape for part in parts):
            values = [part.values for part in parts]
            masks = [part.mask for part in parts]
        else:
            values = [part.values.reshape(-1) for part in parts]
            masks = [None if part.mask is None else part.mask.reshape(-1) for part in parts]
            offsets = _offsets(np.concatenate([np.diff(part.bounds) for part in parts]))
            if len(first.shape) > 1 and len({len(part.shape) for part in parts}) == 1:
                shapes = np.concatenate([part._sample_shapes() for part in parts])
        mask = _concat_flags(masks, [array.shape for array in values])
        return cls(
            np.concatenate(values), offsets, shapes, mask, missing, first.is_text, first.tabular
        )

    def __len__(self) -> int:
        return len(self.values) if self.offsets is None else len(self.offsets) - 1

    @property
    def kind(self) -> Kind:
        return "text" if self.is_text else "time" if self.values.dtype.kind == "M" else "number"

    @property
    def shape(self) -> tuple[int | None, ...]:
        """Of one sample, with None for an axis that varies. A text counts as a scalar."""
        if self.offsets is None:
            return self.values.shape[1:]
        if self.is_text:
            return ()
        if self.shapes is None:
            return (None,)
        return tuple(int(axis[0]) if len(set(axis)) == 1 else None for axis in self.shapes.T)

    @property
    def bounds(self) -> Array:
        """Where each sample starts among the flattened values, and where the last one ends."""
        if self.offsets is not None:
            return self.offsets
        return np.arange(len(self) + 1) * prod(self.values.shape[1:])

    def sample(self, index: int) -> Array:
        """One sample in its own shape, as a masked array if the column has a mask."""
        values = self.values if self.mask is None else np.ma.array(self.values, mask=self.mask)
        if self.offsets is None:
            return values[index, ...]
        cells = values[self.offsets[index] : self.offsets[index + 1]]
        return cells if self.shapes is None else cells.reshape(self.shapes[index])

    def take(self, samples: Array) -> Column:
        """A copy of the samples at these indices."""
        cells, offsets = samples, None
        if self.offsets is not None:
            lengths = self.offsets[samples + 1] - self.offsets[samples]
            offsets = _offsets(lengths)
            cells = np.repeat(self.offsets[samples] - offsets[:-1], lengths)
            cells += np.arange(offsets[-1])
        return self._select(samples, cells, offsets)

    def slice(self, start: int, stop: int) -> Column:
        """A view of consecutive samples."""
        samples = cells = slice(start, stop)
        offsets = None
        if self.offsets is not None:
            offsets = self.offsets[start : stop + 1] - self.offsets[start]
            cells = slice(self.offsets[start], self.offsets[start] + offsets[-1])
        return self._select(samples, cells, offsets)

    def _select(self, samples: Any, cells: Any, offsets: Array | None) -> Column:
        return replace(
            self,
            values=self.values[cells],
            offsets=offsets,
            shapes=None if self.shapes is None else self.shapes[samples],
            mask=None if self.mask is None else self.mask[cells],
            missing=None if self.missing is None else self.missing[samples],
        )

    def _sample_shapes(self) -> Array:
        if self.shapes is not None:
            return self.shapes
        return np.tile(self.values.shape[1:], (len(self), 1))


@dataclass(frozen=True)
class Block:
    """Consecutive samples. A feature that none of them has may be left out."""

    columns: dict[str, Column]
    size: int
    files: tuple[str, ...] = ()  #: the one file they came from, or one file per sample, or none
    #: Per sample, where time is not a feature (frames): datetime64, or a model's timedelta64.
    times: Array | None = None
    #: By feature that holds a radar's polar scans: a `radar.polar.Lowest` as a row for each sample.
    sweeps: dict[str, Array] = field(default_factory=dict)
    #: By stored column that was flattened into features: the samples in which it is null itself.
    nulls: dict[str, Array] = field(default_factory=dict)
    #: As a source's, for what shows only while reading, which may be in another process.
    passed_over: dict[str, str] = field(default_factory=dict)
    records: Array | None = None  #: the samples' numbers in their one file, if others lie between

    def slice(self, start: int, stop: int) -> Block:
        stop = min(stop, self.size)
        return Block(
            {name: column.slice(start, stop) for name, column in self.columns.items()},
            stop - start,
            self.files[start:stop] if len(self.files) > 1 else self.files,
            None if self.times is None else self.times[start:stop],
            {name: rows[start:stop] for name, rows in self.sweeps.items()},
            {name: flags[start:stop] for name, flags in self.nulls.items()},
            self.passed_over,
            None if self.records is None else self.records[start:stop],
        )

    def take(self, samples: Array) -> Block:
        """A copy of the samples at these indices."""
        return Block(
            {name: column.take(samples) for name, column in self.columns.items()},
            len(samples),
            tuple(self.files[at] for at in samples) if len(self.files) > 1 else self.files,
            None if self.times is None else self.times[samples],
            {name: rows[samples] for name, rows in self.sweeps.items()},
            {name: flags[samples] for name, flags in self.nulls.items()},
            self.passed_over,
            None if self.records is None else self.records[samples],
        )


def _offsets(lengths: Array) -> Array:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def _concat_flags(flags: Sequence[Array | None], shapes: Sequence[tuple[int, ...]]) -> Array | None:
    if all(part is None for part in flags):
        return None
    pairs = zip(flags, shapes, strict=True)
    return np.concatenate(
        [np.zeros(shape, bool) if part is None else part for part, shape in pairs]
    )
