"""What is left of a zip file that lost its end, and with it the list of its members."""

import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

from datacheck.sources.formats.numpy_files import ZIP

_HEADER = struct.Struct("<4s4xH4xIIIHH")
_ZIP64 = struct.Struct("<HHQQ")
_PIECE_BYTES = 1 << 16


class CutZip:
    """Stands in for `ZipFile`, by walking the headers that come before each member."""

    def __init__(self, path: str) -> None:
        self._path = Path(path)
        self._starts: dict[zipfile.ZipInfo, int] = {}

    def infolist(self) -> Iterator[zipfile.ZipInfo]:
        size, offset = self._path.stat().st_size, 0
        with self._path.open("rb") as stream:
            while len(head := stream.read(_HEADER.size)) == _HEADER.size and head.startswith(ZIP):
                _, method, crc, packed, unpacked, name_length, extra_length = _HEADER.unpack(head)
                info = zipfile.ZipInfo(stream.read(name_length).decode("utf-8", "replace"))
                extra = stream.read(extra_length)
                if extra.startswith(b"\1\0") and len(extra) >= _ZIP64.size:
                    unpacked, packed = _ZIP64.unpack_from(extra)[2:]
                info.header_offset, info.compress_type = offset, method
                start = self._starts[info] = stream.tell()
                if not packed or start + packed > size:  # sizes are filled in last
                    info.compress_size, info.file_size = size - start, 1 << 62
                    info.file_size = self._length(info)
                    yield info
                    return
                info.CRC, info.compress_size, info.file_size = crc, packed, unpacked
                yield info
                offset = stream.seek(start + packed)

    def open(self, info: zipfile.ZipInfo) -> IO[bytes]:
        stream = self._path.open("rb")
        stream.seek(self._starts[info])
        return cast(IO[bytes], zipfile.ZipExtFile(stream, "r", info, close_fileobj=True))

    def _length(self, info: zipfile.ZipInfo) -> int:
        length = 0
        with suppress(zlib.error, EOFError), self.open(info) as stream:
            while piece := stream.read(_PIECE_BYTES):
                length += len(piece)
        return length
