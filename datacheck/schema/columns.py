"""From what was seen of one feature to its entry in the schema."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from datacheck.scan.cells.feature import Feature
from datacheck.scan.cells.values import EXTREMES
from datacheck.schema.bounds import CEILINGS, Tails, most_missing
from datacheck.wording import counted, literal

#: Categories are taken as complete when the rarest was seen this often.
_COMPLETE = 20
#: With rarer ones a new category is a warning; with rarer than this it is to be expected.
_LIKELY_COMPLETE = 4
#: Whole numbers that later data will rightly go beyond.
_CLOCK = re.compile(r"(?i)(^|[\W_])(timestamp|date|datetime|year|epoch|ts)$")


@dataclass
class Evidence:
    name: str
    parts: list[Feature]  #: one for each split that is learnt from
    tails: Tails
    placeholders: list[float]
    is_label: bool
    is_key: bool  #: it names a sample, a group or a time
    is_everywhere: bool
    is_nullable: bool
    notes: list[str] = field(default_factory=list)

    @cached_property
    def feature(self) -> Feature:
        merged = Feature()
        for part in self.parts:
            merged.extend(part)
        return merged

    def rules(self, features: int) -> dict[str, Any]:
        """`features` is how many the schema has."""
        feature = self.feature
        rules: dict[str, Any] = self._type() | self._gaps()
        if not self.is_everywhere or (feature.absent and rules["nullable"]):
            rules["required"] = False
        if feature.kinds == {"text"} and not self.is_key:
            counts = (feature.categories.counts or {}).items()
            rules |= self._categories({k.decode(errors="backslashreplace"): n for k, n in counts})
        elif feature.kinds == {"number"} and feature.dtypes != {"bool"}:
            rules |= self._numbers(features)
        faults = {
            "masked cell": feature.masked.count,
            "NaN cell": feature.non_finite.count - feature.infinite,
            "infinite value": feature.infinite,
        }
        self.notes += [counted(count, noun) for noun, count in faults.items() if count]
        return rules

    def _type(self) -> dict[str, Any]:
        feature = self.feature
        if len(feature.kinds) != 1:
            self.notes.append("its type, as it has " + ("several" if feature.kinds else "no value"))
            return {}
        if feature.kind != "number":
            return {"dtype": "str" if feature.kind == "text" else "datetime64[ns]"}
        dtype = np.result_type(*feature.dtypes)
        if feature.tabular and feature.missing.count and dtype.kind in "iu":
            dtype = np.dtype(float)  # As pandas reads it.
        return {"dtype": dtype.name} | ({} if feature.tabular else {"shape": list(feature.shape)})

    def _gaps(self) -> dict[str, Any]:
        feature = self.feature
        if not feature.missing.count:
            return {"nullable": self.is_nullable and not self.is_label}
        # Nullable would let in NaN and masked cells too.
        if self.is_label or feature.masked.count or feature.non_finite.count > feature.infinite:
            self.notes.append(f"{counted(feature.missing.count, 'sample')} with no value")
            return {"nullable": False}
        share = max(most_missing(part.missing.count / part.size, part.size) for part in self.parts)
        return {"nullable": True} | ({"max_missing": share} if share < 1 else {})

    def _categories(self, counts: dict[Any, int]) -> dict[str, Any]:
        rarest = min(counts.values(), default=0)
        if rarest >= _COMPLETE:
            return {"isin": sorted(counts)}
        if rarest >= _LIKELY_COMPLETE:
            return {"isin": {"allowed_values": sorted(counts), "raise_warning": True}}
        if counts and 2 * len(counts) < sum(counts.values()):
            self.notes.append(
                f"its {len(counts)} categories, as some are so rare that more will come"
            )
        return {}

    def _numbers(self, features: int) -> dict[str, Any]:
        feature, values = self.feature, self.feature.values
        for value in self.placeholders:
            self.notes.append(f"the placeholder {literal(value, feature.dtype)}")
        counts = {v: n for v, n in values.extremes().items() if v not in self.placeholders}
        is_few = len(values.extremes()) < 2 * EXTREMES
        if (
            self.is_label
            and values.whole
            and is_few
            and min(counts.values(), default=0) >= _COMPLETE
        ):
            return {"isin": [int(value) for value in counts]}
        low, high = -math.inf, math.inf
        if not (self.is_key or (values.whole and _CLOCK.search(self.name))):
            low, high = self._range(counts, features)
        rules: dict[str, Any] = {}
        for key, limit in (("greater_than_or_equal_to", low), ("less_than_or_equal_to", high)):
            if math.isfinite(limit):
                rules[key] = _number(limit)
        # A wide range must not let in what was left out.
        faults = [*self.placeholders, *[-math.inf, math.inf] * bool(feature.infinite)]
        if within := [_number(value) for value in faults if low <= value <= high]:
            rules["notin"] = within
        return rules

    def _range(self, counts: dict[float, int], features: int) -> tuple[float, float]:
        values, tails = self.feature.values, self.tails
        low, high = tails.limits(values.whole, features)
        if values.whole and len(counts) > 1:
            # Were there counts beyond a value this common, some would have been seen.
            common = math.sqrt(30 / self.feature.size) * values.count
            least, most = min(counts), max(counts)
            low = least if least == 0 and (counts[0] >= common or self.is_label) else low
            high = most if most in CEILINGS and counts[most] >= common else high
        if (dtype := np.result_type(*self.feature.dtypes)).kind in "iu" and dtype.itemsize < 4:
            low, high = max(low, np.iinfo(dtype).min), min(high, np.iinfo(dtype).max)
        if math.isinf(low) and math.isinf(high):
            self.notes.append("its range, as too few values differ to foretell it")
        return low, high


def _number(value: float) -> float:
    return int(value) if abs(value) < 1e15 and value == int(value) else float(value)
