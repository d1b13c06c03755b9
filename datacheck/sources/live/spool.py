"""Arrays set aside in a temporary file that has no name, and so cannot be left behind."""

import tempfile
import weakref
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from threading import Lock

import numpy as np

from datacheck.arrays import Array
from datacheck.errors import UsageError
from datacheck.sources.block import Block

_ARRAYS = ("values", "offsets", "shapes", "mask", "missing")
NO_ROOM = "give steps to audit fewer batches, or set TMPDIR to a larger disk"


class Spool:
    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._lock = Lock()
        self.size = 0
        weakref.finalize(self, self._file.close)

    def keep(self, array: Array) -> Callable[[], Array]:
        """Returns a function that reads the array back, in any thread."""
        with self._lock:
            start = self._file.seek(self.size)
            try:
                self.size += self._file.write(_bytes_of(np.ascontiguousarray(array)))
                self._file.flush()
            except OSError as error:
                raise UsageError(f"the batches cannot be set aside ({error}): {NO_ROOM}") from None
        return partial(self._read, start, array.shape, array.dtype)

    def keep_block(self, block: Block) -> Callable[[], Block]:
        size, hollow, kept = block.size, {}, {}
        for name, column in block.columns.items():
            arrays = {key: getattr(column, key) for key in _ARRAYS}
            kept[name] = {key: self.keep(each) for key, each in arrays.items() if each is not None}
            hollow[name] = replace(column, **dict.fromkeys(_ARRAYS))  # type: ignore[arg-type]

        def read_back() -> Block:
            columns = {
                name: replace(column, **{key: read() for key, read in kept[name].items()})  # type: ignore[arg-type]
                for name, column in hollow.items()
            }
            return Block(columns, size)

        return read_back

    def _read(self, start: int, shape: tuple[int, ...], dtype: np.dtype[np.generic]) -> Array:
        array = np.empty(shape, dtype)
        with self._lock:
            self._file.seek(start)
            self._file.readinto(_bytes_of(array))
        return array


def _bytes_of(array: Array) -> memoryview:
    return array.reshape(-1).view(np.uint8).data
