"""A window that moves forward over a file's bytes, decompressed if need be."""

from collections.abc import Iterator
from io import RawIOBase
from typing import cast

import numpy as np
from isal import isal_zlib

from datacheck.arrays import Array
from datacheck.sources.formats.tfrecord.signature import WINDOW_BITS

#: Deflate expands at most 1,032 times, so this much input gives at most 34 MB.
_COMPRESSED_PIECE = 32 << 10
_InflateError = cast(type[Exception], isal_zlib.error)


class Window:
    """Reads into one buffer, since the pages of a mapped file would count as resident memory."""

    def __init__(self, stream: "RawIOBase | Inflated", offset: int, capacity: int) -> None:
        self._stream = stream
        self._buffer = np.empty(capacity, np.uint8)
        self._offset = offset
        self._filled = 0
        self._has_ended = False

    def read(self, offset: int, at_least: int) -> Array:
        """The bytes from `offset`, which is in the last view or at its end. Fewer if they run out.

        The view is good until the next call.
        """
        kept = self._buffer[offset - self._offset : self._filled]
        if len(kept) >= at_least or self._has_ended:
            return kept
        self._buffer[: len(kept)] = kept
        self._offset, self._filled = offset, len(kept)
        while self._filled < max(at_least, len(self._buffer)):
            if self._filled == len(self._buffer):
                # Grown only as bytes arrive: a header can claim any length.
                larger = np.empty(min(at_least, 4 * self._filled), np.uint8)
                larger[: self._filled] = self._buffer
                self._buffer = larger
            count = self._stream.readinto(self._buffer[self._filled :].data)
            if not count:
                self._has_ended = True
                break
            self._filled += count
        return self._buffer[: self._filled]


class Inflated:
    """A gzip or zlib stream that ends where it breaks, and then says why in `problem`."""

    def __init__(self, file: RawIOBase, compression: str) -> None:
        self.problem: str | None = None
        self._file = file
        self._compression = compression
        self._pieces = self._all_that_is_readable()
        self._piece = memoryview(b"")

    def readinto(self, target: memoryview) -> int:
        if not self._piece:
            self._piece = memoryview(next(filter(None, self._pieces), b""))
        count = min(len(target), len(self._piece))
        target[:count] = self._piece[:count]
        self._piece = self._piece[count:]
        return count

    def _all_that_is_readable(self) -> Iterator[bytes]:
        sound = 0
        try:
            for piece in self._inflate():
                yield piece
                sound = self._file.tell()
        except _InflateError:
            # The call that failed lost its output. Go over its input again, a byte at a time.
            self._file.seek(0)
            try:
                for piece in self._inflate(bytewise_from=sound):
                    if self._file.tell() > sound:
                        yield piece
            except _InflateError:
                pass
            self.problem = f"the {self._compression} stream is corrupt"

    def _inflate(self, bytewise_from: float = np.inf) -> Iterator[bytes]:
        inflater = isal_zlib.decompressobj(WINDOW_BITS[self._compression])
        while data := self._file.read(
            _COMPRESSED_PIECE if self._file.tell() < bytewise_from else 1
        ):
            while data:
                if inflater.eof:  # Another member follows, as after `cat a.gz b.gz`, or padding.
                    if not (data := data.lstrip(b"\0")):
                        break
                    inflater = isal_zlib.decompressobj(WINDOW_BITS[self._compression])
                yield inflater.decompress(data)
                data = inflater.unused_data
        if not inflater.eof:
            self.problem = f"the {self._compression} stream is cut short"
