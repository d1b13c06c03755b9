"""Arrays with masks, NaN, placeholders and radar echo."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as st_numpy
from numpy.typing import DTypeLike

from datacheck.arrays import Array
from datacheck.errors import UsageError
from datacheck.radar.simulate import TOP_LEVEL, storms, with_phantom_rain

Shapes = tuple[int, ...] | st.SearchStrategy[tuple[int, ...]]

#: What files hold for "no data", the plainest first. The last is netCDF's default for floats.
PLACEHOLDERS = (-9999, -999, -32768, 65535, -128, 255, 1e20, 9.969209968386869e36)
_NON_FINITE = (np.nan, np.inf, -np.inf)
_SHAPES = st_numpy.array_shapes(max_dims=3, max_side=6)
#: Sound values keep within this, so that none of them is a placeholder.
_SOUND = 100
_RADAR_KM = 480


@st.composite
def masked_arrays(
    draw: st.DrawFn,
    shape: Shapes = _SHAPES,
    dtype: DTypeLike = "float32",
    *,
    elements: st.SearchStrategy[Any] | None = None,
    hidden: Sequence[float] = (*PLACEHOLDERS, *_NON_FINITE, 0),
) -> Array:
    """Masked arrays with one of `hidden` under the mask, which is also their `fill_value`.

    Nothing may be masked, or everything, and an empty mask may be the scalar `nomask`.
    """
    data = draw(_sound(shape, dtype, elements))
    fill = draw(_held(hidden, data.dtype))
    mask = draw(st_numpy.arrays(bool, data.shape))
    data[mask] = fill
    array = np.ma.array(data, mask=mask, fill_value=fill)
    return array.shrink_mask() if draw(st.booleans()) else array


@st.composite
def dirty_arrays(
    draw: st.DrawFn,
    shape: Shapes = _SHAPES,
    dtype: DTypeLike = "float32",
    *,
    elements: st.SearchStrategy[Any] | None = None,
    dirt: Sequence[float] = (*_NON_FINITE, *PLACEHOLDERS),
) -> Array:
    """Plain arrays in which at least one cell is NaN, infinite or a placeholder: one of `dirt`."""
    data = draw(_sound(shape, dtype, elements))
    if not data.size:
        raise UsageError(f"an array of shape {data.shape} has no cell to spoil")
    spoilt = st.dictionaries(st.integers(0, data.size - 1), _held(dirt, data.dtype), min_size=1)
    for cell, value in draw(spoilt).items():
        data.flat[cell] = value
    return data


def distinct_rows(shape: Shapes = _SHAPES, dtype: DTypeLike = "int64") -> st.SearchStrategy[Array]:
    """Arrays whose cells count up from 0, so that a lost or a doubled row shows."""
    shapes = st.just(shape) if isinstance(shape, tuple) else shape
    return shapes.map(lambda sides: np.arange(np.prod(sides), dtype=dtype).reshape(sides))


@st.composite
def radar_frames(
    draw: st.DrawFn, size: int = 120, *, max_frames: int = 4, phantom: bool | None = None
) -> Array:
    """Simulated uint8 levels, shaped (frames, size, size), that span 480 km round the station.

    Skies are clear or stormy, with a few stray pixels. `phantom` puts false echo in every frame or
    in none; by default some frames have it.
    """
    count, km = draw(st.integers(1, max_frames)), _RADAR_KM / size
    seeds, side = st.integers(0, 2**16), st.integers(0, size - 1)
    levels = np.zeros((count, size, size), np.uint8)
    if draw(st.booleans()):
        levels = storms(count, size=size, km_per_pixel=km, seed=draw(seeds))
    haunted = [at for at in range(count) if (draw(st.booleans()) if phantom is None else phantom)]
    levels = with_phantom_rain(levels, np.array(haunted, int), km_per_pixel=km, seed=draw(seeds))
    pixels = st.tuples(st.integers(0, count - 1), side, side)
    for pixel, level in draw(
        st.dictionaries(pixels, st.integers(1, TOP_LEVEL), max_size=4)
    ).items():
        levels[pixel] = level
    return levels


def _sound(
    shape: Shapes, dtype: DTypeLike, elements: st.SearchStrategy[Any] | None
) -> st.SearchStrategy[Array]:
    if (kind := np.dtype(dtype).kind) not in "iuf":
        raise UsageError(f"dtype must be an integer or a float type, not {np.dtype(dtype)}")
    bounds = {"min_value": 0 if kind == "u" else -_SOUND, "max_value": _SOUND}
    return st_numpy.arrays(
        np.dtype(dtype), shape, elements=bounds if elements is None else elements
    )


def _held(values: Sequence[float], dtype: np.dtype[Any]) -> st.SearchStrategy[Any]:
    """Those of the values that the type can hold."""
    if dtype.kind == "f":
        fitting = [v for v in values if not float(np.finfo(dtype).max) < abs(v) < np.inf]
    else:
        fitting = [v for v in values if np.iinfo(dtype).min <= v <= np.iinfo(dtype).max]
    if not fitting:
        raise UsageError(f"{dtype} holds none of {list(values)}")
    return st.sampled_from(fitting)
