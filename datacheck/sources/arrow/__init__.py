"""Arrow tables as blocks. Every table format and data frame comes through here."""

import re
from collections.abc import Iterator, Sequence

import pyarrow as pa

from datacheck.options import Options
from datacheck.sources.arrow.buffers import is_number, nulls, numbers, strings, whole
from datacheck.sources.arrow.columns import arrays_of, columns_of, distinct
from datacheck.sources.arrow.images import decoded
from datacheck.sources.block import BLOCK_BYTES, Block, Column
from datacheck.sources.source import Damage

__all__ = ["distinct", "numbers", "strings", "whole"]

INDEX_REASON = "a pandas index is not a feature"

#: Each column of a block has a fixed cost, so a wide table gets this much room for each.
COLUMN_BYTES = 32 << 10
_LARGEST_BLOCK = 256 << 20


def blocks(
    table: pa.Table, file: str | None = None, index: Sequence[str] = (), first_row: int = 0
) -> Iterator[Block | Damage]:
    """Cut a table or record batch into blocks. `index` names columns that are not features."""
    step = rows_per_block(table.nbytes / max(table.num_rows, 1), table.num_columns)
    for start in range(0, table.num_rows, step):
        part = table if step >= table.num_rows else table.slice(start, step)
        yield from decoded(block(part, file, index), first_row + start)


def block(table: pa.Table, file: str | None = None, index: Sequence[str] = ()) -> Block:
    """The whole table, with any images still encoded."""
    arrays = arrays_of(table)
    columns = {name: column for name, column in columns_of(arrays) if isinstance(column, Column)}
    indices = [columns.pop(name) for name in index if name in columns]
    times = next((column.values for column in indices if column.kind == "time"), None)
    flattened = {
        name: flags
        for name, array in arrays.items()
        if name not in columns and name not in index and (flags := nulls(array)) is not None
    }
    return Block(columns, table.num_rows, (file,) if file else (), times, nulls=flattened)


def passed_over(schema: pa.Schema, index: Sequence[str] = ()) -> dict[str, str]:
    """The columns that `block` leaves out, and why."""
    odd = [field for field in schema if not is_number(field.type)]
    empty = pa.Table.from_arrays([pa.nulls(0, field.type) for field in odd], schema=pa.schema(odd))
    found = columns_of(arrays_of(empty))
    reasons = {name: reason for name, reason in found if isinstance(reason, str)}
    return reasons | dict.fromkeys(index, INDEX_REASON)


def pandas_index(schema: pa.Schema, options: Options) -> tuple[str, ...]:
    """The columns in which pandas saved its index, unless the user gave them a role."""
    saved = (schema.pandas_metadata or {}).get("index_columns", [])
    return tuple(
        name
        for name in schema.names
        if (name in saved or re.fullmatch(r"__index_level_\d+__", name))
        and not has_role(name, options)
    )


def has_role(name: str, options: Options) -> bool:
    return name in (options.label, options.group, options.time, *options.features)


def rows_per_block(row_bytes: float, columns: int) -> int:
    return max(1, int(max(BLOCK_BYTES, room_for(columns)) / max(row_bytes, 8)))


def room_for(columns: int) -> int:
    return min(COLUMN_BYTES * columns, _LARGEST_BLOCK)


def reason(error: Exception) -> str:
    """A library's complaint, short enough for a clause."""
    return str(error).strip().partition("\n")[0].rstrip(".")[:160] or type(error).__name__
