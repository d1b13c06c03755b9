"""Where the table starts in a file, what its columns are called, and its decimal mark."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress, islice, pairwise

from datacheck.errors import UsageError
from datacheck.options import Options
from datacheck.sources.arrow import distinct
from datacheck.sources.block import MISSING_SPELLINGS
from datacheck.sources.formats.csv.dialect import (
    PADDING,
    SAMPLE_ROWS,
    Dialect,
    Record,
    find_dialect,
    usual_width,
)
from datacheck.sources.formats.csv.readings import NUMBER
from datacheck.sources.formats.csv.rows import Layout
from datacheck.sources.formats.csv.text import STEP_BYTES, Text
from datacheck.sources.source import Damage

SAMPLE_LINES = 8
TITLE_ROWS = 20
POINT, COMMA = re.compile(NUMBER["."]), re.compile(NUMBER[","])
VALUE = re.compile(rf"{NUMBER['.']}|{NUMBER[',']}|\d+[-/.:]\w+[-/.:]\d.*|(?i:true|false)")
STAND_INS = {
    r"version https://git-lfs": ("a pointer of Git LFS", "Fetch it: git lfs pull"),
    r"(?i)\s*<(!doctype html|html)[^\n,]*>\s*<": ("a web page", "Download the raw file."),
}
NEVER_FETCHED = "The data itself was never fetched."


def find_layouts(texts: Sequence[Text | Damage], options: Options) -> Iterator[Layout | Damage]:
    dialect, names = None, list[str]()
    for text in texts:
        if isinstance(text, Damage):
            yield text
        elif isinstance(sample := sample_of(text), Damage):
            yield sample
        else:
            dialect = find_dialect(sample, options.delimiter, dialect)
            layout = find_layout(text, sample, dialect, options)
            # A file that was cut into parts has its header in the first alone.
            if layout.names == [*map(str, range(len(names)))] and options.header is None:
                layout = replace(layout, names=names, spare=[])
            names = layout.names
            yield layout


def sample_of(text: Text) -> str | Damage:
    """The first lines of a file."""
    data = b""
    for piece in text.pieces(STEP_BYTES, b'"'):
        if isinstance(piece, Damage):
            if not data.strip():
                return piece
            break
        data += piece.data
        if data.count(b"\n") >= SAMPLE_LINES:
            break
    sample = data.decode("utf-8-sig", "replace")
    if not sample.strip(PADDING + '"'):
        return Damage(str(text.path), "the file is empty")
    if len(re.findall("[\0-\x08\ufffd]", sample[:1000])) > len(sample[:1000]) / 10:
        return Damage(str(text.path), "the file is not text", "byte 0")
    for start, (what, fix) in STAND_INS.items():
        if re.match(start, sample):
            return Damage(str(text.path), f"the file is {what}", cause=NEVER_FETCHED, fix=fix)
    return sample


def find_layout(text: Text, sample: str, dialect: Dialect, options: Options) -> Layout:
    records = _sampled(sample, dialect)
    if dialect.delimiter == "," and not options.delimiter and _is_one_column(records, options):
        dialect = Dialect(";")
        records = _sampled(sample, dialect)
    width = usual_width(records)
    body = [record.cells for record in records if len(record.cells) == width]
    typed = [at for at, cells in enumerate(zip(*body[1:50], strict=True)) if _holds_values(cells)]

    start = _first_row(records, width, typed)
    first, rest = records[start], records[start + 1 :]
    header = _is_header(first.cells, rest, typed) if options.header is None else options.header
    given = [""] * width
    if header:
        given = [cell.strip() if cell.strip(PADDING) else "" for cell in first.cells]
        given = [given[0].removeprefix("# "), *given[1:width], *[""] * (width - len(given))]
    elif start and options.header is None and _lacks_one_name(records[start - 1].cells, width):
        start, rest = start - 1, records[start:]  # R writes no name above the row names.
        given, header = ["", *records[start].cells], True
    else:
        rest = records[start:]

    last_named = max((at for at, name in enumerate(given) if name), default=0)
    taken = set(given)
    names = distinct(
        name or (f"Unnamed: {at}" if str(at) in taken else at) for at, name in enumerate(given)
    )
    return Layout(
        text=text,
        dialect=dialect,
        names=names,
        first_line=rest[0].line if rest else sample.count("\n") + 2,
        least_width=last_named + 1 if header else width,
        decimal=options.decimal or _decimal_mark(text, rest, dialect),
        titles={record.line: " ".join(record.cells).strip(PADDING) for record in records[:start]},
        spare=names[last_named + 1 :],
        index=names[0] if last_named and given[0] in ("", "Unnamed: 0") else None,
    )


def _sampled(sample: str, dialect: Dialect) -> list[Record]:
    records = islice(dialect.records(sample), SAMPLE_ROWS)
    return [Record(record.line, [cell.strip() for cell in record.cells]) for record in records]


def _is_one_column(records: list[Record], options: Options) -> bool:
    """One name above numbers with decimal commas is not a title above two columns."""
    lines = [",".join(record.cells) for record in records[1:]]
    named = len(records[0].cells) == 1 and " " not in records[0].cells[0]
    numeric = all(COMMA.fullmatch(line) or line in MISSING_SPELLINGS for line in lines)
    return numeric and options.decimal != "." and (named or options.decimal == ",")


def _holds_values(cells: tuple[str, ...]) -> bool:
    filled = [cell for cell in cells if cell not in MISSING_SPELLINGS]
    return bool(filled) and sum(bool(VALUE.fullmatch(cell)) for cell in filled) >= len(filled) / 2


def _words(cells: list[str], typed: list[int]) -> list[str]:
    """The cells that are text, though their columns hold numbers or dates."""
    filled = [cells[at] for at in typed if at < len(cells) and cells[at] not in MISSING_SPELLINGS]
    return [cell for cell in filled if not VALUE.fullmatch(cell)]


def _first_row(records: list[Record], width: int, typed: list[int]) -> int:
    """The first record that is no title. Spreadsheets pad a title to the table's width."""

    def filled(record: Record) -> int:
        return sum(bool(cell.strip(PADDING)) for cell in record.cells)

    for at, (record, following) in enumerate(pairwise(records)):
        cells = record.cells
        if len(cells) != width and not (filled(record) == filled(following) > 1):
            continue
        last_typed = str(max(typed, default=0))
        if cells[:2] == [cells[0], last_typed] and cells[0].isdigit() and _words(cells, typed):
            continue  # scikit-learn's files open with their shape and their class names.
        later = records[at + 1 : at + TITLE_ROWS]
        headers = [row for row in later if len(_words(row.cells, typed)) > len(typed) / 2]
        comment = cells[0].startswith("#") and bool(headers)
        apart = following.line > record.line + 1 and following in headers
        fuller = any(filled(row) > filled(record) + (not cells[0]) for row in headers)
        if comment or apart or fuller:
            continue
        lone_word = filled(record) == 1 and cells[0] and not VALUE.fullmatch(cells[0])
        if lone_word and (width > 2 or not typed) and any(filled(row) > 1 for row in later):
            continue
        if not any(map(str.strip, cells[width:])):
            return at
    return next(at for at, record in enumerate(records) if len(record.cells) == width)


