"""Make sense of a split's .npy files: as features, as runs of samples, or as single samples."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from datacheck.options import Options
from datacheck.sources.file import File
from datacheck.sources.formats.grids.catalogue import (
    Catalogue,
    Stored,
    Unreadable,
    Variable,
    damage_from,
)
from datacheck.sources.formats.grids.precedent import Precedent
from datacheck.sources.formats.grids.roles import INPUTS, LABEL
from datacheck.sources.formats.grids.sample_axis import PER_FILE
from datacheck.sources.formats.grids.survey import PART, open_to_precedent, sources_like
from datacheck.sources.formats.numpy_files import npy
from datacheck.sources.source import Damage, Source
from datacheck.sources.splits import index_names, split_of

FORMAT = "NumPy (.npy)"

_ROLE = re.compile(
    rf"{INPUTS.pattern}|{LABEL.pattern}|imgs?|masks?|segs?|gt|annotations?|outputs?", re.I
)
_NUMBER = re.compile(r"\d+")
_MOST_FEATURES = 16

Paths = dict[str, str]  # by feature


def read(files: list[File], options: Options) -> list[Source]:
    return open_to_precedent(partial(_read, files, options))


def _read(files: list[File], options: Options, precedent: Precedent | None) -> list[Source]:
    stems = {file.path.stem: str(file.path) for file in files}
    indices = {name: stems[name] for name in index_names(stems) if len(stems) == len(files)}
    indices = indices if len(indices) < len(files) else {}
    files = [file for file in files if file.path.stem not in indices]
    sizes = {str(file.path): file.size for file in files}
    sets = _paired(files) or _side_by_side(files)
    if precedent and precedent.names <= {"x", "label"} and sets and "x" not in sets[0]:
        sets = None
    classes: dict[str, str] = {}
    if not sets:
        sets = [{"x": path} for path in sizes]
        classes = _classes(files, expected=precedent is not None and "label" in precedent.names)
    if classes and not options.sample_dim and not PART.search(files[0].path.stem):
        options = replace(options, sample_dim=PER_FILE)
    features = {name for paths in sets for name in paths}
    stored = []
    for paths in sets:
        main = max(paths.values(), key=sizes.__getitem__)
        label = classes.get(main) if options.sample_dim == PER_FILE else None
        absent = sorted(features - paths.keys())
        stored.append(Stored(main, sizes[main], partial(_open, paths | indices, label, absent)))
    return sources_like(stored, options, FORMAT, precedent)


def _paired(files: list[File]) -> list[Paths] | None:
    """`x_0.npy` goes with `y_0.npy`, and `images/cat.npy` with `masks/cat.npy`."""
    sets: dict[tuple[str, ...], Paths] = {}
    for file in files:
        stem = split_of(file.path.stem)[1]
        if folder := next(filter(_ROLE.fullmatch, reversed(file.folders)), None):
            feature = folder
            key = (*(name for name in file.folders if name != folder), _without_roles(stem))
        else:
            words = re.split(r"[\W_]+|(?<=[A-Za-z])(?=\d)", stem)
            feature = next(filter(_ROLE.fullmatch, reversed(words)), "")
            key = (*file.folders, _without_roles(stem))
        paths = sets.setdefault(key, {})
        if feature in paths:
            return None
        paths[feature] = str(file.path)
    features = {name for paths in sets.values() for name in paths}
    complete = sum(len(paths) == len(features) for paths in sets.values())
    if len(features) < 2 or complete * 2 < len(sets):
        return None
    if "" in features and ("x" in features or len(sets) == 1):
        return None
    return [{name or "x": path for name, path in paths.items()} for paths in sets.values()]


def _without_roles(stem: str) -> str:
    words = re.split(r"[\W_]+|(?<=[A-Za-z])(?=\d)", stem)
    return "_".join(word for word in words if word and not _ROLE.fullmatch(word))


def _side_by_side(files: list[File]) -> list[Paths] | None:
    """A few files with names of their own are features, in each folder that has them all."""
    by_folder: dict[tuple[str, ...], Paths] = {}
    for file in files:
        paths = by_folder.setdefault(file.folders, {})
        name = split_of(file.path.stem)[1] or "x"
        if name in paths or len(paths) == _MOST_FEATURES:
            return None
        paths[name] = str(file.path)
    first, *others = by_folder.values()
    if len({_NUMBER.sub("", name) for name in first}) < 2:
        return None
    if any(paths.keys() != first.keys() for paths in others):
        return None
    # `cat.npy` and `dog.npy` differ only in length: they are runs of one feature.
    headers = list(filter(None, map(_header, first.values())))
    alike = len({(header.shape[1:], header.dtype) for header in headers}) == 1
    lengths = {header.shape[:1] for header in headers}
    if alike and len(lengths) > 1 and not any(map(_ROLE.fullmatch, first)):
        return None
    return list(by_folder.values())


def _classes(files: list[File], expected: bool) -> dict[str, str]:
    """Each file's class, if they all lie in class folders."""
    folders = {file.folders for file in files}
    are_too_few = not expected and (len(folders) < 2 or len(files) == len(folders))
    if are_too_few or {len(path) for path in folders} != {1}:
        return {}
    if any("=" in name or PART.search(name) for (name,) in folders):
        return {}
    return {str(file.path): file.folders[0] for file in files}


def _header(path: str) -> npy.Header | None:
    with suppress(Unreadable, OSError), Path(path).open("rb") as stream:
        return npy.Header.read(stream, path)
    return None


@contextmanager
def _open(paths: Paths, label: str | None, absent: list[str]) -> Iterator[Catalogue]:
    catalogue = Catalogue(FORMAT, first_axis=True)
    with ExitStack() as stack:
        for name, path in paths.items():
            try:
                npy.add_to(catalogue, name, stack.enter_context(Path(path).open("rb")))
            except (Unreadable, OSError) as error:
                catalogue.damage.append(damage_from(error, path, records=int(len(paths) == 1)))
        if absent:
            problem = f"it has no matching file of {' or '.join(absent)}"
            catalogue.damage.append(Damage(next(iter(paths.values())), problem))
            catalogue.variables.clear()
        if label is not None:
            text = np.array(label)
            catalogue.variables.append(Variable("label", (), (), text.dtype, lambda *_: text))
        yield catalogue
