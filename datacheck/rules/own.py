"""Rules that pandera runs on its own library's container: a user's checks, and whole schemas."""

from __future__ import annotations

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandera.backends.utils import convert_uniquesettings
from pandera.config import ValidationDepth, config_context
from pandera.errors import SchemaErrorReason, SchemaErrors

from datacheck.arrays import Array
from datacheck.rules import grids
from datacheck.rules.breach import Breach, described, shortened
from datacheck.rules.cells import Cells
from datacheck.rules.columns import breach_at
from datacheck.rules.declared import Field, Schema
from datacheck.rules.frames import failing, pandas_frame, polars_frame
from datacheck.sources.block import Block
from datacheck.sources.source import Source

_NONE = np.empty(0, np.int64)


@dataclass(frozen=True)
class Runner:
    schema: Schema
    fields: dict[str, Field]
    sources: list[Source]  #: of the split, if a block is all of them

    def check(self, check: Any, name: str | None, block: Block) -> Iterator[Breach]:
        """Of one feature, or else across them."""
        if name is not None and name not in block.columns:
            return
        rows = getattr(self, f"_on_{self.schema.library}")(check, name, block)
        cells = None if name is None else Cells.of(block, name, self.fields[name])
        if rows is not None and len(rows) and name and cells and cells.is_scalar:
            yield breach_at(cells, rows, name, described(check), check.raise_warning)
        elif rows is not None:
            yield Breach(name, described(check), rows, is_warning=check.raise_warning)

    def unique(self, names: tuple[str, ...], keep: Any, block: Block) -> Iterator[Breach]:
        frame = pd.DataFrame({n: Cells.of(block, n, self.fields.get(n)).full for n in names})
        if len(frame) != block.size:
            raise TypeError("only scalars can be unique")
        rows = np.flatnonzero(frame.duplicated(keep=convert_uniquesettings(keep or "all")))
        if len(rows) and len(names) == 1:
            yield breach_at(Cells.of(block, names[0]), rows, names[0], "unique", False)
        elif len(rows):
            yield Breach(None, shortened(f"unique {list(names)}"), rows)

    def everything(self, block: Block) -> Iterator[Breach]:
        native = deepcopy(self.schema.native)
        for part in (native, *getattr(native, "columns", {}).values()):
            part.drop_invalid_rows = False  # The model would still get them.
        if self.schema.library == "xarray":
            data, index = grids.dataset(block, self.fields, self.schema, self.sources)[0], None
        elif self.schema.library == "polars":
            data, index = polars_frame(block, self.fields, raw=True), pd.RangeIndex(block.size)
        else:
            index = (data := self._indexed(pandas_frame(block, self.fields, raw=True))).index
        if self.schema.is_lone and not hasattr(native, "regex"):
            data = data[next(iter(self.fields))].rename(native.name)
        return validated(native, data, index)

    def _indexed(self, frame: Any) -> Any:
        index = index_of(self.sources)
        return frame if index is None or len(index) != len(frame) else frame.set_axis(index)

    def _on_pandas(self, check: Any, name: str | None, block: Block) -> Array | None:
        frame = self._indexed(pandas_frame(block, self.fields))
        field = self.fields.get(name or "")
        result = check(frame, field.key if field and not field.says("regex") else name)
        return None if result.check_passed else _rows(result, frame.index)

    def _on_polars(self, check: Any, name: str | None, block: Block) -> Array | None:
        result = check(polars_frame(block, self.fields).lazy(), name)
        passed = result.check_output.collect().to_series().to_numpy()
        if passed.all():
            return None
        return np.flatnonzero(~passed) if len(passed) == block.size else _NONE

    def _on_xarray(self, check: Any, name: str | None, block: Block) -> Array | None:
        data, dim = grids.dataset(block, self.fields, self.schema, self.sources)
        result = check(data, name)
        passed = result.check_output
        if result.check_passed:
            return None
        if getattr(passed, "sizes", {}).get(dim) != block.size:
            return _NONE
        return np.flatnonzero(~passed.all([each for each in passed.dims if each != dim]).values)


def index_of(sources: list[Source]) -> Any:
    frames = [each.original for each in sources]
    return frames[0].index if frames and isinstance(frames[0], pd.DataFrame | pd.Series) else None


def validated(native: Any, data: Any, index: Any = None) -> Iterator[Breach]:
    """What `validate` finds, whatever the environment says about skipping it."""
    try:
        with config_context(True, ValidationDepth.SCHEMA_AND_DATA):
            native.validate(data, lazy=True)
    except SchemaErrors as failure:
        for error in failure.schema_errors:
            if error.reason_code == SchemaErrorReason.CHECK_ERROR:
                raise RuntimeError(error.failure_cases) from None
            is_named = hasattr(error.check, "raise_warning")
            rule = described(error.check) if is_named else shortened(error.check)
            rows = _NONE if index is None else _rows_of(error, index)
            feature = None if error.schema is native else getattr(error.schema, "name", None)
            seen = None if len(rows) or is_named else shortened(error)
            yield Breach(None if feature is None else str(feature), rule, rows, seen=seen)


def _rows(result: Any, index: Any) -> Array:
    output = result.check_output
    if not isinstance(output, pd.Series | pd.DataFrame) or not output.index.isin(index).all():
        return _NONE
    return np.flatnonzero(failing(output, index))


def _rows_of(error: Any, index: Any) -> Array:
    output, cases = error.check_output, error.failure_cases
    if hasattr(output, "to_series") and len(output) == len(index):  # It is polars'.
        return np.flatnonzero(~output.to_series().to_numpy())
    if isinstance(output, pd.Series | pd.DataFrame):
        return _rows(error, index)
    if isinstance(cases, pd.DataFrame) and "index" in cases and index.nlevels == 1:
        return np.flatnonzero(index.isin(cases["index"]))
    return _NONE