def _is_header(cells: list[str], rest: list[Record], typed: list[int]) -> bool:
    below = [record.cells for record in rest if len(record.cells) >= len(cells)]
    if not below:
        return not any(map(VALUE.fullmatch, cells))
    if cells == ["", "0"] and all(row[0] for row in below):  # pandas' index and nameless series
        return True
    # A name does not come again in its own column, but a category does.
    again = (any(row[at] == cell for row in below) for at, cell in enumerate(cells))
    if not typed:
        return sum(compress(again, cells)) <= len(cells) / 2
    words = len(_words(cells, typed))
    values = sum(bool(VALUE.fullmatch(cells[at])) for at in typed if at < len(cells))
    numbered = _counts_up(cells) and not _counts_up(below[0]) and not all(again)
    return numbered or words >= max(values, 1)


def _counts_up(cells: list[str]) -> bool:
    """Whether the numbers in a row are names: pandas' 0, 1, 2, or years."""
    numbers = [cell for cell in cells if VALUE.fullmatch(cell)]
    if len(numbers) < 2 or not all(cell.isdecimal() and len(cell) < 7 for cell in numbers):
        return False
    first, steps = int(numbers[0]), {int(b) - int(a) for a, b in pairwise(numbers)}
    return len(steps) == 1 and (
        (steps == {1} and (first == 0 or 1900 < first < 2100))
        or (len(numbers) > 5 and 0 not in steps)
    )


def _lacks_one_name(cells: list[str], width: int) -> bool:
    return len(cells) == width - 1 > 1 and all(cells) and not any(map(VALUE.fullmatch, cells))


def _decimal_mark(text: Text, records: list[Record], dialect: Dialect) -> str:
    points, commas, unclear = 0, 0, None
    for record in records:
        for cell in record.cells:
            if "." in cell or "," in cell:
                point, comma = bool(POINT.fullmatch(cell)), bool(COMMA.fullmatch(cell))
                points, commas = points + (point > comma), commas + (comma > point)
                # A point is taken as the decimal mark unless semicolons suggest a European locale.
                if point and comma and (dialect.delimiter == ";" or "," in cell):
                    unclear = unclear or (record.line, cell)
    if unclear and not (points or commas) and dialect.delimiter != ",":
        raise UsageError(
            f"{text.path}, line {unclear[0]}: {unclear[1]!r} may be a fraction or thousands; "
            "give the decimal mark with --decimal . or --decimal ,"
        )
    return "," if commas > points else "."
