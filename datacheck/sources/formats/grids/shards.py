"""Pack pieces of files into shards, and read them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from math import prod

import numpy as np

from datacheck.errors import UsageError
from datacheck.options import Options
from datacheck.sources.block import BLOCK_BYTES, Block, Column
from datacheck.sources.formats.grids import stream
from datacheck.sources.formats.grids.catalogue import Catalogue, Stored, Unreadable, damage_from
from datacheck.sources.formats.grids.layout import lay_out
from datacheck.sources.source import Damage, Shard

#: Smaller files are read whole, several to a shard.
SMALL_BYTES = 4 << 20
_FILES_PER_SHARD = 256
_MOST_EXPANSION, _LEAST_REFUSED_BYTES = 100_000, 16 << 30


@dataclass(frozen=True)
class Piece:
    file: Stored
    split: str | None = None  #: None also for every split of a file that was not surveyed
    span: range | None = None
    surveyed: bool = False
    reports_damage: bool = True  #: one piece of each file speaks for the file as a whole


def shards_of(pieces: list[Piece], options: Options) -> list[Shard]:
    most = min(_FILES_PER_SHARD, len(pieces) // (4 * options.threads) + 1)
    batches: list[list[Piece]] = []
    size = SMALL_BYTES
    for piece in pieces:
        cost = SMALL_BYTES if piece.span else piece.file.size
        if size + cost > SMALL_BYTES or not batches or len(batches[-1]) == most:
            batches.append([])
            size = 0
        batches[-1].append(piece)
        size += cost
    return [partial(_read_shard, batch, options) for batch in batches]


def _read_shard(pieces: list[Piece], options: Options) -> Iterator[Block | Damage]:
    """Single samples are joined into blocks, which the scan takes far faster."""
    items = (item for piece in pieces for item in _read_piece(piece, options))
    for signature, alike in groupby(items, _signature):
        if signature is None:
            yield from alike
            continue
        waiting: list[Block] = []
        size = 0
        for block in alike:
            assert isinstance(block, Block)
            waiting.append(block)
            size += _bytes_in(block)
            if size >= BLOCK_BYTES:
                yield _joined(waiting)
                waiting, size = [], 0
        if waiting:
            yield _joined(waiting)


def _read_piece(piece: Piece, options: Options) -> Iterator[Block | Damage]:
    path = piece.file.path
    try:
        with piece.file.open() as catalogue:
            require_plausible(catalogue, piece.file)
            splits = lay_out(catalogue, options).tables
            found = {s: list(map(stream.without_lost_features, splits[s])) for s in splits}
            everything = [table for tables in found.values() for table in tables]
            for table in found[piece.split] if piece.surveyed else everything:
                yield from stream.blocks(table, catalogue, path, piece.span)
    except UsageError:
        raise
    except Exception as error:  # each library has its own ways to say that bytes are wrong
        yield damage_from(error, path)
        return
    if piece.reports_damage:
        lost = sum(map(stream.lost_samples, everything))
        for damage in catalogue.damage:
            yield replace(damage, records=damage.records + lost)
            lost = 0
        if not everything and not catalogue.damage:
            yield Damage(path, "it holds no arrays", records=0)


def require_plausible(catalogue: Catalogue, file: Stored) -> None:
    """A few bytes can declare an array that would take years to read."""
    whole = (each for each in catalogue.variables if each.intact is None)
    size = sum(prod(filter(None, each.shape)) * max(1, each.dtype.itemsize) for each in whole)
    if size > max(_LEAST_REFUSED_BYTES, _MOST_EXPANSION * file.size):
        raise Unreadable(
            f"its {file.size:,} bytes declare {size:,} bytes of arrays, "
            f"and the limit is {_MOST_EXPANSION:,} times as many",
            cause="Its arrays were made but hardly written, or its header is corrupt.",
            fix="Write it again, with arrays no larger than the data.",
        )


def _signature(item: Block | Damage) -> object:
    """Equal for small blocks that can be joined, and otherwise None."""
    if isinstance(item, Damage) or item.size != 1 or _bytes_in(item) > BLOCK_BYTES // 16:
        return None
    kinds = [(name, c.values.dtype, c.is_text, len(c.shape)) for name, c in item.columns.items()]
    return kinds, item.times is None or item.times.dtype.kind, list(item.sweeps)


def _bytes_in(block: Block) -> int:
    return sum(column.values.nbytes for column in block.columns.values())


def _joined(blocks: list[Block]) -> Block:
    names = blocks[0].columns
    columns = {name: Column.concat([block.columns[name] for block in blocks]) for name in names}
    times = [block.times for block in blocks if block.times is not None]
    files = tuple(block.files[0] for block in blocks)
    sweeps = {name: np.vstack([each.sweeps[name] for each in blocks]) for name in blocks[0].sweeps}
    return Block(columns, len(blocks), files, np.concatenate(times) if times else None, sweeps)
