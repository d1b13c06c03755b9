"""Decode what `tf.io.serialize_tensor` writes: a TensorProto with a dtype, a shape and content."""

import re
from functools import lru_cache
from math import prod

import numpy as np

from datacheck.arrays import Array

_BFLOAT16 = 14
_DTYPES = {
    **{1: "<f4", 2: "<f8", 19: "<f2", _BFLOAT16: "<u2", 8: "<c8", 18: "<c16", 10: "u1"},
    **{6: "i1", 5: "<i2", 3: "<i4", 9: "<i8", 4: "u1", 17: "<u2", 22: "<u4", 23: "<u8"},
}
_BOOL = 10
_VARINT = rb"[\x80-\xff]{0,9}[\x00-\x7f]"
_AXIS = rb"\x12(?:\x00|[\x02-\x0b]\x08(%b))" % _VARINT
_HEADER = re.compile(rb"\x08.\x12%b(?:%b){0,32}(?:\x22%b|\Z)" % (_VARINT, _AXIS, _VARINT), re.S)


def dtype_of(encoded: memoryview) -> str | None:
    """None unless the bytes are a tensor."""
    try:
        return decode(encoded).dtype.name
    except ValueError:
        return None


def decode(encoded: memoryview) -> Array:
    """The tensor, which may be a view of `encoded`. Raises ValueError if there is none."""
    header = _HEADER.match(encoded)
    if not header or encoded[1] not in _DTYPES:
        raise ValueError("it is not a serialised tensor of numbers")
    code, shape = encoded[1], _shape(bytes(header[0]))
    content, dtype = encoded[header.end() :], np.dtype(_DTYPES[code])
    if len(content) != prod(shape) * dtype.itemsize:
        raise ValueError(f"{len(content):,} bytes do not make a tensor of shape {shape}")
    values = np.frombuffer(content, dtype).reshape(shape)
    if code == _BFLOAT16:
        return np.asarray(values.astype(np.uint32) << 16).view(np.float32)
    return values.astype(bool) if code == _BOOL else values


@lru_cache(maxsize=1024)
def _shape(header: bytes) -> tuple[int, ...]:
    at, shape = 3, []
    while header[at] & 128:
        at += 1
    axis = re.compile(_AXIS)
    at += 1
    while found := axis.match(header, at):
        shape.append(sum((byte & 127) << 7 * i for i, byte in enumerate(found[1] or b"")))
        at = found.end()
    return tuple(shape)
