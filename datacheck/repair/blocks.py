"""Blocks on disk: a JSON header, then the arrays as they lie in memory."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from datacheck.arrays import Array
from datacheck.errors import UsageError
from datacheck.sources.block import Block, Column

_ARRAYS = ("values", "offsets", "shapes", "mask", "missing")


def dump(block: Block, stream: BinaryIO) -> None:
    arrays: list[Array] = []

    def noted(array: Array | None) -> Any:
        if array is None:
            return None
        arrays.append(np.ascontiguousarray(array))
        return array.dtype.str, array.shape

    columns = [
        (name, [noted(getattr(column, each)) for each in _ARRAYS], column.is_text, column.tabular)
        for name, column in block.columns.items()
    ]
    described = [columns, block.size, block.files, noted(block.times), block.passed_over]
    header = json.dumps(described).encode()
    stream.write(len(header).to_bytes(8, "little") + header)
    for array in arrays:
        stream.write(array.reshape(-1).view(np.uint8).data)


def load(stream: BinaryIO) -> Block:
    def array(note: Any) -> Any:
        if note is None:
            return None
        cells = np.empty(note[1], note[0])
        if stream.readinto(cells.reshape(-1).view(np.uint8)) != cells.nbytes:  # type: ignore[attr-defined]
            raise EOFError(f"{stream.name} is cut short")
        return cells

    described, size, files, times, passed_over = json.loads(
        stream.read(int.from_bytes(stream.read(8), "little"))
    )
    columns = {
        name: Column(
            **dict(zip(_ARRAYS, map(array, notes), strict=True)), is_text=is_text, tabular=tabular
        )
        for name, notes, is_text, tabular in described
    }
    return Block(columns, size, tuple(files), array(times), passed_over=passed_over)


def read(path: Path) -> Iterator[Block]:
    """Every block of a file."""
    with path.open("rb") as stream:
        while stream.peek(1):
            yield load(stream)


def take(block: Block, samples: Array) -> Block:
    """Files are kept only where each sample has its own."""
    has_own = len(block.files) == block.size
    return Block(
        {name: column.take(samples) for name, column in block.columns.items()},
        len(samples),
        tuple(block.files[each] for each in samples.tolist()) if has_own else (),
        None if block.times is None else block.times[samples],
    )


def concat(blocks: Sequence[Block]) -> Block:
    """A feature that some of the blocks lack is missing in their samples."""
    names = dict.fromkeys(name for block in blocks for name in block.columns)
    files = tuple(
        file for block in blocks if len(block.files) == block.size for file in block.files
    )
    size, times = sum(block.size for block in blocks), None
    if dtypes := [block.times.dtype for block in blocks if block.times is not None]:
        parts = [np.full(b.size, "NaT", dtypes[0]) if b.times is None else b.times for b in blocks]
        times = np.concatenate(parts, dtype=dtypes[0], casting="unsafe")
    columns = {name: _joined(name, blocks) for name in names}
    return Block(columns, size, files if len(files) == size else (), times)


def _joined(name: str, blocks: Sequence[Block]) -> Column:
    columns = [block.columns.get(name) for block in blocks]
    # A column with no values at all may have been given any type.
    filled = [
        None if c is None or (c.missing is not None and c.missing.all()) else c for c in columns
    ]
    like = next(column for column in (*filled, *columns) if column is not None)
    if len(kinds := {column.kind for column in filled if column is not None}) > 1:
        raise UsageError(f"{name} holds {' in some files and '.join(sorted(kinds))} in others")
    pairs = zip(filled, blocks, strict=True)
    return Column.concat([blank(like, block.size) if c is None else c for c, block in pairs])


def blank(like: Column, size: int) -> Column:
    """So many missing samples, of a column's type."""
    empty = replace(like, mask=None, missing=np.ones(size, bool))
    if like.offsets is None:
        return replace(empty, values=np.zeros((size, *like.values.shape[1:]), like.values.dtype))
    shapes = None if like.shapes is None else np.zeros((size, like.shapes.shape[1]), np.int64)
    offsets = np.zeros(size + 1, np.int64)
    return replace(empty, values=like.values[:0], offsets=offsets, shapes=shapes)
