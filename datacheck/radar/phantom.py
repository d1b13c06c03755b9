"""Phantom rain: echo that a radar draws as rain when none is falling."""

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from datacheck.arrays import Array
from datacheck.errors import UsageError
from datacheck.radar.disc import Disc
from datacheck.radar.eccc import STATION
from datacheck.radar.texture import COARSEST_KM, Texture

#: The least false echo that can dominate a frame.
DOMINANT_KM2 = 2000


def phantom_mask(
    levels: ArrayLike,
    station: tuple[float, float] = STATION,
    *,
    km_per_pixel: float = 1.0,
    method: Literal["texture", "disc"] = "texture",
    radius: float | None = None,
    coverage: float | None = None,
    stray_limit: int | None = None,
) -> Array:
    """Mark the false echo in one frame or a stack. To remove it: `levels[mask] = 0`.

    The last two axes of `levels` are rows and columns. 0 is no echo, as are NaN and masked cells,
    and 1 is the weakest level. `station` is a (row, column), which may lie outside the frame.

    The "texture" method finds speckle, and the swarms that it surrounds. The "disc" method is the
    classic rule: the echo within `radius` km (80) of the station is false if it covers less than
    `coverage` (0.5) of that disc and fewer than `stray_limit` (5) pixels are above level 1.
    """
    frames, position = checked_frames(levels), _position(station)
    _check_scale(km_per_pixel)
    rule = _rule(method, km_per_pixel, radius=radius, coverage=coverage, stray_limit=stray_limit)
    mask = np.zeros(frames.shape, bool)
    for index in np.ndindex(frames.shape[:-2]):
        frame = np.ascontiguousarray(np.ma.filled(frames[index], 0))
        if (echo := frame > 0).any():
            mask[index] = rule.mask(echo, frame > 1, position, km_per_pixel)
    return mask


def dominated(levels: ArrayLike, mask: ArrayLike, km_per_pixel: float = 1.0) -> Array:
    """For each frame, whether false echo covers 2,000 km² or more and is most of its echo."""
    frames = checked_frames(levels)
    _check_scale(km_per_pixel)
    if np.shape(mask) != frames.shape:
        raise UsageError(f"the mask is shaped {np.shape(mask)} and the levels {frames.shape}")
    false, echo = _count(np.asarray(mask)), _count(np.ma.filled(frames, 0) > 0)
    return dominates(false * km_per_pixel**2, echo * km_per_pixel**2)


def dominates(false_km2: Array, echo_km2: Array) -> Array:
    verdict: Array = (false_km2 >= DOMINANT_KM2) & (2 * false_km2 > echo_km2)
    return verdict


def contaminated(mask: ArrayLike, km_per_pixel: float = 1.0) -> Array:
    """For each frame of a texture mask, whether it marks more than stray specks.

    A lone speck may be the first drop of a shower. In these frames, false targets fill the air.
    """
    _check_scale(km_per_pixel)
    verdict: Array = _count(checked_frames(mask)) * km_per_pixel**2 >= Texture.speckle
    return verdict


def _count(flags: Array) -> Array:
    # Frame by frame, because count_nonzero is many times slower along an axis.
    counts = [np.count_nonzero(flags[index]) for index in np.ndindex(flags.shape[:-2])]
    return np.reshape(counts, flags.shape[:-2])


def _rule(method: str, km_per_pixel: float, **settings: float | None) -> Texture | Disc:
    given = {name: value for name, value in settings.items() if value is not None}
    if method == "disc":
        return Disc(**given)  # type: ignore[arg-type]
    if method != "texture":
        raise UsageError(f'method must be "texture" or "disc", not {method!r}')
    if given:
        raise UsageError(f'{next(iter(given))} applies only to method="disc"')
    if km_per_pixel > COARSEST_KM:
        raise UsageError(
            f"speckle does not show in pixels of {km_per_pixel:g} km: "
            f'use frames of {COARSEST_KM} km or finer, or method="disc"'
        )
    return Texture()


def checked_frames(levels: ArrayLike) -> Array:
    try:
        # A list may hold masked frames, whose masks np.asarray would drop.
        frames = np.ma.stack(levels) if isinstance(levels, list | tuple) else np.asanyarray(levels)
    except ValueError:
        raise UsageError("radar frames must be one or more arrays of the same shape") from None
    if frames.ndim < 2 or frames.dtype.kind not in "biuf":
        raise UsageError(
            "radar frames must be numbers shaped (..., rows, columns), "
            f"not {frames.dtype} shaped {frames.shape}"
        )
    if frames.ndim > 2 and 0 < frames.shape[-1] <= 4 < frames.shape[-2]:
        raise UsageError(
            f"the last axis of {frames.shape} looks like channels: "
            "pass one channel of levels, as in levels[..., 0]"
        )
    return frames


def _position(station: tuple[float, float]) -> tuple[float, float]:
    try:
        row, column = station
        if math.isfinite(row) and math.isfinite(column):
            return float(row), float(column)
    except (TypeError, ValueError):
        pass
    raise UsageError(f"station must be two numbers, (row, column), not {station!r}")


def _check_scale(km_per_pixel: float) -> None:
    if not 0 < km_per_pixel < math.inf:
        raise UsageError(f"km_per_pixel must be above 0, not {km_per_pixel}")
