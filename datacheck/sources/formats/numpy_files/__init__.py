"""NumPy's .npy and .npz files. No pickle is ever loaded."""

from datacheck.options import Options
from datacheck.sources.file import File, Match
from datacheck.sources.source import Source

NPY = b"\x93NUMPY"
ZIP = b"PK\x03\x04"


def match(file: File) -> Match:
    if file.head.startswith(NPY) or _first_member(file.head).endswith(b".npy"):
        return Match.CONTENT
    return Match.NAME if file.path.suffix.lower() in (".npy", ".npz") else Match.NONE


def read(files: list[File], options: Options) -> list[Source]:
    from datacheck.sources.formats.numpy_files import folder, npz

    def is_archive(file: File) -> bool:
        named = file.path.suffix.lower() == ".npz"
        return file.head.startswith(ZIP) or (named and not file.head.startswith(NPY))

    archives = [file for file in files if is_archive(file)]
    arrays = [file for file in files if not is_archive(file)]
    sources = folder.read(arrays, options) if arrays else []
    return sources + (npz.read(archives, options) if archives else [])


def _first_member(head: bytes) -> bytes:
    """The name in a zip file's first header."""
    return head[30 : 30 + int.from_bytes(head[26:28], "little")] if head.startswith(ZIP) else b""
