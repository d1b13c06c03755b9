"""The inputs that may be windows of something larger, laid out in one way for every shape."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import isqrt, prod

import numpy as np

from datacheck.arrays import Array
from datacheck.scan.plan import Plan
from datacheck.sources.block import Block, Column

LEAST_STEPS, MOST_CHANNELS = 6, 16
_PIECE, _WIDE = 1 << 19, 64
#: Such as `load_lag_3`, `load(t-3)` and `t3`, or a bare number where a table has no header.
_LAG = re.compile(r"(?i)(|.*lag[\W_]?|(?:.*[\W_])?t[\W_]?)([0-9]{1,6})(\D*)")


@dataclass(frozen=True)
class Member:
    """One feature, or the lagged columns of one quantity."""

    names: tuple[str, ...]
    shape: tuple[int, ...]  #: with no axis of length 1
    is_lagged: bool = False

    @property
    def channel_axis(self) -> int | None:
        """A short axis, which may also hold a few frames."""
        if len(self.shape) < 2:
            return None
        if self.shape[-1] <= MOST_CHANNELS and self.shape[-2] >= LEAST_STEPS:
            return -1
        return 0 if self.shape[0] <= MOST_CHANNELS else None

    @property
    def planes(self) -> int:
        return 1 if self.channel_axis is None else self.shape[self.channel_axis]

    @property
    def sides(self) -> tuple[int, ...]:
        return {None: self.shape, 0: self.shape[1:], -1: self.shape[:-1]}[self.channel_axis]

    def fill(self, planes: Array, block: Block) -> None:
        columns = [block.columns.get(name) for name in self.names]
        if self.is_lagged:
            for step, column in enumerate(columns):
                _fill(planes[:, 0, step], column)
            return
        cells = planes.swapaxes(1, 2) if self.channel_axis == -1 else planes
        _fill(cells, next((column for column in columns if column is not None), None))


@dataclass(frozen=True)
class Grid:
    """The members with the most cells to a plane. A sample is the planes of all, in a row."""

    members: tuple[Member, ...]

    @classmethod
    def of(cls, plan: Plan) -> Grid | None:
        members = [each for each in _members(plan) if each.sides[-1] >= LEAST_STEPS]
        if not members:
            return None
        sides = max((prod(each.sides), each.sides) for each in members)[1]
        chosen = (each for each in members if each.sides == sides)
        return cls(tuple(sorted(chosen, key=lambda each: (-each.planes, each.names))))

    @property
    def sides(self) -> tuple[int, ...]:
        return self.members[0].sides

    @property
    def shape(self) -> tuple[int, int, int, int]:
        """Planes, frames, rows and columns."""
        *frames, rows, columns = (1, *self.sides)
        return sum(each.planes for each in self.members), prod(frames), rows, columns

    @property
    def owners(self) -> Array:
        """Each plane's member."""
        return np.repeat(np.arange(len(self.members)), [each.planes for each in self.members])

    def readings(self) -> list[Grid]:
        """This grid and, if it is flat, those that it may have been flattened from."""
        if self.shape[1:3] != (1, 1) or self.members[0].planes > 1:
            return [self]
        [cells] = self.sides
        widths = [width for width in range(2, isqrt(cells) + 1) if cells % width == 0]
        shapes: list[tuple[int, ...]] = [(cells // each, each) for each in reversed(widths)]
        shapes += [shape[::-1] for shape in shapes if shape[0] != shape[1]]
        shapes += [
            (planes, side, side)
            for planes in range(2, MOST_CHANNELS + 1)
            if planes * (side := isqrt(cells // planes)) ** 2 == cells
        ]
        return [self] + [
            Grid(tuple(_Unflattened(each.names, shape, each.is_lagged) for each in self.members))
            for shape in shapes
            if shape[-1] >= LEAST_STEPS
        ]

    def pieces(self, block: Block, places: Array) -> Iterator[tuple[int, Array]]:
        """These ascending samples as the bits of float32, a few at a time, with their offset."""
        size, cells = len(places), prod(self.shape)
        names = {name for each in self.members for name in each.names} & block.columns.keys()
        block = Block({name: block.columns[name] for name in names}, block.size)
        step = max(1, _PIECE // cells, 2048 * self.members[0].is_lagged)
        buffer = np.empty((min(step, size), self.shape[0], prod(self.sides)), np.float32)
        for start in range(0, size, step):
            own = places[start : start + step]
            if own[-1] - own[0] < len(own):
                piece = block.slice(own[0], own[-1] + 1)
            else:
                piece = Block({k: v.take(own) for k, v in block.columns.items()}, len(own))
            planes, first = buffer[: piece.size], 0
            with np.errstate(over="ignore", invalid="ignore"):
                for member in self.members:
                    member.fill(planes[:, first : first + member.planes], piece)
                    first += member.planes
            yield start, planes.reshape(-1, cells).view(np.uint32)


class _Unflattened(Member):
    """Keeps the order of the cells, so that positions mean what they did."""

    @property
    def channel_axis(self) -> int | None:
        return 0 if self.shape[0] <= MOST_CHANNELS else None


def _members(plan: Plan) -> Iterator[Member]:
    declared = dict(plan.options.shapes)
    lags: dict[tuple[str, str], list[tuple[int, str]]] = defaultdict(list)
    for name, trait in sorted(plan.traits.items()):
        if trait.kind != "number" or None in trait.shape or not plan.is_compared(name):
            continue
        shape = tuple(axis or 0 for axis in trait.shape)
        if name in declared and prod(declared[name]) == prod(shape):
            shape = declared[name]
        member = Member((name,), tuple(axis for axis in shape if axis != 1))
        if prod(shape) == 1 and (lag := _LAG.fullmatch(name)):
            lags[lag[1], lag[3]].append((int(lag[2]), name))
        elif prod(shape) > 1:
            if member.sides[-1] < LEAST_STEPS:
                member = replace(member, shape=(prod(shape),))
            if name in plan.aliases:
                yield replace(member, names=tuple(sorted(plan.aliases)))
                return
            yield member
    for (prefix, _), found in lags.items():
        names = tuple(name for _, name in sorted(found))
        if prefix or len(names) > _WIDE or _are_alike(plan, names):
            yield Member(names, (len(names),), is_lagged=True)


def _are_alike(plan: Plan, names: tuple[str, ...]) -> bool:
    """Lags of one quantity have about the same mean and spread."""
    centres, gains = np.array([plan.traits[name].scales[0, :2] for name in names]).T
    return bool(np.ptp(centres) * gains.min() < 4 and gains.max() < 4 * gains.min())


def _fill(cells: Array, column: Column | None) -> None:
    """What is masked, missing or of another size becomes NaN."""
    size = prod(cells.shape[1:])
    if column is None or column.kind != "number":
        cells[...] = np.nan
    elif column.offsets is None and column.values.size == cells.size:
        if cells.ndim == 3 and not cells[0].flags.c_contiguous:
            for channel in range(cells.shape[2]):  # NumPy would loop over the short axis.
                cells[..., channel] = column.values.reshape(cells.shape)[..., channel]
        else:
            cells[...] = column.values.reshape(cells.shape)
        if column.mask is not None:
            np.copyto(cells, np.nan, where=column.mask.reshape(cells.shape))
        if column.missing is not None:
            cells[column.missing] = np.nan
    else:
        cells[...] = np.nan
        fits = np.flatnonzero(np.diff(column.bounds) == size)
        own, part = column.take(fits), np.empty((len(fits), *cells.shape[1:]), np.float32)
        if len(fits):
            _fill(part, replace(own, offsets=None))
            cells[fits] = part
