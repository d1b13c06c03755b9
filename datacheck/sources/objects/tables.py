"""pandas, polars and Arrow tables. A series or an array is a table of one column."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from datacheck.arrays import Array
from datacheck.options import Options
from datacheck.sources.block import Block, Column
from datacheck.sources.source import Damage, Shard, Source

if TYPE_CHECKING:
    import pyarrow as pa

CLASSES = {
    "pandas": ("DataFrame", "Series"),
    "polars": ("DataFrame", "LazyFrame", "Series"),
    "pyarrow": ("Table", "RecordBatch", "Array", "ChunkedArray"),
}
UNNAMED = "x"
OPAQUE = "its cells are Python objects that are neither numbers, text nor arrays"


def accepts(data: object) -> bool:
    return _library(data) is not None


def read(data: Any, options: Options) -> Source:
    library = _library(data)
    if library == "pandas":
        return _read_pandas(data, options)
    return _read_polars(data) if library == "polars" else _read_arrow(data, options)


def _library(data: object) -> str | None:
    for library, names in CLASSES.items():
        if any(isinstance(data, getattr(sys.modules.get(library), name, ())) for name in names):
            return library
    return None


def _read_arrow(data: Any, options: Options) -> Source:
    import pyarrow as pa

    from datacheck.sources import arrow

    if isinstance(data, pa.Array | pa.ChunkedArray):
        data = pa.table([data], [UNNAMED])
    index = arrow.pandas_index(data.schema, options)
    shards: list[Shard] = [
        partial(arrow.blocks, data[rows], None, index, rows.start)
        for rows in _cuts(data, len(data))
    ]
    return Source("Arrow table", shards, passed_over=arrow.passed_over(data.schema, index))


def _read_polars(data: Any) -> Source:
    import polars as pl

    if isinstance(data, pl.Series):
        data = data.to_frame(data.name or UNNAMED)
    frame = data.lazy().collect()  # Once: a query may order its rows differently on every run.
    opaque = {name: OPAQUE for name, dtype in frame.schema.items() if dtype == pl.Object}
    # Arrow has no 128-bit integers, and text keeps every digit.
    wide = {name: pl.String for name, dtype in frame.schema.items() if "Int128" in str(dtype)}
    source = _read_arrow(frame.drop(list(opaque)).cast(wide).to_arrow(), Options())
    return replace(source, format="polars table", passed_over=source.passed_over | opaque)


def _read_pandas(data: Any, options: Options) -> Source:
    import pandas as pd
    import pyarrow as pa

    from datacheck.sources import arrow

    if isinstance(data, pd.Series):
        data = data.to_frame(UNNAMED if data.name is None else data.name)
    series = [column for _, column in data.items()]
    names = list(data.columns)
    passed_over = {}
    for level, name in enumerate(data.index.names):
        if name is None or name in names:
            continue
        if arrow.has_role(str(name), options):
            series.append(pd.Series(data.index.get_level_values(level)))
            names.append(name)
        else:
            passed_over[str(name)] = arrow.INDEX_REASON

    columns = dict(zip(arrow.distinct(names), map(_convert, series), strict=True))
    passed_over |= {name: OPAQUE for name, column in columns.items() if column is None}
    tensors = {name: column for name, column in columns.items() if isinstance(column, np.ndarray)}
    others = tensors.keys() | passed_over.keys()
    table = pa.table({name: column for name, column in columns.items() if name not in others})
    times = None
    if isinstance(data.index, pd.DatetimeIndex):
        times = (data.index.tz_convert(None) if data.index.tz else data.index).to_numpy()
    cells = sum(np.asarray(cell).size for column in tensors.values() for cell in column[:64])
    shards: list[Shard] = [
        partial(_pandas_blocks, table, tensors, times, rows)
        for rows in _cuts(table, len(data), 8 * cells / np.clip(len(data), 1, 64))
    ]
    passed_over |= arrow.passed_over(table.schema)
    return Source("pandas table", shards, passed_over=passed_over, original=data)


def _convert(series: Any) -> pa.Array | Array | None:
    """An Arrow array; else a NumPy array of what Arrow would change or refuse; else nothing."""
    import pandas as pd
    import pyarrow as pa

    dtype = series.dtype
    if isinstance(dtype, pd.SparseDtype):
        return _convert(series.sparse.to_dense())
    if isinstance(dtype, pd.PeriodDtype):
        return _convert(series.dt.to_timestamp())
    if isinstance(dtype, np.dtype) and dtype.kind in "biufc":
        values = series.to_numpy(dtype.newbyteorder("="))
        return values if dtype.kind == "c" or dtype.itemsize > 8 else pa.array(values)
    if dtype == np.dtype(object):
        missing, cells = series.isna().to_numpy(), series.dropna()
        kinds = set(map(type, cells))
        if kinds and kinds <= {np.ndarray, list, tuple}:
            with suppress(pa.ArrowException, OverflowError):  # `from_pandas` would hide NaN.
                return pa.array(series.to_numpy(), mask=missing, from_pandas=False)
        # Arrow takes only flat arrays, and would drop their masks.
        if kinds and all(map(_is_array_type, kinds)) and all(map(_is_tensor, cells)):
            return np.where(missing, np.array(None), series.to_numpy())
        if any(
            " at 0x" in str(cell) and not isinstance(cell, str | bytes) for cell in cells.head()
        ):
            return None  # As text they would be memory addresses.
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):  # Mixed types.
        text = series.astype(object).map(_encoded, na_action="ignore")
        return pa.array(text, pa.large_binary(), from_pandas=True)


def _encoded(cell: object) -> bytes:
    return str(cell).encode(errors="replace")


def _is_array_type(kind: type) -> bool:
    array = hasattr(kind, "__array__") or hasattr(kind, "__array_interface__")
    return (array and not issubclass(kind, np.generic)) or issubclass(kind, list | tuple)


def _is_tensor(cell: Any) -> bool:
    try:
        return np.asarray(cell).dtype.kind in "biufc"
    except ValueError:  # Lists of unequal lists.
        return False


def _pandas_blocks(
    table: pa.Table, tensors: dict[str, Array], times: Array | None, rows: slice
) -> Iterator[Block | Damage]:
    from datacheck.sources import arrow
    from datacheck.sources.arrow.images import decoded, stack

    columns = arrow.block(table[rows]).columns
    for name, cells in tensors.items():
        objects = cells.dtype == np.dtype(object)
        columns[name] = stack(list(cells[rows])) if objects else Column.of(cells[rows])
    block = Block(columns, rows.stop - rows.start, times=None if times is None else times[rows])
    return decoded(block, rows.start)


def _cuts(table: pa.Table, rows: int, more_row_bytes: float = 0) -> list[slice]:
    from datacheck.sources import arrow

    step = arrow.rows_per_block(table.nbytes / max(rows, 1) + more_row_bytes, table.num_columns)
    return [slice(start, min(start + step, rows)) for start in range(0, rows, step)]
