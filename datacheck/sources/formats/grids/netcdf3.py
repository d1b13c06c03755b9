"""netCDF's classic formats (CDF-1, 2 and 5): a header, then big-endian arrays.

They are read here because netCDF-C gives zeros for whatever a truncated file has lost, and does not
say where a variable lies.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from math import prod
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from datacheck.arrays import Array
from datacheck.sources.formats.grids.catalogue import Catalogue, Unreadable, Variable
from datacheck.sources.formats.grids.cf import attribute, decoded, native
from datacheck.sources.formats.grids.flat import FlatArray
from datacheck.sources.formats.grids.times import time_in
from datacheck.sources.source import Damage

_TYPES = ("i1", "S1", ">i2", ">i4", ">f4", ">f8", "u1", ">u2", ">u4", ">i8", ">u8")
_DIMENSIONS, _VARIABLES, _ATTRIBUTES = 10, 11, 12


@dataclass(frozen=True)
class _Entry:
    name: str
    dims: tuple[str, ...]
    lengths: tuple[int, ...]  #: 0 for the record dimension
    attrs: dict[str, Any]
    dtype: np.dtype[Any]
    begin: int

    @property
    def is_record(self) -> bool:
        return self.lengths[:1] == (0,)

    @property
    def row_bytes(self) -> int:
        return prod(self.lengths[1:]) * self.dtype.itemsize


@contextmanager
def open_netcdf3(path: str) -> Iterator[Catalogue]:
    with Path(path).open("rb") as stream:
        header = _Header(stream)
        rows = [entry.row_bytes for entry in header.entries if entry.is_record]
        # Records interleave the variables, each padded to four bytes unless it is alone.
        record_bytes = rows[0] if len(rows) == 1 else sum(row + -row % 4 for row in rows)
        begin = min((e.begin for e in header.entries if e.is_record), default=header.size)
        stored = max(0, header.size - begin) // max(1, record_bytes)
        records = stored if header.records is None else header.records

        catalogue = Catalogue("netCDF-3", time=time_in(header.attrs))
        end = 0
        for entry in header.entries:
            shape = (records, *entry.lengths[1:]) if entry.is_record else entry.lengths
            stride = record_bytes if entry.is_record else entry.row_bytes
            array = FlatArray(stream, entry.begin, shape, entry.dtype, stride)
            end = max(end, array.end)
            raw = Variable(
                entry.name,
                entry.dims,
                shape,
                entry.dtype,
                partial(_read, array),
                entry.attrs,
                intact=array.intact(header.size),
            )
            catalogue.variables.append(decoded(raw, netcdf=True))
        if end > header.size:
            problem = f"it is cut short, and should have {end:,} bytes"
            catalogue.damage.append(Damage(path, problem, f"byte {header.size:,}", records=0))
        elif not records and stored:
            problem = f"its header counts no records, but {stored:,} follow"
            cause = "Its writer stopped before closing it."
            catalogue.damage.append(Damage(path, problem, f"byte {begin:,}", stored, cause))
        yield catalogue


def _read(array: FlatArray, axis: int, start: int, stop: int) -> Array:
    return native(array.read(axis, start, stop))


class _Header:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.size = os.fstat(stream.fileno()).st_size
        version = self._bytes(4)[3]
        self._width = 8 if version == 5 else 4
        self._offset_width = 4 if version == 1 else 8
        records = self._number()
        #: None if the file was written as a stream, by a writer that could not go back to count.
        self.records = None if records == 256**self._width - 1 else records
        self._dims = [(self._name(), self._number()) for _ in self._list(_DIMENSIONS)]
        self.attrs = self._attributes()
        self.entries = [self._entry() for _ in self._list(_VARIABLES)]

    def _entry(self) -> _Entry:
        name = self._name()
        dims = [self._pick(self._dims, self._number()) for _ in range(self._count())]
        attrs, dtype = self._attributes(), self._dtype()
        self._number()  # its size, which overflows for large variables
        names, lengths = zip(*dims, strict=True) if dims else ((), ())
        return _Entry(name, names, lengths, attrs, dtype, self._number(self._offset_width))

    def _attributes(self) -> dict[str, Any]:
        return {self._name(): self._value() for _ in self._list(_ATTRIBUTES)}

    def _value(self) -> Any:
        dtype = self._dtype()
        data = self._bytes(self._count() * dtype.itemsize)
        return attribute(data if dtype.kind == "S" else native(np.frombuffer(data, dtype)))

    def _list(self, tag: int) -> range:
        if self._number(4) not in (0, tag):
            raise self._broken()
        return range(self._count())

    def _name(self) -> str:
        if not (length := self._count()):
            raise self._broken()
        return self._bytes(length).decode("utf-8", "replace")

    def _dtype(self) -> np.dtype[Any]:
        return np.dtype(str(self._pick(_TYPES, self._number(4) - 1)))

    def _pick(self, choices: Any, index: int) -> Any:
        if not 0 <= index < len(choices):
            raise self._broken()
        return choices[index]

    def _count(self) -> int:
        if (count := self._number()) > self.size:
            raise self._broken()
        return count

    def _number(self, width: int | None = None) -> int:
        return int.from_bytes(self._bytes(width or self._width), "big")

    def _bytes(self, count: int) -> bytes:
        data = self._stream.read(count + -count % 4)
        if len(data) < count:
            raise Unreadable("it ends inside its header", self.size)
        return data[:count]

    def _broken(self) -> Unreadable:
        return Unreadable("its header is corrupt or cut short", self._stream.tell())
