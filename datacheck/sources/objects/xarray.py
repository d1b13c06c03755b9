"""xarray's DataArray and Dataset. Lazy and dask-backed ones are read a slice at a time."""

import sys
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from datacheck.arrays import Array
from datacheck.errors import UsageError
from datacheck.options import Options
from datacheck.sources.formats.grids import stream
from datacheck.sources.formats.grids.catalogue import Catalogue, Variable, along
from datacheck.sources.formats.grids.cf import Coding, attribute
from datacheck.sources.formats.grids.layout import lay_out
from datacheck.sources.formats.grids.survey import briefly
from datacheck.sources.formats.grids.times import time_in
from datacheck.sources.source import Shard, Source

_LIMITS = ("valid_range", "valid_min", "valid_max")
_ROUNDING = 0.05  # of a packing step


def accepts(data: object) -> bool:
    xarray = sys.modules.get("xarray")
    return xarray is not None and isinstance(data, xarray.DataArray | xarray.Dataset)


def read(data: Any, options: Options) -> Source:
    kind = type(data).__name__
    if is_dataset := hasattr(data, "data_vars"):
        arrays = {name: array.variable for name, array in data.data_vars.items()}
    else:
        arrays = {"x" if data.name is None else data.name: data.variable}
    variables = [_variable(name, array) for name, array in arrays.items()]
    for name, coordinate in data.coords.items():
        # An image's `x` coordinate must not hide an array that is called `x` for want of a name.
        if name not in arrays:
            variable = _variable(name, _countable(coordinate.variable, data.indexes.get(name)))
            variables.append(replace(variable, is_coordinate=True))
    catalogue = Catalogue(
        f"xarray {kind}",
        variables,
        time_in(data.attrs),
        first_axis=not (is_dataset and "source" in data.encoding),
        has_splits=False,
    )
    layout = lay_out(catalogue, options)
    if not layout.tables:
        raise UsageError(f"the xarray {kind} has no variable with a dimension")
    shards: list[Shard] = [
        partial(stream.blocks, table, catalogue, None, span)
        for table in layout.tables[None]
        for span in stream.spans(table)
    ]
    return Source(catalogue.format, shards, passed_over=briefly(layout.passed_over), original=data)


def _countable(array: Any, index: Any) -> Any:
    """xarray holds the times of a model's calendar as objects."""
    if not getattr(index, "calendar", None):
        return array
    attrs = {"units": "microseconds since 1970-01-01", "calendar": index.calendar}
    return type(array)(array.dims, index.asi8, attrs)


def _variable(name: object, array: Any) -> Variable:
    encoding = array.encoding
    attrs = {key: encoding[key] for key in ("bounds", "calendar") if key in encoding} | array.attrs
    attrs = {key: attribute(value) for key, value in attrs.items()}
    chunks = tuple(max(1, *sizes) for sizes in array.chunks) if array.chunks else None
    if chunks is None and not array._in_memory:
        preferred = encoding.get("preferred_chunks", {})
        chunks = tuple(preferred.get(dim, 1) for dim in array.dims)
    dtype = array.dtype if isinstance(array.dtype, np.dtype) else np.dtype(object)
    dims = tuple(map(str, array.dims))
    return Variable(
        str(name), dims, array.shape, dtype, partial(_read, array, attrs), attrs, chunks
    )


def _read(array: Any, attrs: dict[str, Any], axis: int, start: int, stop: int) -> Array:
    values = np.asarray(array[along(axis, start, stop, array.ndim)].values)
    mask = _ignored_mask(array, attrs, values) if values.dtype.kind in "iuf" else None
    return values if mask is None else np.ma.array(values, mask=mask)


def _ignored_mask(array: Any, attrs: dict[str, Any], values: Array) -> Array | None:
    """The cells that their file declares invalid, and that xarray left as numbers.

    Attributes outlive arithmetic, so limits count only while the values are surely the file's.
    """
    encoding = array.encoding
    if "dtype" not in encoding:
        return None
    stored = np.dtype(encoding["dtype"])
    if "_FillValue" in attrs or "scale_factor" in attrs:  # opened with `mask_and_scale=False`
        coding = Coding.of(stored, attrs)
        return coding.mask(values.view(coding.dtype)) if values.dtype == stored else None
    if not attrs.keys() & _LIMITS:
        return None
    coding = Coding.of(stored, attrs | {"_Unsigned": encoding.get("_Unsigned")})
    coding = replace(coding, fills=())
    if stored.kind == "f" and "scale_factor" not in encoding and "add_offset" not in encoding:
        return None if array._in_memory else coding.mask(values)
    if stored.kind == "f":
        return None
    # Packed values that were changed no longer fall on the steps of their packing.
    steps = (values - np.float64(encoding.get("add_offset", 0))) / encoding.get("scale_factor", 1)
    numbers, limits = np.rint(steps), np.iinfo(coding.dtype)
    strays = (np.abs(steps - numbers) > _ROUNDING) | (numbers < limits.min) | (numbers > limits.max)
    return None if strays.any() else coding.mask(numbers)
