"""A block's columns as pandas holds them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from datacheck.arrays import Array
from datacheck.rules.declared import Field
from datacheck.scan.cells.feature import void_cells
from datacheck.scan.cells.text import hash_text
from datacheck.sources.block import Block, Column


@dataclass
class Cells:
    """One feature's cells in a row, whatever its shape. A cell is known by its place in the row."""

    column: Column
    field: Field | None = None

    @classmethod
    def of(cls, block: Block, name: str, field: Field | None = None) -> Cells:
        absent = Column(np.zeros(block.size), missing=np.ones(block.size, bool))
        return cls(block.columns.get(name, absent), field)

    @property
    def is_scalar(self) -> bool:
        return self.column.shape in ((), (1,))

    @cached_property
    def raw(self) -> Any:
        column = self.column
        if column.is_text:
            return _text(column)
        values = column.values.reshape(-1)
        # pandas can look up neither half floats nor bytes in another order.
        dtype = np.dtype("f4") if values.dtype == np.float16 else values.dtype.newbyteorder("=")
        return pd.Series(values.astype(dtype, copy=False), copy=False)

    @cached_property
    def gaps(self) -> Array:
        column = self.column
        if not column.is_text:
            gaps = self.raw.isna().to_numpy()
            for more in (column.mask, None if column.missing is None else void_cells(column)):
                gaps = gaps if more is None else gaps | more.reshape(-1)
            return np.asarray(gaps)
        gaps = hash_text(column)[1]
        if self.field and gaps.any():
            gaps &= ~self.raw.isin(self.field.words).to_numpy()
        return gaps if column.missing is None else gaps | column.missing

    @cached_property
    def _read(self) -> tuple[Any, Array]:
        values = self.raw[~self.gaps] if self.gaps.any() else self.raw
        return self.field.dtype.read(values) if self.field else (values, np.empty(0, np.int64))

    @property
    def present(self) -> Any:
        return self._read[0]

    @property
    def misfits(self) -> Array:
        return self._read[1]

    @property
    def full(self) -> Any:
        """With a null at each gap."""
        if len(self.present) == len(self.raw):
            return self.present
        kind = self.present.dtype.kind
        is_long = kind in "iu" and (self.present.abs() >= 2**53).any()
        exact = self.present.convert_dtypes() if kind == "b" or is_long else self.present
        return exact.reindex(self.raw.index)

    @property
    def by_sample(self) -> Any:
        """A table's column, in which a tensor is an array."""
        if self.column.shape == ():
            return self.full
        column, rows = self.column, np.full(len(self.column), None, object)
        cells = self.full.to_numpy().reshape(column.values.shape)
        filled = replace(column, values=cells, mask=None)
        for row in range(len(rows)):
            if column.missing is None or not column.missing[row]:
                rows[row] = filled.sample(row)
        return pd.Series(rows)

    def samples(self, places: Array) -> Array:
        if self.is_scalar:
            return places
        return np.unique(self.column.bounds.searchsorted(places, "right") - 1)

    def cell(self, place: int) -> tuple[int, ...]:
        """Within its sample."""
        if self.is_scalar:
            return ()
        [sample] = self.samples(np.array([place]))
        shape = self.column.sample(sample).shape
        return tuple(map(int, np.unravel_index(place - self.column.bounds[sample], shape)))


def joined(blocks: Sequence[Block]) -> Block:
    columns = {}
    for name in dict.fromkeys(name for block in blocks for name in block.columns):
        parts = [Cells.of(block, name).column for block in blocks]
        is_void = [part.missing is not None and part.missing.all() for part in parts]
        filled = [part for part, void in zip(parts, is_void, strict=True) if not void] or parts
        if len({part.kind for part in filled}) > 1:
            raise TypeError(f"the files do not agree on the type of {name}")
        # A part with no value has no type of its own, and borrows one.
        like = filled[0]
        parts = [
            replace(like.take(np.zeros(len(part), int)), missing=part.missing) if void else part
            for part, void in zip(parts, is_void, strict=True)
        ]
        columns[name] = Column.concat(parts)
    return Block(columns, sum(block.size for block in blocks))


def _text(column: Column) -> Any:
    arrays = (column.bounds.astype(np.int64), np.ascontiguousarray(column.values))
    text = pa.Array.from_buffers(pa.large_binary(), len(column), [None, *map(pa.py_buffer, arrays)])
    try:
        return text.cast(pa.large_string()).to_pandas()
    except pa.ArrowInvalid:
        return pd.Series([each.decode(errors="backslashreplace") for each in text.to_pylist()])
