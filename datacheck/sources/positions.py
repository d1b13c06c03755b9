"""Columns without names take those of another split's table, as a model takes them: in order."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from datacheck.sources.block import Block, Column
from datacheck.sources.dataset import Dataset
from datacheck.sources.parts import LABEL, WEIGHT
from datacheck.sources.source import Damage, Shard, Source

Head = Mapping[str, Column]


def with_one_label(dataset: Dataset, heads: Mapping[str, Head], names: list[str]) -> Dataset | None:
    """Call the `y` of `(x, y)` as another split calls its label: by the first of these names."""
    pairs = [split for split in heads if any(each.label == LABEL for each in dataset.splits[split])]
    columns = [name for split in heads if split not in pairs for name in heads[split]]
    label = next(
        (name for word in names for name in columns if word in (name, name.lower())), LABEL
    )
    if not pairs or label == LABEL or any(label in heads[split] for split in pairs):
        return None
    if any(LABEL not in heads[split] or dataset.loader(split) for split in pairs):
        return None
    name = partial(_named, {LABEL: label}, {})
    splits = {
        split: [replace(_source(each, name), label=label) for each in dataset.splits[split]]
        for split in pairs
    }
    return replace(dataset, splits=dataset.splits | splits)


def by_position(
    dataset: Dataset, heads: Mapping[str, Head], is_input: Callable[[str], bool]
) -> Dataset | None:
    """The dataset with its bare splits named, or None if there are none that fit."""
    beside = {WEIGHT, *(each.label for sources in dataset.splits.values() for each in sources)}
    tables = (name for name in heads if _is_table([*filter(is_input, heads[name])], heads[name]))
    tables_first = sorted(tables, key=lambda name: _is_numbered([*filter(is_input, heads[name])]))
    if not tables_first:
        return None
    table = heads[model := tables_first[0]]
    # An array holds either the table's inputs, or all its columns.
    choices = [[*filter(is_input, table)], [name for name in table if name not in beside]]
    splits, named = dict(dataset.splits), {}
    for split, head in heads.items():
        own = [*filter(is_input, head)]
        if not own or table.keys() & own or dataset.loader(split) or split in dataset.named:
            continue
        shape = head[own[0]].shape
        is_array = len(own) == len(shape) == 1 and head[own[0]].kind == "number"
        width = shape[0] if is_array else len(own) if _is_numbered(own) else None
        if names := next((each for each in choices if len(each) == width), None):
            renamed = {} if is_array else dict(zip(own, names, strict=True))
            name = partial(_named, renamed, {own[0]: names} if is_array else {})
            note = f", matched to the columns of {model} by position"
            splits[split] = [_source(source, name, note) for source in splits[split]]
            named[split] = names
    return replace(dataset, splits=splits, named=dataset.named | named) if named else None


def _is_table(inputs: list[str], head: Head) -> bool:
    return len(inputs) > 1 and all(head[name].tabular for name in inputs)


def _is_numbered(names: list[str]) -> bool:
    return names == [str(at) for at in range(len(names))]


def _source(
    source: Source, name: Callable[[Shard], Iterator[Block | Damage]], note: str = ""
) -> Source:
    return replace(
        source,
        format=source.format + note,
        shards=[partial(name, shard) for shard in source.shards],
    )


def _named(
    renamed: Mapping[str, str], spread: Mapping[str, list[str]], shard: Shard
) -> Iterator[Block | Damage]:
    for item in shard():
        if isinstance(item, Damage):
            yield item
            continue
        columns: dict[str, Column] = {}
        for name, column in item.columns.items():
            if name in spread and column.shape == (len(spread[name]),):
                columns |= {each: _lane(column, at) for at, each in enumerate(spread[name])}
            else:
                columns[renamed.get(name, name)] = column
        yield replace(item, columns=columns)


def _lane(column: Column, at: int) -> Column:
    mask = None if column.mask is None else np.ascontiguousarray(column.mask[:, at])
    values = np.ascontiguousarray(column.values[:, at])
    return Column(values, mask=mask, missing=column.missing, tabular=True)
