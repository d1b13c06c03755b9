"""Read a table in blocks, in step with its chunks, and go on past what is damaged."""

from collections.abc import Iterator
from dataclasses import replace
from math import prod

import numpy as np

from datacheck.arrays import Array
from datacheck.sources.block import BLOCK_BYTES, Block, Column
from datacheck.sources.formats.grids.catalogue import Catalogue, Unreadable, Variable, damage_from
from datacheck.sources.formats.grids.layout import Table
from datacheck.sources.formats.grids.sample_axis import main_variable, runs_last
from datacheck.sources.formats.grids.times import times_of
from datacheck.sources.named_arrays import columns_of, unequal_lengths
from datacheck.sources.source import SHARD_BYTES, Damage

#: A larger sample is refused.
MAX_SAMPLE_BYTES = 4 << 30

#: Chunks that span more samples than fit in this are unpacked more than once.
_MAX_SLAB_BYTES = 256 << 20
_MAX_SHARDS = 4096
_LEAST_SAMPLE_BYTES = 32  # the scan keeps something of every sample, however small


def spans(table: Table) -> list[range]:
    """The samples of each shard."""
    size, step = _readable(table), _slab(table)
    if _sample_bytes(table) > MAX_SAMPLE_BYTES:
        return [range(size)]
    step *= max(1, SHARD_BYTES // (step * _sample_bytes(table)), size // step // _MAX_SHARDS)
    return [range(start, min(start + step, size)) for start in range(0, max(1, size), step)]


def blocks(
    table: Table, catalogue: Catalogue, file: str | None, span: range | None = None
) -> Iterator[Block | Damage]:
    if (sample_bytes := _sample_bytes(table)) > MAX_SAMPLE_BYTES:
        yield Damage(
            file,
            f"one sample has {sample_bytes:,} bytes, and the limit is {MAX_SAMPLE_BYTES >> 30} GiB",
            records=table.size,
            cause="The samples may run along another dimension.",
            fix="Name it with --sample-dim.",
        )
        return
    size, step = _readable(table), _slab(table)
    span = range(size) if span is None else span
    for start in range(span.start, span.stop, step):
        for item in _read(table, catalogue, file, range(start, min(start + step, span.stop))):
            if isinstance(item, Damage) and item.records and catalogue.sequential:
                yield replace(item, records=span.stop - start)
                return
            yield item
    if span.stop >= size and (unequal := unequal_lengths(table.lengths, file)):
        if runs_last(table.features, is_asked=True) and not any(table.axes.values()):
            last = len(main_variable(table.features).shape) - 1
            hint = f"If the samples are on the last axis, pass --sample-dim {last} instead."
            unequal = replace(unequal, fix=f"{unequal.fix} {hint}")
        yield unequal


def without_lost_features(table: Table) -> Table:
    """If a cut took whole features from the file, the others can still be audited."""
    axes = {name: axis for name, axis in table.axes.items() if _intact(table, name) != 0}
    if not axes:
        return table
    return replace(table, features={name: table.features[name] for name in axes}, axes=axes)


def lost_samples(table: Table) -> int:
    return table.size - _readable(table)


def _read(
    table: Table, catalogue: Catalogue, file: str | None, span: range
) -> Iterator[Block | Damage]:
    arrays = {}
    for name, variable in table.features.items():
        try:
            arrays[name] = _samples(variable, table.axes[name], span)
        except Exception as error:  # each library has its own ways to say that bytes are wrong
            if file is None:
                raise
            yield from _salvage(table, catalogue, file, span, name, error)
            return
    try:
        times = _times(table, catalogue, span)
    except (Unreadable, OSError) as error:  # it costs the samples only their times
        times = None
        yield damage_from(error, file, records=0)
    step = max(1, BLOCK_BYTES // _sample_bytes(table))
    sweeps = {
        name: np.array([variable.lowest])
        for name, variable in table.features.items()
        if variable.lowest and not table.lengths
    }
    for start in range(0, len(span), step):
        cut = slice(start, start + step)
        columns: dict[str, Column] = {}
        for name, array in arrays.items():
            columns |= _columns(name, array[cut])
        files = (file,) if file else ()
        yield Block(columns, len(span[cut]), files, None if times is None else times[cut], sweeps)


def _salvage(
    table: Table, catalogue: Catalogue, file: str, span: range, name: str, error: Exception
) -> Iterator[Block | Damage]:
    """Halve a span that failed until only the samples in its bad chunks are lost."""
    variable, axis = table.features[name], table.axes[name]
    if axis is not None and variable.chunks and not catalogue.sequential:
        unit = variable.chunks[axis]
        middle = (span.start // unit + (span.stop - 1) // unit + 1) // 2 * unit
        if middle > span.start:
            yield from _read(table, catalogue, file, range(span.start, middle))
            yield from _read(table, catalogue, file, range(middle, span.stop))
            return
    if not isinstance(error, Unreadable):
        error = Unreadable(f"{variable.name} cannot be read: {error}")
    damage = damage_from(error, variable.file or file, len(span))
    yield replace(damage, at=damage.at or f"sample {span.start:,}")


def _samples(variable: Variable, axis: int | None, span: range) -> Array:
    if axis is not None:
        return np.moveaxis(variable.read(axis, span.start, span.stop), axis, 0)
    whole = np.asanyarray(variable.whole())[None]
    return whole if len(span) == 1 else whole.repeat(len(span), axis=0)


def _columns(name: str, array: Array) -> dict[str, Column]:
    if not array.dtype.hasobject or array.dtype.kind == "T":
        return columns_of(name, array)
    if array.dtype.names:
        prefix = "" if name == "x" else f"{name}."
        fields = (_columns(prefix + field, array[field]) for field in array.dtype.names)
        return {field: column for columns in fields for field, column in columns.items()}
    if array.size and isinstance(array.flat[0], np.ndarray):  # of variable length
        rows = array.reshape(len(array), -1)
        return {name: Column.stack([np.concatenate(list(row)) for row in rows])}
    is_bytes = array.size and isinstance(array.flat[0], bytes)
    return columns_of(name, array.astype(bytes if is_bytes else str))


def _times(table: Table, catalogue: Catalogue, span: range) -> Array | None:
    clock = table.clock
    if clock is not None and (clock.intact is None or clock.intact >= span.stop):
        return times_of(clock, span.start, span.stop)
    return np.array([catalogue.time]) if catalogue.time is not None and table.size == 1 else None


def _intact(table: Table, name: str) -> int | None:
    intact = table.features[name].intact
    return intact if intact is None or table.axes[name] == 0 else 0


def _readable(table: Table) -> int:
    intact = (_intact(table, name) for name in table.features)
    return min([table.size, *(count for count in intact if count is not None)])


def _sample_bytes(table: Table) -> int:
    total = 0
    for name, variable in table.features.items():
        cells = prod(n for axis, n in enumerate(variable.shape) if axis != table.axes[name])
        total += cells * variable.dtype.itemsize
    return max(_LEAST_SAMPLE_BYTES, total)


def _slab(table: Table) -> int:
    """How many samples to read at once: a block's worth, in whole chunks of the main feature."""
    sample_bytes = _sample_bytes(table)
    name = max(table.features, key=lambda name: table.features[name].size)
    chunks, axis = table.features[name].chunks, table.axes[name]
    unit = 1 if chunks is None or axis is None else chunks[axis]
    unit = max(1, min(unit, _MAX_SLAB_BYTES // sample_bytes))
    return unit * max(1, BLOCK_BYTES // (unit * sample_bytes))
