"""A tensor's 8 by 8 lowest frequencies, which outlast noise, re-encoding and resizing."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache, reduce
from math import isqrt, prod
from operator import iadd

import numpy as np

from datacheck.arrays import Array
from datacheck.scan.exact.blank import changes, plain_limit
from datacheck.scan.plan import Plan
from datacheck.sources.block import Column

SIDE = 8
WIDTH = SIDE * SIDE
#: The length of a whitened thumbnail, whose coordinates then fill an int8.
RADIUS = 320
_PIECE, _FEWEST_CELLS, _MOST_CHANNELS, _DRAWN = 1 << 19, 32, 16, 4096
#: A product over more cells than this would wake BLAS's own threads, which fight the scan's.
_BAND = 1 << 15
#: Full whitening, at 0.5, would give the faintest frequencies and their noise an equal say.
_WHITENING = 0.3


def thumbnails(column: Column, name: str, plan: Plan) -> Array:
    """Of length one, whatever the scale and offset of the values, or zero if nearly blank."""
    found = np.zeros((len(column), WIDTH), np.float32)
    values = column.values
    if column.mask is not None:
        values = np.where(column.mask, np.float32(np.nan), values)
    if column.offsets is None:
        _fill(found, values, name, plan)
    else:
        shapes = np.diff(column.offsets)[:, None] if column.shapes is None else column.shapes
        kinds, kind = np.unique(shapes, axis=0, return_inverse=True)
        for index, shape in enumerate(kinds.tolist()):
            samples = np.flatnonzero(kind.ravel() == index)
            spans = zip(column.offsets[samples], column.offsets[samples + 1], strict=True)
            alike = np.stack([values[start:stop].reshape(shape) for start, stop in spans])
            found[samples] = _fill(found[samples], alike, name, plan)
    if column.missing is not None:
        found[column.missing] = 0
    return found


def unit(rows: Array) -> Array:
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    return np.asarray(rows / np.where(lengths > 0, lengths, 1), np.float32)


def poses(rows: Array) -> list[Array]:
    """As they are, mirrored, and in the six other ways to flip and turn a picture."""
    signs = np.resize(np.array([1, -1], np.float32), SIDE)
    pictures = rows.reshape(-1, SIDE, SIDE)
    return [
        (turned * down * across).reshape(rows.shape)
        for turned in (pictures, pictures.swapaxes(1, 2))
        for down in (1, signs[:, None])
        for across in (1, signs)
    ]


def extents(rows: Array) -> Array:
    """In effect, how many of a picture's 64 tiles stand out from its background."""
    waves = _waves(SIDE) * np.minimum(2, 1 + np.arange(SIDE))[:, None]
    tiles = (waves.T @ rows.reshape(-1, SIDE, SIDE) @ waves).reshape(rows.shape)
    energy = (tiles - np.median(tiles, axis=1, keepdims=True)) ** 2
    return np.asarray(energy.sum(axis=1) ** 2 / (energy**2).sum(axis=1))


