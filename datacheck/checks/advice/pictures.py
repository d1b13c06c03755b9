"""Small pictures of large samples."""

from collections.abc import Callable

import numpy as np

from datacheck.arrays import Array
from datacheck.findings import Picture
from datacheck.scan.feature import Feature
from datacheck.scan.split import Split

_SIDE = 240
_LEAST_SIDE = 8


def picture(caption: str, filled: Array, marked: Array, legend: tuple[str, str]) -> Picture:
    return Picture(caption, _shrunk(filled), _shrunk(marked), legend)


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
        bad = is_bad(split.fetch(sample, name))
        grid = max(range(bad.ndim - 1), key=lambda axis: bad.shape[axis] * bad.shape[axis + 1])
        others = tuple(axis for axis in range(bad.ndim) if axis not in (grid, grid + 1))
        marked = _shrunk(np.asarray(bad.any(axis=others)) if others else bad)
        return Picture(f"sample {sample}", 1 - marked, marked, ("valid", self._what))


def _is_grid(feature: Feature) -> bool:
    return sum(axis is None or axis >= _LEAST_SIDE for axis in feature.shape) >= 2


def _shrunk(flags: Array) -> Array:
    """The share of flagged cells in each tile."""
    step = -(-max(flags.shape) // _SIDE)
    rows, columns = (np.arange(0, side, step) for side in flags.shape)
    bands = np.array([flags[row : row + step].mean(axis=0, dtype=np.float32) for row in rows])
    return np.asarray(
        np.add.reduceat(bands, columns, axis=1) / np.diff(columns, append=flags.shape[1])
    )
