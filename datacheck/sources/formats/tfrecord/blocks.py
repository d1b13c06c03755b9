"""Cut files into shards, and turn each shard's tables into blocks and damage."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from datacheck.arrays import Array
from datacheck.sources import pixels
from datacheck.sources.block import BLOCK_BYTES, Block, Column
from datacheck.sources.file import File
from datacheck.sources.formats.tfrecord import columns, tensors
from datacheck.sources.formats.tfrecord.framing import Part, Records, read_records
from datacheck.sources.formats.tfrecord.parser import (
    MAX_DECODED_BYTES,
    MAX_FEATURES,
    TOO_MANY_FEATURES,
    Parser,
    Table,
)
from datacheck.sources.formats.tfrecord.schema import Feature, Schema
from datacheck.sources.formats.tfrecord.signature import compression_of
from datacheck.sources.formats.tfrecord.wire import BYTES, NO_KIND
from datacheck.sources.source import SHARD_BYTES, Damage, Shard, Source

_FIRST_LOOK_BYTES = 1 << 20
_KIND_NAMES = ("no kind", "a bytes_list", "a float_list", "an int64_list")

#: With more bad records than this, a block is not cut at each: they are reported after it.
_MAX_CUTS = 64


def source_of(files: list[File]) -> Source:
    schema = Schema({str(file.path): "it is empty" for file in files if not file.size})
    wholes = [Part(file.path, compression_of(file.head), file.size) for file in files if file.size]
    _first_look(wholes, schema)
    shards: list[Shard] = [
        partial(read_part, part, schema) for whole in wholes for part in _cut(whole)
    ]
    compressions = ", ".join(sorted({whole.compression for whole in wholes if whole.compression}))
    name = f"TFRecord ({compressions})" if compressions else "TFRecord"
    return Source(name, shards, passed_over=schema.passed_over)


def read_part(part: Part, schema: Schema) -> Iterator[Block | Damage]:
    parser = Parser()
    try:
        for records in read_records(part):
            if isinstance(records, Damage):
                yield records
                continue
            for table in parser.tables(records):
                if len(schema.names) > MAX_FEATURES:
                    yield part.damage(table.offsets[0], TOO_MANY_FEATURES)
                    return
                yield from _blocks(part, table, schema)
    except OSError as error:
        yield Damage(str(part.path), f"the file cannot be read: {error.strerror}")


def _cut(whole: Part) -> list[Part]:
    if whole.compression:
        return [whole]
    count = -(-whole.size // SHARD_BYTES)
    starts = [whole.size * i // count for i in range(count)]
    stops = [*starts[1:], None]
    return [replace(whole, start=a, stop=b) for a, b in zip(starts, stops, strict=True)]


def _first_look(wholes: list[Part], schema: Schema) -> None:
    """Settle the features of the first records now, whichever shard is then read first."""
    for whole in wholes:
        with suppress(OSError):  # Its shard will report it.
            for records in read_records(whole, _FIRST_LOOK_BYTES):
                if isinstance(records, Records):
                    table = next(Parser().tables(records))
                    for cells in table.features:
                        schema.feature(table, cells)
                    return


def _blocks(part: Part, table: Table, schema: Schema) -> Iterator[Block | Damage]:
    problems = dict(table.problems)
    plain: dict[str, Column] = {}
    encoded: dict[Feature, Column] = {}
    for cells in sorted(table.features, key=lambda cells: (cells.is_list, cells.name)):
        if not cells.starts.any():  # Only a malformed record had it.
            continue
        feature = schema.feature(table, cells)
        for row in np.flatnonzero((cells.kinds != feature.kind) & (cells.kinds != NO_KIND)):
            here, elsewhere = _KIND_NAMES[cells.kinds[row]], _KIND_NAMES[feature.kind]
            problems[int(row)] = f"feature {feature.name} is {here} here but {elsewhere} elsewhere"
        if feature.content in ("image", "tensor"):
            encoded[feature] = columns.strings(table, cells, feature)
        else:
            gather = columns.text if feature.kind == BYTES else columns.numbers
            plain[feature.name] = gather(table, cells, feature)

    for rows, decoded in _decode(table, encoded, problems):
        block = Block(plain, len(table.offsets), (str(part.path),))
        if len(rows) < block.size:
            block = _take(block, np.asarray(rows))
        block = replace(block, columns=block.columns | decoded)
        bad = {row - rows.start: problems[row] for row in sorted(problems) if row in rows}
        yield from _without(block, bad, part, table.offsets[rows.start :])


def _decode(
    table: Table, encoded: dict[Feature, Column], problems: dict[int, str]
) -> Iterator[tuple[range, dict[str, Column]]]:
    """Decode images and tensors, a block's worth of rows at a time. Failures join `problems`."""
    count = len(table.offsets)
    if not encoded:
        yield range(count), {}
        return
    data = table.data.data
    spans = [(column.values.tolist(), column.bounds.tolist()) for column in encoded.values()]
    samples: list[list[Array | None]] = []
    size = 0
    for row in range(count):
        samples.append([])
        for feature, (places, bounds) in zip(encoded, spans, strict=True):
            values = [data[at : at + n] for at, n in places[bounds[row] : bounds[row + 1]] if n]
            sample = None
            try:
                if values and row not in problems:
                    sample = _decode_sample(feature, values, MAX_DECODED_BYTES - size)
                    size += sample.nbytes
            except ValueError as error:
                problems[row] = f"feature {feature.name} cannot be decoded: {error}"
            samples[-1].append(sample)
        if size >= BLOCK_BYTES or row == count - 1:
            by_feature = zip(encoded, zip(*samples, strict=True), strict=True)
            stacked = {f.name: _stack(s) for f, s in by_feature if any(x is not None for x in s)}
            yield range(row + 1 - len(samples), row + 1), stacked
            samples, size = [], 0


