"""What is kept of each sample to find its near copies: 256 bytes of a tensor, 16 of a row."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from math import ceil, prod, sqrt

import numpy as np

from datacheck.arrays import Array, frozen, kernel
from datacheck.scan.cells.feature import hashes_of
from datacheck.scan.near.spelling import letter_hashes
from datacheck.scan.near.thumbnails import WIDTH, thumbnails, unit
from datacheck.scan.plan import Plan, Trait
from datacheck.scan.reference import numbers_of
from datacheck.sources.block import Block, Column

_ROW_BYTES, _WIDEST_ROW, _FEWEST_CELLS = 16, 256, 32
#: Levels in one standard deviation, by the bytes that a slot has.
_LEVELS = {1: 32, 2: 2048}
_ONE, _ONE_BITS, _BIT, _WILD = np.float32(1), 127 << 23, np.float32(2**-23), 1e30
#: Whole turns of an int16 make every level positive, so that cutting off its fraction rounds it.
_ROUND_UP = np.float32((1 << 18) + 0.5)


@dataclass(frozen=True)
class Recipe:
    """Which inputs go into which sketch."""

    plan: Plan
    tensors: list[str]
    #: Scalars and short vectors, whose cells are summed into a few slots, with their scales.
    numbers: dict[str, Array]
    words: list[str]  #: text and times
    lanes: int  #: the cells of `numbers`
    has_key: bool  #: whether `words` are hashed; enough numbers find the row without them

    @classmethod
    def of(cls, plan: Plan) -> Recipe:
        traits = {
            name: trait
            for name, trait in plan.traits.items()
            if plan.is_compared(name) and name not in plan.identifiers
        }
        if plan.aliases:
            traits = dict(islice(traits.items(), 1))
        numeric = {name: trait for name, trait in traits.items() if trait.kind == "number"}
        numbers = {name: _scales(trait) for name, trait in numeric.items() if _is_row(trait)}
        tensors = [name for name, trait in numeric.items() if _is_tensor(trait)]
        words = [name for name in traits if name not in numeric]
        scales = np.concatenate([np.zeros((0, 2)), *numbers.values()])
        is_flag = np.abs(scales[:, 0] * (1 - scales[:, 0]) * scales[:, 1] ** 2 - 1) < 1e-6
        has_text = any(traits[name].kind == "text" for name in words)
        has_key = has_text and np.count_nonzero(~is_flag) < _ROW_BYTES
        return cls(plan, tensors, numbers, words, len(scales), bool(has_key))

    @property
    def is_row(self) -> bool:
        """Whether `numbers` and `words` are all of a sample."""
        return set(self.tensors) <= set(self.numbers)

    @cached_property
    def slots(self) -> int:
        return min(self.lanes, _ROW_BYTES - 4 * self.has_key)

    @property
    def level_bytes(self) -> int:
        return 2 if 2 * self.slots <= _ROW_BYTES - 4 * self.has_key else 1

    @property
    def levels(self) -> int:
        return _LEVELS[self.level_bytes]

    def sketch(self, block: Block) -> dict[str, Array]:
        found = {}
        if self.tensors or self.lanes > _WIDEST_ROW:
            found["thumbnails"] = self._thumbnails(block)
        if self.lanes:
            levels = np.empty((block.size, self.slots), f"i{self.level_bytes}")
            _fill_levels(self.scores(block), self.levels, levels)
            found["points"] = levels
        if self.has_key:
            has_room = self.slots * self.level_bytes <= 8
            found["keys"] = self.word_hashes(block).astype(np.uint64 if has_room else np.uint32)
        return found

    def scores(self, block: Block) -> Array:
        """A row per slot: about log2(1 + |z|) with z's sign, where z sums standardised cells."""
        sums = np.zeros((self.slots, block.size), np.float32)
        share = 1 / sqrt(ceil(self.lanes / self.slots))
        for lane, cells, centre, gain in self._lanes(block):
            # Signs that vary keep a change in one column from undoing one in another.
            weight = gain * share * (-1) ** (lane // self.slots).bit_count()
            values = frozen(np.ascontiguousarray(cells, np.float64))
            is_last = lane + self.slots >= self.lanes
            _add_lane(values, centre, weight, is_last, sums[lane % self.slots])
        return sums

    def word_hashes(self, block: Block) -> Array:
        total = np.zeros(block.size, np.uint64)
        for name, column in self.columns(block, self.words):
            hashes = letter_hashes(column) if column.is_text else hashes_of(column)
            total += hashes * (self.plan.salt(name) | np.uint64(1))
        return total

    def columns(self, block: Block, names: Iterable[str]) -> Iterator[tuple[str, Column]]:
        """Those that the block has, of the kind that was planned."""
        for name in names:
            for alias in self.plan.aliases or [name]:
                column = block.columns.get(alias)
                if column is not None and column.kind == self.plan.traits[name].kind:
                    yield name, column

    def _lanes(self, block: Block) -> Iterator[tuple[int, Array, float, float]]:
        columns, first = dict(self.columns(block, self.numbers)), 0
        for name, scales in self.numbers.items():
            cells = _cells(columns.get(name), block.size, len(scales))
            for lane, (centre, gain) in enumerate(scales.tolist()):
                yield first + lane, cells[:, lane], centre, gain
            first += len(scales)

    def _thumbnails(self, block: Block) -> Array:
        parts = [
            thumbnails(column, name, self.plan)
            for name, column in self.columns(block, self.tensors)
        ]
        if not self.tensors:  # So wide a table may hold a picture in each row.
            cells = np.zeros((self.lanes, block.size), np.float32)
            for lane, values, _, _ in self._lanes(block):
                cells[lane] = values
            return thumbnails(Column(np.ascontiguousarray(cells.T)), "", self.plan)
        if len(parts) == 1:
            return parts[0]
        weighted = (part * 0.9**index for index, part in enumerate(parts))
        return unit(sum(weighted, np.zeros((block.size, WIDTH), np.float32)))


def _size(trait: Trait) -> int:
    return prod(axis or 0 for axis in trait.shape)


def _is_row(trait: Trait) -> bool:
    return 0 < _size(trait) <= (_WIDEST_ROW if len(trait.shape) < 2 else _FEWEST_CELLS - 1)


def _is_tensor(trait: Trait) -> bool:
    return not _is_row(trait) or _size(trait) > WIDTH


def _scales(trait: Trait) -> Array:
    """A centre and a gain for each cell."""
    scales = trait.scales[:, :2]
    return scales if len(scales) == _size(trait) else np.resize(scales, (_size(trait), 2))


@kernel()
def _add_lane(cells: Array, centre: float, weight: float, is_last: bool, sums: Array) -> None:
    """After a slot's last lane, the logarithm is read off the float's own bits."""
    for i in range(len(cells)):
        score = (cells[i] - centre) * weight
        total = sums[i] + np.float32(score if abs(score) < _WILD else 0.0)
        size = np.float32(np.int32(np.float32(abs(total) + _ONE).view(np.int32) - _ONE_BITS)) * _BIT
        sums[i] = (-size if total < 0 else size) if is_last else total


@kernel()
def _fill_levels(scores: Array, levels: int, points: Array) -> None:
    """What is out of range wraps round, and so keeps its resolution."""
    for i in range(len(points)):
        for slot in range(len(scores)):
            points[i, slot] = np.int32(scores[slot, i] * np.float32(levels) + _ROUND_UP)


def _cells(column: Column | None, size: int, width: int) -> Array:
    """A row for each sample, with NaN for what it lacks, or throughout if its size is another."""
    if column is None or (column.offsets is None and column.values.size != size * width):
        return np.full((size, width), np.nan)
    is_whole = column.mask is None and column.missing is None
    values = column.values if is_whole else numbers_of(column)
    if column.offsets is None:
        return values.reshape(-1, width)
    rows = np.full((size, width), np.nan)
    fits = np.diff(column.offsets) == width
    rows[fits] = values[column.offsets[:-1][fits, None] + np.arange(width)]
    return rows
