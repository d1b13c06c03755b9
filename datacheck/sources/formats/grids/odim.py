"""ODIM, the HDF5 layout of weather radars: a file is one sample, and a quantity is a feature."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

import h5py
import numpy as np

from datacheck.arrays import Array
from datacheck.sources.formats.grids import hdf5_chunks
from datacheck.sources.formats.grids.catalogue import Catalogue, Variable, along
from datacheck.sources.formats.grids.cf import attribute, decoded
from datacheck.sources.formats.grids.times import parse_time

_ARRAY = re.compile(r"dataset(\d+)/(?:data\d+/)?(data|quality)\d+/data")


def describe(
    path: str, file: h5py.File, datasets: dict[str, h5py.Dataset], catalogue: Catalogue
) -> Catalogue:
    quantities: dict[str, list[Variable]] = {}
    arrays = [found for name in datasets if (found := _ARRAY.fullmatch(name))]
    for found in sorted(arrays, key=lambda found: int(found[1])):
        name, dataset = found[0], datasets[found[0]]
        what = _what(datasets[name].parent)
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
        quantities.setdefault(quantity, []).append(decoded(raw, netcdf=False))

    for quantity, sweeps in quantities.items():
        first = sweeps[0]
        if len(sweeps) == 1:
            catalogue.variables.append(first)
        elif len({sweep.shape for sweep in sweeps}) == 1:
            dims, shape = ("sweep", *first.dims), (len(sweeps), *first.shape)
            stack = replace(first, dims=dims, shape=shape, read=partial(_stack, sweeps))
            catalogue.variables.append(stack)
        else:
            for number, sweep in enumerate(sweeps, 1):
                catalogue.variables.append(replace(sweep, name=f"{quantity}/sweep{number}"))
    others = datasets.keys() - {found[0] for found in arrays}
    catalogue.passed_over |= dict.fromkeys(sorted(others), "bookkeeping")
    what = _what(file)
    time = parse_time(f"{what.get('date')}T{what.get('time')}")
    return replace(catalogue, format="ODIM HDF5", time=time, is_frame=True)


def _what(group: h5py.Group) -> dict[str, Any]:
    """A group's `what` attributes, with those that it inherits."""
    inherited = {} if group.name == "/" else _what(group.parent)
    if not isinstance(group.get("what", getlink=True), h5py.HardLink):
        return inherited
    return inherited | {name: attribute(value) for name, value in group["what"].attrs.items()}


def _stack(sweeps: list[Variable], axis: int, start: int, stop: int) -> Array:
    return np.ma.stack([sweep.whole() for sweep in sweeps])[along(axis, start, stop, 3)]
