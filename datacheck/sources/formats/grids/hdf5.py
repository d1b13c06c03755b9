"""HDF5, and netCDF-4, which is HDF5 with named dimensions.

h5py holds its own lock round every call, so shards may run in threads.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from h5py._objects import phil

from datacheck.arrays import Array
from datacheck.sources.formats.grids import hdf5_chunks, odim
from datacheck.sources.formats.grids.catalogue import (
    Catalogue,
    Unreadable,
    Variable,
    damage_from,
    require_small_chunks,
    unnamed_dims,
)
from datacheck.sources.formats.grids.cf import attribute, decoded
from datacheck.sources.formats.grids.times import TIME_ATTRIBUTES, parse_time, time_in

#: Attributes are slow to read, so only those that have a meaning here are.
_ATTRIBUTES = frozenset(
    {"_FillValue", "missing_value", "valid_range", "valid_min", "valid_max"}
    | {"_Unsigned", "scale_factor", "add_offset", "units", "calendar", "axis", "standard_name"}
    | {"coordinates", "bounds", "climatology", "ancillary_variables", "long_name"}
    | {"flag_values", "flag_masks", "flag_meanings", "MATLAB_class"}
    | {"CLASS", "NAME", "DIMENSION_LIST", "DIMENSION_LABELS", "DimensionNames"}
)
_ONLY_A_DIMENSION = "This is a netCDF dimension but not a netCDF variable"
_HDF4 = b"\x0e\x03\x13\x01"
_ELSEWHERE = {
    "cause": "The audit reads only the files that it is given, and follows no links.",
    "fix": "Audit the file that holds the data, or copy the data in.",
}


@contextmanager
def open_hdf5(path: str) -> Iterator[Catalogue]:
    # Given a Python file, HDF5 takes no lock, and has no quarrel with a handle that the user holds.
    with Path(path).open("rb") as stream:
        if stream.read(4) == _HDF4:
            raise Unreadable(
                "it is HDF4", cause="Only HDF5 is read.", fix="Convert it with h4toh5 or nccopy."
            )
        try:
            file = h5py.File(stream, "r")
        except OSError as error:
            if cut := re.search(r"truncated file: eof = (\d+).*stored_eof = (\d+)", str(error)):
                problem = f"it is cut short, and should have {int(cut[2]):,} bytes"
                raise Unreadable(problem, int(cut[1])) from error
            raise Unreadable(f"its header is corrupt or missing: {error}", 0) from error
        with file:
            with phil:
                catalogue = _catalogue(file, path)
            yield catalogue


def _catalogue(file: h5py.File, path: str) -> Catalogue:
    attrs = _attributes(file, {*TIME_ATTRIBUTES, "Conventions", "_NCProperties"})
    catalogue = Catalogue("HDF5", time=time_in(attrs))
    datasets = dict(_datasets(file, "", {file.id}, catalogue, path))
    if odim.is_odim(file, attrs):
        return odim.describe(path, file, datasets, catalogue)
    if isinstance(file.get("overview", getlink=True), h5py.HardLink):  # KNMI's layout
        stamp = file["overview"].attrs.get("product_datetime_end")
        catalogue.time = parse_time(attribute(stamp)) or catalogue.time

    described = {name: _attributes(dataset, _ATTRIBUTES) for name, dataset in datasets.items()}
    scales = {
        datasets[name].id: name
        for name, attrs in described.items()
        if attrs.get("CLASS") == "DIMENSION_SCALE"
    }
    netcdf = "_NCProperties" in attrs or any(
        "_Netcdf4Dimid" in datasets[name].attrs or Path(path).suffix.startswith(".nc")
        for name in scales.values()
    )
    if netcdf:
        catalogue.format = "netCDF-4"
    dims = {name: _dims(file, datasets[name], described[name], scales) for name in datasets}
    # An unlimited dimension is as long as its longest variable. The others are padded with fill.
    lengths: dict[str, int] = {}
    for name, dataset in datasets.items():
        for dim, length in zip(dims[name], dataset.shape, strict=True):
            if netcdf and dim in datasets:
                lengths[dim] = max(length, lengths.get(dim, 0))

    for name, dataset in datasets.items():
        attrs = described[name]
        if str(attrs.get("NAME")).startswith(_ONLY_A_DIMENSION):
            continue
        shape = tuple(lengths.get(d, n) for d, n in zip(dims[name], dataset.shape, strict=True))
        raw = Variable(
            name.replace("_nc4_non_coord_", ""),
            tuple(dim.rpartition("/")[2] for dim in dims[name]),
            shape,
            dataset.dtype,
            partial(_read, path, dataset, shape),
            attrs,
            dataset.chunks,
            is_coordinate=dataset.id in scales,
        )
        catalogue.variables.append(decoded(raw, netcdf))
        catalogue.is_frame |= attrs.get("CLASS") == "IMAGE"
    return catalogue


def _datasets(
    group: h5py.Group, prefix: str, seen: set[Any], catalogue: Catalogue, path: str
) -> Iterator[tuple[str, h5py.Dataset]]:
    """Those in this file, each once. What cannot be read goes in the catalogue as damage."""
    for key in group:
        name = f"{prefix}{key}"
        try:
            link = group.get(key, getlink=True)
            if isinstance(link, h5py.SoftLink):
                catalogue.passed_over[name] = f"another name for {link.path}"
                continue
            if not isinstance(link, h5py.HardLink):
                raise Unreadable(f"{name} is a link to another file", None, **_ELSEWHERE)
            member = group[key]
            if isinstance(member, h5py.Group) and member.id not in seen:
                yield from _datasets(member, f"{name}/", seen | {member.id}, catalogue, path)
            elif isinstance(member, h5py.Dataset):
                if member.is_virtual or member.external:
                    raise Unreadable(f"{name} is stored in other files", None, **_ELSEWHERE)
                require_small_chunks(name, member.chunks, member.dtype)
                if member.shape is None or h5py.check_ref_dtype(member.dtype):
                    catalogue.passed_over[name] = "bookkeeping"
                else:
                    yield name, member
        except Unreadable as error:
            catalogue.damage.append(damage_from(error, path, records=0))
        except (OSError, KeyError, RuntimeError, TypeError, ValueError) as error:
            broken = Unreadable(f"{name} cannot be opened: {error}")
            catalogue.damage.append(damage_from(broken, path, records=0))


def _attributes(holder: Any, wanted: Iterable[str]) -> dict[str, Any]:
    attrs = holder.attrs
    return {name: attribute(attrs[name]) for name in set(attrs).intersection(wanted)}


def _dims(
    file: h5py.File, dataset: h5py.Dataset, attrs: dict[str, Any], scales: dict[Any, str]
) -> list[str]:
    dims = list(unnamed_dims(dataset.ndim))
    if "MATLAB_class" in attrs:  # it stores its arrays transposed
        dims.reverse()
    labels = attrs.get("DIMENSION_LABELS", attrs.get("DimensionNames", ()))
    labels = labels.split(",") if isinstance(labels, str) else labels
    if len(labels) == len(dims):
        dims = [attribute(label) or dim for label, dim in zip(labels, dims, strict=True)]
    if dataset.id in scales and dims:
        dims[0] = scales[dataset.id]
    elif "DIMENSION_LIST" in attrs:
        attached = attrs["DIMENSION_LIST"] if dataset.ndim > 1 else [attrs["DIMENSION_LIST"]]
        for axis, references in enumerate(attached):
            if len(references):
                scale = h5py.h5r.dereference(references[0], file.id)
                dims[axis] = scales.get(scale, dims[axis])
    return dims


def _read(
    path: str, dataset: h5py.Dataset, shape: tuple[int, ...], axis: int, start: int, stop: int
) -> Array:
    stored = hdf5_chunks.read(path, dataset, axis, start, stop)
    wanted = tuple(stop - start if n == axis else length for n, length in enumerate(shape))
    if stored.shape == wanted:
        return stored
    padded = np.full(wanted, dataset.fillvalue, stored.dtype)
    padded[tuple(map(slice, stored.shape))] = stored
    return padded
