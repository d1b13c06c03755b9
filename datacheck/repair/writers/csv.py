"""CSV. A mended row differs only in the fields that were mended. A workbook becomes CSV."""

from __future__ import annotations

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from datacheck.options import Options
from datacheck.repair.writers.lines import Lines
from datacheck.repair.writers.part import Part
from datacheck.sources.file import File
from datacheck.sources.formats import xlsx
from datacheck.sources.formats.csv.layout import find_layouts
from datacheck.sources.formats.csv.rows import Layout
from datacheck.sources.formats.csv.text import Text
from datacheck.sources.source import Source


def parts(source: Source, sizes: Mapping[Path, int], options: Options) -> list[Part]:
    files = [File.at(path) for path in sizes]
    if source.format.startswith("Excel"):
        sheets = [xlsx.largest_sheet(file, {}) for file in files]
        layouts = find_layouts(sheets, replace(options, delimiter=","))
    else:
        layouts = find_layouts([Text.of(file, options.encoding) for file in files], options)
    sound = (layout for layout in layouts if isinstance(layout, Layout))
    return [Csv((layout.text.path,), sizes[layout.text.path], layout) for layout in sound]


@dataclass(eq=False)
class Csv(Lines):
    parser: Layout

    @property
    def kind(self) -> Hashable:
        return super().kind, tuple(self.parser.names), self.parser.dialect, self.parser.decimal

    def suffix(self, file: Path) -> str:
        return file.suffix if self.parser.text.content is None else ".csv"

    def mended(self, record: bytes, values: dict[str, Any]) -> bytes:
        line = record.decode()
        row = line.rstrip("\r\n")
        fields = [list(field) for field in self._field.findall(row)]
        fields += [[self.parser.dialect.delimiter, ""] for _ in self.parser.names[len(fields) :]]
        for name, value in values.items():
            fields[self._places[name]][1] = self._spelt(value)
        return ("".join(map("".join, fields)) + line[len(row) :]).encode()

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.parser.names)}

    @cached_property
    def _field(self) -> re.Pattern[str]:
        """Its groups are what precedes a field, and the field."""
        dialect = self.parser.dialect
        mark, quote = re.escape(dialect.delimiter), re.escape(dialect.quote)
        escaped = f"{re.escape(dialect.escape)}.|" if dialect.escape else ""
        quoted = f"(?:{quote}(?:{escaped}{quote * 2}|[^{quote}])*+{quote})?" if quote else ""
        if dialect.delimiter == " ":
            return re.compile(rf"(\s*)(?=\S)({quoted}\S*)", re.S)
        return re.compile(f"((?:^|{mark}) *)({quoted}(?:{escaped}[^{mark}])*)", re.S)

    def _spelt(self, value: Any) -> str:
        dialect, text = self.parser.dialect, str(value)
        if isinstance(value, np.floating):
            text = text.replace(".", self.parser.decimal)
        if dialect.quote and any(mark in text for mark in (dialect.delimiter, dialect.quote, "\n")):
            inner = text.replace(dialect.quote, (dialect.escape or dialect.quote) + dialect.quote)
            return f"{dialect.quote}{inner}{dialect.quote}"
        return text
