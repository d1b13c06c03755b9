"""Cut a file into records, verify both checksums of each, and find the way back after damage."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from io import RawIOBase
from pathlib import Path

import numpy as np

from datacheck.arrays import Array
from datacheck.sources.block import BLOCK_BYTES
from datacheck.sources.formats.tfrecord.checksum import checksum
from datacheck.sources.formats.tfrecord.memory import entry_point, load32, load64
from datacheck.sources.formats.tfrecord.signature import FOOTER, HEADER
from datacheck.sources.formats.tfrecord.stream import Inflated, Window
from datacheck.sources.source import Damage

#: Protocol buffers allow no more, so TensorFlow could not parse a longer record either.
MAX_RECORD_BYTES = 2**31 - 1

#: A shard starts only where records follow each other for this long. A payload may itself hold
#: a TFRecord file, whose records must not be taken for ours.
TRUSTED_RUN_BYTES = 1 << 20

_BATCH_RECORDS = 1 << 16
_SEARCH_BUDGET = 64 << 20
_NO_END = 1 << 62
_BAD_LENGTH = "the checksum of the record's length is wrong"
_BAD_PAYLOAD = "the record's checksum is wrong"
_CUT_SHORT = "the record is cut short"


@dataclass(frozen=True)
class Part:
    """The records of a file that start between two offsets, give or take a common rounding."""

    path: Path
    compression: str | None
    size: int  #: of the whole file, as stored
    start: int = 0
    stop: int | None = None

    def damage(self, offset: int, problem: str | Damage) -> Damage:
        """Place a problem, which may come with its cause and fix, in this file."""
        damage = Damage(None, problem) if isinstance(problem, str) else problem
        at = f"byte {offset:,}" + (" after decompression" if self.compression else "")
        return replace(damage, file=str(self.path), at=at)


@dataclass(frozen=True)
class Records:
    """Sound records. Number `i` is `data[bounds[i]:bounds[i + 1]]`, with its header and footer."""

    data: Array  #: good until the next records are read
    bounds: Array
    offset: int  #: of `data` in the file


def read_records(part: Part, batch_bytes: int = BLOCK_BYTES) -> Iterator[Records | Damage]:
    with part.path.open("rb", buffering=0) as file:
        if part.compression:
            stream = Inflated(file, part.compression)
            yield from _read_inflated(part, stream, batch_bytes)
            return
        start = _first_cut(file, part.start, part.stop or _NO_END) if part.start else 0
        if start is None:
            return
        stop = part.stop and _first_cut(file, part.stop, _NO_END)
        file.seek(start)
        # Batches of equal size, so that the last is no sliver.
        size = max((stop or part.size) - start, 1)
        window = Window(file, start, size // -(-size // batch_bytes) + (64 << 10))
        end = yield from _walk(part, window, start, stop or _NO_END)
        if stop and end > stop:
            yield part.damage(stop, "a record starts inside another")
        elif end != (stop or part.size):
            yield part.damage(end, "the file changed while it was read")


def _read_inflated(part: Part, stream: Inflated, batch_bytes: int) -> Iterator[Records | Damage]:
    end = 0
    for item in _walk(part, Window(stream, 0, batch_bytes), 0, _NO_END):
        if isinstance(item, Records):
            end = item.offset + int(item.bounds[-1])
        elif item.problem == _CUT_SHORT and stream.problem:
            continue  # The same loss is reported below, with its real cause.
        yield item
    if stream.problem:
        yield part.damage(end, stream.problem)


def _walk(
    part: Part, window: Window, offset: int, stop: int
) -> Generator[Records | Damage, None, int]:
    """Yield all that starts from `offset` to `stop`, and return where it ended."""
    bounds = np.empty(_BATCH_RECORDS + 1, np.int64)
    needed, wasted, start = HEADER, 0, offset
    while offset < stop and len(data := window.read(offset, needed)):
        count, length = _frame(data, stop - offset, bounds)
        skip = 1
        if count:
            yield Records(data, bounds[: count + 1], offset)
            offset, needed = offset + int(bounds[count]), HEADER
            continue
        if len(data) < needed:
            yield part.damage(offset, _CUT_SHORT)
        elif length < 0:
            yield part.damage(offset, _BAD_LENGTH)
        elif length > MAX_RECORD_BYTES:
            yield part.damage(offset, f"the record has {length:,} bytes, over the limit of 2 GiB")
        elif (size := HEADER + length + FOOTER) > len(data):
            needed = size
            continue
        else:
            yield part.damage(offset, _BAD_PAYLOAD)
            # If bytes were lost, the next record starts inside this one's claim. The budget keeps
            # the time linear even on a file that is nothing but overlapping claims.
            wasted += size
            after = window.read(offset, size + HEADER)[size : size + HEADER]
            if _search(after) == 0 or wasted > 2 * (offset - start + size) + _SEARCH_BUDGET:
                skip = size
        offset, needed = _next_header(window, offset + skip, _NO_END), HEADER
    return offset


def _next_header(window: Window, offset: int, stop: int) -> int:
    """The first sound header from `offset` on. Without one, the end or some offset past `stop`."""
    while offset < stop:
        data = window.read(offset, HEADER)
        if len(data) < HEADER:
            return offset + len(data)
        if (found := _search(data)) >= 0:
            return offset + found
        offset += len(data) - HEADER + 1
    return offset


def _first_cut(file: RawIOBase, offset: int, stop: int) -> int | None:
    """Where one shard ends and the next begins. Both work it out alike, and alone."""
    file.seek(offset)
    window = Window(file, offset, TRUSTED_RUN_BYTES + (64 << 10))
    bounds = np.empty(TRUSTED_RUN_BYTES // HEADER, np.int64)
    while (offset := _next_header(window, offset, stop)) < stop:
        data = window.read(offset, TRUSTED_RUN_BYTES)[:TRUSTED_RUN_BYTES]
        if not len(data):
            break
        count, length = _frame(data, len(data), bounds)
        run = int(bounds[count])
        goes_on = length >= 0 and run + HEADER + length + FOOTER > TRUSTED_RUN_BYTES == len(data)
        if goes_on or run == len(data):
            return offset
        offset += run + 1
    return None


@entry_point
def _frame(data: Array, stop: int, bounds: Array) -> tuple[int, int]:
    """Mark sound records. Return their count and the next one's length: -1 if its header is bad."""
    at = count = 0
    bounds[0] = 0
    while at < stop and at + HEADER <= len(data) and count + 1 < len(bounds):
        length = load64(data, at)
        if length < 0 or checksum(data, at, at + 8) != load32(data, at + 8):
            return count, -1
        if length > len(data) - at - HEADER - FOOTER:
            return count, length
        end = at + HEADER + length
        if checksum(data, at + HEADER, end) != load32(data, end):
            return count, length
        at = end + FOOTER
        count += 1
        bounds[count] = at
    return count, 0


@entry_point
def _search(data: Array) -> int:
    """The offset of the first sound header, or -1."""
    at = 0
    while at + HEADER <= len(data):
        if load64(data, at) >> 31 == 0 and checksum(data, at, at + 8) == load32(data, at + 8):
            return at
        at += 1
    return -1
