"""The inputs that may be windows of something larger."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from datacheck.arrays import Array
from datacheck.scan.plan import Plan
from datacheck.sources.block import Block, Column

LEAST_STEPS, MOST_CHANNELS = 6, 16
#: An axis that varies is planned to be this long.
_RAGGED_STEPS = 32
_WIDE = 64
#: Such as `load_lag_3`, `load(t-3)` and `t3`, or a bare number where a table has no header.
_LAG = re.compile(r"(?i)(|.*lag[\W_]?|(?:.*[\W_])?t[\W_]?)([0-9]{1,6})(\D*)")


@dataclass(frozen=True)
class Member:
    """One feature, or the lagged columns of one quantity."""

    names: tuple[str, ...]
    shape: tuple[int, ...]  #: with no axis of length 1
    channel_axis: int | None = None  #: a short axis, which may also hold a few frames
    is_lagged: bool = False
    stored: tuple[int | None, ...] = ()  #: the shape of the first samples

    @property
    def planes(self) -> int:
        return 1 if self.channel_axis is None else self.shape[self.channel_axis]

    @property
    def sides(self) -> tuple[int, ...]:
        return self.shape[self._side_axes]

    @property
    def _side_axes(self) -> slice:
        return slice(self.channel_axis == 0, -1 if self.channel_axis == -1 else None)

    def resized(self, sides: tuple[int, ...]) -> Member:
        shape = list(self.shape)
        shape[self._side_axes] = sides
        return replace(self, shape=tuple(shape))

    def fits(self, shape: tuple[int | None, ...]) -> bool:
        """Whether samples of this shape differ from the first ones in their sides at most."""
        axes = [axis for axis, length in enumerate(self.stored) if length != 1]
        return (len(shape), len(axes)) == (len(self.stored), len(self.shape)) and all(
            shape[axis] == length
            for axis, length in enumerate(self.stored)
            if axis not in axes[self._side_axes]
        )

    def sides_in(self, block: Block) -> Array:
        """A row for each sample, or one for them all."""
        column = self._column(block)
        if self.is_lagged or column is None or column.kind != "number":
            return np.asarray(np.array([self.sides]) * self.is_lagged)
        if not self.fits(column.shape):
            return np.array([self.sides])
        shapes = np.array([column.shape]) if column.offsets is None else column.shapes
        shapes = np.diff(column.bounds)[:, None] if shapes is None else shapes
        return np.asarray(shapes[:, [length != 1 for length in self.stored]][:, self._side_axes])

    def fill(self, planes: Array, block: Block) -> None:
        if self.is_lagged:
            for step, name in enumerate(self.names):
                _fill(planes[:, 0, step], block.columns.get(name))
        else:
            _fill(planes.swapaxes(1, 2) if self.channel_axis == -1 else planes, self._column(block))

    def _column(self, block: Block) -> Column | None:
        return next((block.columns[name] for name in self.names if name in block.columns), None)


def members_of(plan: Plan) -> Iterator[Member]:
    declared = dict(plan.options.shapes)
    lags: dict[tuple[str, str], list[tuple[int, str]]] = defaultdict(list)
    for name, trait in sorted(plan.traits.items()):
        if trait.kind != "number" or not plan.is_compared(name):
            continue
        shape = tuple(_RAGGED_STEPS if axis is None else axis for axis in trait.shape)
        if name in declared and None not in trait.shape and prod(declared[name]) == prod(shape):
            shape = declared[name]
        shape = tuple(axis for axis in shape if axis != 1)
        if not shape and (lag := _LAG.fullmatch(name)):
            lags[lag[1], lag[3]].append((int(lag[2]), name))
        elif prod(shape) > 1:
            member = Member((name,), shape, _channel_axis(shape), stored=trait.shape)
            if member.sides[-1] < LEAST_STEPS:
                member = replace(member, shape=(prod(shape),), channel_axis=None)
            if name in plan.aliases:
                yield replace(member, names=tuple(sorted(plan.aliases)))
                return
            yield member
    for (prefix, _), found in lags.items():
        names = tuple(name for _, name in sorted(found))
        if prefix or len(names) > _WIDE or _are_alike(plan, names):
            yield Member(names, (len(names),), is_lagged=True)


def _channel_axis(shape: tuple[int, ...]) -> int | None:
    if len(shape) < 2:
        return None
    if shape[-1] <= MOST_CHANNELS and shape[-2] >= LEAST_STEPS:
        return -1
    return 0 if shape[0] <= MOST_CHANNELS else None


def _are_alike(plan: Plan, names: tuple[str, ...]) -> bool:
    """Lags of one quantity have about the same mean and spread."""
    centres, gains = np.array([plan.traits[name].scales[0, :2] for name in names]).T
    return bool(np.ptp(centres) * gains.min() < 4 and gains.max() < 4 * gains.min())


def _fill(cells: Array, column: Column | None) -> None:
    """What is masked, missing or of another size becomes NaN."""
    size = prod(cells.shape[1:])
    if column is None or column.kind != "number":
        cells[...] = np.nan
    elif column.values.size == cells.size and (
        column.offsets is None or (np.diff(column.offsets) == size).all()
    ):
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
            _fill(part, own)
            cells[fits] = part
