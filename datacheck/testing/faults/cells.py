"""Faults in an array's values. `column` indexes the last axis, and None means all of it."""

from typing import Any

import numpy as np

from datacheck.arrays import Array
from datacheck.testing.faults.picking import Seed, chosen


def masked(x: Array, hidden: float = -9999, *, share: float = 0.01, rng: Seed = 0) -> Array:
    """A masked array with `hidden` under its mask, as netCDF4 returns one."""
    mask = _cells(x, None, share, rng) | np.ma.getmaskarray(x)
    return np.ma.array(_with(np.ma.getdata(x), mask, hidden), mask=mask)


def lost_mask(x: Array, hidden: float = 1e20, *, share: float = 0.01, rng: Seed = 0) -> Array:
    """Masked samples joined by `np.stack`, which keeps their type and drops their masks."""
    return np.stack(list(masked(x, hidden, share=share, rng=rng)[:, None]))[:, 0]


def placeholders(
    x: Array, value: float = -9999, *, column: int | None = None, share: float = 0.01, rng: Seed = 0
) -> Array:
    """An undeclared number for "no data". The type widens if it cannot hold the number."""
    return _with(x, _cells(x, column, share, rng), value)


def non_finite(x: Array, value: float = np.nan, *, share: float = 0.001, rng: Seed = 0) -> Array:
    """NaN or an infinity, as 0 / 0 and log(0) leave."""
    return placeholders(x, value, share=share, rng=rng)


def gaps(column: Array, spelling: str | None = None, *, share: float = 0.05, rng: Seed = 0) -> Any:
    """A table's column with gaps: NaN among numbers, else None or a spelling such as `?`."""
    values = np.asarray(column)
    if spelling is None and values.dtype.kind in "biuf":
        return non_finite(values, share=share, rng=rng)
    values = values.astype(object)
    values[chosen(len(values), share, rng)] = spelling
    return values


def dead_column(x: Array, column: int = -1, value: float = 0) -> Array:
    """A column or channel that was never filled."""
    return placeholders(x, value, column=column, share=1)


def rescaled(x: Array, gain: float = 1, offset: float = 0, *, column: int | None = None) -> Array:
    """Other units, a step of scaling too many or too few, or a sensor that has drifted."""
    result = _as_floats(x)
    part = result if column is None else result[..., column]
    part[...] = part * gain + offset
    return result


def partly_scaled(x: Array, gain: float = 1 / 255, *, share: float = 0.3, rng: Seed = 0) -> Array:
    """Samples from two sources, of which one was already scaled."""
    result = _as_floats(x)
    result[chosen(len(x), share, rng)] *= gain
    return result


def _as_floats(x: Array) -> Array:
    x = np.asanyarray(x)
    return x.astype(np.promote_types(x.dtype, np.float32))


def _cells(x: Array, column: int | None, share: float, rng: Seed) -> Array:
    flags = np.zeros(np.shape(x), bool)
    part = flags if column is None else flags[..., column]
    part.flat[chosen(part.size, share, rng)] = True
    return flags


def _with(x: Array, cells: Array, value: float) -> Array:
    x = np.asanyarray(x)
    with np.errstate(all="ignore"):
        for dtype in (x.dtype, _as_floats(x[:0]).dtype, np.dtype(float)):
            held = np.array(value).astype(dtype)
            if np.isclose(float(held), value, rtol=1e-6, atol=0, equal_nan=True):
                break
    result = x.astype(dtype)
    result[cells] = held
    return result
