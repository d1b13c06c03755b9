"""Evidence on a column's type, gathered from every row of a split."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from datacheck.sources import arrow
from datacheck.sources.formats.csv.readings import (
    FLOATS,
    SPELT_TIMES,
    TIME,
    Reading,
    native_readings,
    readings,
    vocabulary,
)

#: More different words than this are a column's own vocabulary, not strays.
STRAY_WORDS = 5
#: A column with more different numbers than this is a measurement, not a set of categories.
CATEGORIES = 20
#: A reading that fits none of this many different values is not tried on the rest.
PROBES = 200

NESTED = "nested"


@dataclass
class Tally:
    filled: int = 0
    fits: dict[str, int] = field(default_factory=dict)  #: cells that each reading accepts
    misfits: dict[str, list[str]] = field(default_factory=dict)  #: a few that it does not
    words: list[str] = field(default_factory=list)  #: a few from pieces that no reading fitted
    variety: int = 0  #: the most different values in one piece
    padding: bool = True  #: whether it holds nothing but stray delimiters
    nested: pa.DataType | None = None  #: a list or struct type that holds all its values

    @classmethod
    def of(cls, column: pa.Array, decimal: str) -> Tally:
        kind, filled = column.type, len(column) - column.null_count
        if kind == pa.string():
            tally = cls()
            tally._count_text(column, decimal)
            return tally
        if pa.types.is_nested(kind):
            return cls(filled, {NESTED: filled}, padding=False, nested=kind)
        fits = {reading.name: filled for reading in native_readings(kind, decimal)}
        return cls(filled, fits, padding=not filled)

    @property
    def is_nested(self) -> bool:
        return self.nested is not None and self.fits[NESTED] == self.filled

    def _count_text(self, column: pa.Array, decimal: str) -> None:
        words, codes = vocabulary(column)
        counts = np.bincount(arrow.numbers(codes.drop_null()), minlength=len(words))
        counts, words = counts[arrow.numbers(words.is_valid())], words.drop_null()
        self.filled += int(counts.sum())
        self.variety = max(self.variety, len(words))
        probes = words[:PROBES]
        self.padding &= not _any_match(probes, r"[^,;|\s]")

        candidates = readings(decimal) if _any_match(probes, r"\d|^(?i:true|false|-?inf)") else []
        if _any_match(probes, r"^\w{1,9}[-/. ]\w{1,9},?[-/. ]\d\d"):
            candidates += SPELT_TIMES
        candidates = [r for r in candidates if r.convert(probes).null_count < len(probes)]
        for reading in candidates:
            values = reading.convert(words)
            self.fits[reading.name] = int(counts[arrow.numbers(values.is_valid())].sum())
            misfits = words.filter(values.is_null())
            self.misfits[reading.name] = misfits[: STRAY_WORDS + 1].to_pylist()
        if not candidates:
            self.words = words[: STRAY_WORDS + 1].to_pylist()

    def merge(self, other: Tally) -> Tally:
        self.filled += other.filled
        for name, count in other.fits.items():
            self.fits[name] = self.fits.get(name, 0) + count
        for name, misfits in other.misfits.items():
            self.misfits[name] = _few(self.misfits.get(name, []), misfits)
        self.words = _few(self.words, other.words)
        self.variety = max(self.variety, other.variety)
        self.padding &= other.padding
        if self.nested is not None and other.nested is not None:
            schemas = [pa.schema({NESTED: kind}) for kind in (self.nested, other.nested)]
            try:
                self.nested = pa.unify_schemas(schemas, promote_options="permissive").types[0]
            except pa.ArrowException:
                self.fits[NESTED] = 0  # They share no type, so the column is text.
        elif other.nested is not None:
            self.nested = other.nested
        return self

    def choose(self, decimal: str) -> tuple[Reading | None, str | None]:
        """The reading, or None for text, with the reason if text is a surprise."""
        if not self.filled:
            return FLOATS[decimal], None
        candidates = readings(decimal) + (SPELT_TIMES if self.misfits else [])
        best = max(candidates, key=lambda reading: self.fits.get(reading.name, 0))
        fits = self.fits.get(best.name, 0)
        tied = list(self.fits.values()).count(fits) > 1
        if tied and best.type == TIME and fits > self.filled / 2:
            return None, "read as text, because its dates could be day first or month first"
        strays = self.filled - fits
        words = _few(self.misfits.get(best.name, []), self.words)
        few_kinds = len(words) <= STRAY_WORDS and strays <= fits / 2
        rare = strays <= max(1, fits / 100) or self.variety > CATEGORIES
        if strays <= fits / 10_000 or (few_kinds and rare):
            return (None if best.type == pa.string() else best), None
        if words and strays <= (fits if self.variety > CATEGORIES else fits / 10):
            share = f"{strays:,} of its {self.filled:,} values"
            return None, f"read as text, because {share}, such as {words[0]!r}, are not {best.noun}"
        return None, None


def _any_match(text: pa.Array, pattern: str) -> bool:
    return bool(pc.match_substring_regex(text, pattern).true_count)


def _few(known: list[str], more: list[str]) -> list[str]:
    return list(dict.fromkeys(known + more))[: STRAY_WORDS + 1]
