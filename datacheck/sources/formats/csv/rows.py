"""One piece of a CSV file as an Arrow table. Arrow parses it, unless its rows are irregular."""

import csv
import io
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.csv

from datacheck.sources.block import MISSING_SPELLINGS
from datacheck.sources.formats.csv.dialect import PADDING, Dialect, Record
from datacheck.sources.formats.csv.parser import Parser, Rows
from datacheck.sources.formats.csv.readings import FALSE, TRUE
from datacheck.sources.formats.csv.text import Piece

LINE_END = re.compile(rb"\r\n?|\n")
EMPTY_ROW = re.compile(rb'\n(?:[ \t,;|\r]*+|(?:""[\t,;|])++""\r?)\n')


@dataclass(frozen=True, kw_only=True)
class Layout(Parser):
    dialect: Dialect
    names: list[str]
    first_line: int
    least_width: int  #: a row may leave out the padding at its end

    @property
    def quote(self) -> bytes:
        return self.dialect.quote.encode()

    @property
    def width(self) -> int:
        return len(self.names)

    def parse(self, piece: Piece, as_text: Collection[str]) -> Rows:
        skipped = max(self.first_line - piece.line, 0)
        data = b"".join(LINE_END.split(piece.data, skipped)[skipped:]) if skipped else piece.data
        data = data if piece.offset else data.removeprefix("\ufeff".encode())
        end = data.find(b"\n", len(data.rstrip(PADDING.encode())))
        data, line = data if end < 0 else data[: end + 1], piece.line + skipped
        if self._is_plain(data):
            with suppress(pa.ArrowInvalid):
                table = self._table(data, self.dialect, as_text)
                if table.num_rows == data.count(b"\n") + (not data.endswith(b"\n")):
                    return Rows(table, range(line, line + table.num_rows), [])
        return self._parse_slowly(data.decode(errors="surrogateescape"), line, as_text)

    def _is_plain(self, data: bytes) -> bool:
        """False where Arrow would go wrong without complaint."""
        if self.quote and self.quote in data:
            spaced = self.dialect.delimiter.encode() + b" " + self.quote
            if data.count(self.quote) % 2 or spaced in data:
                return False
        if EMPTY_ROW.search(data) or EMPTY_ROW.match(b"\n" + data[: data.find(b"\n") + 1]):
            return False
        if self.dialect.delimiter == " " and (b"  " in data or b"\n " in data or b" \n" in data):
            return False
        return data.isascii() or len(data.decode(errors="ignore").encode()) == len(data)

    def _parse_slowly(self, text: str, line: int, as_text: Collection[str]) -> Rows:
        """Set the broken rows aside, and hand the others to Arrow in a regular form."""
        tidy, lines, problems = io.StringIO(), [], {}
        writer = csv.writer(tidy, quoting=csv.QUOTE_ALL)
        for record in self.dialect.records(text, line):
            if problem := self._problem(record):
                problems[record.line] = problem
            else:
                writer.writerow(
                    record.cells[: self.width] + [""] * (self.width - len(record.cells))
                )
                lines.append(record.line)
        table = (
            self._table(tidy.getvalue().encode(), Dialect(), as_text)
            if lines
            else pa.Table.from_arrays([], [])
        )
        cause = (
            "A delimiter inside a value that is not quoted, a note, or a write that was cut short."
        )
        return Rows(table, lines, self.lost(problems, cause))

    def _problem(self, record: Record) -> str | None:
        cells = record.cells
        if len(cells) < self.least_width or "".join(cells[self.width :]).strip(PADDING):
            return f"the row has {len(cells)} field{'s' * (len(cells) != 1)}, not {self.width}"
        row = "".join(cells)
        if not row.isascii() and re.search("[\udc80-\udcff]", row):
            return f"the row has bytes that are not {self.text.encoding} text"
        return record.problem

    def _table(self, data: bytes, dialect: Dialect, as_text: Collection[str]) -> pa.Table:
        return pa.csv.read_csv(
            pa.BufferReader(data),
            pa.csv.ReadOptions(
                use_threads=False, block_size=len(data) + 1, column_names=self.names
            ),
            pa.csv.ParseOptions(
                delimiter=dialect.delimiter,
                quote_char=dialect.quote or False,
                escape_char=dialect.escape or False,
                newlines_in_values=True,
            ),
            pa.csv.ConvertOptions(
                column_types=dict.fromkeys(as_text, pa.string()),
                null_values=MISSING_SPELLINGS,
                true_values=TRUE,
                false_values=FALSE,
                decimal_point=self.decimal,
            ),
        )
