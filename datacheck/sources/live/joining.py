"""Batches are too small to take apart and scan one by one, so those that are alike are joined."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from datacheck.arrays import Array
from datacheck.sources.block import BLOCK_BYTES, Block, Column
from datacheck.sources.source import Damage

_MOST_JOINED = 1024


def joined_batches(batches: Iterable[Any]) -> Iterator[Any]:
    """Those that hold only plain arrays of numbers, which is the quick way. Others pass through."""
    run: list[list[Array]] = []
    run_layout, last, held = None, None, 0
    for batch in batches:
        arrays: list[Array] = []
        layout = _layout(batch, arrays)
        if run and layout != run_layout:
            yield _stacked(last, run)
            run, held = [], 0
        if layout is None:
            yield batch
            continue
        # A loader may fill the same buffer again for its next batch.
        run.append([array.copy() for array in arrays])
        run_layout, last, held = layout, batch, held + sum(array.nbytes for array in arrays)
        if held >= BLOCK_BYTES or len(run) >= _MOST_JOINED:
            yield _stacked(last, run)
            run, held = [], 0
    if run:
        yield _stacked(last, run)


class Joined(tuple[Any, ...]):
    """A batch that owns its memory."""


def _layout(value: Any, arrays: list[Array]) -> object:
    """Equal for batches that can be joined, or None. Also lists the arrays."""
    if type(value) is np.ndarray:
        if value.dtype.kind not in "biuf" or not value.ndim or not value.size:
            return None
        arrays.append(value)
        return (value.dtype, value.shape[1:]) if len(value) == len(arrays[0]) else None
    if type(value) is dict:
        members = _layout(tuple(value.values()), arrays)
        return members and (tuple(value), members)
    if type(value) is not tuple or not value:
        return None
    layouts = [_layout(each, arrays) for each in value]
    return None if None in layouts else layouts


def _stacked(like: Any, run: list[list[Array]]) -> Joined:
    arrays = iter(run[0]) if len(run) == 1 else map(np.concatenate, zip(*run, strict=True))

    def filled(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: filled(each) for key, each in value.items()}
        return tuple(map(filled, value)) if isinstance(value, tuple) else next(arrays)

    return Joined(filled(like))


def copied(column: Column) -> Column:
    arrays = {
        key: each.copy() for key, each in vars(column).items() if isinstance(each, np.ndarray)
    }
    return replace(column, **arrays)  # type: ignore[arg-type]


def joined_blocks(items: Iterable[Block | Damage]) -> Iterator[Block | Damage]:
    """What is left: text, masked arrays, and batches of other shapes."""
    run: list[Block] = []
    held = 0
    for item in items:
        if isinstance(item, Damage):
            yield item
            continue
        if run and (held >= BLOCK_BYTES or len(run) >= _MOST_JOINED or not _is_like(item, run[0])):
            yield _concat(run)
            run, held = [], 0
        run.append(item)
        held += bytes_in(item)
    if run:
        yield _concat(run)


def bytes_in(block: Block) -> int:
    return sum(column.values.nbytes for column in block.columns.values())


def _is_like(block: Block, other: Block) -> bool:
    def layout(of: Block) -> dict[str, object]:
        return {name: (each.is_text, each.values.dtype) for name, each in of.columns.items()}

    return layout(block) == layout(other)


def _concat(run: list[Block]) -> Block:
    columns = {name: Column.concat([each.columns[name] for each in run]) for name in run[0].columns}
    return Block(columns, sum(each.size for each in run))
