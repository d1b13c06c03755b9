"""Named arrays, in memory or on disk, cut into shards and blocks along their first axis."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from datacheck.arrays import Array
from datacheck.sources.block import BLOCK_BYTES, Block, Column
from datacheck.sources.source import SHARD_BYTES, Damage, Shard
from datacheck.sources.splits import split_of


def by_split(named: Mapping[str, Any]) -> dict[str | None, dict[str, Any]]:
    """Group `x_train`, `y_train` and `x_test` by split, under the names `x` and `y`."""
    parsed = {name: split_of(name) for name in named}
    found = {split for split, _ in parsed.values()}
    # Alone, `std_dev` or `valid_time` is a feature, not a split.
    is_pair = {"x", "y"} <= {rest.lower() for split, rest in parsed.values() if split}
    if None in found and "train" not in found and not is_pair:
        return {None: dict(named)}
    groups: dict[str | None, dict[str, Any]] = {}
    for name, (split, rest) in parsed.items():
        group = groups.setdefault(split, {})
        feature = rest or "x"
        group[name if feature in group else feature] = named[name]
    return groups


def cut_into_shards(
    block: Callable[[int, int], Block], lengths: Mapping[str, int], sample_bytes: int
) -> list[Shard]:
    """Shards over the samples that all arrays have. `block` reads from a start to a stop."""
    size = min(lengths.values(), default=0)
    per_shard = max(1, SHARD_BYTES // max(8, sample_bytes))
    per_block = max(1, BLOCK_BYTES // max(32, sample_bytes))
    shards: list[Shard] = [
        partial(_blocks, block, range(start, min(start + per_shard, size), per_block))
        for start in range(0, size, per_shard)
    ]
    if damage := unequal_lengths(lengths):
        shards.append(partial(iter, [damage]))
    return shards


def unequal_lengths(lengths: Mapping[str, int], file: str | None = None) -> Damage | None:
    if len(set(lengths.values())) < 2:
        return None
    short, long = min(lengths, key=lengths.__getitem__), max(lengths, key=lengths.__getitem__)
    return Damage(
        file,
        f"{long} has {lengths[long]:,} samples but {short} has {lengths[short]:,}",
        at=f"sample {lengths[short]:,}",
        records=lengths[long] - lengths[short],
        cause="One array was filtered or cut and the other was not, so they may be out of step.",
        fix="Build them again, and select the samples of every array with the same index.",
    )


def columns_of(name: str, array: Array) -> dict[str, Column]:
    """The array as one column or, if it is structured, as a table with a column per field."""
    if array.dtype.names is None:
        return {name: Column.of(array)}
    prefix = "" if name == "x" else f"{name}."
    fields = (columns_of(prefix + field, array[field]) for field in array.dtype.names)
    return {field: column for columns in fields for field, column in columns.items()}


def _blocks(block: Callable[[int, int], Block], starts: range) -> Iterator[Block]:
    for start in starts:
        yield block(start, min(start + starts.step, starts.stop))
