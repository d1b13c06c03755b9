"""HDF5, with its groups, links, attributes, dimension scales, chunks and filters kept."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

from datacheck.repair.writers.arrays.members import Remade
from datacheck.sources.formats.grids.catalogue import along

#: They point into the old file, and are made again by attaching the scales.
_SCALE_LINKS = ("DIMENSION_LIST", "REFERENCE_LIST")
#: Holds the chunks that one block leaves unfinished, so that each is compressed once.
_CACHE_BYTES = 32 << 20


@contextmanager
def opened(path: Path) -> Iterator[Callable[..., Any]]:
    with path.open("rb") as stream, h5py.File(stream, rdcc_nbytes=_CACHE_BYTES) as file:
        datasets: dict[str, h5py.Dataset] = {}  # Each has its cache only while it is open.

        def read(name: str, axis: int | None, start: int, stop: int) -> Any:
            dataset = datasets.setdefault(name, file[name])
            return dataset[... if axis is None else along(axis, start, stop, dataset.ndim)]

        yield read


@contextmanager
def created(source: Path, target: Path, remade: Mapping[str, Remade]) -> Iterator[dict[str, Any]]:
    with (
        source.open("rb") as stream,
        h5py.File(stream) as old,
        h5py.File(target, "w", userblock_size=old.userblock_size, rdcc_nbytes=_CACHE_BYTES) as new,
    ):
        places: dict[Any, str] = {old["/"].id: "/"}
        _copy_group(old, new, "", remade, places)
        for identity, name in places.items():
            _copy_attributes(old[h5py.h5i.get_name(identity)], new[name], places)
        for each in (each for each in remade.values() if each.size):
            for key in each.without:
                del new[each.name].attrs[key]
        yield {name: new[each.name] for name, each in remade.items() if each.size}
        user_block = old.userblock_size
    with source.open("rb") as stream, target.open("r+b") as copy:
        copy.write(stream.read(user_block))


def _copy_group(
    group: h5py.Group,
    new: h5py.File,
    prefix: str,
    remade: Mapping[str, Remade],
    places: dict[Any, str],
) -> None:
    """`places` notes each object's name in the copy."""
    for key in group:
        name, link = f"{prefix}{key}", group.get(key, getlink=True)
        if not isinstance(link, h5py.HardLink):
            new[name] = link
        elif name in remade:
            if remade[name].size:
                _create_like(group[key], new, remade[name])
                places[group[key].id] = remade[name].name
        elif (member := group[key]).id in places:
            new[name] = new[places[member.id]]
        elif isinstance(member, h5py.Group):
            inner = {old: each for old, each in remade.items() if old.startswith(f"{name}/")}
            kept = [each.name.split("/") for each in inner.values() if each.size]
            if inner and not kept:
                continue
            # A group that names a split moves with its arrays.
            places[member.id] = "/".join(kept[0][: name.count("/") + 1]) if kept else name
            new.require_group(places[member.id])
            _copy_group(member, new, f"{name}/", inner, places)
        else:
            places[member.id] = f"{places[group['.'].id]}/{key}".lstrip("/")
            new.copy(member, places[member.id], without_attrs=True)


def _create_like(old: h5py.Dataset, new: h5py.File, remade: Remade) -> None:
    shape, settings = remade.shape(old.shape), old.id.get_create_plist()
    limits = [
        h5py.h5s.UNLIMITED if most is None else n
        for most, n in zip(old.maxshape, shape, strict=True)
    ]
    if old.chunks:
        settings.set_chunk(tuple(map(min, old.chunks, shape)))
    space = h5py.h5s.create_simple(shape, tuple(limits)) if shape else old.id.get_space()
    new[remade.name] = h5py.Dataset(
        h5py.h5d.create(new.id, None, old.id.get_type().copy(), space, settings)
    )


def _copy_attributes(old: Any, new: Any, places: Mapping[Any, str]) -> None:
    for key in old.attrs:
        if key not in _SCALE_LINKS:
            value, stored = old.attrs[key], old.attrs.get_id(key)
            if isinstance(value, h5py.Reference):
                value = new.file[places[old.file[value].id]].ref
            if key in ("CLASS", "NAME") and old.attrs.get("CLASS") == b"DIMENSION_SCALE":
                new.make_scale(old.attrs.get("NAME", b"").decode())
            else:
                new.attrs.create(key, value, dtype=stored.dtype)
    if "DIMENSION_LIST" in old.attrs:
        for old_dim, new_dim in zip(old.dims, new.dims, strict=True):
            for scale in (scale for scale in old_dim.values() if scale.id in places):
                new_dim.attach_scale(new.file[places[scale.id]])
