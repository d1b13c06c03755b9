"""A split as xarray sees it: dimensions, coordinates and attributes, which blocks do not hold."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any

import numpy as np

from datacheck.arrays import Array
from datacheck.rules.cells import Cells
from datacheck.rules.declared import Field, Schema
from datacheck.sources.block import Block
from datacheck.sources.source import Source


def originals(sources: list[Source]) -> Iterator[Any]:
    """The xarray objects that were given, or the netCDF files, opened lazily."""
    import xarray as xr

    for source in sources:
        if isinstance(source.original, xr.DataArray):
            name = "x" if source.original.name is None else source.original.name
            yield source.original.to_dataset(name=name)
        elif isinstance(source.original, xr.Dataset):
            yield source.original
        elif source.format.startswith("netCDF"):
            for file in source.files:
                with xr.open_dataset(file.path, cache=False) as opened:
                    yield opened


def labelled(arrays: Mapping[str, Array], fields: Mapping[str, Field], schema: Schema) -> Any:
    """Plain arrays have no names for their axes, so they take the schema's."""
    import xarray as xr

    variables = {}
    for name, array in arrays.items():
        dims = (fields[name].says("dims") if name in fields else None) or schema.says("dims") or ()
        unnamed = ["dim_0", *(f"{name}_{axis}" for axis in range(1, array.ndim))]
        dims = dims if len(dims) == array.ndim else unnamed
        variables[name] = [dim or other for dim, other in zip(dims, unnamed, strict=True)], array
    return xr.Dataset(variables)


def dataset(
    block: Block, fields: Mapping[str, Field], schema: Schema, sources: list[Source]
) -> tuple[Any, str]:
    """The whole split, and the dimension that runs over its samples."""
    import xarray as xr

    parts = list(originals(sources))
    name, column = next(iter(block.columns.items()))
    if not parts or name not in parts[0]:
        arrays = {name: _array(Cells.of(block, name)) for name in block.columns}
        made = labelled(arrays, fields, schema)
        return made, made[name].dims[0]
    sizes = parts[0][name].sizes
    rests = {dim: tuple(sizes[other] for other in sizes if other != dim) for dim in sizes}
    dim = next((dim for dim, rest in rests.items() if rest == column.shape), "sample")
    if len(parts) == 1:
        return parts[0], dim
    whole = xr.concat(
        parts, dim, data_vars=list(block.columns), coords="different", compat="equals", join="outer"
    )
    return whole, dim


def _array(cells: Cells) -> Array:
    shape = (len(cells.column), *cells.column.shape)
    if None in shape:
        raise TypeError("xarray cannot hold samples of different shapes")
    return np.asarray(cells.full.to_numpy().reshape(shape))


def layout_of(schema: Schema, fields: Mapping[str, Field]) -> Any:
    """The schema without the rules about these features' values, which run apart."""
    native = deepcopy(schema.native)
    native.checks = []
    taken = {field.key for field in fields.values()}
    for key, part in [(None, native)] if schema.is_lone else (native.data_vars or {}).items():
        if part and (key is None or (getattr(part, "alias", None) or key) in taken):
            part.checks, part.nullable, part.dtype, part.coerce = [], True, None, False
    return native
