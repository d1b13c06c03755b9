"""TFRecord. Records are copied with their checksums; in a mended one, so are the other features."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from datacheck.arrays import Array
from datacheck.errors import UsageError
from datacheck.options import Options
from datacheck.repair.writers.part import Copy, Part, Records, byte_strings, joined, save
from datacheck.sources.file import File
from datacheck.sources.formats.tfrecord import framing, tensors
from datacheck.sources.formats.tfrecord.checksum import checksum
from datacheck.sources.formats.tfrecord.memory import entry_point
from datacheck.sources.formats.tfrecord.signature import FOOTER, HEADER, compression_of
from datacheck.sources.source import Damage, Source

#: Field numbers: of an example's two maps, and of a feature's three lists.
_FEATURES, _FEATURE_LISTS = 1, 2
_BYTES, _FLOATS, _INTEGERS = 1, 2, 3


def parts(source: Source, sizes: Mapping[Path, int], options: Options) -> list[Part]:
    return [
        TFRecord((path,), size, compression_of(File.at(path).head)) for path, size in sizes.items()
    ]


@dataclass(eq=False)
class TFRecord(Records):
    compression: str | None

    @property
    def kind(self) -> Hashable:
        return "records"

    def read(self) -> Iterator[pa.Table]:
        whole = framing.Part(self.files[0], self.compression, self.files[0].stat().st_size)
        for records in framing.read_records(whole):
            if isinstance(records, Damage):
                raise UsageError(f"{records.file}: {records.problem}")
            data = records.data[: records.bounds[-1]].copy()
            yield pa.table({"record": byte_strings(data, records.bounds.copy())})

    def write(self, copies: Sequence[Copy], target: Callable[[Path], Path]) -> None:
        [copy] = copies
        save(target(self.files[0]), (joined(table[0]) for table in copy.rows), self.compression)

    def mended(self, record: bytes, values: dict[str, Any]) -> bytes:
        maps: dict[int, dict[bytes, bytes]] = {_FEATURES: {}}
        for number, entries in _fields(record[HEADER:-FOOTER]):
            for _, entry in _fields(entries):
                pair = dict(_fields(entry))
                maps.setdefault(number, {})[pair.get(1, b"")] = pair.get(2, b"")
        for name, value in values.items():
            key, lists = name.encode(), maps.get(_FEATURE_LISTS, {})
            if key in lists:
                steps = [step for _, step in _fields(lists[key])]
                rows = np.reshape(value, (max(1, len(steps)), -1))
                pairs = zip(steps or [b""], rows, strict=True)
                lists[key] = b"".join(_field(1, self._feature(name, *pair)) for pair in pairs)
            else:
                maps[_FEATURES][key] = self._feature(name, maps[_FEATURES].get(key, b""), value)
        payload = b"".join(
            _field(number, b"".join(_field(1, _field(1, k) + _field(2, v)) for k, v in own.items()))
            for number, own in maps.items()
        )
        return _checked(len(payload).to_bytes(8, "little")) + _checked(payload)

    def _feature(self, name: str, old: bytes, value: Any) -> bytes:
        if isinstance(value, str):
            return _field(_BYTES, _field(1, value.encode()))
        strings = [string for _, string in _fields(dict(_fields(old)).get(_BYTES, b""))]
        if len(strings) == 1 and tensors.dtype_of(memoryview(strings[0])):
            content = value.astype(value.dtype.newbyteorder("<")).tobytes()
            tensor = strings[0][: -len(content)] + content
            if len(tensor) == len(strings[0]) and tensors.dtype_of(memoryview(tensor)):
                return _field(_BYTES, _field(1, tensor))
        elif not strings and value.dtype == np.float32:
            return _field(_FLOATS, _field(1, value.astype("<f4").tobytes()))
        elif not strings and value.dtype == np.int64:
            return _field(_INTEGERS, _field(1, b"".join(map(_varint, value.ravel().tolist()))))
        raise self.cannot_mend(name, "it is encoded, so drop these samples instead")


def _fields(message: bytes) -> Iterator[tuple[int, bytes]]:
    """Each field's number and content. Examples, their maps and features hold only strings."""
    at = 0
    while at < len(message):
        tag, at = _read_varint(message, at)
        if tag & 7 != 2:
            raise UsageError("a record to be mended has fields that no Example has")
        size, at = _read_varint(message, at)
        yield tag >> 3, message[at : at + size]
        at += size


def _read_varint(message: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while message[at] & 128:
        value, shift, at = value | (message[at] & 127) << shift, shift + 7, at + 1
    return value | message[at] << shift, at + 1


def _varint(value: int) -> bytes:
    value &= 2**64 - 1
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)


def _field(number: int, content: bytes) -> bytes:
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def _checked(data: bytes) -> bytes:
    return data + _checksum(np.frombuffer(data, np.uint8)).to_bytes(4, "little")


@entry_point
def _checksum(data: Array) -> int:
    return checksum(data, 0, len(data))
