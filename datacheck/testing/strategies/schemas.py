"""Data sets that keep to a schema. pandera's own strategies know no tensors or shares of gaps."""

from __future__ import annotations

import math
import re
from typing import TYPE_CHECKING, Any

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as st_numpy

from datacheck.arrays import Array
from datacheck.auditing import audit
from datacheck.errors import UsageError

if TYPE_CHECKING:
    from datacheck.rules.declared import Field

#: The most that an axis has where the schema leaves its length open.
_LONGEST = 6


def datasets(schema: object, *, min_size: int = 1, max_size: int = 20) -> st.SearchStrategy[Any]:
    """Data that passes `schema`, which is anything that the audit's option takes.

    It is a pandas table or, if a feature has a shape, a dict of arrays. Rules across columns, and
    checks of your own, are met by rejecting the data that breaks them.
    """
    import pandas as pd

    from datacheck.rules.declared import Schema

    loaded = Schema.load(schema)
    if (
        loaded.library == "xarray"
        or not loaded.fields
        or any(f.says("regex") for f in loaded.fields)
    ):
        raise UsageError(
            "data can be drawn only for a pandas or polars schema that names its columns"
        )
    fields = {"x" if field.key is None else field.key: field for field in loaded.fields}
    cells = {name: _cells(field) for name, field in fields.items()}
    is_table = all(field.shape is None for field in loaded.fields)

    @st.composite
    def drawn(draw: st.DrawFn) -> Any:
        size = draw(st.integers(min_size, max_size))
        data = {name: _column(draw, field, *cells[name], size) for name, field in fields.items()}
        return pd.DataFrame(data) if is_table else data

    return drawn().filter(lambda data: audit(data, schema=schema, select="schema").passed)


def _column(
    draw: st.DrawFn, field: Field, dtype: np.dtype[Any], cells: st.SearchStrategy[Any], size: int
) -> Any:
    shape = tuple(side or draw(st.integers(1, _LONGEST)) for side in field.shape or ())
    is_unique = bool(field.says("unique"))
    column: Array = draw(st_numpy.arrays(dtype, (size, *shape), elements=cells, unique=is_unique))
    if field.says("nullable") and field.shape is None:
        most = min(int(field.max_missing * size), 1 if is_unique else size)
        if gaps := draw(st.lists(st.integers(0, size - 1), max_size=most)):
            column = column.astype({"i": float, "u": float, "b": object}.get(dtype.kind, dtype))
            column[gaps] = None
    return column if field.shape is None or dtype.kind != "O" else column.astype(str)


def _cells(field: Field) -> tuple[np.dtype[Any], st.SearchStrategy[Any]]:
    import pandas as pd
    from pandera.api.checks import Check

    from datacheck.rules.declared import builtin_name, is_row_wise

    given = {builtin_name(check): check.statistics for check in field.checks}
    dtype = _dtype_of(field)
    if "isin" in given:
        cells = st.sampled_from(sorted(given["isin"]["allowed_values"], key=repr))
    elif "equal_to" in given:
        cells = st.just(given["equal_to"]["value"])
    elif dtype.kind == "O":
        cells = _texts(given)
    elif dtype.kind == "M":
        cells = st.integers(0, 2**31).map(lambda seconds: np.datetime64(seconds, "s"))
    else:
        cells = st_numpy.from_dtype(
            dtype, allow_nan=False, allow_infinity=False, **_bounds(field, dtype)
        )
    rules: list[Check] = [c for c in field.checks if is_row_wise(c) and builtin_name(c) != "isin"]

    def is_allowed(cell: Any) -> bool:
        return all(rule(pd.Series([cell], dtype=dtype)).check_passed for rule in rules)

    is_plain = given.keys() <= {"isin", "greater_than_or_equal_to", "less_than_or_equal_to"}
    return dtype, cells if is_plain and not (rules and "isin" in given) else cells.filter(
        is_allowed
    )


def _dtype_of(field: Field) -> np.dtype[Any]:
    family = field.dtype.family
    if sized := re.search(r"(u?int|float)(8|16|32|64)", str(field.dtype.native).lower()):
        return np.dtype(sized[0])
    if family == "any" and field.range != (None, None):
        return np.dtype(float)
    names = {"any": "O", "text": "O", "bool": "?", "integer": "i8", "float": "f8", "time": "M8[s]"}
    if family not in names:
        raise UsageError(f"values of type {field.dtype.native} cannot be drawn for {field.key!r}")
    return np.dtype(names[family])


def _bounds(field: Field, dtype: np.dtype[Any]) -> dict[str, Any]:
    """The declared range, drawn in to values that the type holds."""
    if dtype.kind == "b":
        return {}
    limits: Any = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    least, most = np.array([limits.min, limits.max], dtype).tolist()
    low, high = field.range
    low, high = least if low is None else max(low, least), most if high is None else min(high, most)
    if dtype.kind != "f":
        return {"min_value": math.ceil(low), "max_value": math.floor(high)}
    first, last = np.array([low, high], dtype)
    return {
        "min_value": float(first if float(first) >= low else np.nextafter(first, last)),
        "max_value": float(last if float(last) <= high else np.nextafter(last, first)),
    }


def _texts(given: dict[str | None, Any]) -> st.SearchStrategy[str]:
    letters = st.characters(codec="utf-8", exclude_categories=["Cc"])
    for name in given.keys() & {"str_matches", "str_contains"}:
        return st.from_regex(given[name]["pattern"], fullmatch=True, alphabet=letters)
    start, end = (given.get(f"str_{at}swith", {}).get("string", "") for at in ("start", "end"))
    lengths = given.get("str_length", {})
    least, most = (
        lengths.get("exact_value") or lengths.get(key) for key in ("min_value", "max_value")
    )
    used = len(start + end)
    middle = st.text(letters, min_size=max(0, (least or 1) - used), max_size=most and most - used)
    return middle.map(lambda text: start + text + end)
