"""Compare the samples that go into a shuffle or a split with those that come out."""

import inspect
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from typing import Any

import numpy as np

from datacheck.arrays import Array
from datacheck.errors import UsageError
from datacheck.options import Options
from datacheck.scan.cells.feature import hashes_of
from datacheck.sources.live import is_live
from datacheck.sources.parts import open_object
from datacheck.sources.source import Damage, read_shard
from datacheck.wording import counted, listed

Columns = list[Array]  #: each sample's hash, feature by feature
Row = tuple[int, ...]
_SWAP = (
    "A swap through a NumPy view, as `random.shuffle` makes, does this. "
    "Index by `np.random.permutation(len(x))` instead."
)


def damage_by(function: Callable[..., Any], data: Any) -> str | None:
    """What the function does to the samples, in words. None if it only reorders and divides."""
    depth = _list_depth(data)
    before = [_columns(leaf) for leaf in _leaves(data, depth)]
    rows = _rows([column for leaf in before for column in leaf], sum(map(len, before)))
    if not rows:
        raise UsageError("the data must hold some samples, and as many in each of its arrays")
    given = data if is_live(data) else deepcopy(data)
    result = function(*given) if _is_spread(function, given) else function(given)
    after = [_columns(leaf) for leaf in _leaves(given if result is None else result, depth)]

    readings = [_rows(columns, len(rows[0])) for columns in _arrangements(after, len(before))]
    name = getattr(function, "__name__", "the function")
    if not (found := [each for each in readings if each is not None]):
        sizes = listed([f"{len(column):,}" for leaf in after for column in leaf], 8) or "no"
        return (
            f"{name} gave features with {sizes} samples, "
            f"which are not splits of the {counted(len(rows[0]), 'feature')} that it was given"
        )
    kept = max(found, key=lambda each: (Counter[Row](each) & Counter(rows)).total())
    return _difference(name, rows, kept)


def _difference(name: str, before: list[Row], after: list[Row]) -> str | None:
    known, cells = Counter(before), [set(column) for column in zip(*before, strict=True)]
    lost, added = known - Counter(after), Counter(after) - known
    if not lost and not added:
        return None
    counts = Counter[str]()
    for row, count in added.items():
        is_mixed = all(cell in column for cell, column in zip(row, cells, strict=True))
        counts["doubled" if row in known else "unpaired" if is_mixed else "changed"] += count
    counts["lost"] = max(0, lost.total() - counts["unpaired"] - counts["changed"])
    faults = [f"{fault} {count:,}" for fault, count in counts.items() if count]
    lines = [f"{name} {listed(faults[::-1])} of {counted(len(before), 'sample')}"]
    if lost:
        lines.append(
            f"Sample {before.index(next(iter(lost))):,} is the first not to come out whole."
        )
    if counts["unpaired"]:
        lines.append("The arrays were reordered apart. Index all of them by one permutation.")
    elif counts["lost"] == counts["doubled"] > 0:
        lines.append(_SWAP)
    return "\n".join(lines)


def _is_spread(function: Callable[..., Any], data: Any) -> bool:
    """`shuffle(x, y)` takes a tuple's members, and `split(data, share=0.2)` takes the tuple."""
    parameters = inspect.signature(function).parameters.values()
    needed = [each for each in parameters if each.default is each.empty]
    takes_one = len(needed) == 1 and needed[0].kind != needed[0].VAR_POSITIONAL
    return isinstance(data, tuple) and not takes_one


def _list_depth(data: Any) -> int:
    """How deep lists of samples nest. A list that is deeper holds splits."""
    if isinstance(data, list):
        return 1 + (_list_depth(data[0]) if data else 0)
    members = (
        data.values() if isinstance(data, Mapping) else data if isinstance(data, tuple) else ()
    )
    return max(map(_list_depth, members), default=0)


def _leaves(data: Any, depth: int) -> Iterator[Any]:
    if isinstance(data, Mapping):
        data = tuple(data[key] for key in sorted(data, key=str))
    if isinstance(data, tuple) or (isinstance(data, list) and _list_depth(data) > depth):
        for member in data:
            yield from _leaves(member, depth)
    else:
        yield data


def _columns(leaf: Any) -> Columns:
    hashes: dict[str, list[Array]] = {}
    for source in open_object(leaf, Options()):
        for block in (item for shard in source.shards for item in read_shard(shard)):
            if isinstance(block, Damage):
                raise UsageError(f"the samples cannot be compared: {block.problem}")
            for name, column in block.columns.items():
                hashes.setdefault(name, []).append(hashes_of(column))
    return [np.concatenate(hashes[name]) for name in sorted(hashes)]


def _arrangements(leaves: list[Columns], count: int) -> Iterator[Columns]:
    """Split by split; or array by array, as scikit-learn's `train_test_split` gives them."""
    yield [column for leaf in leaves for column in leaf]
    if len(leaves) % count == 0:
        splits = len(leaves) // count
        yield [column for at in range(splits) for leaf in leaves[at::splits] for column in leaf]


def _rows(columns: Columns, width: int) -> list[Row] | None:
    """The samples of all splits, or None if the columns do not make up splits so wide."""
    splits = [columns[at : at + width] for at in range(0, len(columns), width or 1)]
    if any(len(split) != width or len(set(map(len, split))) > 1 for split in splits):
        return None
    return [row for split in splits for row in zip(*(each.tolist() for each in split), strict=True)]
