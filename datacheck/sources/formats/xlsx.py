"""Excel workbooks. The largest sheet is written out as CSV, and read as that."""

import csv
import io
import re
from dataclasses import replace

from datacheck.options import Options
from datacheck.sources.file import File, Match
from datacheck.sources.formats.csv.text import Text
from datacheck.sources.source import Damage, Source

SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")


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
    source = read_tables("Excel", find_layouts(sheets, replace(options, delimiter=",")), options)
    return [replace(source, passed_over=passed_over | source.passed_over)]


def largest_sheet(file: File, passed_over: dict[str, str]) -> Text | Damage:
    from python_calamine import CalamineError, CalamineWorkbook

    content = io.StringIO()
    try:
        stream = io.BytesIO(file.path.read_bytes())  # By path, it would trust the extension.
        with CalamineWorkbook.from_filelike(stream) as workbook:
            sheets = [
                workbook.get_sheet_by_name(name, load_merged_cells=False)
                for name in workbook.sheet_names
            ]
            largest = max(sheets, key=lambda sheet: sheet.height * sheet.width)
            for sheet in sheets:
                if sheet is not largest and sheet.start:
                    name = f"{file.path.name}, sheet {sheet.name}"
                    passed_over[name] = f"only the largest sheet, {largest.name}, is read"
            rows = largest.to_python(skip_empty_area=False)  # So that lines are the sheet's rows.
            margin = largest.start[1] if largest.start else 0
            csv.writer(content).writerows(map(_spelt, row[margin:]) for row in rows)
    except (CalamineError, OSError, ValueError) as error:
        return Damage(str(file.path), f"the workbook cannot be read ({error})")
    return Text(file.path, seekable=True, content=content.getvalue().encode())


def _spelt(cell: object) -> object:
    """A workbook stores every number as a float."""
    return (
        int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53 else cell
    )
