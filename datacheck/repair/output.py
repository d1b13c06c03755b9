"""The folder of a copy. It appears whole or not at all, and never in or over anything else."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path

from datacheck.errors import UsageError
from datacheck.scratch import scratch_folder


def absolute(path: str | Path) -> Path:
    """Without `..`, but with links as they are: their names are the data's."""
    return Path(os.path.normpath(Path(path).expanduser().absolute()))


def top_of(path: str) -> Path:
    """The file or folder, or the fixed start of a pattern."""
    top = absolute(path)
    while not top.exists() and glob.has_magic(str(top)):
        top = top.parent
    return top


def require_free(out: Path, paths: Iterable[str]) -> None:
    real = out.resolve()
    for path in paths:
        top = top_of(path)
        if real.is_relative_to(top.resolve()):
            pattern, below = absolute(path).relative_to(top), real.relative_to(top.resolve())
            if below.parts and all(map(fnmatch, below.parts, pattern.parts)):
                raise UsageError(f"{out} is inside {path}, and would be read as more of that data")
    if os.path.lexists(out) and (not out.is_dir() or any(out.iterdir())):
        raise UsageError(f"{out} exists, and is not overwritten")
    if os.path.ismount(real) or real == Path.cwd():
        raise UsageError(f"{out} is in use, so name a new folder inside it")


@contextmanager
def drafted(out: Path) -> Iterator[tuple[Path, Path]]:
    """A hidden folder that becomes `out` if all goes well, and another for scratch files."""
    real = out.resolve()
    try:
        home = next(parent for parent in real.parents if parent.exists())
        with scratch_folder(".datacheck-partial-", home) as hidden:
            draft, scratch = hidden / "copy", hidden / "scratch"
            draft.mkdir()
            scratch.mkdir()
            yield draft, scratch
            real.parent.mkdir(parents=True, exist_ok=True)
            if real.is_dir():
                real.rmdir()  # It fails if anything has come into the folder meanwhile.
            draft.rename(real)
    except (OSError, RuntimeError) as error:  # HDF5 and netCDF report a full disk as the latter.
        reason = os.strerror(number) if (number := getattr(error, "errno", 0) or 0) > 0 else error
        hint = " (is the disk full?)" if "HDF error" in str(error) else ""
        raise UsageError(f"{out} was not written: {reason}{hint}") from error
