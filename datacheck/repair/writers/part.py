"""What every writer supplies."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from datacheck.arrays import Array
from datacheck.errors import UsageError
from datacheck.sources.block import Column


class Patch(NamedTuple):
    """New values of one feature."""

    feature: str
    rows: Array
    column: Column  #: a sample for each row; its mask flags the cells that changed

    def values(self) -> list[Any]:
        """Each sample as a string, or as an array or scalar of its own shape."""
        column = self.column
        if column.offsets is None:
            return list(column.values)
        samples = [np.ma.getdata(column.sample(index)) for index in range(len(column))]
        return [each.tobytes().decode() for each in samples] if column.is_text else samples


class Copy(NamedTuple):
    """What is to stand in a part's place."""

    part: Part
    size: int
    rows: Iterator[pa.Table]
    is_moved: bool  #: the rows are not all of the part's own in their old order
    split: str | None  #: the new split that it is in, when the data is being split


@dataclass(eq=False)
class Part(ABC):
    """A run of samples in one place: nearly always, a file."""

    files: tuple[Path, ...]
    size: int

    @property
    def kind(self) -> Hashable:
        """Parts of one kind can exchange rows. None keeps a part's rows to itself."""
        return None

    @property
    def names_split(self) -> bool:
        """Whether the file itself says which split the part is, and may hold the others."""
        return False

    @property
    def is_thread_safe(self) -> bool:
        return True

    def suffix(self, file: Path) -> str:
        """Of the copy. It differs only if the format does."""
        return file.suffix

    @abstractmethod
    def read(self) -> Iterator[pa.Table]:
        """A row for each sample, in the order of the scan."""

    def expect(self, patch: Patch) -> None:  # noqa: B027
        """Told of each patch before any rows are read or written."""

    @abstractmethod
    def patched(self, rows: pa.Table, patches: Sequence[Patch]) -> pa.Table: ...

    @abstractmethod
    def write(self, copies: Sequence[Copy], target: Callable[[Path], Path]) -> None:
        """Write the files, given a copy for each of the parts that share them."""

    def cannot_mend(self, feature: str, why: str) -> UsageError:
        return UsageError(f"{feature} cannot be mended in {self.files[0]}: {why}")


class Records(Part):
    """A file that is a series of byte strings."""

    @abstractmethod
    def mended(self, record: bytes, values: dict[str, Any]) -> bytes: ...

    def patched(self, rows: pa.Table, patches: Sequence[Patch]) -> pa.Table:
        changes: dict[int, dict[str, Any]] = {}
        for patch in patches:
            for row, value in zip(patch.rows.tolist(), patch.values(), strict=True):
                changes.setdefault(row, {})[patch.feature] = value
        old = rows[0].take(list(changes)).to_pylist()
        new = pa.array(map(self.mended, old, changes.values()), pa.large_binary())
        return pa.table({"record": replaced(rows[0], np.array(list(changes)), new)})


def replaced(old: pa.ChunkedArray, rows: Array, new: pa.Array) -> pa.ChunkedArray:
    order = np.arange(len(old))
    order[rows] = len(old) + np.arange(len(rows))
    return pa.chunked_array([*old.chunks, new], old.type).take(order)


def byte_strings(data: Any, bounds: Array) -> pa.Array:
    """A view of the bytes between each pair of bounds."""
    buffers = [None, pa.py_buffer(np.ascontiguousarray(bounds, np.int64)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_binary(), len(bounds) - 1, buffers)


def joined(strings: pa.ChunkedArray) -> memoryview:
    array = strings.chunk(0) if strings.num_chunks == 1 else strings.combine_chunks()
    bounds = np.frombuffer(array.buffers()[1], np.int64)[array.offset :]
    return memoryview(array.buffers()[2])[bounds[0] : bounds[len(array)]].cast("B")


def save(path: Path, pieces: Iterable[bytes | memoryview], compression: str | None = None) -> None:
    from isal import isal_zlib

    from datacheck.sources.formats.tfrecord.signature import WINDOW_BITS

    with path.open("wb") as stream:
        if compression is None:
            stream.writelines(pieces)
        else:
            deflater = isal_zlib.compressobj(wbits=WINDOW_BITS[compression])
            stream.writelines(map(deflater.compress, pieces))
            stream.write(deflater.flush())
