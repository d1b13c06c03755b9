"""Excel workbooks. The largest sheet, or that of each split, is written out as CSV and read."""

import csv
import io
import re
import zipfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from datacheck.options import Options
from datacheck.sources.file import File, Match
from datacheck.sources.formats.csv.text import READ_ERRORS, Kept, Text
from datacheck.sources.source import Damage, Source
from datacheck.sources.splits import SPLITS, split_of

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
MAX_UNPACKED_BYTES, MAX_CELLS = 2 << 30, 100_000_000

_ERRORS = (zipfile.BadZipFile, *READ_ERRORS, ValueError, RuntimeError)
_NO_COPY = "splits in the sheets of one workbook cannot be copied: save each as a file of its own"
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
    sheets: dict[str | None, list[Text | Damage]] = {}
    for file in files:
        for split in _splits_in(file.path):
            sheets.setdefault(split, []).append(largest_sheet(file, passed_over, split))
    sources = []
    for split, own in sheets.items():
        layouts = find_layouts(own, replace(options, delimiter=","))
        source = read_tables("Excel", layouts, options, passed_over)
        sources.append(replace(source, split=split, no_copy=split and _NO_COPY))
    return sources


def _splits_in(path: Path) -> list[str | None]:
    """Those that the sheets are named for, if training and another have one, or else None."""
    from python_calamine import CalamineError

    try:
        with _opened(path) as workbook:
            found = {split_of(name)[0] for name in workbook.sheet_names} - {None}
    except (CalamineError, *_ERRORS):  # Reading it meets the same error, and reports it.
        return [None]
    return [split for split in SPLITS if split in found] if {"train"} < found else [None]


def largest_sheet(
    file: File, passed_over: dict[str, str], split: str | None = None
) -> Text | Damage:
    from python_calamine import CalamineError

    try:
        made = Kept(_as_csv(file.path, passed_over, split))
    except (CalamineError, *_ERRORS) as error:
        return Damage(str(file.path), f"the workbook cannot be read ({error})")
    return Text(file.path, seekable=True, content=partial(_as_csv, file.path, {}, split), made=made)


def _opened(path: Path) -> "CalamineWorkbook":
    from python_calamine import CalamineWorkbook

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > MAX_UNPACKED_BYTES:
            raise ValueError(f"it unpacks to {size:,} bytes, and the limit is 2 GiB")
    stream = io.BytesIO(path.read_bytes())  # By path, it would trust the extension.
    return CalamineWorkbook.from_filelike(stream)


def _as_csv(path: Path, passed_over: dict[str, str], split: str | None) -> bytes:
    content = io.StringIO()
    with _opened(path) as workbook:
        if zipfile.is_zipfile(path):
            _require_small(path)
        sheets = []
        for name in workbook.sheet_names:
            if split in (None, split_of(name)[0]):
                sheets.append(workbook.get_sheet_by_name(name, load_merged_cells=False))
            elif not split_of(name)[0]:
                passed_over[f"{path.name}, sheet {name}"] = "in no split"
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
