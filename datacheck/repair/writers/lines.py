"""What the text formats share: a record is its lines, as they were written."""

from __future__ import annotations

import codecs
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from datacheck.arrays import Array
from datacheck.errors import UsageError
from datacheck.repair.writers.part import Copy, Records, byte_strings, joined, save
from datacheck.sources.file import File
from datacheck.sources.formats.csv.dialect import PADDING
from datacheck.sources.formats.csv.parser import Parser
from datacheck.sources.formats.csv.text import Piece, head_of
from datacheck.sources.source import Damage

_BLANK = PADDING.encode() + b"\"'"


@dataclass(eq=False)
class Lines(Records):
    parser: Parser

    @property
    def kind(self) -> Hashable:
        return self.parser.text.encoding, self.parser.text.seekable

    def read(self) -> Iterator[pa.Table]:
        for piece in self._pieces():
            data, starts, stops = self._spans(piece)
            if len(starts) and (starts[1:] == stops[:-1]).all():
                yield pa.table({"record": byte_strings(data, np.append(starts, stops[-1]))})
                continue
            # The strings in between hold the header and empty lines.
            strings = byte_strings(data, np.append(0, np.column_stack([starts, stops])))
            yield pa.table({"record": strings.take(np.arange(1, len(strings), 2))})

    def write(self, copies: Sequence[Copy], target: Callable[[Path], Path]) -> None:
        [copy], text = copies, self.parser.text
        if text.compression not in (None, "gzip"):
            raise UsageError(f"datacheck reads {text.compression}, but cannot write it: unpack it")
        pieces: Iterator[bytes | memoryview]
        pieces = chain([self._preamble()], (joined(table[0]) for table in copy.rows))
        if not text.seekable:  # It was read as UTF-8 with plain line feeds.
            encoder = codecs.getincrementalencoder(text.encoding)()
            decoded = (str(piece, "utf-8").replace("\n", self._newline) for piece in pieces)
            pieces = map(encoder.encode, decoded)
        save(target(self.files[0]), pieces, text.compression)

    @cached_property
    def _newline(self) -> str:
        head = head_of(File.at(self.files[0]))
        return next((end for end in ("\r\n", "\n", "\r") if end in head), "\n")

    def _pieces(self) -> Iterator[Piece]:
        for piece in self.parser.pieces():
            if isinstance(piece, Damage):
                raise UsageError(f"{piece.file}: {piece.problem}")
            yield piece

    def _preamble(self) -> bytes:
        """All that precedes the first record."""
        preamble = b""
        for piece in self._pieces():
            data, starts, _ = self._spans(piece)
            if len(starts):
                return preamble + data[: starts[0]]
            preamble += data
        return preamble

    def _spans(self, piece: Piece) -> tuple[bytes, Array, Array]:
        """The piece with its last line ended, and where each record starts and stops."""
        data = piece.data
        if not data.endswith(b"\n"):
            data += self._newline.encode() if self.parser.text.seekable else b"\n"
        letters = np.frombuffer(data, np.uint8)
        is_end = letters == ord("\n")
        if self.parser.quote and b"\r" in data:
            is_end[:-1] |= (letters[:-1] == ord("\r")) & ~is_end[1:]
        has_mark = not piece.offset and data.startswith(codecs.BOM_UTF8)
        bounds = np.append(len(codecs.BOM_UTF8) * has_mark, np.flatnonzero(is_end) + 1)
        if piece.offset and self._is_a_record_a_line(data, bounds):
            return data, bounds[:-1], bounds[1:]
        lines = self.parser.parse(piece, ()).lines
        firsts = np.arange(lines.start, lines.stop) if isinstance(lines, range) else np.array(lines)
        firsts = firsts.astype(np.int64) - piece.line
        ends = np.append(firsts, len(bounds) - 1)[1:]
        for row in np.flatnonzero(ends - firsts > 1).tolist():
            record = data[bounds[firsts[row]] : bounds[ends[row]]]
            kept = len(record.rstrip(PADDING.encode()))
            ends[row] = bounds.searchsorted(bounds[firsts[row]] + kept, "right")
        return data, bounds[firsts], bounds[ends]

    def _is_a_record_a_line(self, data: bytes, bounds: Array) -> bool:
        """Spares parsing. No line may be blank, or start or end inside quotes."""
        letters = np.frombuffer(data, np.uint8)
        if self.parser.quote and self.parser.quote in data:
            quotes = np.flatnonzero(letters == ord(self.parser.quote))
            if b"\\" in data or (quotes.searchsorted(bounds) % 2).any():
                return False
        unsure = np.flatnonzero(np.isin(letters[bounds[:-1]], list(_BLANK))).tolist()
        return all(data[bounds[at] : bounds[at + 1]].strip(_BLANK) for at in unsure)
