"""Excel workbooks. The largest sheet is written out as CSV, and read as that."""

import csv
import io
import re
import zipfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from datacheck.options import Options
from datacheck.sources.file import File, Match
from datacheck.sources.formats.csv.text import READ_ERRORS, Kept, Text
from datacheck.sources.source import Damage, Source

SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
MAX_UNPACKED_BYTES, MAX_CELLS = 2 << 30, 100_000_000

_STEP_BYTES = 16 << 20
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,7})(\d{1,10})"[^<>/]*>')


def match(file: File) -> Match:
    if file.path.name.startswith("~$"):  # Excel's lock on a workbook that is open.
        return Match.NONE
    if re.match(rb"(?s)PK\x03\x04.*xl/(workbook|worksheets|theme)", file.head):
        return Match.DIALECT
    return Match.NAME if file.path.suffix.lower() in SUFFIXES else Match.NONE


def read(files: list[File], options: Options) -> list[Source]:
    from datacheck.sources.formats.csv.layout import find_layouts
    from datacheck.sources.formats.csv.table import read_tables

    passed_over: dict[str, str] = {}
    sheets = [largest_sheet(file, passed_over) for file in files]
    layouts = find_layouts(sheets, replace(options, delimiter=","))
    return [read_tables("Excel", layouts, options, passed_over)]


def largest_sheet(file: File, passed_over: dict[str, str]) -> Text | Damage:
    from python_calamine import CalamineError

    try:
        made = Kept(_as_csv(file.path, passed_over))
    except (CalamineError, zipfile.BadZipFile, *READ_ERRORS, ValueError, RuntimeError) as error:
        return Damage(str(file.path), f"the workbook cannot be read ({error})")
    return Text(file.path, seekable=True, content=partial(_as_csv, file.path, {}), made=made)


def _as_csv(path: Path, passed_over: dict[str, str]) -> bytes:
    from python_calamine import CalamineWorkbook

    content = io.StringIO()
    if zipfile.is_zipfile(path):
        _require_small(path)
    stream = io.BytesIO(path.read_bytes())  # By path, it would trust the extension.
    with CalamineWorkbook.from_filelike(stream) as workbook:
        sheets = [
            workbook.get_sheet_by_name(name, load_merged_cells=False)
            for name in workbook.sheet_names
        ]
        largest = max(sheets, key=lambda sheet: sheet.height * sheet.width)
        for sheet in sheets:
            if sheet is not largest and sheet.start:
                name = f"{path.name}, sheet {sheet.name}"
                passed_over[name] = f"only the largest sheet, {largest.name}, is read"
        rows = largest.to_python(skip_empty_area=False)  # So that lines are the sheet's rows.
        margin = largest.start[1] if largest.start else 0
        csv.writer(content).writerows(map(_spelt, row[margin:]) for row in rows)
    return content.getvalue().encode()


def _require_small(path: Path) -> None:
    """A sheet is held as a full rectangle, so one far cell would abort the process."""
    with zipfile.ZipFile(path) as archive:
        if (size := sum(member.file_size for member in archive.infolist())) > MAX_UNPACKED_BYTES:
            raise ValueError(f"it unpacks to {size:,} bytes, and the limit is 2 GiB")
        for name in (name for name in archive.namelist() if "worksheets/" in name):
            width = height = 0
            with archive.open(name) as sheet:
                while cells := sheet.read(_STEP_BYTES):
                    found = _FILLED_CELL.findall(cells + sheet.readline(1 << 10))
                    width = max([width, *map(_column_number, {column for column, _ in found})])
                    height = max([height, *(int(row) for _, row in found)])
            if width * height > MAX_CELLS:
                extent = f"{height:,} rows and {width:,} columns"
                raise ValueError(f"a sheet spans {extent}, and the limit is {MAX_CELLS:,} cells")


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters)))


def _spelt(cell: object) -> object:
    """A workbook stores every number as a float."""
    return (
        int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53 else cell
    )
