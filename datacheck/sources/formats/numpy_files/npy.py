"""One .npy array: a header, then its cells."""

import io
import os
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from math import prod
from typing import IO, Any, BinaryIO

import numpy as np

from datacheck.arrays import Array
from datacheck.sources.formats.grids.catalogue import (
    Catalogue,
    Read,
    Unreadable,
    Variable,
    unnamed_dims,
)
from datacheck.sources.formats.grids.cf import native
from datacheck.sources.formats.grids.flat import FlatArray
from datacheck.sources.formats.numpy_files import NPY
from datacheck.sources.source import Damage

_MAX_HEADER_BYTES = 4 << 20  # room for a table of 100,000 fields
#: In Fortran order every read of some rows crosses the whole file, so each takes many.
_FORTRAN_SLAB_BYTES = 64 << 20
_BFLOAT16 = np.dtype("V2")  # NumPy has no name for it, and saves it as two bare bytes


@dataclass(frozen=True)
class Header:
    shape: tuple[int, ...]
    fortran: bool
    dtype: np.dtype[Any]
    length: int  #: in bytes

    @classmethod
    def read(cls, stream: IO[bytes], name: str) -> "Header":
        start = stream.read(len(NPY) + 2)
        if len(start) < len(NPY) + 2 or not start.startswith(NPY):
            raise Unreadable(f"{name} does not start as a .npy array does", 0)
        version = start[-2]
        width = 2 if version == 1 else 4
        length = int.from_bytes(stream.read(width), "little")
        text = stream.read(min(length, _MAX_HEADER_BYTES))
        try:
            shape, fortran, dtype = _parse(text, "utf-8" if version == 3 else "latin1")
        except Exception as error:  # NumPy hands the text to Python's parser
            raise Unreadable(f"{name} has a corrupt header", len(start)) from error
        if len(text) < length or min(shape, default=0) < 0:
            raise Unreadable(f"{name} has a corrupt header", len(start))
        if dtype.hasobject:
            raise Unreadable(
                f"{name} is an array of Python objects",
                cause="It is stored as a pickle, which can run code and so is never loaded.",
                fix="Save it as numbers or strings, such as array.astype(str), or pad ragged rows.",
            )
        if dtype.kind == "V" and dtype.names is None and dtype != _BFLOAT16:
            raise Unreadable(
                f"{name} holds bare bytes ({dtype.str})",
                cause="Its type is not one of NumPy's own, so the file does not say what it is.",
                fix="Save it with a NumPy type, such as array.astype(np.float32).",
            )
        return cls(shape, fortran and len(shape) > 1, dtype, len(start) + width + length)

    @property
    def end(self) -> int:
        return self.length + prod(self.shape) * self.dtype.itemsize

    def intact(self, size: int) -> int | None:
        """The rows that this many bytes hold, or None if they hold them all."""
        if size >= self.end:
            return None
        row_bytes = prod(self.shape[1:]) * self.dtype.itemsize
        return 0 if self.fortran else (size - self.length) // row_bytes

    def variable(self, name: str, read: Read, intact: int | None) -> Variable:
        chunks = None
        if self.fortran:
            row_bytes = max(1, prod(self.shape[1:]) * self.dtype.itemsize)
            chunks = (max(1, _FORTRAN_SLAB_BYTES // row_bytes), *self.shape[1:])
        dims = unnamed_dims(len(self.shape))
        return Variable(
            name, dims, self.shape, self.dtype, partial(_usable, read), {}, chunks, intact
        )

    def read_from(self, stream: BinaryIO, axis: int, start: int, stop: int) -> Array:
        if not self.fortran:
            array = FlatArray.packed(stream, self.length, self.shape, self.dtype)
            return array.read(axis, start, stop)
        transposed = FlatArray.packed(stream, self.length, self.shape[::-1], self.dtype)
        return transposed.read(len(self.shape) - 1 - axis, start, stop).T


def add_to(catalogue: Catalogue, name: str, stream: BinaryIO) -> None:
    header = Header.read(stream, name)
    size = os.fstat(stream.fileno()).st_size
    if size < header.end:
        problem = f"it is cut short, and should have {header.end:,} bytes"
        catalogue.damage.append(Damage(stream.name, problem, f"byte {size:,}", records=0))
    elif size > header.end:
        catalogue.damage.append(
            Damage(
                stream.name,
                f"{size - header.end:,} more bytes follow its array",
                f"byte {header.end:,}",
                records=0,
                cause="Arrays were appended to the file, and np.load gives only the first.",
                fix="Join them with np.concatenate and save once.",
            )
        )
    variable = header.variable(name, partial(header.read_from, stream), header.intact(size))
    catalogue.variables.append(replace(variable, file=stream.name))


@lru_cache(maxsize=256)  # the files of a folder mostly have one header
def _parse(text: bytes, encoding: str) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    # NumPy's public parser takes only Latin-1, which can spell any field name with escapes.
    text = text.decode(encoding).encode("latin1", "backslashreplace")
    stream = io.BytesIO(len(text).to_bytes(4, "little") + text)
    return np.lib.format.read_array_header_2_0(stream, max_header_size=len(text))


def _usable(read: Read, axis: int, start: int, stop: int) -> Array:
    array = read(axis, start, stop)
    if array.dtype == _BFLOAT16:
        return np.asarray(array.view("<u2").astype(np.uint32) << 16).view(np.float32)
    return native(array)
