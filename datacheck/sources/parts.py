"""Python data as `model.fit` takes it: arrays and tables, alone or in tuples, dicts and lists."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from math import prod
from types import ModuleType
from typing import Any

import numpy as np

from datacheck.errors import UsageError
from datacheck.options import Options
from datacheck.plugins import modules_in
from datacheck.sources.block import Block, Column
from datacheck.sources.named_arrays import by_split, columns_of, cut_into_shards
from datacheck.sources.source import Source
from datacheck.sources.splits import index_names

#: The names of a tuple's members.
INPUT, LABEL, WEIGHT = "x", "y", "sample_weight"


@dataclass(frozen=True)
class Part:
    """One array or table among those that hold the same samples."""

    size: int
    sample_bytes: int
    columns: Callable[[int, int], dict[str, Column]]  #: of the samples from start to stop


def open_object(data: Any, options: Options) -> list[Source]:
    from datacheck.sources import live  # It takes each batch apart with this module.

    if reader := _reader_of(data):
        return [reader.read(data, options)]
    if live.is_live(data):
        return live.open_live(data, options)
    data = _as_meant(data)
    if isinstance(data, Mapping) and (names := index_names(k for k in data if isinstance(k, str))):
        indices = {name: np.asarray(data[name]) for name in names}
        rest = {key: data[key] for key in data if key not in indices}
        is_whole = [*by_split({str(key): None for key in rest})] == [None]
        if is_whole and all(rows.dtype.kind in "biu" for rows in indices.values()):
            flat = {name: rows.ravel().astype(np.int64) for name, rows in indices.items()}
            return [replace(source, indices=flat) for source in open_object(rest, options)]
    groups = by_split({str(key): data[key] for key in data}) if isinstance(data, Mapping) else {}
    if len(groups) < 2:
        return [_source(data, options)]
    wholes = {split: own[INPUT] if [*own] == [INPUT] else own for split, own in groups.items()}
    return [replace(_source(_as_meant(own), options), split=split) for split, own in wholes.items()]


def _as_meant(data: Any) -> Any:
    """What the loaders of scikit-learn and Keras return, and `[x, y]` for `(x, y)`."""
    if isinstance(data, Mapping) and {"data", "target", "DESCR"} <= data.keys():
        return data["data"], data["target"]
    if not isinstance(data, list | tuple) or len(data) != 2:
        return data
    first, second = map(_pair_shapes, data)
    if first and second and first[0] != second[0] and first[1:] == second[1:]:
        return dict(zip(("train", "test"), data, strict=True))
    return tuple(data) if _pair_shapes(data) else data


def _pair_shapes(data: Any) -> tuple[Any, ...] | None:
    """The length and the samples' shapes of inputs and of their labels, which have fewer axes."""
    if not isinstance(data, list | tuple) or len(data) != 2:
        return None
    x, y = (tuple(getattr(each, "shape", ())) for each in data)
    return (x[0], x[1:], y[1:]) if len(x) > len(y) > 0 and x[0] == y[0] else None


def _source(data: Any, options: Options) -> Source:
    parts, label = take_apart(data, options)
    sizes = {name: part.size for name, part in parts.items()}
    sample_bytes = sum(part.sample_bytes for part in parts.values())
    shards = cut_into_shards(partial(block_of, parts), sizes, sample_bytes)
    return Source("arrays in memory", shards, label=label)


def take_apart(data: Any, options: Options) -> tuple[dict[str, Part], str | None]:
    """The parts of `x`, `(x, y)` or `(x, y, sample_weight)`, and the name of the label."""
    members = data if isinstance(data, tuple) else (data,)
    if not 1 <= len(members) <= 3:
        raise UsageError("a tuple must be (x,), (x, y) or (x, y, sample_weight)")
    inputs, labels, weights = (*members, None, None)[:3]
    parts = _parts(INPUT, inputs, options)
    taken = {name for part in parts.values() for name in part.columns(0, min(1, part.size))}
    label = next(name for name in (LABEL, "label", "target", "_y") if name not in taken)
    for name, member in ((label, labels), (WEIGHT, weights)):
        if member is not None:
            parts |= _parts(name, member, options)
    return parts, None if labels is None else label


def block_of(parts: Mapping[str, Part], start: int, stop: int) -> Block:
    columns: dict[str, Column] = {}
    for part in parts.values():
        columns |= part.columns(start, stop)
    return Block(columns, stop - start)


def _reader_of(data: Any) -> ModuleType | None:
    readers = modules_in("datacheck.sources.objects")
    return next((reader for reader in readers if reader.accepts(data)), None)