def _decode_sample(feature: Feature, values: list[memoryview], room: int) -> Array:
    decode = pixels.decode if feature.content == "image" else tensors.decode
    arrays = []
    for value in values:
        arrays.append(decode(value))
        if (room := room - arrays[-1].nbytes) < 0:
            raise ValueError("the record takes over the limit of 4 GiB")
    if feature.is_scalar and len(arrays) == 1:
        return arrays[0]
    if len({array.shape for array in arrays}) == 1:
        return np.stack(arrays)
    return np.concatenate(arrays, axis=None)


def _stack(samples: tuple[Array | None, ...]) -> Column:
    """A column of copies, since the samples may be views of the buffer that is read into."""
    present = [sample for sample in samples if sample is not None]
    missing = np.array([sample is None for sample in samples])
    blank = present[0]
    is_uniform = len({sample.shape for sample in present}) == 1
    if is_uniform and blank.nbytes * len(samples) <= 4 * BLOCK_BYTES + blank.nbytes:
        blank = np.zeros(blank.shape, blank.dtype)
        column = Column.of(np.array([blank if sample is None else sample for sample in samples]))
    else:
        blank = np.zeros((0,) * max(blank.ndim, 1), blank.dtype)
        column = Column.stack([blank if sample is None else sample for sample in samples])
    return replace(column, missing=missing if missing.any() else None)


def _without(
    block: Block, problems: dict[int, str], part: Part, offsets: Array
) -> Iterator[Block | Damage]:
    """The block's sound rows, with damage in place of the others."""
    if not problems:
        yield block
    elif len(problems) <= _MAX_CUTS:
        start = 0
        for row in [*problems, block.size]:
            if start < row:
                yield _take(block, np.arange(start, row))
            if row in problems:
                yield part.damage(offsets[row], problems[row])
            start = row + 1
    else:
        if len(problems) < block.size:
            yield _take(block, np.delete(np.arange(block.size), list(problems)))
        first = {problem: row for row, problem in reversed(problems.items())}
        for problem, count in Counter(problems.values()).items():
            yield replace(part.damage(offsets[first[problem]], problem), records=count)


def _take(block: Block, rows: Array) -> Block:
    taken = {name: column.take(rows) for name, column in block.columns.items()}
    return replace(block, columns=taken, size=len(rows))
