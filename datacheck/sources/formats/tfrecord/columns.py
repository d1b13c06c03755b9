"""Gather one feature's cells from the tape into a column."""

from dataclasses import replace

import numpy as np

from datacheck.arrays import Array
from datacheck.sources.block import TEXT_SEPARATOR, Column
from datacheck.sources.formats.tfrecord.memory import copy, entry_point
from datacheck.sources.formats.tfrecord.parser import UNEVEN, Cells, Table
from datacheck.sources.formats.tfrecord.schema import Feature
from datacheck.sources.formats.tfrecord.wire import BYTES, FLOATS, INTEGERS, NO_KIND

_DTYPES = {NO_KIND: np.float32, FLOATS: np.float32, INTEGERS: np.int64, BYTES: np.int64}

#: Absent samples are padded to the shape of the others, unless that would multiply the memory.
_MAX_PADDING = 16


def numbers(table: Table, cells: Cells, feature: Feature) -> Column:
    values, counts, missing = _gather_values(table, cells, feature)
    shapes = counts[:, None]
    if cells.is_list and not (cells.steps == UNEVEN).any():
        shapes = np.stack([cells.steps, counts // np.maximum(cells.steps, 1)], axis=1)
    present = shapes if missing is None else shapes[~missing]
    shape = tuple(present[0].tolist()) if len(present) else (1,) * shapes.shape[1]
    is_affordable = counts.max() <= _MAX_PADDING or len(present) * _MAX_PADDING >= len(counts)
    is_empty = len(present) and not len(values)
    if is_empty or not is_affordable or not (present == shape).all():
        axes = shapes.astype(np.int64) if len(shape) > 1 else None
        return Column(values, _offsets(counts), axes, missing=missing)
    shape = () if shape == (1,) else shape
    values = values.reshape(len(present), *shape)
    if missing is None:
        return Column(values)
    padded = np.zeros((len(counts), *shape), values.dtype)
    padded[~missing] = values
    return Column(padded, missing=missing)


def strings(table: Table, cells: Cells, feature: Feature) -> Column:
    """Where each sample's strings lie: a ragged column of (offset, length) in `table.data`."""
    spans, counts, missing = _gather_values(table, cells, feature)
    return Column(spans.view(np.uint32).reshape(-1, 2), _offsets(counts), missing=missing)


def text(table: Table, cells: Cells, feature: Feature) -> Column:
    spans = strings(table, cells, feature)
    starts, sizes = (np.ascontiguousarray(part) for part in spans.values.T)
    bounds = spans.bounds
    # A string that another of its sample follows takes one byte more, to become the separator.
    is_followed = np.ones(len(sizes) + 1, bool)
    is_followed[bounds] = False
    is_followed = is_followed[1:]
    sizes += is_followed
    ends = _offsets(sizes)
    values = np.empty(ends[-1], np.uint8)
    _gather(table.data, starts, sizes, 1, values)
    values[ends[1:][is_followed] - 1] = ord(TEXT_SEPARATOR)
    return replace(spans, values=values, offsets=ends[bounds], is_text=True)


def _gather_values(
    table: Table, cells: Cells, feature: Feature
) -> tuple[Array, Array, Array | None]:
    """The flat values, how many each record has, and which records lack the feature."""
    missing = cells.starts == 0 if cells.is_list else cells.kinds == NO_KIND
    sizes = cells.sizes * (cells.kinds == feature.kind)
    if feature.is_scalar:
        missing |= sizes == 0
    dtype = np.dtype(_DTYPES[feature.kind])
    counts = sizes >> (dtype.itemsize // 8)
    values = np.empty(counts.sum(), dtype)
    tape, starts = table.tape.view(np.uint8), cells.starts.view(np.uint32)
    _gather(tape, starts, sizes.view(np.uint32), 4, values.view(np.uint8))
    return values, counts, missing if missing.any() else None


def _offsets(lengths: Array) -> Array:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


@entry_point
def _gather(source: Array, starts: Array, sizes: Array, unit: int, target: Array) -> None:
    at = row = 0
    while row < len(starts):
        start, size = unit * starts[row], unit * sizes[row]
        if size == 4:  # A constant size compiles to one move, not to a call.
            copy(target, at, source, start, 4)
        else:
            copy(target, at, source, start, size)
        at += size
        row += 1
