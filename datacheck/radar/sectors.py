"""Ring-and-sector features: a whole radar frame as a few hundred numbers about one place.

The cells widen with distance, as the uncertainty does about where rain will be when it arrives.
"""

import numpy as np
from numpy.typing import ArrayLike

from datacheck.arrays import Array
from datacheck.errors import UsageError
from datacheck.radar.simulate import TOP_LEVEL

_CHUNK_PIXELS = 1 << 22


def features(
    levels: ArrayLike,
    centre: tuple[float, float],
    radius: float,
    *,
    rings: int = 20,
    sectors: int = 20,
    heavy: int = 3,
    gap: float = 4,
) -> Array:
    """The greatest and the mean intensity in each cell, as float32 (..., rings, sectors, 2).

    `levels` is shaped (..., rows, columns), where 0 is no echo, as are NaN and masked cells. Rings
    of equal width run out from `centre`, a (row, column), to `radius` pixels. Sectors run clockwise
    from north. Intensity is 0 for no echo and 1 for level 14, and jumps by `gap` levels at level
    `heavy`, so that light and heavy rain are easy to tell apart. A cell with no pixel reads 0.
    """
    frames = np.ma.filled(np.asanyarray(levels), 0)
    if frames.ndim < 2 or frames.dtype.kind not in "biuf":
        raise UsageError(f"levels must be numbers shaped (..., rows, columns), not {frames.shape}")
    if not (radius > 0 and rings >= 1 and sectors >= 1 and gap >= 0):
        raise UsageError("radius, rings and sectors must be above 0, and gap not negative")
    cell_of = _cells(frames.shape[-2:], centre, radius, rings, sectors)
    inside = np.flatnonzero(cell_of < rings * sectors)
    if not len(inside):
        raise UsageError(f"no pixel of the frames lies within {radius:g} of {centre}")
    pixels = inside[np.argsort(cell_of[inside], kind="stable")]
    cells, starts, sizes = np.unique(cell_of[pixels], return_index=True, return_counts=True)

    flat = frames.reshape(-1, len(cell_of))
    result = np.zeros((len(flat), rings * sectors, 2), np.float32)
    step = max(1, _CHUNK_PIXELS // len(pixels))
    for at in range(0, len(flat), step):
        level = np.fmax(flat[at : at + step].take(pixels, axis=1), np.float32(0))
        intensity = (level + np.float32(gap) * (level >= heavy)) / (TOP_LEVEL + gap)
        result[at : at + step, cells, 0] = np.maximum.reduceat(intensity, starts, axis=1)
        result[at : at + step, cells, 1] = np.add.reduceat(intensity, starts, axis=1) / sizes
    return result.reshape(*frames.shape[:-2], rings, sectors, 2)


def _cells(
    shape: tuple[int, ...], centre: tuple[float, float], radius: float, rings: int, sectors: int
) -> Array:
    """Each pixel's cell, counted ring by ring, and on past the last ring."""
    rows, columns = np.indices(shape).reshape(2, -1)
    north, east = centre[0] - rows, columns - centre[1]
    ring = np.floor(np.hypot(north, east) * rings / radius)
    sector = np.floor(np.arctan2(east, north) / (2 * np.pi) * sectors) % sectors
    return np.asarray(ring * sectors + sector, np.int64)
