"""A text file as pieces of UTF-8 that hold whole records, whatever its encoding and compression."""

from __future__ import annotations

import codecs
import io
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Generic, TypeVar, cast

from datacheck.errors import UsageError
from datacheck.sources.file import HEAD_BYTES, File
from datacheck.sources.formats.csv import packing
from datacheck.sources.source import Damage

STEP_BYTES = 1 << 16
MAX_LINE_BYTES = 256 << 20

#: With every code page on offer, a few accents are too little evidence and the guess is random.
WINDOWS_ENCODINGS = ["cp1252", "cp1251", "cp932", "gb18030", "cp949"]
WIDE_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
READ_ERRORS = (*packing.ERRORS, UnicodeError)

Value = TypeVar("Value")


@dataclass
class Kept(Generic[Value]):
    """What is costly to make again, yet too large to send to another process."""

    value: Value | None = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Kept, ()


@dataclass(frozen=True)
class Piece:
    data: bytes
    line: int  #: the number of its first line
    offset: int  #: where it starts in the stream of UTF-8


@dataclass(frozen=True)
class Text:
    path: Path
    compression: str | None = None
    encoding: str = "utf-8"
    seekable: bool = False  #: the stored bytes need no decoding, so a piece can be read alone
    content: Callable[[], bytes] | None = None  #: makes text that is not stored as such
    made: Kept[bytes] = field(default_factory=Kept, compare=False)

    @classmethod
    def of(cls, file: File, encoding: str | None) -> Text:
        text = cls(file.path, packing.compression_of(file))
        try:
            encoding = encoding or _encoding(text._evidence())
            "".encode(encoding)
        except LookupError:
            raise UsageError(f"--encoding {encoding} is not a known text encoding") from None
        encoding = codecs.lookup(encoding).name
        lone_returns = re.search(rb"\r[^\n]", file.head)
        plain = encoding == "utf-8" and not (text.compression or lone_returns)
        return replace(text, encoding=encoding, seekable=plain)

    def pieces(self, size: int, quote: bytes = b"") -> Iterator[Piece | Damage]:
        """Pieces of about `size` bytes. None ends between a pair of quotes."""
        line, offset, held, parts, problem = 1, 0, 0, list[bytes](), None
        try:
            for part in self._decoded():
                parts.append(part)
                held += len(part)
                if held >= size and b"\n" in part:
                    data = b"".join(parts)
                    end = _last_record_end(data, quote)
                    yield Piece(data[:end], line, offset)
                    line, offset = line + data.count(b"\n", 0, end), offset + end
                    parts, held = [data[end:]], len(data) - end
                elif held > MAX_LINE_BYTES:
                    problem = f"a line is longer than the limit of {MAX_LINE_BYTES >> 20} MB"
                    break
        except READ_ERRORS as error:
            problem = f"the rest cannot be read ({error})"
        data = b"".join(parts)
        if problem:
            data = data[: data.rfind(b"\n") + 1]
        if data:
            yield Piece(data, line, offset)
        if problem:
            line += data.count(b"\n")
            yield Damage(str(self.path), problem, f"line {line:,}")

    def piece(self, line: int, offset: int, size: int) -> Piece:
        with self._open() as stream:
            stream.seek(offset)
            return Piece(stream.read(size), line, offset)

    def _open(self) -> IO[bytes]:
        if self.content is not None:
            self.made.value = self.made.value or self.content()
            return io.BytesIO(self.made.value)
        return packing.opened(self.path, self.compression)

    def _decoded(self) -> Iterator[bytes]:
        """In small steps, so that little is lost before a fault. Bad bytes stay, to be reported."""
        decoder = codecs.getincrementaldecoder(self.encoding)("surrogateescape")
        lines = io.IncrementalNewlineDecoder(decoder, translate=True)
        with self._open() as stream:
            while part := cast(io.BufferedIOBase, stream).read1(STEP_BYTES):
                yield part if self.seekable else lines.decode(part).encode(errors="surrogateescape")
        yield lines.decode(b"", final=True).encode(errors="surrogateescape")

    def _evidence(self) -> bytes:
        """The first stretch that is not plain ASCII, however late it comes."""
        with suppress(*READ_ERRORS), self._open() as stream:
            part = stream.read(STEP_BYTES)
            if _is_wide(part):
                return part
            while part and part.isascii():
                part = stream.read(STEP_BYTES)
            return part + stream.readline(STEP_BYTES)
        return b""


def suffix_of(file: File) -> str:
    return Path(packing.SUFFIX.sub("", file.path.name.lower())).suffix


def head_of(file: File) -> str:
    """The start of a file, decoded well enough to tell what kind of text it is."""
    head = file.head
    if packing.compression_of(file) == "gzip":
        with suppress(zlib.error):
            head = zlib.decompressobj(wbits=31).decompress(head, HEAD_BYTES)
    wide = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return head.decode("utf-16" if wide else "utf-8-sig", "replace")


def _is_wide(start: bytes) -> bool:
    return b"\0" in start[:4] or start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def _encoding(evidence: bytes) -> str:
    if _is_wide(evidence):
        candidates = WIDE_ENCODINGS
    else:
        # A few broken bytes in UTF-8 are damage, not a sign of another encoding.
        valid = evidence.decode(errors="ignore")
        broken = len(evidence) - len(valid.encode())
        if len(valid.encode()) - len(valid.encode("ascii", "ignore")) >= 2 * broken:
            return "utf-8"
        candidates = WINDOWS_ENCODINGS

    from charset_normalizer import from_bytes

    best = from_bytes(evidence, cp_isolation=candidates).best()
    return best.encoding if best else candidates[0]


def _last_record_end(data: bytes, quote: bytes) -> int:
    def quotes(start: int, stop: int) -> int:
        return data.count(quote, start, stop) - data.count(b"\\" + quote, start, stop)

    last = end = data.rfind(b"\n") + 1
    inside = bool(quote) and quote in data and quotes(0, end) % 2 == 1
    while inside and end:
        earlier = data.rfind(b"\n", 0, max(data.rfind(quote, 0, end), 0)) + 1
        inside, end = quotes(earlier, end) % 2 == 0, earlier
    return end or last
