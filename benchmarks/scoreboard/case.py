"""What the scoreboard is made of."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from datacheck.testing.faults import picking

SIZES = (300, 1500, 8000)


@dataclass(frozen=True)
class Source:
    """Sound data: `make(rng, size)` gives `(x, y)` in random order, with at most `size` samples.

    Its traits say which faults can be planted in it:

        array, table, text   what `x` is
        rows                 an array of measurements, one to a column
        smooth               continuous values with light tails, so that -9999 is no reading
        rich                 no two samples are alike by chance
        plain                few samples are, but each says little
        precise, units       many digits; columns in physical units, far from 0
        sequences            samples run along time
        channels, oblong     images of two channels; images that are not square
        bytes, photos        0-255 images, and those of them in colour
        classes, number      what `y` is, if it is one that can be learnt
    """

    name: str
    make: Callable
    traits: str
    warns: str = ""  #: the checks that have something true to say of it
    is_real: bool = False

    def has(self, traits):
        return set(traits.split()) <= set(self.traits.split())


@dataclass(frozen=True)
class Recipe:
    """`build(draw)` gives the audit's arguments: a split, or a list of splits and then options."""

    name: str
    build: Callable
    needs: str | None = None  #: the traits of its source, or None if it makes its own data
    check: str | None = None  #: the check that must speak, or None for clean data
    is_error: bool = False  #: the fault must also fail the audit
    warns: str = ""
    is_real: bool = False
    is_live: bool = False
    sizes: tuple = SIZES


@dataclass
class Draw:
    """What a recipe builds from."""

    rng: np.random.Generator
    size: int
    folder: object
    source: Source | None
    x: object = field(init=False)
    y: object = field(init=False)

    def __post_init__(self):
        if self.source:
            self.x, self.y = self.source.make(self.rng, self.size)
            self.size = len(self.y)

    @property
    def data(self):
        return self.x, self.y

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def column(self):
        return int(self.rng.integers(self.x.shape[-1]))


def cut(data, held_out=0.2, **options):
    """The tail as the second split."""
    parts = picking.cut(np.arange(picking.length(data)), held_out)
    return [*(picking.take(data, rows) for rows in parts), options]


def standard(x, seen):
    axes = tuple(range(x.ndim - 1))
    deviation = seen.std(axes, dtype=float)
    return ((x - seen.mean(axes, dtype=float)) / np.where(deviation, deviation, 1)).astype("f4")


def windows(series, steps, stride=1):
    return series[np.arange(0, len(series) - steps + 1, stride)[:, None] + np.arange(steps)]


def tiles(scene, side):
    rows, columns = (each // side for each in scene.shape[:2])
    grid = scene[: rows * side, : columns * side].reshape(rows, side, columns, side, -1)
    return grid.swapaxes(1, 2).reshape(-1, side, side, *scene.shape[2:])


def error(check, name, needs, build, **more):
    return Recipe(name, build, needs, check, is_error=True, **more)


def warning(check, name, needs, build, **more):
    return Recipe(name, build, needs, check, **more)


def everywhere(spoil):
    """`spoil(draw)` gives the inputs of both splits."""
    return lambda d: cut((spoil(d), d.y))
