"""Look into a few of a split's files, to learn its layout and to cut it into shards."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np

from datacheck.errors import UsageError
from datacheck.options import Options
from datacheck.sources.block import BLOCK_BYTES, Block, Column
from datacheck.sources.formats.grids import stream
from datacheck.sources.formats.grids.catalogue import Named, Stored, damage_from
from datacheck.sources.formats.grids.layout import lay_out
from datacheck.sources.formats.grids.sample_axis import PER_FILE, are_single_samples
from datacheck.sources.source import Damage, Shard, Source

#: A file so named holds a run of samples, whatever its shape.
PART = re.compile(r"(?<![a-z])(part|shard|chunk|batch)(?![a-z])", re.I)

_SURVEYED = 4  # small files opened beforehand. The others are taken to be like them
_SMALL_BYTES = 4 << 20  # smaller files are read whole, several to a shard
_FILES_PER_SHARD = 256
_NAMES_SHOWN = 6


@dataclass
class _Survey:
    format: str = ""
    #: By split: the samples of each shard, or None if one shard reads them all.
    spans: dict[str | None, Sequence[range | None]] = field(default_factory=dict)
    passed_over: dict[str, str] = field(default_factory=dict)
    features: Named | None = None  #: if the file is just one table


@dataclass(frozen=True)
class _Piece:
    file: Stored
    split: str | None = None  #: None also for every split of a file that was not surveyed
    span: range | None = None
    surveyed: bool = False
    reports_damage: bool = True  #: one piece of each file speaks for the file as a whole


def sources_of(files: list[Stored], options: Options, format: str) -> list[Source]:
    """`format` is shown if no file can be opened to tell better."""
    picked = files[:: max(1, len(files) // _SURVEYED)][: 2 * _SURVEYED]
    surveys = {file.path: _survey(file, options) for file in picked}
    parts = [survey.features for survey in surveys.values() if survey.features]
    in_parts = PART.search(Path(files[0].path).stem)
    if not options.sample_dim and not in_parts and are_single_samples(parts, len(files)):
        options = replace(options, sample_dim=PER_FILE)
        surveys = {file.path: _survey(file, options) for file in picked}
    names_splits = any(split for survey in surveys.values() for split in survey.spans)

    pieces: dict[str | None, list[_Piece]] = {}
    for file in files:
        if file.path not in surveys and (names_splits or file.size > _SMALL_BYTES):
            surveys[file.path] = _survey(file, options)
        spans = surveys.get(file.path, _Survey()).spans
        cuts = [(split, span) for split in spans for span in spans[split]] or [(None, None)]
        for n, (split, span) in enumerate(cuts):
            pieces.setdefault(split, []).append(_Piece(file, split, span, bool(spans), n == 0))

    format = next((survey.format for survey in surveys.values() if survey.format), format)
    if options.sample_dim == PER_FILE and len(files) > 1:
        format += ", one sample per file"
    passed = {name: why for survey in surveys.values() for name, why in survey.passed_over.items()}
    return [
        Source(format, _shards(pieces[split], options), split, passed_over=briefly(passed))
        for split in pieces
    ]


def briefly(passed_over: dict[str, str]) -> dict[str, str]:
    """One entry for each reason."""
    brief = {}
    for reason in dict.fromkeys(passed_over.values()):
        names = [name for name in passed_over if passed_over[name] == reason]
        if len(names) > _NAMES_SHOWN + 1:
            brief[f"{', '.join(names[:_NAMES_SHOWN])} and {len(names) - _NAMES_SHOWN} more"] = (
                reason
            )
        else:
            brief[", ".join(names)] = reason
    return brief


def _survey(file: Stored, options: Options) -> _Survey:
    try:
        with file.open() as catalogue:
            layout = lay_out(catalogue, options)
    except UsageError:
        raise
    except Exception:  # its shard meets the same error, and reports it
        return _Survey()
    survey = _Survey(catalogue.format, passed_over=layout.passed_over)
    for split, tables in layout.tables.items():
        table = stream.without_lost_features(tables[0])
        spans = stream.spans(table) if len(tables) == 1 and not catalogue.sequential else []
        survey.spans[split] = spans if len(spans) > 1 else [None]
        if len(tables) == 1 and list(layout.tables) == [None] and not catalogue.is_frame:
            survey.features = table.features
    return survey


def _shards(pieces: list[_Piece], options: Options) -> list[Shard]:
    most = min(_FILES_PER_SHARD, len(pieces) // (4 * options.threads) + 1)
    batches: list[list[_Piece]] = []
    size = _SMALL_BYTES
    for piece in pieces:
        cost = _SMALL_BYTES if piece.span else piece.file.size
        if size + cost > _SMALL_BYTES or not batches or len(batches[-1]) == most:
            batches.append([])
            size = 0
        batches[-1].append(piece)
        size += cost
    return [partial(_read_shard, batch, options) for batch in batches]


def _read_shard(pieces: list[_Piece], options: Options) -> Iterator[Block | Damage]:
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


def _read_piece(piece: _Piece, options: Options) -> Iterator[Block | Damage]:
    path = piece.file.path
    try:
        with piece.file.open() as catalogue:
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


def _signature(item: Block | Damage) -> object:
    """Equal for small blocks that can be joined, and otherwise None."""
    if isinstance(item, Damage) or item.size != 1 or _bytes_in(item) > BLOCK_BYTES // 16:
        return None
    kinds = [(name, c.values.dtype, c.is_text, len(c.shape)) for name, c in item.columns.items()]
    return kinds, item.times is None


def _bytes_in(block: Block) -> int:
    return sum(column.values.nbytes for column in block.columns.values())


def _joined(blocks: list[Block]) -> Block:
    names = blocks[0].columns
    columns = {name: Column.concat([block.columns[name] for block in blocks]) for name in names}
    times = [block.times for block in blocks if block.times is not None]
    files = tuple(block.files[0] for block in blocks)
    return Block(columns, len(blocks), files, np.concatenate(times) if times else None)
