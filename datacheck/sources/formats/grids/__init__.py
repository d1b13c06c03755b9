"""netCDF 3 and 4, and HDF5.

A backend (`netcdf3`, `hdf5`) lists a file's variables in a `Catalogue`. `layout` chooses the
features and the sample axis, and `stream` reads them in blocks. NumPy's files and xarray's objects
bring catalogues of their own to the same two steps.
"""

from contextlib import AbstractContextManager
from functools import partial

from datacheck.options import Options
from datacheck.sources.file import File, Match
from datacheck.sources.formats.grids.catalogue import Catalogue, Stored
from datacheck.sources.source import Source

_NETCDF3 = (b"CDF\x01", b"CDF\x02", b"CDF\x05")
_HDF5 = b"\x89HDF\r\n\x1a\n"
_HDF5_STARTS = (0, 512, 1024, 2048)  # a user block, such as MATLAB's, may come first
_NETCDF_SUFFIXES = (".nc", ".nc3", ".nc4", ".netcdf")
_HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf", ".he5")


def match(file: File) -> Match:
    if file.head.startswith(_NETCDF3) or any(file.head.startswith(_HDF5, n) for n in _HDF5_STARTS):
        return Match.CONTENT
    named = file.path.suffix.lower() in _NETCDF_SUFFIXES + _HDF5_SUFFIXES
    return Match.NAME if named else Match.NONE


def read(files: list[File], options: Options) -> list[Source]:
    from datacheck.sources.formats.grids.survey import sources_of

    stored = [
        Stored(str(file.path), file.size, partial(_open, str(file.path), file.head[:4]))
        for file in files
    ]
    is_netcdf = files[0].path.suffix.lower() in _NETCDF_SUFFIXES
    return sources_of(stored, options, "netCDF" if is_netcdf else "HDF5")


def _open(path: str, signature: bytes) -> AbstractContextManager[Catalogue]:
    if signature in _NETCDF3:
        from datacheck.sources.formats.grids.netcdf3 import open_netcdf3

        return open_netcdf3(path)
    from datacheck.sources.formats.grids.hdf5 import open_hdf5

    return open_hdf5(path)
