"""Arrow tables as blocks. Every table format and data frame comes through here.

Arrays are read and built through their buffers: `to_numpy`, `pa.array` and `pa.scalar` would
import pandas, which takes longer than the whole audit of a small file.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa

from datacheck.arrays import Array
from datacheck.options import Options
from datacheck.sources.block import BLOCK_BYTES, TEXT_SEPARATOR, Block, Column

INDEX_REASON = "a pandas index is not a feature"

#: Each column of a block has a fixed cost, so a wide table gets this much room for each.
COLUMN_BYTES = 8 << 10

_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)
_LIST_VIEWS = (pa.ListViewType, pa.LargeListViewType)


def blocks(table: pa.Table, file: str | None = None, index: Sequence[str] = ()) -> Iterator[Block]:
    """Cut a table or record batch into blocks. `index` names columns that are not features."""
    step = rows_per_block(table.nbytes / max(table.num_rows, 1), table.num_columns)
    for start in range(0, table.num_rows, step):
        yield block(table if step >= table.num_rows else table.slice(start, step), file, index)


def block(table: pa.Table, file: str | None = None, index: Sequence[str] = ()) -> Block:
    columns = {name: column for name, column in _columns(table) if isinstance(column, Column)}
    indices = [columns.pop(name) for name in index if name in columns]
    times = next((column.values for column in indices if column.kind == "time"), None)
    return Block(columns, table.num_rows, (file,) if file else (), times)


def passed_over(schema: pa.Schema, index: Sequence[str] = ()) -> dict[str, str]:
    """The columns that `block` leaves out, and why."""
    odd = [field for field in schema if not _is_number(field.type)]
    empty = pa.Table.from_arrays([pa.nulls(0, field.type) for field in odd], schema=pa.schema(odd))
    reasons = {name: reason for name, reason in _columns(empty) if isinstance(reason, str)}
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
    return max(1, int(max(BLOCK_BYTES, COLUMN_BYTES * columns) / max(row_bytes, 8)))


def distinct(names: Iterable[object]) -> list[str]:
    """Column names as text, with repeats numbered as pandas does it: a, a.1, a.2."""
    given = [str(name) for name in names]
    taken, repeats, result = set(given), dict[str, int](), []
    for name in given:
        unique = name
        while name in repeats and unique in taken:
            repeats[name] += 1
            unique = f"{name}.{repeats[name]}"
        repeats.setdefault(name, 0)
        taken.add(unique)
        result.append(unique)
    return result


def reason(error: Exception) -> str:
    """A library's complaint, short enough for a clause."""
    return str(error).strip().partition("\n")[0].rstrip(".")[:160] or type(error).__name__


def strings(texts: Iterable[str]) -> pa.Array:
    column = Column.text([text.encode(errors="replace") for text in texts])
    buffers = [None, pa.py_buffer(column.bounds.astype(np.int32)), pa.py_buffer(column.values)]
    return pa.Array.from_buffers(pa.string(), len(column), buffers)


def whole(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    """One contiguous array, copied only if it was in several chunks."""
    if not isinstance(array, pa.ChunkedArray):
        return array
    chunks = array.chunks or [pa.nulls(0, array.type)]
    return chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks)


def numbers(array: pa.Array) -> Array:
    """The cells of a boolean, integer or float array. Those that are null hold anything."""
    if pa.types.is_boolean(array.type):
        return _bits(array, 1)
    return _buffer(array, np.dtype(array.type.to_pandas_dtype()), len(array))


def _columns(table: pa.Table) -> Iterator[tuple[str, Column | str]]:
    """Each feature, or the reason why it cannot be one."""
    pairs = zip(distinct(table.schema.names), table.columns, strict=True)
    found = [leaf for name, array in pairs for leaf in _leaves(name, whole(array))]
    return zip(distinct(name for name, _ in found), (column for _, column in found), strict=True)


def _leaves(
    name: str, array: pa.Array, levels: tuple[Array, ...] = (), missing: Array | None = None
) -> Iterator[tuple[str, Column | str]]:
    """Walk down to the plain values. `levels` holds the lengths of the lists on the way there."""
    kind = array.type
    if isinstance(kind, pa.FixedShapeTensorType):
        nested = array.storage.flatten()
        for size in reversed(kind.shape[1:]):
            nested = pa.FixedSizeListArray.from_arrays(nested, size)
        lengths = _lengths(array.storage).clip(max=kind.shape[0] if kind.shape else 1)
        yield from _leaves(name, nested, (*levels, lengths), missing if levels else _nulls(array))
    elif isinstance(kind, pa.BaseExtensionType):
        yield from _leaves(name, array.storage, levels, missing)
    elif isinstance(kind, pa.DictionaryType):
        yield from _leaves(name, _unviewed(array.dictionary).take(array.indices), levels, missing)
    elif isinstance(kind, pa.RunEndEncodedType):
        from pyarrow.compute import run_end_decode

        yield from _leaves(name, run_end_decode(array), levels, missing)
    elif isinstance(kind, pa.StructType) and kind.num_fields:
        for field, child in zip(kind, array.flatten(), strict=True):
            yield from _leaves(f"{name}.{field.name}", child, levels, missing)
    elif isinstance(kind, pa.MapType):
        entry = pa.struct([kind.key_field.with_name("key"), kind.item_field.with_name("value")])
        yield from _leaves(name, array.view(pa.list_(entry)), levels, missing)
    elif isinstance(kind, _LISTS + _LIST_VIEWS):
        missing = missing if levels else _nulls(array)
        yield from _leaves(name, array.flatten(), (*levels, _lengths(array)), missing)
    elif (cells := _scalars(array)) is None:
        yield name, f"values of type {kind} cannot be audited"
    else:
        yield name, _nest(cells, levels, missing) if levels else cells


