"""Zarr, versions 2 and 3. A store is a folder, and counts as one file."""

from functools import partial
from importlib.util import find_spec

from datacheck.errors import UsageError
from datacheck.options import Options
from datacheck.sources.file import File, Match
from datacheck.sources.formats.grids.catalogue import Stored
from datacheck.sources.source import Source


def match(file: File) -> Match:
    return Match.DIALECT if file.is_store else Match.NONE


def read(files: list[File], options: Options) -> list[Source]:
    if find_spec("zarr") is None:
        raise UsageError(f"{files[0].path} is a Zarr store: install datacheck's extra 'zarr'")
    from datacheck.sources.formats.grids.survey import sources_of
    from datacheck.sources.formats.grids.zarr import open_zarr

    stored = [Stored(str(file.path), file.size, partial(open_zarr, file.path)) for file in files]
    return sources_of(stored, options, "Zarr")
