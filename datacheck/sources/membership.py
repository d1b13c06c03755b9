"""Data that says row by row which split it is in: in a column, or in arrays such as `train_idx`."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial

import numpy as np

from datacheck.arrays import Array
from datacheck.errors import UsageError
from datacheck.options import Options
from datacheck.sources.block import Block, Column
from datacheck.sources.dataset import Dataset
from datacheck.sources.formats.grids.roles import LABEL
from datacheck.sources.source import Damage, Shard, Source, read_shard
from datacheck.sources.splits import SPLITS, split_of
from datacheck.wording import listed

_TRAIN, _NONE = SPLITS.index("train"), SPLITS.index("data")
_NAME = re.compile(r"split|partition|^(data_?|sub)?set$", re.I)
_LOOKED_AT, _LONGEST_NAME = 16, 32

Members = dict[str, Array]  #: by split, a flag for each record


@dataclass
class _Seen:
    """What one shard holds."""

    records: Counter[str | None] = field(default_factory=Counter)  #: by file, lost ones included
    sides: dict[str, list[Array]] = field(default_factory=dict)  #: by column, places in SPLITS


def divided(
    dataset: Dataset, heads: Mapping[str, Mapping[str, Column]], options: Options
) -> tuple[Dataset, Options] | None:
    """The data in the splits that it names, and options under which that column is no input."""
    whole, sources = next(iter(dataset.splits.items()), ("", []))
    # What the user gave as `train` stays whole.
    is_open = whole == "data" or all(source.split == whole for source in sources)
    if not is_open or dataset.is_cut or any(each.loader or each.is_part for each in sources):
        return None
    roles = {options.label, options.group, options.time, *options.features}
    head = heads.get(whole, {})
    names = [name for name in head if name not in roles and _may_say(name, head[name])]
    indices = sources[0].indices if len(sources) == 1 else {}
    if not names and not indices:
        return None
    with ThreadPoolExecutor(options.threads) as pool:
        seen = list(pool.map(partial(_look, names), dataset.shards(whole)))

    if indices:
        teller = listed(indices)
        members = _by_indices(indices, sum(each.records.total() for each in seen))
    else:
        column, members = _by_column(names, seen, options)
        teller = f"the column {column}"
        options = replace(options, drop=tuple(dict.fromkeys((*options.drop, column))))
    # Beside `test.csv`, a column that says "test" too is left from an earlier split.
    if not members or members.keys() & dataset.splits.keys() - {whole}:
        return None
    splits = {name: own for name, own in dataset.splits.items() if name != whole}
    for name, flags in members.items():
        shards = _shards(dataset.shards(whole), seen, flags, has_damage=name == "train")
        splits[name] = [_part(source, shards, teller) for source in sources]
    return replace(dataset, splits={n: splits[n] for n in SPLITS if n in splits}), options


def _may_say(name: str, column: Column) -> bool:
    if not column.is_text or LABEL.fullmatch(name):
        return False
    return bool(_NAME.search(name) or (_sides(column.slice(0, _LOOKED_AT)) != _NONE).any())


def _look(names: list[str], shard: Shard) -> _Seen:
    seen = _Seen(sides={name: [] for name in names})
    for item in read_shard(shard):
        if isinstance(item, Damage):
            size, columns = item.records, {}
            seen.records[item.file] += size
        else:
            size, columns = item.size, item.columns
            seen.records[item.files[0] if item.files else None] += size
        for name, sides in seen.sides.items():
            is_told = name in columns and columns[name].is_text
            unknown = _TRAIN if isinstance(item, Damage) else _NONE
            sides.append(_sides(columns[name]) if is_told else np.full(size, unknown, np.int8))
    return seen


def _sides(column: Column) -> Array:
    text, bounds = column.values.tobytes(), column.bounds.tolist()
    words = map(text.__getitem__, map(slice, bounds, bounds[1:]))
    sides = np.fromiter(map(_side, words), np.int8, len(column))
    return sides if column.missing is None else np.where(column.missing, _NONE, sides)


@lru_cache(256)
def _side(word: bytes) -> int:
    """Of `train`, `Validation` or `PublicTest`, but not of `train_17.png` or `test failed`."""
    split, rest = split_of(word[:_LONGEST_NAME].decode(errors="replace"))
    is_name = rest.lower() in ("", "public", "private", "split", "data", "a", "b")
    return SPLITS.index(split) if split and is_name else _NONE


def _by_column(names: list[str], seen: list[_Seen], options: Options) -> tuple[str, Members]:
    found = {}
    for name in names:
        sides = np.concatenate([block for each in seen for block in each.sides[name]])
        members = {split: own for at, split in enumerate(SPLITS) if (own := sides == at).any()}
        # `train` is also a way to travel, and `dev` and `test` are places to run software.
        is_meant = _NAME.search(name) or np.mean(sides == _NONE) < 0.1
        if is_meant and {"train"} < members.keys() - {"data"}:
            found[name] = members
    kept = [name for name in found if name not in options.drop] or [*found][:1]
    if len(kept) > 1:
        raise UsageError(
            f"the columns {listed(kept)} each give the rows a split: --drop all but one of them"
        )
    return (kept[0], found[kept[0]]) if kept else ("", {})


def _by_indices(indices: Mapping[str, Array], size: int) -> Members:
    # One flag for each sample says the same as their numbers.
    if all(len(rows) == size and np.isin(rows, (0, 1)).all() for rows in indices.values()):
        indices = {name: np.flatnonzero(rows) for name, rows in indices.items()}
    every = np.concatenate([*indices.values()])
    first = int(every.min(initial=1) > 0 and every.max(initial=0) == size)  # as MATLAB and R count
    members: Members = {}
    for name, rows in indices.items():
        if len(outside := rows[(rows < first) | (rows >= size + first)]):
            raise UsageError(
                f"{name} names row {outside[0]:,}, but there are {size:,} samples: make it again, "
                "or give the data as --train to audit it as one split"
            )
        members.setdefault(str(split_of(name)[0]), np.zeros(size, bool))[rows - first] = True
    rest = ~np.any([*members.values()], axis=0)
    return members | ({"data": rest} if rest.any() else {})


def _shards(
    shards: list[Shard], seen: list[_Seen], flags: Array, has_damage: bool
) -> Iterator[Shard]:
    before: Counter[str | None] = Counter()
    at = 0
    for shard, own in zip(shards, seen, strict=True):
        chosen = flags[at : (at := at + own.records.total())]
        starts = {file: before[file] for file in own.records}
        is_read = has_damage or chosen.any()
        yield partial(_rows, shard, chosen, starts, has_damage) if is_read else partial(iter, ())
        before.update(own.records)


def _part(source: Source, shards: Iterator[Shard], teller: str) -> Source:
    return replace(
        source,
        format=f"{source.format}, divided by {teller}",
        shards=[next(shards) for _ in source.shards],
        original=None,
        is_part=True,
        no_copy=f"data divided by {teller} cannot be copied: save each split as a file of "
        "its own first, or save the data undivided to split it anew",
    )


def _rows(
    shard: Shard, flags: Array, starts: Mapping[str | None, int], has_damage: bool
) -> Iterator[Block | Damage]:
    at, records = 0, Counter(starts)
    for item in read_shard(shard):
        if isinstance(item, Damage):
            file, size = item.file, item.records
            yield from [item] * has_damage
        else:
            file, size = item.files[0] if item.files else None, item.size
            if len(rows := np.flatnonzero(flags[at : at + size])):
                numbers = records[file] + rows if len(item.files) == 1 else None
                yield replace(item.take(rows), records=numbers)
        at += size
        records[file] += size
