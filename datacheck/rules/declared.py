"""What a schema declares, in the same terms for pandas, polars and xarray."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from math import inf
from numbers import Real
from pathlib import Path
from typing import Any

from pandera.api.base.model import BaseModel
from pandera.api.base.schema import BaseSchema
from pandera.api.checks import Check
from pandera.api.function_dispatch import Dispatcher

from datacheck.errors import UsageError
from datacheck.options import share, whole
from datacheck.rules import file
from datacheck.rules.dtypes import Dtype
from datacheck.sources.live import functions

_LOWER = ("greater_than", "greater_than_or_equal_to", "in_range", "equal_to")
_UPPER = ("less_than", "less_than_or_equal_to", "in_range", "equal_to")
#: What holds for the lowest and the highest value holds for all.
INTERVALS = frozenset({*_LOWER, *_UPPER})
_CELL_WISE = INTERVALS | {
    *("not_equal_to", "isin", "notin", "str_length"),
    *("str_matches", "str_contains", "str_startswith", "str_endswith"),
}


def builtin_name(check: Any) -> str | None:
    """By its function, since anyone's check may be called `isin`."""
    is_builtin = isinstance(check._check_fn, Dispatcher) and check.groupby is None
    return check._check_fn.__name__ if is_builtin else None


def is_cell_wise(check: Any) -> bool:
    return builtin_name(check) in _CELL_WISE


def is_row_wise(check: Any) -> bool:
    return bool(check.element_wise) or is_cell_wise(check)


@dataclass(frozen=True)
class Field:
    """The rules of one column, variable or named index."""

    key: Any  #: as the schema spells it; None for a lone array
    native: Any
    dtype: Dtype
    checks: list[Any]
    shape: tuple[int | None, ...] | None
    max_missing: float

    @classmethod
    def of(cls, key: Any, native: Any, schema: Any) -> Field:
        own = native.metadata or {}
        try:
            shape = own.get("shape")
            shape = shape if shape is None else tuple(side and whole(0)(side) for side in shape)
            max_missing = share(own.get("max_missing", 1))
        except (TypeError, ValueError):
            raise UsageError(
                f"in the schema's {key!r}, shape must be a list of whole numbers or nulls, "
                "and max_missing a share from 0 to 1"
            ) from None
        try:
            re.compile(key if getattr(native, "regex", False) else "")
        except (re.error, TypeError):
            raise UsageError(f"the schema's {key!r} is no regular expression") from None
        dtype = native.dtype if schema.dtype is None else schema.dtype
        checks = listed_checks(native)
        if (categories := getattr(dtype, "categories", None)) is not None:
            checks.append(Check.isin(list(categories)))
        coerce = native.coerce or schema.coerce
        return cls(key, native, Dtype.of(dtype, coerce), checks, shape, max_missing)

    def says(self, key: str, default: Any = None) -> Any:
        return getattr(self.native, key, default)

    def matches(self, name: str) -> bool:
        match = re.match if "pandas" in type(self.native).__module__ else re.fullmatch
        return bool(match(self.key, name)) if self.says("regex") else name == str(self.key)

    @property
    def words(self) -> list[str]:
        """Text that a check names, and that is therefore no gap: NA is also North America."""
        named = [
            word
            for check in filter(is_cell_wise, self.checks)
            for key, given in check.statistics.items()
            for word in (given if key.endswith("_values") else [given] * (key == "value"))
        ]
        return [word for word in named if isinstance(word, str)]

    @property
    def range(self) -> tuple[float | None, float | None]:
        low, high = -inf, inf
        for check in (check for check in self.checks if not check.raise_warning):
            name, given = builtin_name(check), check.statistics
            lower = [given.get("min_value", given.get("value"))] * (name in _LOWER)
            upper = [given.get("max_value", given.get("value"))] * (name in _UPPER)
            if name == "isin":
                lower = upper = list(given["allowed_values"])
            if all(isinstance(each, Real) for each in (*lower, *upper)):
                low = max(low, min(map(float, lower), default=-inf))
                high = min(high, max(map(float, upper), default=inf))
        return None if low == -inf else low, None if high == inf else high


@dataclass(frozen=True)
class Schema:
    native: Any
    library: str
    fields: list[Field]
    checks: list[Any]  #: across columns
    path: str | None

    @classmethod
    def load(cls, given: Any) -> Schema:
        """From a YAML file, `module.py:name`, or a pandera schema or model."""
        path = os.fspath(given) if isinstance(given, str | os.PathLike) else None
        if path is not None:
            given = functions.named(path) if functions.is_named(path) else file.read(Path(path))
        if isinstance(given, type) and issubclass(given, BaseModel):
            given = given.to_schema()
        modules = {kind.__module__.rpartition(".")[0] for kind in type(given).__mro__}
        library = [
            each for each in ("pandas", "polars", "xarray") if f"pandera.api.{each}" in modules
        ]
        if not (isinstance(given, BaseSchema) and library) or hasattr(given, "children"):
            raise UsageError(
                "schema must be a file, or a pandera schema or model for pandas, polars or xarray, "
                f"not {'a ' + type(given).__name__ if path is None else path}"
            )
        parts = _parts(given)
        fields = [Field.of(key, part, given) for key, part in parts]
        is_lone = any(part is given for _, part in parts)
        schema = cls(given, library[0], fields, [] if is_lone else listed_checks(given), path)
        if not (fields or schema.checks or any(map(schema.says, _OTHER_RULES))):
            raise UsageError(f"{path or 'the schema'} declares nothing to check")
        return schema

    def says(self, key: str) -> Any:
        return getattr(self.native, key, None)

    @property
    def is_lone(self) -> bool:
        """It describes one array or series."""
        return any(field.native is self.native for field in self.fields)

    @property
    def is_opaque(self) -> bool:
        """It changes the data before judging it, or has a type that only pandera can judge."""
        parts = [self.native, *(field.native for field in self.fields)]
        return (
            any(part.parsers or getattr(part, "default", None) is not None for part in parts)
            or any(not Dtype.of(part.dtype).family for part in parts)
            or bool(self.says("add_missing_columns"))
        )

    def bound(self, names: Collection[str], inputs: Collection[str]) -> list[tuple[str, Field]]:
        """Each field with the feature that it names, or with each one that its pattern matches."""
        pairs = []
        for field in self.fields:
            if field.key is None and len(inputs) != 1:
                raise UsageError("the schema is of one array, and the data has several: name it")
            field = replace(field, key=next(iter(inputs))) if field.key is None else field
            matched = [name for name in names if field.matches(name)]
            pairs += [(name, field) for name in matched or [str(field.key)]]
        if self.says("dtype") is not None and not self.fields:
            dtype = Dtype.of(self.native.dtype, self.native.coerce)
            pairs = [(name, Field(name, None, dtype, [], None, 1)) for name in names]
        return pairs


_OTHER_RULES = ("dtype", "unique", "index", "dims", "sizes", "coords", "attrs")


def listed_checks(part: Any) -> list[Any]:
    return [part.checks] if isinstance(part.checks, Check) else list(part.checks or ())


def _parts(schema: Any) -> list[tuple[Any, Any]]:
    if hasattr(schema, "columns"):
        return list(schema.columns.items())
    if not hasattr(schema, "data_vars"):
        return [(schema.name, schema)]
    variables = (schema.data_vars or {}).items()
    return [(getattr(part, "alias", None) or key, part) for key, part in variables if part]
