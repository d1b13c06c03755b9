"""An array that lies uncompressed in a file, read in bounded memory."""

from dataclasses import dataclass
from math import prod
from typing import Any, BinaryIO

import numpy as np

from datacheck.arrays import Array
from datacheck.sources.formats.grids.catalogue import Unreadable, along

#: Mapped pages count as resident memory, so no more than this is mapped at a time.
_WINDOW_BYTES = 32 << 20


@dataclass(frozen=True)
class FlatArray:
    stream: BinaryIO
    begin: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    stride: int  #: bytes from one row to the next: other arrays' rows may lie between

    @classmethod
    def packed(
        cls, stream: BinaryIO, begin: int, shape: tuple[int, ...], dtype: np.dtype[Any]
    ) -> "FlatArray":
        return cls(stream, begin, shape, dtype, prod(shape[1:]) * dtype.itemsize)

    @property
    def row_bytes(self) -> int:
        return prod(self.shape[1:]) * self.dtype.itemsize

    @property
    def end(self) -> int:
        rows = self.shape[0] if self.shape else 1
        return self.begin + (rows - 1) * self.stride + self.row_bytes if rows else 0

    def intact(self, file_size: int) -> int | None:
        """The rows that a file of this size holds, or None if it holds them all."""
        if self.end <= file_size:
            return None
        return max(0, (file_size - self.begin - self.row_bytes) // max(1, self.stride) + 1)

    def read(self, axis: int, start: int, stop: int) -> Array:
        shape = tuple(stop - start if n == axis else size for n, size in enumerate(self.shape))
        out = np.empty(shape, self.dtype)
        if not out.nbytes:
            return out
        if axis == 0 and (self.stride == self.row_bytes or stop - start == 1):
            self.stream.seek(self.begin + start * self.stride)
            fill(out, self.stream)
            return out
        first_row = start if axis == 0 else 0
        index = along(axis, start, stop, len(shape)) if axis else ()
        step = max(1, _WINDOW_BYTES // self.stride)
        for row in range(0, len(out), step):
            part = out[row : row + step]
            part[...] = self._mapped(first_row + row, len(part))[index]
        return out

    def _mapped(self, row: int, rows: int) -> Array:
        length = (rows - 1) * self.stride + self.row_bytes
        window = np.memmap(self.stream, np.uint8, "r", self.begin + row * self.stride, length)
        size = self.dtype.itemsize
        inner = [prod(self.shape[axis + 1 :]) * size for axis in range(1, len(self.shape))]
        return np.ndarray((rows, *self.shape[1:]), self.dtype, window, 0, (self.stride, *inner))


def fill(array: Array, stream: Any) -> None:
    """Read the stream's next bytes into the array."""
    if array.nbytes and stream.readinto(array.reshape(-1).view(np.uint8)) < array.nbytes:
        raise Unreadable("it ends before its data does")
