"""Write TFRecord files without TensorFlow."""

import struct
from gzip import compress
from pathlib import Path

import numpy as np
from crc32c import crc32c


def write(path, rows, gzip=False):
    """Write one Example for each dict. A value is a number, text, bytes, a list of them or None."""
    content = b"".join(frame(example(row)) for row in rows)
    Path(path).write_bytes(compress(content, 1) if gzip else content)
    return path


def frame(payload):
    return header(len(payload)) + payload + _checksum(payload)


def header(length):
    packed = struct.pack("<Q", length)
    return packed + _checksum(packed)


def example(row):
    return field(1, b"".join(entry(name, feature(value)) for name, value in row.items()))


def sequence_example(context, lists):
    steps = {name: b"".join(field(1, feature(s)) for s in value) for name, value in lists.items()}
    return example(context) + field(2, b"".join(entry(*item) for item in steps.items()))


def entry(name, value):
    return field(1, field(1, name.encode()) + field(2, value))


def feature(value):
    if value is None:
        return b""
    values = [value] if isinstance(value, str | bytes) else value
    if isinstance(values, list) and values and isinstance(values[0], str | bytes):
        strings = (text.encode() if isinstance(text, str) else text for text in values)
        return field(1, b"".join(field(1, text) for text in strings))
    numbers = np.ravel(values)
    if numbers.dtype.kind == "f":
        return field(2, field(1, numbers.astype("<f4").tobytes()))
    return field(3, field(1, b"".join(map(varint, numbers.tolist()))))


def field(number, payload):
    return varint(number << 3 | 2) + varint(len(payload)) + payload


def varint(value):
    value &= 2**64 - 1
    encoded = bytearray()
    while value > 127:
        encoded.append(value & 127 | 128)
        value >>= 7
    return bytes([*encoded, value])


def _checksum(data):
    crc = crc32c(data)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)
