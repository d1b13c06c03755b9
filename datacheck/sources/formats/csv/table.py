"""Text tables as shards, with one type for each column in all the files of a split.

A type can show in the last row, so every piece is parsed once beforehand, on all cores. What was
parsed is kept while it is small. The rest is parsed again by its shard.
"""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from datacheck.options import Options
from datacheck.sources import arrow
from datacheck.sources.block import Block
from datacheck.sources.formats.csv.parser import LISTED_FAULTS, Parser, Rows
from datacheck.sources.formats.csv.readings import Reading, native_readings, vocabulary
from datacheck.sources.formats.csv.rows import Layout
from datacheck.sources.formats.csv.tally import Tally
from datacheck.sources.formats.csv.text import Kept, Piece
from datacheck.sources.formats.csv.types import Types
from datacheck.sources.source import Damage, Shard, Source

KEPT_BYTES = 256 << 20

Span = tuple[int, int, int]  #: a piece's line, offset and size


def read_tables(
    format: str,
    parsers: Iterable[Parser | Damage],
    options: Options,
    left_out: Mapping[str, str] | None = None,
) -> Source:
    files = list(parsers)
    others = _other_tables([file for file in files if isinstance(file, Layout)])
    files = [
        file for file in files if isinstance(file, Damage) or str(file.text.path) not in others
    ]
    readable = [file for file in files if isinstance(file, Parser)]
    survey = _Survey(room=0 if options.scheduler else KEPT_BYTES)
    survey.run(readable, options.threads)
    decimal = "," if any(parser.decimal == "," for parser in readable) else "."
    own = Types.of(survey.tallies, decimal)

    def typed(splits: list[Types]) -> Source:
        source = _source(format, files, survey, own.agreed(splits), options)
        return replace(source, passed_over={**(left_out or {}), **others, **source.passed_over})

    return replace(typed([own]), guess=own, reconsider=typed)


def _other_tables(layouts: list[Layout]) -> dict[str, str]:
    """Files such as a data dictionary, which are unlike the largest in name and in columns."""

    def pattern(layout: Layout) -> str:
        return re.sub(r"\d+", "", layout.text.path.name)

    headed = [each for each in layouts if not all(map(str.isdecimal, each.names))]
    if len({*map(pattern, headed)}) < 2:
        return {}
    main = max(headed, key=lambda each: each.text.path.stat().st_size)
    names = {name.casefold() for name in main.names}
    return {
        str(each.text.path): f"its columns are not those of {main.text.path.name}"
        for each in headed
        if pattern(each) != pattern(main) and len(each.names) != len(main.names)
        if 2 * sum(name.casefold() in names for name in each.names) <= len(each.names)
    }


def _source(
    format: str, files: list[Parser | Damage], survey: _Survey, types: Types, options: Options
) -> Source:
    readable = [file for file in files if isinstance(file, Parser)]
    chosen = types.readings
    passed_over = {f"the values in column {name}": why for name, why in types.surprises.items()}
    nested = {name: tally.nested for name, tally in survey.tallies.items() if tally.is_nested}

    shards: list[Shard] = []
    for file in files:
        if isinstance(file, Damage):
            shards.append(partial(iter, [file]))
            continue
        for line, title in file.titles.items():
            passed_over[f"{file.text.path.name}, line {line}"] = f"above the table: {title[:60]!r}"
        empty = {name for name in file.spare if name in chosen and survey.tallies[name].padding}
        passed_over |= {f"column {name}": "it has no name and no values" for name in sorted(empty)}
        index = []
        if file.index and chosen.get(file.index) and not arrow.has_role(file.index, options):
            index = [file.index]
            passed_over[f"column {file.index}"] = f"it has no name, and {arrow.INDEX_REASON}"
        shards += _Plan(file, chosen, nested, empty, index).shards(survey.parts.get(id(file), []))

    notes = {parser.text.compression for parser in readable if parser.text.compression}
    notes |= {parser.text.encoding for parser in readable} - {"utf-8"}
    format += f" ({', '.join(sorted(notes))})" if notes else ""
    return Source(format, shards, passed_over=passed_over)


@dataclass
class _Survey:
    room: int  #: for parsed rows, in bytes
    tallies: dict[str, Tally] = field(default_factory=dict)
    parts: dict[int, list[tuple[Span, Rows | None] | Damage]] = field(default_factory=dict)
    parsed_bytes: int = 0

    def run(self, parsers: list[Parser], threads: int) -> None:
        waiting: deque[tuple[Parser, Piece, Future[tuple[Rows, dict[str, Tally]]]]] = deque()
        faults = []
        with ThreadPoolExecutor(threads) as pool:
            for parser in parsers:
                for piece in parser.pieces():
                    if isinstance(piece, Damage):
                        faults.append((parser, piece))
                        continue
                    waiting.append((parser, piece, pool.submit(_count, parser, piece)))
                    if len(waiting) > threads:
                        self._add(*waiting.popleft())
            for entry in waiting:
                self._add(*entry)
        for parser, damage in faults:  # Each ended its file.
            self.parts.setdefault(id(parser), []).append(damage)

    def _add(
        self, parser: Parser, piece: Piece, job: Future[tuple[Rows, dict[str, Tally]]]
    ) -> None:
        rows, tallies = job.result()
        for name, tally in tallies.items():
            self.tallies[name] = self.tallies[name].merge(tally) if name in self.tallies else tally
        self.parsed_bytes += rows.table.get_total_buffer_size()
        kept = rows if self.parsed_bytes <= self.room else None
        span = (piece.line, piece.offset, len(piece.data))
        self.parts.setdefault(id(parser), []).append((span, kept))


