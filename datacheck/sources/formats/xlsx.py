"""Excel workbooks. The first sheet with data is written out as CSV, and read as that."""

import csv
import io
from dataclasses import replace

from datacheck.options import Options
from datacheck.sources.file import File, Match
from datacheck.sources.formats.csv.text import Text
from datacheck.sources.source import Damage, Source

SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")


def match(file: File) -> Match:
    if file.path.name.startswith("~$"):  # Excel's lock on a workbook that is open.
        return Match.NONE
    if file.head.startswith(b"PK\3\4") and (
        b"xl/workbook" in file.head or b"xl/worksheets" in file.head or b"xl/theme" in file.head
    ):
        return Match.DIALECT
    return Match.NAME if file.path.suffix.lower() in SUFFIXES else Match.NONE


def read(files: list[File], options: Options) -> list[Source]:
    from datacheck.sources.formats.csv.layout import find_layouts
    from datacheck.sources.formats.csv.table import read_tables

    passed_over: dict[str, str] = {}
    sheets = [_first_sheet(file, passed_over) for file in files]
    source = read_tables("Excel", find_layouts(sheets, replace(options, delimiter=",")), options)
    return [replace(source, passed_over=passed_over | source.passed_over)]


def _first_sheet(file: File, passed_over: dict[str, str]) -> Text | Damage:
    from python_calamine import CalamineError, CalamineWorkbook

    content = io.StringIO()
    try:
        with file.path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as workbook:
            for name in workbook.sheet_names:
                if content.tell():
                    passed_over[f"{file.path.name}, sheet {name}"] = "only the first sheet is read"
                    continue
                sheet = workbook.get_sheet_by_name(name)
                if sheet.start:
                    content.write("\n" * sheet.start[0])  # So that lines are the sheet's rows.
                    rows = ([_spelt(cell) for cell in row] for row in sheet.to_python())
                    csv.writer(content, lineterminator="\n").writerows(rows)
    except (CalamineError, OSError) as error:
        return Damage(str(file.path), f"the workbook cannot be read ({error})")
    return Text(file.path, seekable=True, content=content.getvalue().encode())


def _spelt(cell: object) -> object:
    """A workbook stores every number as a float."""
    return (
        int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53 else cell
    )
