"""A Zarr store's arrays, with the dimensions and masks that xarray's conventions give them."""

import base64
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from datacheck.arrays import Array
from datacheck.sources.file import STORE_MARKERS
from datacheck.sources.formats.grids.catalogue import (
    Catalogue,
    Unreadable,
    Variable,
    along,
    damage_from,
    require_small_chunks,
    unnamed_dims,
)
from datacheck.sources.formats.grids.cf import decoded, native
from datacheck.sources.formats.grids.times import time_in

_DIMENSIONS = "_ARRAY_DIMENSIONS"
_CODECS = ("compressor", "filters", "codecs")
_PICKLED = {
    "cause": "Loading a pickle can run code, so none is ever loaded.",
    "fix": "Save it as numbers or strings.",
}


@contextmanager
def open_zarr(path: Path) -> Iterator[Catalogue]:
    catalogue = Catalogue("Zarr")
    _add(catalogue, path, "")
    dims = (dim for variable in catalogue.variables for dim in variable.dims)
    catalogue.first_axis = all(dim.startswith("dim_") for dim in dims)
    yield catalogue


def _add(catalogue: Catalogue, store: Path, name: str) -> None:
    """Node by node, since a consolidated listing may be stale, and one fault would end it."""
    folder = store / name
    try:
        node = zarr.open(store=folder, mode="r", **_group_settings(folder))
        if isinstance(node, zarr.Array):
            catalogue.variables.append(_variable(name or "x", node, folder, catalogue))
            return
    except Exception as error:  # the library has many ways to say that metadata is wrong
        if "'pickle'" in str(error):
            error = Unreadable(f"{name} is stored as a pickle", None, **_PICKLED)
        if not isinstance(error, Unreadable):
            error = Unreadable(f"the metadata of {name or 'the store'} cannot be read: {error}")
        catalogue.damage.append(damage_from(error, str(store), records=0))
        return
    catalogue.time = catalogue.time or time_in(node.attrs)
    for member in sorted(filter(Path.is_dir, folder.iterdir())):
        inner = member.relative_to(store).as_posix()
        if member.name.startswith("."):
            catalogue.passed_over[inner] = "hidden"
        elif not folder.resolve().is_relative_to(member.resolve()):
            _add(catalogue, store, inner)


def _group_settings(folder: Path) -> dict[str, Any]:
    if not any((folder / marker).exists() for marker in STORE_MARKERS):
        raise Unreadable(f"{folder.name} has lost its metadata: it has no zarr.json or .zarray")
    return {"use_consolidated": False} if (folder / ".zgroup").exists() else {}


def _variable(name: str, array: Any, folder: Path, catalogue: Catalogue) -> Variable:
    metadata, attrs = array.metadata, dict(array.attrs)
    if re.search("(?i)pickle", str([getattr(metadata, key, None) for key in _CODECS])):
        raise Unreadable(f"{name} is stored as a pickle", None, **_PICKLED)
    require_small_chunks(name, array.shards or array.chunks, array.dtype)
    given = (
        getattr(metadata, "dimension_names", None) or attrs.get(_DIMENSIONS) or [None] * array.ndim
    )
    dims = [str(dim or other) for dim, other in zip(given, unnamed_dims(array.ndim), strict=True)]
    if metadata.zarr_format == 2 and _DIMENSIONS in attrs and array.fill_value is not None:
        attrs.setdefault("_FillValue", array.fill_value)
    elif isinstance(fill := attrs.get("_FillValue"), str) and array.dtype.kind == "f":
        with suppress(ValueError, IndexError):  # JSON has no NaN, so xarray writes the bytes
            attrs["_FillValue"] = np.frombuffer(base64.b64decode(fill), "<f8")[0]
    if array.size and not _has_last_chunk(array, folder):
        catalogue.passed_over[f"the unwritten end of {name}"] = (
            "it reads as the fill value, whether that is what it held or the writer stopped early"
        )
    read = partial(_read, array)
    raw = Variable(name, tuple(dims), array.shape, array.dtype, read, attrs, array.chunks)
    return decoded(raw, netcdf=False)


def _has_last_chunk(array: Any, folder: Path) -> bool:
    """A chunk of nothing but the fill value is not stored, so its absence proves no damage."""
    sides = zip(array.shape, array.shards or array.chunks, strict=True)
    last = tuple((length - 1) // side for length, side in sides)
    return prod(array.shape) == 1 or (folder / array.metadata.encode_chunk_key(last)).exists()


def _read(array: Any, axis: int, start: int, stop: int) -> Array:
    values = np.asarray(array[along(axis, start, stop, array.ndim)])
    return values if values.dtype.kind == "T" else native(values)
