"""A declared dtype is judged by value: CSV has no widths, and pandas reads gaps as floats."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from datacheck.arrays import Array
from datacheck.scan.cells.feature import Feature

#: By the name of the type, which is all that the three libraries have in common.
_FAMILIES = {
    "any": r"^(none|object|category|categorical|enum|list$|typing\.)|numpy\.(object|generic)",
    "duration": r"timedelta|duration",
    "time": r"date|timestamp",
    "bool": r"\bbool",
    "integer": r"\b(u?)int(\d*)\b|integer",
    "float": r"float|double|decimal|number|^time$",
    "text": r"\bstr(ing|_)?\b|utf8|binary|^<u\d",
}


@dataclass(frozen=True)
class Dtype:
    native: Any
    family: str | None  #: None for a type that is not known here
    coerce: bool

    @classmethod
    def of(cls, native: Any, coerce: bool = False) -> Dtype:
        name = str(native).lower()
        found = (family for family, pattern in _FAMILIES.items() if re.search(pattern, name))
        return cls(native, None if name.startswith("struct") else next(found, None), coerce)

    def surely_holds(self, feature: Feature) -> bool:
        """Whether the summary shows that every value fits, and needs no conversion."""
        if self.family in ("any", "text", "time"):
            return self.family == "any" or feature.kinds <= {self.family}
        if not feature.kinds <= {"number"} or self.family == "duration":
            return False
        values, (low, high) = feature.values, self._limits
        is_within = low <= values.low and values.high <= high
        return is_within and (self.family == "float" or (values.whole and not feature.infinite))

    def read(self, values: Any) -> tuple[Any, Array]:
        """The values that pandera's checks can take, and the places of those that do not fit."""
        kind = {"O": "text", "M": "time"}.get(values.dtype.kind, "number")
        taken = values
        if self.family == "text" and kind != "text":
            # A CSV reader takes dates for times, unasked.
            taken = values.astype(str) if self.coerce or kind == "time" else values[:0].astype(str)
        elif self.family == "time":
            taken = self._times(values if kind == "time" or self.coerce else values[:0])
        elif self.family not in ("any", "text", None):
            taken = values if kind == "number" or (self.coerce and kind == "text") else values[:0]
            if kind != "number" and self.family == "duration":
                taken = pd.to_timedelta(taken.astype(str), errors="coerce").dropna()
            elif self.family == "duration":
                taken = pd.to_timedelta(taken, unit="s")
            else:
                if kind != "number":
                    taken = pd.to_numeric(taken.astype(str), errors="coerce").dropna()
                lost = values.index.difference(taken.index) if len(taken) < len(values) else []
                odd = taken.index[self._misfits(taken.to_numpy())]
                return taken, np.union1d(lost, odd).astype(np.int64)
        return taken, values.index.difference(taken.index).to_numpy(np.int64)

    def _misfits(self, numbers: Array) -> Array:
        low, high = self._limits
        if numbers.dtype == bool:
            return np.zeros(len(numbers), bool)
        with np.errstate(over="ignore"):
            is_beyond: Array = (numbers < low) | (numbers > high)
        if self.family == "float":
            return np.asarray(is_beyond & np.isfinite(numbers))
        return (
            is_beyond | (numbers != np.floor(numbers)) if numbers.dtype.kind == "f" else is_beyond
        )

    def _times(self, values: Any) -> Any:
        times = pd.to_datetime(values, errors="coerce", utc=True, format="mixed").dropna()
        inner = getattr(self.native, "type", None)
        times = times.dt.tz_convert(getattr(inner, "tz", None) or getattr(inner, "time_zone", None))
        return times.dt.date if str(self.native).lower() == "date" else times

    @property
    def _limits(self) -> tuple[float, float]:
        if self.family == "bool":
            return 0, 1
        sized = re.search(r"(u?int|float)(8|16|32|64)", str(self.native).lower())
        if self.family == "float":
            largest = float(np.finfo(sized[0] if sized else float).max)
            return -largest, largest
        limits = np.iinfo(sized[0] if sized else "int64")
        return limits.min, limits.max
