"""Files of named arrays. Stored numbers are copied, never unpacked and packed again.

Each format's module has two functions:

    opened(path) -> a context with a function of (name, axis, start, stop) that reads cells
    created(source, target, remade) -> a context with the remade arrays, by their old names, to be
        assigned to. All else is copied, attributes included
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from importlib import import_module
from math import prod
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pyarrow as pa

from datacheck.arrays import Array
from datacheck.errors import UsageError
from datacheck.options import Options
from datacheck.repair.writers.arrays.members import Member, Remade, members_of
from datacheck.repair.writers.arrays.packing import codes_taken, mend
from datacheck.repair.writers.part import Copy, Part, Patch, byte_strings, joined
from datacheck.sources.block import BLOCK_BYTES
from datacheck.sources.formats.grids.catalogue import along
from datacheck.sources.formats.grids.layout import lay_out
from datacheck.sources.source import Source
from datacheck.sources.splits import renamed

_MODULES = {"NumPy": "npy", "netCDF": "netcdf"}


def parts(source: Source, sizes: Mapping[Path, int], options: Options) -> list[Part]:
    found: list[Part] = []
    for stored, own_options in source.stored:
        with stored.open() as catalogue:
            splits = lay_out(catalogue, own_options).tables
        tables = [table for tables in splits.values() for table in tables]
        paths = (variable.file for variable in catalogue.variables if variable.file)
        files = tuple(dict.fromkeys(map(Path, (stored.path, *paths))))
        is_named = source.split in splits and source.split is not None
        for table in splits[source.split] if is_named else tables:
            members = members_of(table, tables, catalogue, files[0])
            is_alone = len(tables) == 1 and len(members) >= len(
                catalogue.variables + catalogue.repeated
            )
            if table.size:
                found.append(
                    Arrays(files, table.size, catalogue.format, members, is_alone, is_named)
                )
    return found


@dataclass(eq=False)
class Arrays(Part):
    format: str
    members: list[Member]
    is_alone: bool  #: the files hold nothing else, such as a grid that belongs to these rows
    is_named: bool

    @property
    def kind(self) -> Hashable:
        is_run = self.is_alone and all(member.axis is not None for member in self.members)
        return (self.format, *(member.kind for member in self.members)) if is_run else None

    @property
    def names_split(self) -> bool:
        return self.is_named

    @property
    def is_thread_safe(self) -> bool:
        return "netCDF" not in self.format

    @property
    def _module(self) -> ModuleType:
        if self.format.startswith("ODIM"):
            raise UsageError("ODIM files can be kept or dropped whole, but not mended")
        name = next((name for word, name in _MODULES.items() if word in self.format), "hdf5")
        return import_module(f"{__name__}.{name}")

    def read(self) -> Iterator[pa.Table]:
        row_bytes = sum(prod(each.shape) * each.dtype.itemsize for each in self.members)
        step = max(1, BLOCK_BYTES // max(32, row_bytes))
        with ExitStack() as stack:
            files = {file: stack.enter_context(self._module.opened(file)) for file in self.files}
            for start in range(0, self.size, step):
                stop = min(start + step, self.size)
                arrays = [_read(each, files[each.file], start, stop) for each in self.members]
                # With its type in its name, a column cannot be joined to one of another type.
                names = [f"{at} {array.dtype}" for at, array in enumerate(arrays)]
                yield pa.table([_column(array) for array in arrays], names)

    def expect(self, patch: Patch) -> None:
        for member in self.members:
            if member.feature == patch.feature:
                member.retired |= codes_taken(member, patch)

    def patched(self, rows: pa.Table, patches: Sequence[Patch]) -> pa.Table:
        arrays = [_array(*pair).copy() for pair in zip(self.members, rows.columns, strict=True)]
        for patch in patches:
            try:
                mend(self.members, arrays, patch)
            except ValueError as why:
                raise self.cannot_mend(patch.feature, str(why)) from None
        return pa.table([_column(array) for array in arrays], rows.column_names)

    def write(self, copies: Sequence[Copy], target: Callable[[Path], Path]) -> None:
        members = [copy.part.members for copy in copies if isinstance(copy.part, Arrays)]
        remade: dict[Path, dict[str, Remade]] = {file: {} for file in self.files}
        for copy, own in zip(copies, members, strict=True):
            for member in own:
                is_renamed = copy.split and copy.part.names_split
                name = renamed(member.name, copy.split or "") if is_renamed else member.name
                remade[member.file][member.name] = Remade(
                    name, member.axis, copy.size, copy.is_moved, member.retired
                )
        with ExitStack() as stack:
            files = {
                file: stack.enter_context(self._module.created(file, target(file), arrays))
                for file, arrays in remade.items()
            }
            for copy, own in zip(copies, members, strict=True):
                at = 0
                for table in copy.rows:
                    for member, column in zip(own, table.columns, strict=True):
                        _write(member, files[member.file][member.name], at, _array(member, column))
                    at += table.num_rows


def _read(member: Member, read: Callable[..., Any], start: int, stop: int) -> Array:
    """Samples first. The member notes their stored type and shape, for `_array`."""
    cells = np.asarray(read(member.name, member.axis, start, stop))
    rows = cells[None] if member.axis is None else np.moveaxis(cells, member.axis, 0)
    if len(rows) != stop - start:
        raise UsageError(f"{member.name} in {member.file} is shorter than its dimension")
    member.dtype, member.shape = rows.dtype, rows.shape[1:]
    return rows


def _write(member: Member, array: Any, start: int, rows: Array) -> None:
    if member.axis is None:
        array[...] = rows[0]
    else:
        place = along(member.axis, start, start + len(rows), rows.ndim)
        array[place] = np.moveaxis(rows, 0, member.axis)


def _column(rows: Array) -> pa.Array:
    if rows.dtype == object:
        return pa.FixedSizeListArray.from_arrays(pa.array(rows.ravel()), prod(rows.shape[1:]))
    if rows.dtype.hasobject:
        raise UsageError("a compound array with fields of varying length cannot be copied")
    cells = np.ascontiguousarray(rows).reshape(-1).view(np.uint8)
    return byte_strings(cells, np.arange(len(rows) + 1) * (len(cells) // len(rows)))


def _array(member: Member, column: pa.ChunkedArray) -> Array:
    if pa.types.is_fixed_size_list(column.type):
        cells = column.combine_chunks().flatten().to_numpy(zero_copy_only=False)
    else:
        cells = np.frombuffer(joined(column), member.dtype)
    return np.asarray(cells.reshape(len(column), *member.shape))
