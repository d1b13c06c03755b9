"""Arrow arrays to and from NumPy, through their buffers.

`to_numpy`, `pa.array` and `pa.scalar` would import pandas, which takes longer than the whole audit
of a small file.
"""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from datacheck.arrays import Array
from datacheck.sources.block import Column

_DTYPES = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
_DTYPES += map(np.dtype, ("f2", "f4", "f8", "bool"))
_NUMBERS = {pa.from_numpy_dtype(dtype).id: dtype for dtype in _DTYPES}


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


def is_number(kind: pa.DataType) -> bool:
    return kind.id in _NUMBERS


def numbers(array: pa.Array) -> Array:
    """The cells of a boolean, integer or float array. Those that are null hold anything."""
    dtype = _NUMBERS[array.type.id]
    return _bits(array, 1) if dtype.kind == "b" else view(array, dtype, len(array))


def nulls(array: pa.Array) -> Array | None:
    if array.null_count == 0:
        return None
    return np.ones(len(array), bool) if array.null_count == len(array) else ~_bits(array, 0)


def view(array: pa.Array, dtype: np.dtype[np.generic], count: int) -> Array:
    if count == 0:
        return np.empty(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype, count, array.offset * dtype.itemsize)


def _bits(array: pa.Array, buffer: int) -> Array:
    byte, bit = divmod(array.offset, 8)
    packed = np.frombuffer(array.buffers()[buffer] or b"", np.uint8)[byte:]
    return np.unpackbits(packed, count=bit + len(array), bitorder="little")[bit:].view(bool)
