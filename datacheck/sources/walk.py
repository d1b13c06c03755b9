"""List the files under a path, with the split that their names give them."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from datacheck.errors import UsageError
from datacheck.sources.file import is_store
from datacheck.sources.formats import images
from datacheck.sources.splits import split_of

Parts = tuple[str, ...]

_FEW_PICTURES = 8


@dataclass(frozen=True)
class Entry:
    path: str
    split: str | None
    folders: tuple[str, ...]  #: below the split's folder, or else below the path
    is_named: bool  #: the user gave this very file, so it is never passed over


def entries_under(path: str, passed_over: dict[str, str]) -> list[Entry]:
    """A file, a folder or a glob. Names count from the path's last fixed component down."""
    path = os.path.normpath(Path(path).expanduser())
    top = Path(path)
    if top.exists():
        files = list(_files_in(path, passed_over))
    else:
        matches = glob.glob(path, recursive=True)  # noqa: PTH207 (Path.glob takes hidden files too)
        files = list({file for match in matches for file in _files_in(match, passed_over)})
        if not matches:
            raise UsageError(f"no such file or folder: {path}")
        while glob.has_magic(str(top)):
            top = top.parent
    if not files:
        raise UsageError(f"there are no files in {path}")
    if top.is_file() or (files == [path] and is_store(top)):
        return [Entry(path, split_of(top.absolute().name)[0], (), is_named=True)]

    depth = len(top.parts)
    below = sorted((_parts(file)[depth:], file) for file in files)
    name = top.absolute().name
    # `test_run/` is a split only if nothing inside it says otherwise.
    if _is_split_word(name) or not any(_named_split(parts)[0] for parts, _ in below):
        split = split_of(name)[0]
        named = [(split, parts[:-1]) for parts, _ in below]
    else:
        named = [_named_split(parts) for parts, _ in below]
    files_below = [parts for parts, _ in below]
    folders, twins = _folders_side_by_side(files_below), _files_side_by_side(files_below)
    entries = []
    for (parts, file), outer in zip(below, named, strict=True):
        split, rest = folders.get(parts[:-1], outer)
        entries.append(Entry(file, twins.get(parts, split), rest, is_named=False))
    return entries


def _folders_side_by_side(files: list[Parts]) -> dict[Parts, tuple[str | None, Parts]]:
    """`train/` beside only `val/` are splits, even in `train/`. Among others it may be a class."""
    children: dict[Parts, set[str]] = defaultdict(set)
    steps = [(own, at) for own in {parts[:-1] for parts in files} for at in range(len(own))]
    for folders, depth in steps:
        children[folders[:depth]].add(folders[depth])
    tops = {
        top
        for top, names in children.items()
        if all(map(_is_split_word, names)) and len({split_of(name)[0] for name in names}) > 1
    }
    return {own: _folder_split(own[at:]) for own, at in steps if own[:at] in tops}


def _files_side_by_side(files: list[Parts]) -> dict[Parts, str]:
    """So are `train.csv` and `val.csv`. A lone name is not: exports have `val/train-0.parquet`."""
    twins: dict[tuple[Parts, str], dict[Parts, str]] = defaultdict(dict)
    # A picture's name identifies it, whatever words it has, and lists beside pictures are no data.
    others = [parts for parts in files if not parts[-1].lower().endswith(images.EXTENSIONS)]
    for parts in others if len(files) - len(others) < _FEW_PICTURES else ():
        split, rest = split_of(parts[-1])
        if split:
            twins[parts[:-1], re.sub(r"\d+", "", rest)][parts] = split
    several = (own for own in twins.values() if len(set(own.values())) > 1)
    return {parts: split for own in several for parts, split in own.items()}


def _parts(file: str) -> tuple[str, ...]:
    folder, name = os.path.split(file)
    return *_folder_parts(folder), name


@lru_cache(1024)
def _folder_parts(folder: str) -> tuple[str, ...]:
    return Path(folder).parts


def _named_split(parts: tuple[str, ...]) -> tuple[str | None, tuple[str, ...]]:
    split, folders = _folder_split(parts[:-1])
    return split or split_of(parts[-1])[0], folders


@cache
def _folder_split(folders: tuple[str, ...]) -> tuple[str | None, tuple[str, ...]]:
    named = [depth for depth, folder in enumerate(folders) if split_of(folder)[0]]
    if not named:
        return None, folders
    depth = next((depth for depth in named if _is_split_word(folders[depth])), named[0])
    return split_of(folders[depth])[0], folders[depth + 1 :]


def _is_split_word(name: str) -> bool:
    split, rest = split_of(name)
    return split is not None and not rest


def _files_in(
    path: str, passed_over: dict[str, str], above: tuple[Path, ...] = ()
) -> Iterator[str]:
    if not Path(path).is_dir() or is_store(Path(path)):
        yield path
        return
    real = Path(path).resolve()
    if real in above:
        return
    try:
        entries = list(os.scandir(path))
    except OSError:
        yield path  # Opening it will fail too, and that is reported as damage.
        return
    for entry in entries:
        found = os.path.normpath(entry.path)
        if entry.name.startswith(".") or entry.name in ("__MACOSX", "__pycache__"):
            passed_over[found] = "hidden"
        elif entry.is_dir():
            yield from _files_in(found, passed_over, (*above, real))
        else:
            yield found
