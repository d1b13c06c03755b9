"""Data in the container of the schema's own library, which is what a user's own check expects."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from pandera.errors import ParserError

from datacheck.arrays import Array
from datacheck.rules.cells import Cells
from datacheck.rules.declared import Field
from datacheck.sources.block import Block


def pandas_frame(block: Block, fields: Mapping[str, Field], raw: bool = False) -> Any:
    """In the declared types, unless it is to be `raw`."""
    columns = {}
    for name in block.columns:
        field = fields.get(name)
        cells = Cells.of(block, name, None if raw else field)
        values = cells.by_sample
        if field and not raw and cells.column.shape == () and not len(cells.misfits):
            values = _converted(values, field)
        columns[field.key if field and not field.says("regex") else name] = values
    return pd.DataFrame(columns, copy=False)


def _converted(values: Any, field: Field) -> Any:
    dtype = field.dtype.native
    is_pandas = "polars" not in type(dtype).__module__ and hasattr(dtype, "try_coerce")
    if getattr(dtype, "categories", None) is not None and is_pandas:
        values = values.where(values.isin(dtype.categories))  # Strangers have a rule of their own.
    # NumPy's bool would take a gap for True. Text and times have their types already.
    if is_pandas and field.dtype.family not in ("text", "time") and str(dtype) != "bool":
        with suppress(ParserError):  # NumPy's integers have no room for a gap.
            return dtype.try_coerce(values)
    if field.dtype.family == "bool":
        return values.astype("boolean" if values.hasnans else bool)
    return values


def polars_frame(block: Block, fields: Mapping[str, Field], raw: bool = False) -> Any:
    import polars as pl

    columns = []
    for name, values in pandas_frame(block, fields, raw).items():
        if block.columns[name].shape == ():
            series: Any = pl.from_pandas(values)
        else:
            series = pl.Series(name, [None if row is None else row.tolist() for row in values])
        if not raw and name in fields and fields[name].dtype.native is not None:
            with suppress(pl.exceptions.PolarsError):  # The dtype's own rule reports that.
                series = series.cast(fields[name].dtype.native.type)
        columns.append(series)
    return pl.DataFrame(columns)


def failing(output: Any, index: Any) -> Array:
    """Flags the rows that fail, from a pandas check's verdict on some or all of them."""
    passed = output.all(axis=1) if output.ndim == 2 else output
    failed = ~passed.to_numpy(bool)
    return np.asarray(failed if passed.index.equals(index) else index.isin(passed.index[failed]))
