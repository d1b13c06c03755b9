"""Read a range of an HDF5 dataset, and find the chunk at fault when that fails."""

import os
import threading
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from h5py import h5z
from h5py._objects import phil
from isal import isal_zlib

from datacheck.arrays import Array
from datacheck.sources.formats.grids.catalogue import Unreadable, along

_DEFLATED = ([h5z.FILTER_DEFLATE], [h5z.FILTER_SHUFFLE, h5z.FILTER_DEFLATE])
_BUILT_IN = {*range(h5z.FILTER_DEFLATE, h5z.FILTER_SCALEOFFSET + 1), h5z.FILTER_LZF}
_WORTH_A_CALL = 32 << 10  # bytes: HDF5's own loop is faster over smaller chunks
_NETCDF_LOCK = threading.Lock()  # netCDF-C is not thread-safe

Region = tuple[slice, ...]


def read(path: str, dataset: h5py.Dataset, axis: int, start: int, stop: int) -> Array:
    index = along(axis, start, stop, dataset.ndim)
    if dataset.chunks is None:
        return _cells(dataset, index)
    region = tuple(slice(*cut.indices(n)[:2]) for cut, n in zip(index, dataset.shape, strict=True))
    storage = dataset.id.get_create_plist()
    filters = [storage.get_filter(n)[0] for n in range(storage.get_nfilters())]
    if plugins := set(filters) - _BUILT_IN:
        return _read_with_plugins(path, dataset, region, min(plugins))

    # HDF5 inflates while it holds its lock. ISA-L is faster, and lets other threads work.
    inflate = (
        filters in _DEFLATED
        and dataset.dtype.kind in "iuf"
        and _is_stored_as_numpy(dataset)
        and prod(dataset.chunks) * dataset.dtype.itemsize >= _WORTH_A_CALL
    )
    if not inflate:
        with suppress(OSError):
            return _cells(dataset, region)
    out = np.empty([cut.stop - cut.start for cut in region], dataset.dtype)
    for corner, part in _chunks(region, dataset.chunks):
        chunk = _inflated(dataset, corner, h5z.FILTER_SHUFFLE in filters) if inflate else None
        out[_from([cut.start for cut in region], part)] = (
            _read_chunk(dataset, corner, part) if chunk is None else chunk[_from(corner, part)]
        )
    return out


def _cells(dataset: h5py.Dataset, index: Any) -> Array:
    # HDF5 is not thread-safe, and some releases of h5py read without taking their own lock.
    with phil:
        return np.asarray(dataset[index])


def _is_stored_as_numpy(dataset: h5py.Dataset) -> bool:
    with phil:
        return bool(dataset.id.get_type() == h5py.h5t.py_create(dataset.dtype))


def _chunks(region: Region, shape: tuple[int, ...]) -> Iterator[tuple[list[int], Region]]:
    """The first cell of each chunk that the region touches, and the cells that they share."""
    axes = [
        [
            (first, slice(max(first, cut.start), min(first + length, cut.stop)))
            for first in range(cut.start - cut.start % length, cut.stop, length)
        ]
        for cut, length in zip(region, shape, strict=True)
    ]
    for picks in product(*axes):
        yield [first for first, _ in picks], tuple(cut for _, cut in picks)


def _from(origin: list[int], region: Region) -> Region:
    pairs = zip(region, origin, strict=True)
    return tuple(slice(cut.start - first, cut.stop - first) for cut, first in pairs)


def _inflated(dataset: h5py.Dataset, corner: list[int], shuffled: bool) -> Array | None:
    """None leaves the chunk to HDF5: it may be unwritten, stored plain, or corrupt."""
    width = dataset.dtype.itemsize
    size = prod(dataset.chunks) * width
    inflater = isal_zlib.decompressobj()
    try:
        with phil:
            skipped_filters, stored = dataset.id.read_direct_chunk(tuple(corner))
        data = np.frombuffer(inflater.decompress(stored, size + 1), np.uint8)
    except (OSError, RuntimeError, isal_zlib.error):  # type: ignore[misc]  # its stub is wrong
        return None
    if skipped_filters or not inflater.eof or len(data) != size:
        return None
    if shuffled and width > 1:
        data = np.stack(list(data.reshape(width, -1)), axis=1)
    return np.asarray(data.view(dataset.dtype).reshape(dataset.chunks))


def _read_chunk(dataset: h5py.Dataset, corner: list[int], part: Region) -> Array:
    try:
        return _cells(dataset, part)
    except OSError as error:
        offset = None
        with suppress(OSError, RuntimeError):
            offset = dataset.id.get_chunk_info_by_coord(tuple(corner)).byte_offset
        problem = f"the chunk of {dataset.name.lstrip('/')} at {corner} is corrupt"
        raise Unreadable(problem, offset) from error


def _read_with_plugins(path: str, dataset: h5py.Dataset, region: Region, filter_id: int) -> Array:
    """netCDF4 ships the Zstandard, bzip2 and Blosc filters, which h5py lacks."""
    import netCDF4

    try:  # given an absolute path, it cannot take the name for a URL
        with _NETCDF_LOCK, netCDF4.Dataset(Path(path).resolve()) as file:
            variable = file[dataset.name]
            variable.set_auto_maskandscale(False)
            return np.asarray(variable[region])
    except (OSError, RuntimeError, IndexError, KeyError) as error:
        problem = f"{dataset.name.lstrip('/')} cannot be unpacked with HDF5 filter {filter_id}"
        if os.environ.get("HDF5_PLUGIN_PATH") == os.devnull:
            raise Unreadable(
                problem,
                cause="HDF5's plugins are switched off. Importing TensorFlow does that.",
                fix="Import netCDF4 before TensorFlow, or audit the file in another process.",
            ) from error
        raise Unreadable(
            problem,
            cause="It is corrupt, or its compression is not gzip, LZF, Zstandard, bzip2 or Blosc.",
            fix="Write it again with compression='gzip'.",
        ) from error
