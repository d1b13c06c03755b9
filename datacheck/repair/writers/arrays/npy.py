""".npy files, and .npz archives, whose arrays lie unpacked beside the copy while it is made."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from math import prod
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np
from isal import isal_zlib

from datacheck.arrays import Array
from datacheck.repair.writers.arrays.members import Remade
from datacheck.sources.block import BLOCK_BYTES
from datacheck.sources.file import File
from datacheck.sources.formats.numpy_files import NPY
from datacheck.sources.formats.numpy_files.npy import Header
from datacheck.sources.formats.numpy_files.npz import Archived

_PIECE_BYTES = 1 << 20


@contextmanager
def opened(path: Path) -> Iterator[Callable[..., Array]]:
    with ExitStack() as stack:
        stream = stack.enter_context(path.open("rb"))
        archive = None if _is_npy(path) else stack.enter_context(ZipFile(stream))
        header = None if archive else Header.read(stream, path.name)
        members: dict[str, Archived] = {}

        def read(name: str, axis: int | None, start: int, stop: int) -> Array:
            if archive and name not in members:
                members[name] = Archived(archive, archive.getinfo(f"{name}.npy"), stack)
            own = header or members[name].header
            span = (0, 0, (*own.shape, 1)[0]) if axis is None else (axis, start, stop)
            return members[name].read(*span) if archive else own.read_from(stream, *span)

        yield read


@contextmanager
def created(source: Path, target: Path, remade: Mapping[str, Remade]) -> Iterator[dict[str, Any]]:
    if not remade:
        shutil.copyfile(source, target)
        yield {}
    elif _is_npy(source):
        [(name, new)] = remade.items()
        with source.open("rb") as old, target.open("w+b") as stream:
            yield {name: _Draft(stream, Header.read(old, name), new)}
    else:
        with ZipFile(source) as archive, ExitStack() as stack:
            drafts = {}
            for name in (name for name in remade if remade[name].size):
                with archive.open(f"{name}.npy") as packed:
                    spool = stack.enter_context(TemporaryFile(dir=target.parent))
                    drafts[name] = _Draft(spool, Header.read(packed, name), remade[name])
            yield drafts
            _pack(archive, target, remade, drafts)


def _pack(
    archive: ZipFile, target: Path, remade: Mapping[str, Remade], drafts: Mapping[str, _Draft]
) -> None:
    with ZipFile(target, "w") as copy:
        for old in archive.infolist():
            name = old.filename.removesuffix(".npy")
            if name in remade and name not in drafts:
                continue
            new = ZipInfo(f"{remade[name].name}.npy" if name in drafts else old.filename)
            new.compress_type, new.external_attr = old.compress_type, old.external_attr
            cells = drafts[name].stream if name in drafts else archive.open(old)
            with cells, copy.open(new, "w", force_zip64=True) as packed:
                if (
                    new.compress_type == ZIP_DEFLATED
                ):  # zipfile has no public way to the faster one.
                    packed._compressor = isal_zlib.compressobj(wbits=-15)  # type: ignore[attr-defined]
                cells.seek(0)
                shutil.copyfileobj(cells, packed, _PIECE_BYTES)


def _is_npy(path: Path) -> bool:
    return File.at(path).head.startswith(NPY)


class _Draft:
    """An array whose samples are assigned in order."""

    def __init__(self, stream: IO[bytes], old: Header, new: Remade) -> None:
        shape, descr = new.shape(old.shape), np.lib.format.dtype_to_descr(old.dtype)
        described = {"descr": descr, "fortran_order": old.fortran, "shape": shape}
        # NumPy's own functions refuse field names that are not Latin-1, which escapes can spell.
        text = ascii(described).encode()
        version = 1 if len(text) < 65_000 else 2
        text += b" " * (-(len(NPY) + 3 + 2 * version + len(text)) % 64) + b"\n"
        stream.write(NPY + bytes([version, 0]) + len(text).to_bytes(2 * version, "little") + text)
        self.stream, self._header = stream, replace(old, shape=shape, length=stream.tell())
        self._is_appended = new.axis is None or new.axis == (len(shape) - 1) * old.fortran
        if not self._is_appended:
            # On a full disk, a write to a mapped hole would kill the process.
            size = prod(shape) * old.dtype.itemsize
            stream.writelines(bytes(min(BLOCK_BYTES, n)) for n in range(size, 0, -BLOCK_BYTES))
            stream.flush()

    def __setitem__(self, place: Any, values: Array) -> None:
        header = self._header
        order: Any = "F" if header.fortran else "C"
        if self._is_appended:
            self.stream.write(np.asarray(values, header.dtype).ravel(order).view(np.uint8).data)
        else:  # Mapped anew each time, so that its pages do not pile up in memory.
            cells = np.memmap(self.stream, header.dtype, "r+", header.length, header.shape, order)
            cells[place] = values
