"""Small pictures of large samples."""

from collections.abc import Callable

import numpy as np

from datacheck.arrays import Array
from datacheck.findings import Picture
from datacheck.scan.cells.feature import Feature
from datacheck.scan.split import Split

_SIDE = 256
_LEAST_SIDE = 8


def radar_frame(caption: str, levels: Array, false: Array) -> Picture:
    """The frame with and without its false echo."""
    levels = np.ma.filled(levels, 0)
    mended = np.where(false, 0, levels)
    shares = _shrunk(mended > 0), _shrunk(false)
    return Picture(caption, *shares, ("rain", "false echo"), _highest(levels), _highest(mended))


class Maps:
    """Draws where the bad cells lie, for the first feature that is a grid. Each map is a read."""

    def __init__(self, what: str) -> None:
        self._what, self._is_drawn = what, False

    def of(
        self, split: Split, name: str, sample: int, is_bad: Callable[[Array], Array]
    ) -> Picture | None:
        if self._is_drawn or not split.shards or not _is_grid(split.features[name]):
            return None
        self._is_drawn = True
        bad = is_bad(cells := split.fetch(sample, name))
        grid = max(range(bad.ndim - 1), key=lambda axis: bad.shape[axis] * bad.shape[axis + 1])
        others = tuple(axis for axis in range(bad.ndim) if axis not in (grid, grid + 1))
        marked = _shrunk(np.asarray(bad.any(axis=others)) if others else bad)
        step = _step(bad.shape[grid : grid + 2])
        plane = tuple(0 if axis in others else slice(None, None, step) for axis in range(bad.ndim))
        values = np.where(bad[plane], np.nan, np.ma.filled(cells[plane].astype(float), np.nan))
        caption = f"{split.name} sample {sample}"
        return Picture(caption, 1 - marked, marked, ("valid", self._what), values)


def _is_grid(feature: Feature) -> bool:
    return sum(axis is None or axis >= _LEAST_SIDE for axis in feature.shape) >= 2


def _step(shape: tuple[int, ...]) -> int:
    return -(-max(shape) // _SIDE)


def _highest(levels: Array) -> Array:
    """Of each tile, so that a speck still shows."""
    rows, columns = (np.arange(0, side, _step(levels.shape)) for side in levels.shape)
    return np.maximum.reduceat(np.maximum.reduceat(levels, rows), columns, axis=1)


def _shrunk(flags: Array) -> Array:
    """The share of flagged cells in each tile."""
    step = _step(flags.shape)
    rows, columns = (np.arange(0, side, step) for side in flags.shape)
    bands = np.array([flags[row : row + step].mean(axis=0, dtype=np.float32) for row in rows])
    return np.asarray(
        np.add.reduceat(bands, columns, axis=1) / np.diff(columns, append=flags.shape[1])
    )