def _count(parser: Parser, piece: Piece) -> tuple[Rows, dict[str, Tally]]:
    rows = parser.parse(piece, ())
    if doubtful := [name for name, column in _columns(rows) if _is_doubtful(column)]:
        rows = parser.parse(piece, doubtful)
    return rows, {name: Tally.of(column, parser.decimal) for name, column in _columns(rows)}


def _is_doubtful(column: pa.Array) -> bool:
    """Arrow's parsers round an integer too long for 64 bits, and respell a time of day."""
    if column.type == pa.float64():
        sizes = np.abs(arrow.numbers(column))
        return bool(((sizes >= 2.0**63) & (sizes < np.inf)).any())
    return bool(pa.types.is_time(column.type))


def _columns(rows: Rows) -> Iterator[tuple[str, pa.Array]]:
    return zip(rows.table.column_names, map(arrow.whole, rows.table.columns), strict=True)


@dataclass(frozen=True)
class _Plan:
    parser: Parser
    readings: dict[str, Reading | None]  #: None for text
    nested: dict[str, pa.DataType]
    empty: set[str]
    index: list[str]

    def shards(self, parts: list[tuple[Span, Rows | None] | Damage]) -> list[Shard]:
        ready = all(isinstance(part, Damage) or self._is_usable(part[1]) for part in parts)
        if not (ready or self.parser.text.seekable):
            return [self._read_all]
        return [
            partial(iter, [part])
            if isinstance(part, Damage)
            else partial(self._read, part[0], Kept(part[1]))
            for part in parts
        ]

    def _read_all(self) -> Iterator[Block | Damage]:
        for piece in self.parser.pieces():
            yield from [piece] if isinstance(piece, Damage) else self._blocks(self._parse(piece))

    def _read(self, span: Span, kept: Kept[Rows]) -> Iterator[Block | Damage]:
        rows = kept.value
        if rows is None or not self._is_usable(rows):
            rows = self._parse(self._piece(span))
        return self._blocks(rows)

    def _piece(self, span: Span) -> Piece:
        if self.parser.text.seekable:
            return self.parser.text.piece(*span)
        pieces = (each for each in self.parser.pieces() if isinstance(each, Piece))
        return next(piece for piece in pieces if piece.offset == span[1])

    def _parse(self, piece: Piece) -> Rows:
        text = {name for name, reading in self.readings.items() if not reading} - set(self.nested)
        rows = self.parser.parse(piece, text)
        mistyped = self._mistyped(rows)
        return self.parser.parse(piece, text | mistyped) if mistyped else rows

    def _is_usable(self, rows: Rows | None) -> bool:
        return rows is not None and not self._mistyped(rows)

    def _mistyped(self, rows: Rows) -> set[str]:
        """The columns to which the parser, seeing one piece, gave the wrong type."""

        def agrees(kind: pa.DataType, reading: Reading | None) -> bool:
            if pa.types.is_null(kind):
                return reading is not None
            return kind == pa.string() or reading in native_readings(kind, self.parser.decimal)

        return {
            field.name
            for field in rows.table.schema
            if field.name not in self.nested
            and not agrees(field.type, self.readings.get(field.name))
        }

    def _blocks(self, rows: Rows) -> Iterator[Block | Damage]:
        yield from rows.damage
        columns = {}
        for name, column in _columns(rows):
            reading = self.readings.get(name)
            if name in self.empty:
                continue
            if name in self.nested:
                with suppress(pa.ArrowException):
                    column = column.cast(self.nested[name])
            elif reading is None:
                column = pc.utf8_trim_whitespace(column)
            elif column.type == pa.string():
                words, codes = vocabulary(column)
                words, column = words.take(codes), reading.convert(words).take(codes)
                yield from self._strays(name, reading, words, column, rows)
            elif column.type != reading.type:
                column = column.cast(reading.type, safe=False)
            columns[name] = column
        table = pa.Table.from_arrays(list(columns.values()), list(columns))
        yield from arrow.blocks(table, str(self.parser.text.path), self.index)

    def _strays(
        self, name: str, reading: Reading, words: pa.Array, values: pa.Array, rows: Rows
    ) -> Iterator[Damage]:
        strays = np.flatnonzero(arrow.numbers(pc.and_(words.is_valid(), values.is_null())))
        for listed, row in enumerate(strays[:LISTED_FAULTS].tolist(), 1):
            problem = (
                f"column {name} holds {words[row].as_py()[:60]!r}, which is not {reading.noun}"
            )
            if listed == LISTED_FAULTS < len(strays):
                last = rows.lines[strays[-1]]
                problem += f", and {len(strays) - listed:,} more like it up to line {last:,}"
            yield Damage(
                str(self.parser.text.path),
                problem,
                f"line {rows.lines[row]:,}",
                records=0,
                cause="A note, a typing slip or a private mark for no value. "
                "Most loaders will read the whole column as text.",
                fix="Correct the value, or leave the cell empty if it is not known.",
            )
