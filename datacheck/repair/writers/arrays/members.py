"""The arrays that hold a table's samples: its features, and times and flags that go with them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile

import numpy as np

from datacheck.sources.formats.grids.catalogue import Catalogue, Variable, is_unnamed
from datacheck.sources.formats.grids.layout import Table
from datacheck.sources.splits import split_of

#: Stands for the feature of the mask that `np.savez` keeps beside a masked array's data.
MASK = "\0mask"


class Remade(NamedTuple):
    """An array whose cells are written anew."""

    name: str  #: in the copy
    axis: int | None
    size: int  #: in samples. With none, the array is left out
    is_moved: bool  #: samples were dropped or reordered
    without: set[str]  #: attributes

    def shape(self, old: Sequence[int]) -> tuple[int, ...]:
        return tuple(self.size if at == self.axis else length for at, length in enumerate(old))


@dataclass
class Member:
    file: Path
    name: str  #: in the file
    feature: str | None
    axis: int | None  #: None if the whole array is one sample
    attrs: dict[str, Any]
    dtype: np.dtype[Any]
    shape: tuple[int, ...]  #: of a sample
    retired: set[str] = field(default_factory=set)  #: attributes that the copy is not to have

    @property
    def kind(self) -> Hashable:
        """Rows of equal kinds mean the same."""
        attrs = {
            key: self.attrs[key] for key in self.attrs.keys() - {"DIMENSION_LIST", *self.retired}
        }
        return self.feature or self.name, self.dtype, self.shape, repr(sorted(attrs.items()))


def members_of(
    table: Table, tables: Sequence[Table], catalogue: Catalogue, file: Path
) -> list[Member]:
    features = {variable: name for name, variable in table.features.items()}
    axes = {variable: table.axes[name] for variable, name in features.items()}
    taken = {variable for each in tables for variable in each.features.values()}
    for variable in (*catalogue.variables, *catalogue.repeated):
        if variable not in taken and (axis := _axis(variable, table, len(tables) > 1)) is not None:
            axes[variable] = axis
    members = [
        Member(
            Path(variable.file or file),
            variable.name,
            features.get(variable),
            axis,
            dict(variable.attrs),
            variable.dtype,
            tuple(length for at, length in enumerate(variable.shape) if at != axis),
        )
        for variable, axis in axes.items()
        # A fixed field stays as it is, and a class folder's label is in no file.
        if (axis is not None or table.size == 1)
        and (variable.file or ".npy" not in catalogue.format)
    ]
    if ".npz" not in catalogue.format:
        return members
    runs = groupby(members, lambda member: member.file)
    return [each for path, own in runs for each in _as_archived([*own], path)]


def _as_archived(members: list[Member], file: Path) -> list[Member]:
    """The reader renames a lone `arr_0`, and joins a masked array's data and mask."""
    with ZipFile(file) as archive:
        names = {name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")}
    if names == {"arr_0"}:
        return [replace(members[0], name="arr_0")]
    if names == {"data", "mask", "fill_value"} and len(members) == 1:
        return [*members, replace(members[0], name="mask", feature=MASK, dtype=np.dtype(bool))]
    return members


def _axis(variable: Variable, table: Table, has_neighbours: bool) -> int | None:
    """The axis along which an array that is no feature runs with the samples, if any."""
    main, axis = max(
        ((table.features[name], axis) for name, axis in table.axes.items()),
        key=lambda pair: (pair[1] is not None, pair[0].size),
    )
    if axis is None or (has_neighbours and _home(variable) != _home(main)):
        return None
    dim = main.dims[axis]
    if not is_unnamed(dim) and dim in variable.dims:
        return variable.dims.index(dim)
    if variable.shape[:1] != (table.size,) or not is_unnamed(variable.dims[0]):
        return None
    # As long as another of the axes too, it is more likely a latitude than a time.
    return 0 if variable is table.clock or main.shape.count(table.size) == 1 else None


def _home(variable: Variable) -> tuple[str, str | None]:
    return variable.name.rpartition("/")[0], split_of(variable.name)[0]