def _parts(name: str, data: Any, options: Options) -> dict[str, Part]:
    if isinstance(data, Mapping | tuple):
        keys = data if isinstance(data, Mapping) else range(len(data))
        prefix = "" if name == INPUT and isinstance(data, Mapping) else f"{name}."
        members = (_parts(f"{prefix}{key}", data[key], options) for key in keys)
        return {name: part for parts in members for name, part in parts.items()}
    if reader := _reader_of(data):
        return {name: _read_part(name, reader.read(data, options))}
    if hasattr(data, "tocsr"):
        rows = data.tocsr()
        dense = lambda start, stop: {name: Column.of(rows[start:stop].toarray())}  # noqa: E731
        return {name: Part(rows.shape[0], rows.shape[1] * rows.dtype.itemsize, dense)}
    if isinstance(data, list | range):
        return _list_parts(name, data, options)
    if not hasattr(data, "__array__") or not np.ndim(data):
        raise UsageError(f"{name} is of type {type(data).__name__}, which does not hold samples")
    # Arrays on disk (h5py, Zarr, netCDF4) are sliced. A framework's tensor is converted.
    array = data.detach().cpu() if hasattr(data, "detach") else data
    array = array if isinstance(getattr(array, "dtype", None), np.dtype) else np.asarray(array)
    if array.dtype == object:
        return _parts(name, _unboxed(np.asanyarray(array)), options)
    sample_bytes = prod(array.shape[1:]) * array.dtype.itemsize
    return {name: Part(len(array), sample_bytes, lambda a, b: columns_of(name, array[a:b]))}


def _unboxed(array: Any) -> Any:
    """An object array is a list of samples, or a table of mixed types."""
    if array.ndim == 2:
        return {str(index): column.tolist() for index, column in enumerate(array.T)}
    return array.tolist()


def _list_parts(name: str, samples: Sequence[Any], options: Options) -> dict[str, Part]:
    first = samples[0] if samples else 0
    if isinstance(first, Mapping) and _holds_arrays(first):
        keys = dict.fromkeys(key for sample in samples for key in sample)
        return _parts(name, {key: [sample.get(key) for sample in samples] for key in keys}, options)
    # NumPy and Arrow would both drop the masks of what follows a plain first sample.
    has_masks = np.ma.MaskedArray in set(map(type, samples))
    if has_masks or (hasattr(first, "__array__") and np.ndim(first)) or _holds_arrays(first):
        size = np.ma.asanyarray(first).nbytes
        return {name: Part(len(samples), size, lambda a, b: {name: _stacked(samples[a:b])})}
    try:
        array = np.asarray(samples)
    except ValueError:  # Lists of unequal lengths.
        array = np.asarray(None)
    if array.dtype.kind in "biufcM":
        return _parts(name, array, options)

    import pyarrow as pa

    # Arrow refuses a lone surrogate, which a file's name may hold.
    samples = [s.encode(errors="replace").decode() if isinstance(s, str) else s for s in samples]
    try:
        column = pa.array(samples, from_pandas=True)
    except (pa.ArrowException, TypeError, UnicodeError) as error:
        raise UsageError(f"the samples of {name} are not of one kind: {error}") from None
    is_rows = isinstance(first, Mapping)
    return _parts(name, pa.Table.from_struct_array(column) if is_rows else column, options)


def _holds_arrays(sample: Any) -> bool:
    items = sample.values() if isinstance(sample, Mapping) else sample
    return isinstance(sample, list | tuple | Mapping) and any(
        isinstance(item, np.ndarray) or _holds_arrays(item) for item in items
    )


def _with_masks(sample: Any) -> Any:
    """np.ma.array keeps the masks of a list's own items, but of none deeper."""
    if not isinstance(sample, list | tuple):
        return sample
    return np.ma.array(list(map(_with_masks, sample)) if _holds_arrays(sample) else sample)


def _stacked(samples: Sequence[Any]) -> Column:
    """Stack without np.stack, which would drop the masks."""
    arrays = list(map(_with_masks, samples))
    if any(np.asanyarray(array).dtype == object for array in arrays):
        raise UsageError("a list of arrays holds something that is not an array of numbers or text")
    return Column.stack(arrays)


def _read_part(name: str, source: Source) -> Part:
    """A table beside other parts. Its blocks are mostly views of the user's memory."""
    blocks = [item for shard in source.shards for item in shard() if isinstance(item, Block)]
    starts = [0, *accumulate(block.size for block in blocks)]

    def pieces(start: int, stop: int) -> Iterator[Block]:
        for index in range(bisect_right(starts, start) - 1, len(blocks)):
            if starts[index] < stop:
                yield blocks[index].slice(max(0, start - starts[index]), stop - starts[index])

    def columns(start: int, stop: int) -> dict[str, Column]:
        found = [piece.columns for piece in pieces(start, stop)]
        joined = {key: Column.concat([each[key] for each in found]) for key in (found or [{}])[0]}
        if name == INPUT:
            return joined
        return {name if len(joined) == 1 else f"{name}.{key}": joined[key] for key in joined}

    total = sum(column.values.nbytes for block in blocks for column in block.columns.values())
    return Part(starts[-1], total // max(1, starts[-1]), columns)
