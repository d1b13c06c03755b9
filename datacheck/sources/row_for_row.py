"""Put the rows of files of labels beside those of their inputs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from datacheck.options import Options
from datacheck.sources.block import Block, Column
from datacheck.sources.named_arrays import unequal_lengths
from datacheck.sources.parts import INPUT, LABEL
from datacheck.sources.source import Damage, Shard, Source, read_shard


@dataclass
class _Labels:
    """One file's, which are few enough to hold."""

    file: str
    rows: Block
    damage: list[Damage]
    keys: frozenset[str] = frozenset()  #: columns that the inputs have too, such as `id`
    fits: bool = True

    @classmethod
    def of(cls, source: Source) -> _Labels:
        items = [item for shard in source.shards for item in read_shard(shard)]
        blocks = [item for item in items if isinstance(item, Block)]
        damage = [item for item in items if isinstance(item, Damage)]
        names = [name for block in blocks[:1] for name in block.columns]
        columns = {name: Column.concat([each.columns[name] for each in blocks]) for name in names}
        rows = Block(columns, sum(block.size for block in blocks))
        # After a lost row, no label is sure to be in its place.
        fits = bool(names) and not any(each.records for each in damage)
        return cls(str(source.files[0].path), rows, damage, fits=fits)

    def compare(self, inputs: Block, start: int) -> None:
        shared = self.rows.columns.keys() & inputs.columns.keys()
        self.keys = frozenset(name for name in shared if not _is_unnamed(name))
        self.fits &= len(inputs.files) == 1 and len(self.keys) < len(self.rows.columns)
        if self.keys and (size := min(inputs.size, self.rows.size - start)) > 0:
            own, other = self.rows.slice(start, start + size).columns, inputs.slice(0, size).columns
            self.fits &= all(np.array_equal(own[k].values, other[k].values) for k in self.keys)

    def named(self, declared: str | None) -> Block:
        columns = {k: column for k, column in self.rows.columns.items() if k not in self.keys}
        if len(columns) == 1:
            columns = {LABEL if _is_unnamed(k) else k: column for k, column in columns.items()}
        elif declared not in columns:
            columns = {f"{LABEL}.{name}": column for name, column in columns.items()}
        return Block(columns, self.rows.size)


def with_labels(source: Source, files: Mapping[str, Source], options: Options) -> Source:
    """`files` has the labels for each file of the source. Finding the rows costs one more read."""
    labels = {path: _Labels.of(each) for path, each in files.items()}
    sizes: Counter[str] = Counter()
    spans = [_spans(shard, labels, sizes) for shard in source.shards]
    tables, passed_over = {}, dict(source.passed_over)
    damage = [each for own in labels.values() for each in own.damage]
    for path, own in labels.items():
        if own.rows.size not in (0, sizes[path]) and _starts_with_names(own.rows, path):
            own.rows = own.rows.slice(1, own.rows.size)
        lengths = {Path(path).name: sizes[path], Path(own.file).name: own.rows.size}
        if own.fits and 2 * min(lengths.values()) > max(lengths.values()):
            tables[path] = own.named(options.label)
            damage += filter(None, [unequal_lengths(lengths, own.file)])
        else:
            passed_over[own.file] = f"its rows are not those of {Path(path).name}, in their order"
    shards: list[Shard] = [
        partial(_beside, shard, {p: _cut(tables[p], own[p]) for p in own.keys() & tables.keys()})
        for shard, own in zip(source.shards, spans, strict=True)
    ]
    names = {name for table in tables.values() for name in table.columns}
    return replace(
        source,
        shards=[*shards, partial(iter, damage)],
        label=LABEL if len(names) > 1 else next(iter(names), None),
        label_files=[file for each in files.values() for file in each.files],
        passed_over=passed_over,
    )


def _is_unnamed(name: str) -> bool:
    return name == INPUT or name.isdecimal()


def _starts_with_names(labels: Block, inputs: str) -> bool:
    """pandas heads nameless columns with 0, 1, ..., which can look like one more row of labels."""
    with Path(inputs).open("rb") as stream:
        start = stream.read(4)
    has_header = start == b"0,1," or start.lstrip(b'"')[:1].isalpha()
    columns = enumerate(labels.columns.items())
    return has_header and all(
        name == str(at) and each.kind == "number" and each.values[0] == at
        for at, (name, each) in columns
    )


def _spans(shard: Shard, labels: Mapping[str, _Labels], sizes: Counter[str]) -> dict[str, range]:
    """The rows that the shard has of each file. `sizes` counts those before, and is advanced."""
    before = sizes.copy()
    for item in read_shard(shard):
        if isinstance(item, Damage):
            sizes[item.file or ""] += item.records
            continue
        for path in filter(labels.__contains__, item.files):
            labels[path].compare(item, sizes[path])
            sizes[path] += item.size
    return {path: range(before[path], sizes[path]) for path in sizes - before}


def _cut(table: Block, span: range) -> Block:
    return table.slice(min(span.start, table.size), span.stop)


def _beside(shard: Shard, tables: Mapping[str, Block]) -> Iterator[Block | Damage]:
    done: Counter[str | None] = Counter()
    for item in read_shard(shard):
        if isinstance(item, Damage):
            done[item.file] += item.records
        elif (path := item.files[0]) in tables:
            labels = _cut(tables[path], range(done[path], done[path] + item.size))
            done[path] += item.size
            item = item.slice(0, labels.size)
            item = replace(item, columns=item.columns | labels.columns)
        yield item
