"""List the files under a path, with the split that their names give them."""

import glob
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from datacheck.errors import UsageError
from datacheck.sources.file import is_store
from datacheck.sources.splits import split_of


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
        return [Entry(file, split, parts[:-1], is_named=False) for parts, file in below]
    return [Entry(file, *_named_split(parts), is_named=False) for parts, file in below]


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