@dataclass(frozen=True)
class Whitening:
    """Takes out what all samples share, and plays down the ways in which they differ most."""

    centre: Array
    matrix: Array

    @classmethod
    def of(cls, rows: Array, usable: Array) -> Whitening:
        drawn = rows[usable[:: len(usable) // _DRAWN + 1]].astype(np.float64)
        centre = drawn.mean(axis=0)
        sheets = _sheets(drawn, centre)
        spreads, axes = np.linalg.eigh((sheets.swapaxes(1, 2) @ sheets).sum(axis=0))
        # A few samples say little about the directions in which they happen not to differ.
        floor = spreads.mean() * (1e-3 + (WIDTH / len(drawn)) ** 2) + 1e-12
        scaled = (axes / (spreads + floor) ** _WHITENING) @ axes.T
        # A random turn shares the spread out evenly among the coordinates.
        turn, _ = np.linalg.qr(np.random.default_rng(0).normal(size=(WIDTH, WIDTH)))
        return cls(centre.astype(np.float32), (scaled @ turn).astype(np.float32))

    def points(self, rows: Array) -> Array:
        points = np.empty(rows.shape, np.int8)
        for start in range(0, len(rows), _DRAWN):
            piece = _sheets(rows[start : start + _DRAWN], self.centre) @ self.matrix
            piece = RADIUS * unit(piece.reshape(-1, WIDTH)[: len(rows) - start])
            points[start : start + _DRAWN] = piece.round(out=piece).clip(-127, 127, out=piece)
        return points


def _sheets(rows: Array, centre: Array) -> Array:
    """Centred, and filled up to stacks of 32, as one large product would wake BLAS's threads."""
    sheets = np.zeros((-(-len(rows) // 32), 32, WIDTH), rows.dtype)
    np.subtract(rows, centre, out=sheets.reshape(-1, WIDTH)[: len(rows)])
    return sheets


def _fill(found: Array, samples: Array, name: str, plan: Plan) -> Array:
    cells = prod(samples.shape[1:])
    if cells < _FEWEST_CELLS:
        return found
    trait = plan.traits.get(name)
    declared = dict(plan.options.shapes).get(name, ())
    shape = declared if prod(declared) == cells else samples.shape[1:]
    layout = _layout(shape, not trait or None not in trait.shape)
    channels, step = layout[-1], max(1, _PIECE // cells)
    gains = trait.scales[:, 1] if trait and len(trait.scales) == channels else np.ones(channels)
    # Unequal, or channels that add up to a constant would cancel.
    weights = gains / gains.max() * np.linspace(1, 0.8, channels)
    across = (_waves(layout[2]).T[:, None] * np.array(weights, np.float32)[:, None]).reshape(
        -1, SIDE
    )
    rows = samples.reshape(len(samples), cells)
    with np.errstate(all="ignore"):
        for start in range(0, len(rows), step):
            piece = rows[start : start + step]
            low = _lowest(piece, layout, across)
            if not np.isfinite(low).all():
                piece = _mended(piece)
                low = _lowest(piece, layout, across)
            low[_plain(piece, channels)] = 0
            found[start : start + step] = low
        found[:, 0] = 0
        found[~np.isfinite(found)] = 0
        found[:] = unit(found.astype(np.float64))
    return found


def _layout(shape: tuple[int, ...], is_fixed: bool) -> tuple[int, int, int, int]:
    """Planes, height, width and channels. A flat sample is a square picture if it can be one."""
    cells, sides = prod(shape), [axis for axis in shape if axis > 1]
    if len(sides) == 1:
        fits = (n for n in (1, 3, 2) if is_fixed and isqrt(cells // n) ** 2 * n == cells)
        if channels := next(fits, 0):
            return 1, isqrt(cells // channels), isqrt(cells // channels), channels
        return (cells, 1, 1, 1) if is_fixed else (1, 1, cells, 1)
    has_channels = len(sides) > 2 and sides[-1] <= min(_MOST_CHANNELS, sides[-3])
    *planes, height, width, channels = sides if has_channels else [*sides, 1]
    return prod(planes), height, width, channels


def _lowest(rows: Array, layout: tuple[int, int, int, int], across: Array) -> Array:
    planes, height, width, channels = layout
    if height * width == 1:
        return _folded(rows)
    if rows.itemsize > 4:  # An offset would use up the digits of a float32.
        rows = rows - rows[:, :1].astype(np.float64)
    cells = rows.astype(np.float32, copy=False)
    if height == 1:
        return np.asarray(cells[:, None] @ _waves(width, WIDTH).T)[:, 0]
    pictures, down = cells.reshape(-1, planes, height, width * channels), _waves(height)
    step = max(SIDE, _BAND // (width * channels))
    bands = (slice(top, top + step) for top in range(0, height, step))
    low = reduce(iadd, (down[:, band] @ pictures[:, :, band] for band in bands)) @ across
    if planes > 1:
        low = np.linspace(1, 0.8, planes, dtype=np.float32) @ low.reshape(-1, planes, WIDTH)
    return np.asarray(low.reshape(-1, WIDTH))


def _folded(rows: Array) -> Array:
    """A random projection, as a vector or a signal need not have low frequencies."""
    cells = np.zeros((len(rows), -(-rows.shape[1] // WIDTH) * WIDTH), np.float32)
    cells[:, : rows.shape[1]] = rows - rows.mean(axis=1, keepdims=True, dtype=np.float64)
    signs = _signs(cells.shape[1]).reshape(-1, WIDTH)
    sums = np.einsum("nij,ij->nj", cells.reshape(-1, *signs.shape), signs).reshape(-1, SIDE, SIDE)
    return np.asarray(_waves(SIDE) @ sums @ _waves(SIDE).T).reshape(-1, WIDTH)


def _mended(rows: Array) -> Array:
    """With each sample's mean in place of its gaps and of placeholders too large to add up."""
    is_sound = np.abs(rows) < 1e18
    totals = rows.sum(axis=1, where=is_sound, keepdims=True, dtype=np.float64)
    means = totals / np.maximum(1, is_sound.sum(axis=1, keepdims=True))
    return np.where(is_sound, rows, means.astype(rows.dtype))


def _plain(rows: Array, channels: int) -> Array:
    """The samples with no more edges than one blob has. Most show enough in a short stretch."""
    limit, middle = plain_limit(rows[:0], channels), rows.shape[1] // 2
    stretch = rows[:, middle : middle + int(2 * limit) + channels]
    unsure = np.flatnonzero(changes(stretch, channels) <= limit)
    return unsure[changes(rows[unsure], channels) <= limit] if len(unsure) else unsure


@lru_cache(256)
def _waves(size: int, count: int = SIDE) -> Array:
    """The first rows of the discrete cosine transform."""
    frequencies = np.arange(count)[:, None]
    waves = np.cos(np.pi * frequencies * (np.arange(size) + 0.5) / size) * (frequencies < size)
    return np.asarray(waves / size, np.float32)


@lru_cache(16)
def _signs(size: int) -> Array:
    return np.random.default_rng(0).choice(np.array([-1, 1], np.float32), size)
