"""The compressions in which tables of text are saved."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any, cast

from datacheck.sources.file import File

SUFFIX = re.compile(r"\.(gz|bz2|xz|zip)$")
#: zipfile raises the last for a password or a method that it lacks.
ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError)

_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh\d1AY&SY",
    "xz": rb"\xfd7zXZ\0",
    "zip": rb"PK\x03\x04",
}
_MODULES: dict[str, Any] = {"gzip": gzip, "bzip2": bz2, "xz": lzma}


def compression_of(file: File) -> str | None:
    return next((name for name, mark in _SIGNATURES.items() if re.match(mark, file.head)), None)


def opened(path: Path, compression: str | None) -> IO[bytes]:
    if compression is None:
        return path.open("rb")
    if compression != "zip":
        return cast(IO[bytes], _MODULES[compression].open(path))
    with zipfile.ZipFile(path) as archive:  # An open member keeps the file open.
        names = [name for name in archive.namelist() if not re.search(r"^__MACOSX/|/$", name)]
        if len(names) != 1:
            raise OSError(f"the archive holds {len(names)} files, not one: unpack it")
        return archive.open(names[0])
