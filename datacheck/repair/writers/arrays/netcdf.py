"""netCDF 3 and 4, with their groups, types, attributes, chunks and compression kept."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import Any

import netCDF4

from datacheck.errors import UsageError
from datacheck.repair.writers.arrays.members import Remade
from datacheck.sources.block import BLOCK_BYTES
from datacheck.sources.formats.grids.catalogue import along


@contextmanager
def opened(path: Path) -> Iterator[Callable[..., Any]]:
    # An absolute path cannot be mistaken for an address.
    with netCDF4.Dataset(path.absolute()) as file:

        def read(name: str, axis: int | None, start: int, stop: int) -> Any:
            variable = _raw(file[name])
            return variable[... if axis is None else along(axis, start, stop, variable.ndim)]

        yield read


@contextmanager
def created(source: Path, target: Path, remade: Mapping[str, Remade]) -> Iterator[dict[str, Any]]:
    if any(each.size and each.name != name for name, each in remade.items()):
        raise UsageError(f"{source} names its own splits, which cannot be cut again in netCDF")
    with (
        netCDF4.Dataset(source.absolute()) as old,
        netCDF4.Dataset(target.absolute(), "w", format=old.data_model) as new,
    ):
        if new.data_model.startswith("NETCDF3"):
            new.set_fill_off()  # Or else every cell is written twice.
        axes = [
            (old[name].get_dims()[each.axis], each)
            for name, each in remade.items()
            if each.axis is not None and each.size
        ]
        lengths = {dim: each.size for dim, each in axes if each.is_moved}
        pairs = dict(_define(old, new, remade, lengths))
        others = {name: pair for name, pair in pairs.items() if name not in remade}
        stuck = [each.name for dim, each in axes if lengths.get(dim, each.size) != each.size]
        stuck += [name for name, pair in others.items() if lengths.keys() & pair[0].get_dims()]
        if stuck:
            raise UsageError(f"{stuck[0]} in {source} shares its dimension with other samples")
        for pair in others.values():
            _copy_cells(*pair)
        yield {name: copy for name, (_, copy) in pairs.items()}


def _define(
    old: Any, new: Any, remade: Mapping[str, Remade], lengths: Mapping[Any, int]
) -> Iterator[tuple[str, tuple[Any, Any]]]:
    """Each variable by name, with its empty copy."""
    new.setncatts(old.__dict__)
    for name, dim in old.dimensions.items():
        new.createDimension(name, None if dim.isunlimited() else lengths.get(dim, len(dim)))
    for name, kind in old.cmptypes.items():
        new.createCompoundType(kind.dtype, name)
    for name, kind in old.vltypes.items():
        new.createVLType(kind.dtype, name)
    for name, kind in old.enumtypes.items():
        new.createEnumType(kind.dtype, name, kind.enum_dict)
    for key, variable in old.variables.items():
        name = f"{old.path}/{key}".lstrip("/")
        if name not in remade or remade[name].size:
            shape = [lengths.get(dim, len(dim)) for dim in variable.get_dims()]
            without = remade[name].without if name in remade else set()
            yield name, (_raw(variable), _raw(_create_like(variable, new, shape, without)))
    for name, group in old.groups.items():
        yield from _define(group, new.createGroup(name), remade, lengths)


def _create_like(old: Any, group: Any, shape: list[int], without: set[str]) -> Any:
    attrs = {key: value for key, value in old.__dict__.items() if key not in without}
    filters, chunks = old.filters() or {}, old.chunking()
    settings = {key: filters[key] for key in ("complevel", "shuffle", "fletcher32") if filters}
    if isinstance(chunks, list):
        settings["chunksizes"] = [max(1, min(pair)) for pair in zip(chunks, shape, strict=True)]
    copy = group.createVariable(
        old.name,
        str if old.dtype is str else _type_in(group, old.datatype),
        old.dimensions,
        compression=next((name for name in ("zlib", "zstd", "bzip2") if filters.get(name)), None),
        endian=old.endian(),
        fill_value=attrs.pop("_FillValue", None),
        **settings,
    )
    copy.setncatts(attrs)
    return copy


def _type_in(group: Any, kind: Any) -> Any:
    """The copy's own version of a type that the file defines."""
    if not hasattr(kind, "dtype") or group is None:
        return kind
    defined = group.cmptypes | group.vltypes | group.enumtypes
    return defined.get(kind.name) or _type_in(group.parent, kind)


def _raw(variable: Any) -> Any:
    variable.set_auto_maskandscale(False)
    variable.set_auto_chartostring(False)
    return variable


def _copy_cells(old: Any, new: Any) -> None:
    if not old.ndim:
        new[...] = old[...]
    elif old.size:
        step = max(1, BLOCK_BYTES // (8 * prod(old.shape[1:])))
        for start in range(0, len(old), step):
            place = slice(start, min(start + step, len(old)))
            new[place] = old[place]
