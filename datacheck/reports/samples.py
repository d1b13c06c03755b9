"""The findings as a table with a row for each sample at fault, to filter with."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from datacheck.errors import UsageError
from datacheck.reports.files import check_place, drafting
from datacheck.wording import visible

if TYPE_CHECKING:
    from datacheck.arrays import Array
    from datacheck.findings import Finding
    from datacheck.report import Report

#: `leaks_into` is set in the rows of a leak's partners, which are the samples to drop.
_COLUMNS = ("split", "sample", "file", "record", "check", "severity", "feature", "leaks_into")
_NUMBERS = ("sample", "record")
SCHEMA = pa.schema((name, pa.int64() if name in _NUMBERS else pa.string()) for name in _COLUMNS)
_ROWS_AT_A_TIME = 1 << 17
#: A spreadsheet runs a cell that starts so, and shows it as text behind an apostrophe.
#: A plain number, such as the class -1, is harmless.
_FORMULA = re.compile(r"^(?![+\-]?\d+(?:\.\d+)?\Z)(?=\s*[=+\-@]|[\t\r])")
#: Surrogates, and the control characters that a terminal would obey.
_UNWRITABLE = re.compile(r"[\ud800-\udfff\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def check_name(file: Path) -> None:
    if file.suffix.lower() not in (".csv", ".parquet"):
        raise UsageError(f"the table of samples must be a .csv or .parquet file, not {file}")
    check_place(file, _is_earlier_table)


def write(report: Report, file: Path) -> None:
    from pyarrow.csv import CSVWriter
    from pyarrow.parquet import ParquetWriter

    check_name(file)
    is_csv = file.suffix.lower() == ".csv"
    opener = CSVWriter if is_csv else ParquetWriter
    with drafting(file) as draft, draft.open("wb") as sink, opener(sink, SCHEMA) as writer:
        for table in _tables(report, is_csv):
            writer.write_table(table)


def _is_earlier_table(file: Path) -> bool:
    from pyarrow.csv import open_csv
    from pyarrow.parquet import read_schema

    try:
        schema = open_csv(file).schema if file.suffix.lower() == ".csv" else read_schema(file)
    except pa.ArrowException:
        return False
    return bool(schema.names == SCHEMA.names)


def _tables(report: Report, is_csv: bool) -> Iterator[pa.Table]:
    def cell(text: str | None) -> str | None:
        return text and (csv_cell(text) if is_csv else _writable(text))

    files = {
        split: pa.array(map(cell, origins.files), pa.string())
        for split, origins in report.origins.items()
    }
    for finding in report.findings:
        severity = "waived" if finding.waived else finding.severity
        for split, samples, into in _rows(report, finding):
            stretches, records = report.origins[split].locate_all(samples)
            own = files[split].take(stretches)
            lacks_file = own.is_null().to_numpy(zero_copy_only=False)
            split_name, *facts = (
                pa.repeat(pa.scalar(cell(text), pa.string()), len(samples))
                for text in (split, finding.check, severity, finding.feature, into)
            )
            columns = [split_name, samples, own, pa.array(records, mask=lacks_file), *facts]
            yield pa.table(columns, schema=SCHEMA)


def csv_cell(text: str) -> str:
    return _FORMULA.sub("'", _writable(text))


def _writable(text: str) -> str:
    return _UNWRITABLE.sub(lambda found: _spelt(found[0]), text)


def _spelt(character: str) -> str:
    is_byte_of_a_name = "\udc80" <= character <= "\udcff"
    return f"\\x{ord(character) & 0xFF:x}" if is_byte_of_a_name else visible(character)


def _rows(report: Report, finding: Finding) -> Iterator[tuple[str, Array, str | None]]:
    samples = np.asarray(finding.samples, np.int64)
    runs: list[tuple[str, Array, str | None]] = []
    for split in [finding.split] if finding.split else report.splits:
        size = report.splits[split].samples
        runs.append((split, samples[(samples >= 0) & (samples < size)], None))
        samples = samples - size
    runs += [(split, own, finding.split) for split, own in finding.partners.items()]
    for split, own, into in runs:
        for start in range(0, len(own), _ROWS_AT_A_TIME):
            yield split, own[start : start + _ROWS_AT_A_TIME].astype(np.int64), into
