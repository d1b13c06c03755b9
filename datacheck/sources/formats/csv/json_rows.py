"""One piece of a JSON Lines file as an Arrow table. Arrow parses it, unless it is irregular."""

import json
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from datacheck.sources.formats.csv.parser import Parser, Rows
from datacheck.sources.formats.csv.text import Piece

#: Arrow's parser recurses, and would overflow its stack on deeper lists.
MAX_NESTING = 64
NOT_MARKS = bytes(byte for byte in range(256) if byte not in b'"[]{}')
CAUSE = "A write that was cut short, or JSON that is not one object per line."


class JsonLines(Parser):
    def parse(self, piece: Piece, as_text: Collection[str]) -> Rows:
        data = piece.data.removeprefix("\ufeff".encode()).rstrip()
        # Arrow would take a line of `null` for a row.
        are_objects = data.startswith(b"{") and data.count(b"\n{") == data.count(b"\n")
        if are_objects and _depth(data) <= MAX_NESTING:
            with suppress(pa.ArrowException):
                table = _table(data, as_text)
                table.validate(full=True)
                if table.num_rows == data.count(b"\n") + 1:
                    return Rows(table, range(piece.line, piece.line + table.num_rows), [])
        return self._parse_slowly(data, piece.line, as_text)

    def _parse_slowly(self, data: bytes, first: int, as_text: Collection[str]) -> Rows:
        records, problems = {}, {}
        for line, text in enumerate(data.split(b"\n"), first):
            try:
                if text.strip():
                    records[line] = _record(text)
            except ValueError as error:
                problems[line] = f"the line is not a JSON object ({getattr(error, 'msg', error)})"
        names = list(dict.fromkeys(name for record in records.values() for name in record))
        columns = [
            _column([record.get(name) for record in records.values()], name in as_text)
            for name in names
        ]
        names = [name.encode(errors="replace").decode() for name in names]
        return Rows(pa.Table.from_arrays(columns, names), list(records), self.lost(problems, CAUSE))


def _record(text: bytes) -> dict[str, Any]:
    if text.count(b"[") + text.count(b"{") > MAX_NESTING and _depth(text) > MAX_NESTING:
        raise ValueError(f"it is nested deeper than the limit of {MAX_NESTING}")
    record = json.loads(text.decode())
    if not isinstance(record, dict):
        raise ValueError("it has no keys")
    return record


def _column(cells: list[Any], as_text: bool) -> pa.ChunkedArray:
    """Values of mixed types become text, in which strays are then told from numbers."""

    def parsed(cells: list[Any], as_text: Collection[str]) -> pa.ChunkedArray:
        lines = (json.dumps({"cell": cell}, ensure_ascii=False) for cell in cells)
        return _table("\n".join(lines).encode(errors="replace"), as_text)["cell"]

    if not as_text:
        with suppress(pa.ArrowException):
            return parsed(cells, ())
    spelt = [cell if cell is None or isinstance(cell, str) else json.dumps(cell) for cell in cells]
    return parsed(spelt, ["cell"])


def _depth(data: bytes) -> int:
    """How deep the brackets outside strings go."""
    if b"\\" in data:
        data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(data.translate(None, NOT_MARKS), np.uint8)
    outside = marks[~np.logical_xor.accumulate(marks == ord('"'))]
    steps = np.isin(outside, list(b"[{")).astype(np.int8) - np.isin(outside, list(b"]}"))
    return int(steps.cumsum().max(initial=0))


def _table(data: bytes, as_text: Collection[str]) -> pa.Table:
    return pa.json.read_json(
        pa.BufferReader(data),
        pa.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
        pa.json.ParseOptions(pa.schema(dict.fromkeys(as_text, pa.string()))),
    )
