"""How a file separates and quotes its fields."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from datacheck.errors import UsageError
from datacheck.sources.formats.csv.text import MAX_LINE_BYTES

#: What a spreadsheet leaves in an empty row or column, even after a save in another dialect.
PADDING = " \t,;|\r\n\x1a"
SAMPLE_ROWS = 200

#: The sniffer copes with title lines in the first mode and with broken rows in the others.
SNIFFER_MODES = ("strict_mode", "ignore_errors", "null_padding")

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))


@dataclass(frozen=True)
class Record:
    line: int  #: on which it starts
    cells: list[str]
    problem: str | None = None


@dataclass(frozen=True)
class Dialect:
    delimiter: str = ","  #: a space stands for any run of blanks
    quote: str = '"'
    escape: str = ""

    def records(self, text: str, first_line: int = 1) -> Iterator[Record]:
        """Every record that is not empty. Bad quoting costs one line, not those that follow."""
        lines = io.StringIO(text, newline=None).readlines()
        if self.delimiter == " ":
            lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
        done = 0
        while done < len(lines):
            start = done
            reader = self._reader((lines[at] for at in range(start, len(lines))), strict=True)
            try:
                for cells in reader:
                    if lines[done].strip(PADDING) and (len(cells) == 1 or any(cells)):
                        yield Record(first_line + done, cells)
                    done = start + reader.line_num
            except csv.Error:
                yield self._loose_record(lines[done], first_line + done)
                done += 1

    def _loose_record(self, text: str, line: int) -> Record:
        if self.delimiter == "\t":  # Tab-separated text is often written with no quoting at all.
            return Record(line, text.rstrip("\n").split("\t"))
        cells = next(self._reader(iter([text]), strict=False))
        return Record(
            line, cells, "a quote is never closed" if text.count(self.quote) % 2 else None
        )

    def _reader(self, lines: Iterator[str], strict: bool) -> Any:
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape or None,
            skipinitialspace=True,
            strict=strict,
        )


def find_dialect(sample: str, delimiter: str | None, previous: Dialect | None) -> Dialect:
    """Of the dialects that DuckDB's sniffer proposes, the one that the most rows fit."""
    delimiter = {"tab": "\t", "\\t": "\t", "space": " "}.get(delimiter or "", delimiter)
    if delimiter and (len(delimiter.encode()) != 1 or delimiter in '"\r\n'):
        raise UsageError(f"--delimiter must be one character, tab or space, not {delimiter!r}")
    best, best_fit = Dialect(delimiter or ","), 0.0
    for dialect in chain([previous] if previous else [], _proposals(sample, delimiter)):
        records = list(islice(dialect.records(sample), SAMPLE_ROWS))
        width = usual_width(records)
        fitting = sum(len(record.cells) == width and not record.problem for record in records)
        fit = fitting / len(records) if width > 1 else 0
        if fit > best_fit:
            best, best_fit = dialect, fit
        if fit == 1:
            break
    return best


def usual_width(records: list[Record]) -> int:
    widths = Counter(len(record.cells) for record in records if not record.cells[0].startswith("#"))
    widths = widths or Counter(len(record.cells) for record in records)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _proposals(sample: str, delimiter: str | None) -> Iterator[Dialect]:
    import duckdb

    # The sniffer slows down with the number of columns, and the first few tell it enough.
    clipped = re.sub(r"(?m)^((?:[^,;\t|\n]*+[,;\t|]){100}).*", r"\1", sample)
    lines = clipped.splitlines()[:SAMPLE_ROWS]
    if sum(";" in line or "\t" in line for line in lines) > len(lines) / 2:
        # It would split at decimal commas.
        lines = [re.sub(r"(?<=\d),(?=\d)", ".", line) for line in lines]

    with TemporaryDirectory() as folder, _duckdb().cursor() as sniffer:
        path = Path(folder, "sample.csv")
        path.write_text("\n".join(lines) + "\n", "utf-8", "replace")
        # Literals, because binding a parameter imports pandas.
        given = f", delim={_literal(delimiter)}" if delimiter else ""
        for mode in SNIFFER_MODES:
            arguments = f"{_literal(str(path))}, all_varchar=true, {mode}=true{given}"
            with suppress(duckdb.Error):
                query = f"SELECT Delimiter, Quote, Escape FROM sniff_csv({arguments})"
                found = [part.replace("(empty)", "") for part in sniffer.execute(query).fetchone()]
                separator, quote, escape = found
                if separator != "\t" or quote or '"' not in sample:
                    yield Dialect(separator)  # Quotes may first appear after the sample.
                yield Dialect(separator, quote or '"' * (separator != "\t"), escape.strip("\"'"))

    yield from map(Dialect, delimiter or ",;")  # Stray lines can mislead it.
    # It does not try blanks, which `numpy.savetxt` writes. In sentences they separate nothing.
    words = " ".join(lines[-20:]).split()
    if not delimiter and sum(bool(re.fullmatch(r"[-+\d.eE]+", w)) for w in words) > len(words) / 2:
        yield Dialect(" ")


@cache
def _duckdb() -> Any:
    import duckdb

    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    return duckdb.connect(config={"threads": 1, **offline})


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
