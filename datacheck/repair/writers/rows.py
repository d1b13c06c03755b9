"""Records on their way from one file to another, as Arrow tables."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

import pyarrow as pa

from datacheck.arrays import Array
from datacheck.repair.sorting import Codec


def take(table: pa.Table, rows: Array) -> pa.Table:
    return table.take(rows)


def _concat(tables: Sequence[pa.Table]) -> pa.Table:
    return pa.concat_tables(tables).combine_chunks()


def _dump(table: pa.Table, stream: BinaryIO) -> None:
    with pa.ipc.new_stream(stream, table.schema) as writer:
        writer.write_table(table)


def _load(stream: BinaryIO) -> pa.Table:
    return pa.ipc.open_stream(stream).read_all()


TABLES = Codec[pa.Table](take, _concat, _dump, _load)


class Queue:
    """Hands out a stream of rows in runs of any length."""

    def __init__(self, tables: Iterable[pa.Table]) -> None:
        self._tables = iter(tables)
        self._rest: pa.Table | None = None

    def run(self, size: int) -> Iterator[pa.Table]:
        while size:
            table = self._rest or next(self._tables)
            self._rest = table.slice(size) if size < len(table) else None
            yield table.slice(0, size)
            size -= min(size, len(table))
