"""Hold rows for a later join: in memory up to a limit, and beyond it in a temporary file."""

import tempfile
import weakref
from collections.abc import Callable
from functools import cached_property, partial
from threading import Lock
from typing import IO

import numpy as np

from datacheck.errors import UsageError
from datacheck.scan.work.joins import Keyed


class Store:
    def __init__(self, limit: float) -> None:
        self.room = limit  #: bytes of memory left
        self._lock = Lock()

    def keep(self, rows: Keyed) -> Callable[[], Keyed]:
        """Returns the way to get them back."""
        arrays = rows.keys, rows.samples, rows.notes
        with self._lock:
            if (size := sum(array.nbytes for array in arrays)) <= self.room:
                self.room -= size
                return lambda: rows
            try:
                start = self._file.seek(0, 2)
                for array in arrays:
                    np.save(self._file, array)
            except OSError as error:
                folder = tempfile.gettempdir()
                raise UsageError(f"cannot spill to {folder}, set by TMPDIR: {error}") from None
        return partial(self._load, rows.size, start)

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def _load(self, size: int, start: int) -> Keyed:
        with self._lock:
            self._file.seek(start)
            return Keyed(size, *(np.load(self._file) for _ in range(3)))
