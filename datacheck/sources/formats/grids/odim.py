"""ODIM, the HDF5 layout of weather radars: a file is one sample, and a quantity is a feature."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

import h5py
import numpy as np

from datacheck.arrays import Array
from datacheck.radar.polar import Lowest
from datacheck.sources.formats.grids import hdf5_chunks
from datacheck.sources.formats.grids.catalogue import Catalogue, Variable, along
from datacheck.sources.formats.grids.cf import attribute, decoded
from datacheck.sources.formats.grids.times import parse_time

_ARRAY = re.compile(r"dataset(\d+)/(?:data\d+/)?(data|quality)\d+/data")
_REFLECTIVITY = re.compile(r"DBZ.*|T[HV]")


def is_odim(file: h5py.File, attrs: dict[str, Any]) -> bool:
    """Many radars leave out `Conventions`, but none its version."""
    names = str(attrs.get("Conventions")), str(_inherited(file, "what").get("version"))
    return "what" in file and any(name.startswith(("ODIM_H5", "H5rad")) for name in names)


def describe(
    path: str, file: h5py.File, datasets: dict[str, h5py.Dataset], catalogue: Catalogue
) -> Catalogue:
    quantities: dict[str, list[Variable]] = {}
    arrays = [found for name in datasets if (found := _ARRAY.fullmatch(name))]
    for found in sorted(arrays, key=lambda found: int(found[1])):
        name, dataset = found[0], datasets[found[0]]
        # A quality field lies inside the data that it grades, and shares none of its coding.
        what = (_own if found[2] == "quality" else _inherited)(dataset.parent, "what")
        quantity = str(what.get("quantity", name.split("/")[-2]))
        attrs: dict[str, Any] = {
            "scale_factor": np.float32(what.get("gain", 1)),
            "add_offset": np.float32(what.get("offset", 0)),
        }
        # Where the two codes coincide, they mean that there was no echo.
        if what.get("nodata") != what.get("undetect"):
            attrs["_FillValue"] = what.get("nodata")
        if found[2] == "quality" or quantity == "QCFLAGS":
            attrs["standard_name"] = "quality_flag"
        dims = tuple(f"{dim}{length}" for dim, length in zip("yx", dataset.shape, strict=True))
        read = partial(hdf5_chunks.read, path, dataset)
        raw = Variable(quantity, dims, dataset.shape, dataset.dtype, read, attrs)
        if _REFLECTIVITY.fullmatch(quantity):
            raw = replace(raw, lowest=_geometry(dataset, what, len(quantities.get(quantity, []))))
        quantities.setdefault(quantity, []).append(decoded(raw, netcdf=False))

    for quantity, sweeps in quantities.items():
        first = sweeps[0]
        polar = (sweep.lowest for sweep in sweeps if sweep.lowest)
        lowest = min(polar, key=lambda each: each.elevation, default=None)
        if len(sweeps) == 1:
            catalogue.variables.append(first)
        elif len({sweep.shape for sweep in sweeps}) == 1:
            dims, shape = ("sweep", *first.dims), (len(sweeps), *first.shape)
            stack = replace(first, dims=dims, shape=shape, read=partial(_stack, sweeps))
            catalogue.variables.append(replace(stack, lowest=lowest))
        else:
            for number, sweep in enumerate(sweeps, 1):
                own = lowest._replace(place=0) if lowest and sweep.lowest is lowest else None
                name = f"{quantity}/sweep{number}"
                catalogue.variables.append(replace(sweep, name=name, lowest=own))
    others = datasets.keys() - {found[0] for found in arrays}
    catalogue.passed_over |= dict.fromkeys(sorted(others), "bookkeeping")
    what = _inherited(file, "what")
    time = parse_time(f"{what.get('date')}T{what.get('time')}")
    return replace(catalogue, format="ODIM HDF5", time=time, is_frame=True)


def _geometry(dataset: h5py.Dataset, what: dict[str, Any], place: int) -> Lowest | None:
    """Of a full turn of the antenna. Maps, sectors and vertical slices have none."""
    where = _inherited(dataset.parent, "where")
    if what.get("product", "SCAN") != "SCAN" or not dataset.size:
        return None
    try:
        gate, start = float(where["rscale"]) / 1000, float(where.get("rstart", 0))
        quiet = float(what.get("undetect", "nan")) * float(what.get("gain", 1))
        # Version 2.4 changed the unit of `rstart` from kilometres to metres.
        version = str(attribute(dataset.file.attrs.get("Conventions", "")))
        start /= 1000 if version >= "ODIM_H5/V2_4" else 1
        quiet += float(what.get("offset", 0))
        found = Lowest(place, quiet, gate, start, float(where["elangle"]))
    except (KeyError, TypeError, ValueError):
        return None
    return found if found.sweep.is_possible else None


def _inherited(group: h5py.Group, kind: str) -> dict[str, Any]:
    """A group's `what` or `where` attributes, with those that it inherits."""
    return ({} if group.name == "/" else _inherited(group.parent, kind)) | _own(group, kind)


def _own(group: h5py.Group, kind: str) -> dict[str, Any]:
    if not isinstance(group.get(kind, getlink=True), h5py.HardLink):
        return {}
    return {name: attribute(value) for name, value in group[kind].attrs.items()}


def _stack(sweeps: list[Variable], axis: int, start: int, stop: int) -> Array:
    return np.ma.stack([sweep.whole() for sweep in sweeps])[along(axis, start, stop, 3)]
