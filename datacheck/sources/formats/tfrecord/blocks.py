"""Cut files into shards, and turn each shard's tables into blocks and damage."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from datacheck.arrays import Array
from datacheck.sources.block import Block, Column
from datacheck.sources.file import File
from datacheck.sources.formats.tfrecord import columns
from datacheck.sources.formats.tfrecord.encoded import decode_rows
from datacheck.sources.formats.tfrecord.framing import Part, Records, read_records
from datacheck.sources.formats.tfrecord.parser import MIXED, Parser, Table
from datacheck.sources.formats.tfrecord.problems import (
    MAX_FEATURES,
    PROBLEMS,
    TOO_MANY_FEATURES,
    flawed,
)
from datacheck.sources.formats.tfrecord.schema import Feature, Schema
from datacheck.sources.formats.tfrecord.signature import compression_of
from datacheck.sources.formats.tfrecord.wire import BYTES, NO_KIND
from datacheck.sources.source import SHARD_BYTES, Damage, Shard, Source

_FIRST_LOOK_BYTES = 1 << 20
_KIND_NAMES = ("no kind", "a bytes_list", "a float_list", "an int64_list")
_NOT_DECODED = (
    "raw bytes, not decoded: compared for duplicates, but not checked for NaN or placeholders"
)

#: With more bad records than this, a block is not cut at each: they are reported after it.
_MAX_CUTS = 64


def source_of(files: list[File]) -> Source:
    schema = Schema()
    wholes = [Part(file.path, compression_of(file.head), file.size) for file in files if file.size]
    _first_look(wholes, schema)
    shards: list[Shard] = [
        partial(read_part, part, schema) for whole in wholes for part in _cut(whole)
    ]
    compressions = ", ".join(sorted({whole.compression for whole in wholes if whole.compression}))
    name = f"TFRecord ({compressions})" if compressions else "TFRecord"
    empty = {str(file.path): "it is empty" for file in files if not file.size}
    return Source(name, shards, passed_over=empty)


def read_part(part: Part, schema: Schema) -> Iterator[Block | Damage]:
    parser = Parser()
    try:
        for records in read_records(part):
            if isinstance(records, Damage):
                yield records
                continue
            for table in parser.tables(records):
                if len(schema.names) > MAX_FEATURES:
                    yield part.damage(table.offsets[0], PROBLEMS[TOO_MANY_FEATURES])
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
    passed_over = {}
    for cells in sorted(table.features, key=lambda cells: (cells.is_list, cells.name)):
        if not cells.starts.any():  # Only a malformed record had it.
            continue
        feature = schema.feature(table, cells)
        for row in np.flatnonzero((cells.kinds != feature.kind) & (cells.kinds != NO_KIND)):
            problems[int(row)] = _other_kind(feature, cells.kinds[row])
        if feature.content == "binary":
            passed_over[f"feature {feature.name}"] = _NOT_DECODED
        if feature.content in ("image", "tensor"):
            encoded[feature] = columns.strings(table, cells, feature)
        else:
            gather = columns.text if feature.kind == BYTES else columns.numbers
            plain[feature.name] = gather(table, cells, feature)

    whole = Block(plain, len(table.offsets), (str(part.path),), passed_over=passed_over)
    for rows, decoded in decode_rows(table, encoded, problems):
        block = whole.slice(rows.start, rows.stop) if len(rows) < whole.size else whole
        block = replace(block, columns=block.columns | decoded)
        bad_rows = filter(problems.__contains__, rows) if problems else ()
        bad = {row - rows.start: problems[row] for row in bad_rows}
        yield from _without(block, bad, part, table.offsets[rows.start :])
    unfit = [row for row in np.flatnonzero(table.flaws).tolist() if row not in problems]
    if unfit:
        yield part.damage(table.offsets[unfit[0]], flawed(table.flaws[unfit[0]], len(unfit)))


@lru_cache
def _other_kind(feature: Feature, kind: int) -> Damage:
    problem = "has steps of different kinds"
    if kind != MIXED:
        problem = f"is {_KIND_NAMES[kind]} here but {_KIND_NAMES[feature.kind]} elsewhere"
    return Damage(
        None,
        f"feature {feature.name} {problem}",
        cause="The writer chose the kind of list from the type of each value. "
        "tf.io.parse_example takes one kind for a feature, and fails on any other.",
        fix=f"Write {feature.name} with the same kind of list in every record.",
    )


def _without(
    block: Block, problems: dict[int, Damage], part: Part, offsets: Array
) -> Iterator[Block | Damage]:
    """The block's sound rows, with damage in place of the others."""
    if not problems:
        yield block
    elif len(problems) <= _MAX_CUTS:
        start = 0
        for row in [*problems, block.size]:
            if start < row:
                yield block.slice(start, row)
            if row in problems:
                yield part.damage(offsets[row], problems[row])
            start = row + 1
    else:
        if len(problems) < block.size:
            rows = np.delete(np.arange(block.size), list(problems))
            sound = {name: column.take(rows) for name, column in block.columns.items()}
            yield replace(block, columns=sound, size=len(rows))
        first = {problem: row for row, problem in reversed(problems.items())}
        for problem, count in Counter(problems.values()).items():
            yield replace(part.damage(offsets[first[problem]], problem), records=count)
