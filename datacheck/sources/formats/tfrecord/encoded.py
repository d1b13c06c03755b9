"""Decode the bytes features that hold images or tensors."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from datacheck.arrays import Array
from datacheck.sources import pixels
from datacheck.sources.block import BLOCK_BYTES, Column
from datacheck.sources.formats.tfrecord import tensors
from datacheck.sources.formats.tfrecord.parser import MAX_DECODED_BYTES, Table
from datacheck.sources.formats.tfrecord.schema import Feature
from datacheck.sources.source import Damage


def decode_rows(
    table: Table, encoded: dict[Feature, Column], problems: dict[int, Damage]
) -> Iterator[tuple[range, dict[str, Column]]]:
    """Decode images and tensors, a block's worth of rows at a time. Failures join `problems`."""
    count = len(table.offsets)
    if not encoded:
        yield range(count), {}
        return
    data = table.data.data
    spans = [(column.values.tolist(), column.bounds.tolist()) for column in encoded.values()]
    samples: list[list[Array | None]] = []
    size = 0
    for row in range(count):
        samples.append([])
        for feature, (places, bounds) in zip(encoded, spans, strict=True):
            values = [data[at : at + n] for at, n in places[bounds[row] : bounds[row + 1]] if n]
            sample = None
            try:
                if values and row not in problems:
                    sample = _decode_sample(feature, values, MAX_DECODED_BYTES - size)
                    size += sample.nbytes
            except ValueError as error:
                problems[row] = Damage(
                    None,
                    f"feature {feature.name} cannot be decoded: {error}",
                    cause="The record's checksums are right, so the value was written this way.",
                    fix="Decode each value before writing it, and leave out those that fail.",
                )
            samples[-1].append(sample)
        if size >= BLOCK_BYTES or row == count - 1:
            by_feature = zip(encoded, zip(*samples, strict=True), strict=True)
            stacked = {f.name: _stack(s) for f, s in by_feature if any(x is not None for x in s)}
            yield range(row + 1 - len(samples), row + 1), stacked
            samples, size = [], 0


def _decode_sample(feature: Feature, values: list[memoryview], room: int) -> Array:
    arrays = []
    for value in values:
        arrays.append(pixels.decode(value) if feature.content == "image" else tensors.decode(value))
        if feature.dtype and arrays[-1].dtype != feature.dtype:
            raise ValueError(f"it is {arrays[-1].dtype} here but {feature.dtype} elsewhere")
        if (room := room - arrays[-1].nbytes) < 0:
            raise ValueError("the record takes more than the limit of 4 GiB")
    if feature.is_scalar and len(arrays) == 1:
        return arrays[0]
    if len({array.shape for array in arrays}) == 1:
        return np.stack(arrays)
    return np.concatenate(arrays, axis=None)


def _stack(samples: tuple[Array | None, ...]) -> Column:
    """A column of copies, since the samples may be views of the buffer that is read into."""
    present = [sample for sample in samples if sample is not None]
    missing = np.array([sample is None for sample in samples])
    blank = present[0]
    is_uniform = len({sample.shape for sample in present}) == 1
    if is_uniform and blank.nbytes * len(samples) <= 4 * BLOCK_BYTES + blank.nbytes:
        blank = np.zeros(blank.shape, blank.dtype)
        column = Column.of(np.array([blank if sample is None else sample for sample in samples]))
    else:
        blank = np.zeros((0,) * max(blank.ndim, 1), blank.dtype)
        column = Column.stack([blank if sample is None else sample for sample in samples])
    return replace(column, missing=missing if missing.any() else None)
