"""An .npz archive: .npy arrays in a zip file, each read once from start to end."""

import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, BinaryIO

import numpy as np

from datacheck.arrays import Array
from datacheck.options import Options
from datacheck.sources.file import File
from datacheck.sources.formats.grids.catalogue import (
    Catalogue,
    Stored,
    Unreadable,
    Variable,
    damage_from,
)
from datacheck.sources.formats.grids.flat import fill
from datacheck.sources.formats.grids.roles import LABEL
from datacheck.sources.formats.grids.survey import sources_of
from datacheck.sources.formats.numpy_files import sparse
from datacheck.sources.formats.numpy_files.cut_zip import CutZip
from datacheck.sources.formats.numpy_files.npy import Header
from datacheck.sources.source import Damage, Source
from datacheck.sources.splits import split_of

FORMAT = "NumPy (.npz)"
_UNNAMED = ", divided by the order of its arrays"
_NO_COPY = "splits without names cannot be copied: save them as x_train, y_train, x_test and y_test"
_CORRUPT = (zipfile.BadZipFile, zlib.error, EOFError)
_PIECE_BYTES = 1 << 20  # zipfile copies what it reads: small pieces stay in the processor's cache


def read(files: list[File], options: Options) -> list[Source]:
    stored = [Stored(str(file.path), file.size, partial(_open, str(file.path))) for file in files]
    sources = sources_of(stored, options, FORMAT)
    return [
        replace(each, no_copy=_NO_COPY) if _UNNAMED in each.format else each for each in sources
    ]


@contextmanager
def _open(path: str) -> Iterator[Catalogue]:
    with ExitStack() as stack:
        catalogue = Catalogue(FORMAT, first_axis=True, sequential=True)
        archive: zipfile.ZipFile | CutZip
        try:
            archive = stack.enter_context(zipfile.ZipFile(path))
        except zipfile.BadZipFile:
            archive = CutZip(path)
            problem = "it is cut short: the list of arrays at its end is missing"
            at = f"byte {Path(path).stat().st_size:,}"
            catalogue.damage.append(Damage(path, problem, at, records=0))
        for info in archive.infolist():
            name = info.filename.removesuffix(".npy")
            if name == info.filename or name.startswith("__MACOSX/"):
                catalogue.passed_over[info.filename] = "not arrays"
                continue
            try:
                member = Archived(archive, info, stack)
            except Unreadable as error:
                catalogue.damage.append(damage_from(error, path, records=0))
            else:
                catalogue.variables.append(member.header.variable(name, member.read, member.intact))
        if sparse.is_sparse(named := {each.name: each for each in catalogue.variables}):
            catalogue.format, catalogue.variables = sparse.FORMAT, [sparse.matrix(named)]
        if pairs := _unnamed_pairs(named):
            catalogue.format += _UNNAMED
            catalogue.variables = [replace(named[f"arr_{at}"], name=name) for at, name in pairs]
        catalogue.variables = _as_saved(catalogue.variables, path)
        yield catalogue


class Archived:
    def __init__(
        self, archive: zipfile.ZipFile | CutZip, info: zipfile.ZipInfo, stack: ExitStack
    ) -> None:
        self._info, self._stack = info, stack
        self._name = info.filename.removesuffix(".npy")
        self._next_row = 0
        self._unpacked: BinaryIO | None = None
        self._open = partial(archive.open, info)
        with self._reporting():
            self._stream: IO[bytes] = stack.enter_context(self._open())
            self.header = Header.read(self._stream, self._name)
        self.intact = self.header.intact(info.file_size)
        if self.header.end != info.file_size and not isinstance(archive, CutZip):
            raise Unreadable(f"{self._name} is not as long as its header says", info.header_offset)

    def read(self, axis: int, start: int, stop: int) -> Array:
        shape = self.header.shape
        with self._reporting():
            if self.header.fortran or axis or start != self._next_row:
                return self.header.read_from(self._unpack(), axis, start, stop)
            self._next_row = stop
            array = np.empty((stop - start, *shape[1:]) if shape else (), self.header.dtype)
            cells = array.reshape(-1).view(np.uint8) if array.nbytes else np.empty(0)
            for offset in range(0, len(cells), _PIECE_BYTES):
                fill(cells[offset : offset + _PIECE_BYTES], self._stream)
            return array

    def _unpack(self) -> BinaryIO:
        """Samples that are not stored one after another are read from a temporary copy."""
        if self._unpacked is None:
            self._unpacked = self._stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            with self._open() as stream:
                shutil.copyfileobj(stream, self._unpacked, _PIECE_BYTES)
            self._unpacked.flush()
        return self._unpacked

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except _CORRUPT as error:
            problem = "fails its checksum" if "CRC" in str(error) else "cannot be unpacked"
            raise Unreadable(f"{self._name} {problem}", self._info.header_offset) from error


def _as_saved(variables: list[Variable], path: str) -> list[Variable]:
    """Undo what `np.savez` does to an array given without a name, and to a masked one."""
    named = {variable.name: variable for variable in variables}
    if named.keys() == {"arr_0"}:
        words = re.findall("[A-Za-z]+", split_of(Path(path).stem)[1])
        return [replace(named["arr_0"], name="y" if any(map(LABEL.fullmatch, words)) else "x")]
    if named.keys() - {"fill_value"} == {"data", "mask"}:
        data, mask = named["data"], named["mask"]
        # Without `fill_value` the pair could be an image and its segmentation.
        if "fill_value" in named and mask.dtype == bool and mask.shape == data.shape:
            read = partial(_masked, data, mask)
            return [replace(data, read=read)]
    return variables


def _unnamed_pairs(named: dict[str, Variable]) -> list[tuple[int, str]]:
    """Names for `x, y, x2, y2` or `x, x2, y, y2`. The first pair is the training data."""
    splits = {4: ("train", "test"), 6: ("train", "val", "test")}.get(len(named), ())
    if not splits or named.keys() != {f"arr_{at}" for at in range(len(named))}:
        return []
    arrays = [named[f"arr_{at}"] for at in range(len(named))]
    if not all(each.shape for each in arrays):
        return []
    places = range(len(arrays))
    for xs, ys in ((places[::2], places[1::2]), (places[: len(splits)], places[len(splits) :])):
        pairs = [(arrays[x].shape, arrays[y].shape) for x, y in zip(xs, ys, strict=True)]
        if len({(x[1:], y[1:]) for x, y in pairs}) > 1:
            continue
        # Arrays that are all of one shape, or all of different lengths, are no pairs.
        is_in_step = all(x[0] == y[0] for x, y in pairs) and len({x[0] for x, _ in pairs}) > 1
        if is_in_step or len(pairs[0][0]) > len(pairs[0][1]):
            roles = {"x": xs, "y": ys}
            return [(roles[r][n], f"{r}_{split}") for n, split in enumerate(splits) for r in roles]
    return []


def _masked(data: Variable, mask: Variable, axis: int, start: int, stop: int) -> Array:
    return np.ma.array(data.read(axis, start, stop), mask=mask.read(axis, start, stop))
