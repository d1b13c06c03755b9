"""Arrow arrays of any type as columns: structs are flattened, and lists become tensors."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa

from datacheck.arrays import Array
from datacheck.sources.arrow.buffers import is_number, nulls, numbers, view, whole
from datacheck.sources.block import TEXT_SEPARATOR, Column

_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)
_LIST_VIEWS = (pa.ListViewType, pa.LargeListViewType)


def arrays_of(table: pa.Table) -> dict[str, pa.Array]:
    return dict(zip(distinct(table.schema.names), map(whole, table.columns), strict=True))


def columns_of(arrays: Mapping[str, pa.Array]) -> Iterator[tuple[str, Column | str]]:
    """Each feature, or the reason why it cannot be one."""
    found = [leaf for name, array in arrays.items() for leaf in _leaves(name, array)]
    return zip(distinct(name for name, _ in found), (column for _, column in found), strict=True)


def distinct(names: Iterable[object]) -> list[str]:
    """Column names as text, with repeats numbered as pandas does it: a, a.1, a.2."""
    given = [str(name).encode(errors="backslashreplace").decode() for name in names]
    if len(set(given)) == len(given):
        return given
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


def _leaves(
    name: str, array: pa.Array, levels: tuple[Array, ...] = (), missing: Array | None = None
) -> Iterator[tuple[str, Column | str]]:
    """Walk down to the plain values. `levels` holds the lengths of the lists on the way there."""
    kind = array.type
    if is_number(kind) and not levels:  # First, for the sake of wide tables.
        yield name, Column(numbers(array), missing=nulls(array), tabular=True)
    elif isinstance(kind, pa.FixedShapeTensorType):
        nested = array.storage.flatten()
        for size in reversed(kind.shape[1:]):
            nested = pa.FixedSizeListArray.from_arrays(nested, size)
        lengths = _lengths(array.storage).clip(max=kind.shape[0] if kind.shape else 1)
        yield from _leaves(name, nested, (*levels, lengths), missing if levels else nulls(array))
    elif isinstance(kind, pa.BaseExtensionType):
        yield from _leaves(name, array.storage, levels, missing)
    elif isinstance(kind, pa.DictionaryType):
        yield from _leaves(name, _unviewed(array.dictionary).take(array.indices), levels, missing)
    elif isinstance(kind, pa.RunEndEncodedType):
        from pyarrow.compute import run_end_decode

        yield from _leaves(name, run_end_decode(array), levels, missing)
    elif isinstance(kind, pa.StructType) and [field.name for field in kind] == ["bytes", "path"]:
        yield from _leaves(name, array.flatten()[0], levels, missing)  # A Hugging Face image.
        yield f"{name}.path", "a file name is not a feature, and the file is not opened"
    elif isinstance(kind, pa.StructType) and kind.num_fields:
        for field, child in zip(kind, array.flatten(), strict=True):
            yield from _leaves(f"{name}.{field.name}", child, levels, missing)
    elif isinstance(kind, pa.MapType):
        entry = pa.struct([kind.key_field.with_name("key"), kind.item_field.with_name("value")])
        yield from _leaves(name, array.view(pa.list_(entry)), levels, missing)
    elif isinstance(kind, _LISTS + _LIST_VIEWS):
        missing = missing if levels else nulls(array)
        yield from _leaves(name, array.flatten(), (*levels, _lengths(array)), missing)
    elif (cells := _scalars(array)) is None:
        yield name, f"values of type {kind} cannot be audited"
    else:
        yield name, _nest(cells, levels, missing) if levels else cells


def _scalars(array: pa.Array) -> Column | None:
    kind, types, missing = array.type, pa.types, nulls(array)
    if is_number(kind):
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
    offsets = view(array, width, len(array) + 1) if len(array) else np.zeros(1, width)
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


def _unviewed(array: pa.Array) -> pa.Array:
    viewed = pa.types.is_string_view(array.type) or pa.types.is_binary_view(array.type)
    return array.cast(pa.large_binary()) if viewed else array


def _lengths(lists: pa.Array) -> Array:
    from pyarrow.compute import list_value_length

    lengths, missing = numbers(list_value_length(lists)), nulls(lists)
    return lengths if missing is None else np.where(missing, 0, lengths)


def _ticks(array: pa.Array) -> Array:
    width = np.dtype(f"i{array.type.byte_width}")
    return view(array, width, len(array)).astype(np.int64, copy=False)
