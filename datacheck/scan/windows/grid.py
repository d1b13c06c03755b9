"""Windows of every shape, laid out in one way."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import isqrt, prod

import numpy as np

from datacheck.arrays import Array
from datacheck.scan.plan import Plan
from datacheck.scan.windows.members import LEAST_STEPS, MOST_CHANNELS, Member, members_of
from datacheck.sources.block import Block

_PIECE = 1 << 19


@dataclass(frozen=True)
class Grid:
    """The members with the most cells to a plane. A sample is the planes of all, in a row."""

    members: tuple[Member, ...]

    @classmethod
    def of(cls, plan: Plan) -> Grid | None:
        members = [each for each in members_of(plan) if each.sides[-1] >= LEAST_STEPS]
        members = [each for each in members if None not in each.stored] or members
        if not members:
            return None
        sides = max((prod(each.sides), each.sides) for each in members)[1]
        chosen = (each for each in members if each.sides == sides)
        return cls(tuple(sorted(chosen, key=lambda each: (-each.planes, each.names))))

    @cached_property
    def sides(self) -> tuple[int, ...]:
        return self.members[0].sides

    @cached_property
    def shape(self) -> tuple[int, int, int, int]:
        """Planes, frames, rows and columns."""
        *frames, rows, columns = (1, *self.sides)
        return sum(each.planes for each in self.members), prod(frames), rows, columns

    @property
    def owners(self) -> Array:
        """Each plane's member."""
        return np.repeat(np.arange(len(self.members)), [each.planes for each in self.members])

    def resized(self, sides: Array) -> Grid:
        return Grid(tuple(each.resized(tuple(sides.tolist())) for each in self.members))

    def unflattened(self, shape: tuple[int, ...], channel_axis: int | None = None) -> Grid:
        """Keeps the order of the cells, so that positions mean what they did."""
        return Grid(
            tuple(replace(each, shape=shape, channel_axis=channel_axis) for each in self.members)
        )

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
            self.unflattened(shape, 0 if shape[0] <= MOST_CHANNELS else None)
            for shape in shapes
            if shape[-1] >= LEAST_STEPS
        ]

    def sides_in(self, block: Block, places: Array) -> Array:
        """For each of these samples, those of its largest member."""
        own = [each.sides_in(block) for each in self.members]
        every = np.array(np.broadcast_arrays(*(at[places] if len(at) > 1 else at for at in own)))
        sides = every[every.prod(axis=2).argmax(axis=0), np.arange(every.shape[1])]
        return np.broadcast_to(sides, (len(places), len(self.sides)))

    def pieces(self, block: Block, places: Array) -> Iterator[tuple[Grid, Array, Array]]:
        """These ascending samples as the bits of float32, a few of one size at a time.

        Each piece comes after the grid of its size and its samples. The tiniest are left out.
        """
        names = {name for each in self.members for name in each.names} & block.columns.keys()
        block = Block({name: block.columns[name] for name in names}, block.size)
        sides = self.sides_in(block, places)
        groups = [np.arange(len(places))]
        if (sides != sides[0]).any():
            order = np.lexsort(sides.T)
            groups = np.split(order, np.flatnonzero(np.diff(sides[order], axis=0).any(axis=1)) + 1)
        for group in groups:
            if sides[group[0]].all() and sides[group[0], -1] >= LEAST_STEPS:
                yield from self.resized(sides[group[0]])._pieces(block, places[group])

    def _pieces(self, block: Block, places: Array) -> Iterator[tuple[Grid, Array, Array]]:
        size, cells = len(places), prod(self.shape)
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
            yield self, own, planes.reshape(-1, cells).view(np.uint32)