def _scalars(array: pa.Array) -> Column | None:
    kind, types, missing = array.type, pa.types, _nulls(array)
    if _is_number(kind):
        values = numbers(array)
    elif types.is_null(kind):
        values = np.zeros(len(array))
    elif types.is_decimal(kind):
        values = numbers(array.cast(pa.float64()))
        if kind.scale == 0:  # Databases export long integer keys like this.
            with suppress(pa.ArrowInvalid):
                values = numbers(array.cast(pa.int64()))
    elif types.is_timestamp(kind) or types.is_date(kind):
        unit = getattr(kind, "unit", "D" if types.is_date32(kind) else "ms")
        values = _ticks(array).view(f"M8[{unit}]")  # Zoned times are stored in UTC.
        if missing is not None:
            values = np.where(missing, np.datetime64("NaT"), values)
    elif types.is_duration(kind) or types.is_time(kind):
        values = _ticks(array).view(f"m8[{kind.unit}]") / np.timedelta64(1, "s")
    elif types.is_fixed_size_binary(kind):
        return _scalars(array.cast(pa.large_binary()))
    elif types.is_string_view(kind) or types.is_binary_view(kind):
        return _scalars(_unviewed(array))
    elif types.is_string(kind) or types.is_binary(kind):
        return _text(array, np.dtype(np.int32), missing)
    elif types.is_large_string(kind) or types.is_large_binary(kind):
        return _text(array, np.dtype(np.int64), missing)
    else:
        return None
    return Column(values, missing=missing, tabular=True)


def _text(array: pa.Array, width: np.dtype[np.integer], missing: Array | None) -> Column:
    offsets = _buffer(array, width, len(array) + 1) if len(array) else np.zeros(1, width)
    values = np.frombuffer(array.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]
    offsets = np.subtract(offsets, offsets[0], dtype=np.int64)
    return Column(values, offsets, missing=missing, is_text=True, tabular=True)


def _nest(cells: Column, levels: Sequence[Array], missing: Array | None) -> Column:
    """Gather the cells of nested lists into one tensor per sample."""
    bounds, axes, regular = np.arange(len(levels[0]) + 1), [], True
    for lengths in levels:
        lists = np.diff(bounds)
        bounds = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])[bounds]
        axes.append(np.diff(bounds) // np.maximum(lists, 1))
        regular = regular and np.array_equal(np.repeat(axes[-1], lists), lengths)
    if cells.is_text:
        return replace(_joined(cells, bounds), missing=missing)

    values, mask = cells.values, cells.missing
    if mask is not None:  # Nothing lies under a null, so what the memory holds is not evidence.
        values = np.where(mask, np.zeros((), values.dtype), values)
    shapes = np.stack(axes, axis=1)
    present = shapes if missing is None else shapes[~missing]
    if not (regular and len(present) and (present == present[0]).all()):
        return Column(values, bounds, shapes if regular and len(axes) > 1 else None, mask, missing)

    def stacked(flat: Array) -> Array:
        samples = flat.reshape(len(present), *present[0])
        if missing is None:
            return samples
        padded = np.zeros((len(missing), *present[0]), flat.dtype)
        padded[~missing] = samples
        return padded

    return Column(stacked(values), mask=None if mask is None else stacked(mask), missing=missing)


def _joined(cells: Column, bounds: Array) -> Column:
    """One text per sample, from the strings between each pair of bounds."""
    follows = np.ones(len(cells) + 1, bool)
    follows[bounds] = False
    values = np.insert(cells.values, cells.bounds[follows], ord(TEXT_SEPARATOR))
    return Column(values, (cells.bounds + np.cumsum(follows))[bounds], is_text=True)


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind) or kind == pa.bool_())


def _unviewed(array: pa.Array) -> pa.Array:
    viewed = pa.types.is_string_view(array.type) or pa.types.is_binary_view(array.type)
    return array.cast(pa.large_binary()) if viewed else array


def _lengths(lists: pa.Array) -> Array:
    from pyarrow.compute import list_value_length

    lengths, nulls = numbers(list_value_length(lists)), _nulls(lists)
    return lengths if nulls is None else np.where(nulls, 0, lengths)


def _nulls(array: pa.Array) -> Array | None:
    if array.null_count == 0:
        return None
    return np.ones(len(array), bool) if array.null_count == len(array) else ~_bits(array, 0)


def _ticks(array: pa.Array) -> Array:
    width = np.dtype(f"i{array.type.byte_width}")
    return _buffer(array, width, len(array)).astype(np.int64, copy=False)


def _buffer(array: pa.Array, dtype: np.dtype[np.generic], count: int) -> Array:
    if count == 0:
        return np.empty(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype, count, array.offset * dtype.itemsize)


def _bits(array: pa.Array, buffer: int) -> Array:
    byte, bit = divmod(array.offset, 8)
    packed = np.frombuffer(array.buffers()[buffer] or b"", np.uint8)[byte:]
    return np.unpackbits(packed, count=bit + len(array), bitorder="little")[bit:].view(bool)
