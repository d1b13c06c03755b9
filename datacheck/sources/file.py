"""A file on its way to a reader, and how well a format matches it."""

import errno
import os
import stat
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path

HEAD_BYTES = 4096

#: A folder with one of these is a Zarr store.
STORE_MARKERS = ("zarr.json", ".zgroup", ".zarray")


@dataclass(frozen=True, slots=True)
class File:
    path: Path
    size: int
    modified: int  #: in nanoseconds
    folders: tuple[str, ...] = ()  #: between the split's own folder and the file
    kept_head: bytes | None = field(default=None, repr=False)
    is_store: bool = False  #: a folder that is read as one file

    @classmethod
    def at(cls, path: Path, folders: tuple[str, ...] = (), peek: bool = True) -> "File":
        status = path.stat()
        if stat.S_ISDIR(status.st_mode) and is_store(path):
            parts = [part.stat() for part in path.rglob("*") if part.is_file()]
            modified = max((part.st_mtime_ns for part in parts), default=0)
            return cls(path, sum(part.st_size for part in parts), modified, folders, b"", True)
        # Opening a pipe would wait for ever, and it could not be read twice.
        if not stat.S_ISREG(status.st_mode):
            raise OSError(errno.EINVAL, "it is not a plain file that can be read")
        head = _head_of(path) if peek else None
        return cls(path, status.st_size, status.st_mtime_ns, folders, head)

    @property
    def head(self) -> bytes:
        """The first HEAD_BYTES, as stored."""
        return _head_of(self.path) if self.kept_head is None else self.kept_head

    def has_changed(self) -> bool:
        try:
            if self.is_store:
                return File.at(self.path, self.folders) != self
            status = self.path.stat()
        except OSError:
            return True
        return (status.st_size, status.st_mtime_ns) != (self.size, self.modified)


def is_store(path: Path) -> bool:
    if any(os.path.exists(path / marker) for marker in STORE_MARKERS):  # noqa: PTH110 (no error)
        return True
    return path.suffix.lower() == ".zarr" and path.is_dir()


def _head_of(path: Path) -> bytes:
    with path.open("rb", buffering=0) as stream:
        return stream.read(HEAD_BYTES)


class Match(IntEnum):
    """A format's claim on a file. The strongest claim wins."""

    NONE = 0
    GUESS = 1  #: it could be, as any text could be CSV
    NAME = 2  #: only the extension says so: a damaged file is reported, never passed over
    CONTENT = 3  #: a signature
    DIALECT = 4  #: a special case of another format, as a radar frame is of GIF
