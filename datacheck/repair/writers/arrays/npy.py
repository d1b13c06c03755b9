""".npy files, and .npz archives, whose arrays are unpacked beside the copy while it is made."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from datacheck.arrays import Array
from datacheck.sources.formats.numpy_files.npy import Header


@dataclass(frozen=True)
class _Mapped:
    """Maps the file anew for each slice, so that its pages do not pile up in memory."""

    path: Path
    header: Header

    @classmethod
    def at(cls, path: Path) -> _Mapped:
        with path.open("rb") as stream:
            return cls(path, Header.read(stream, path.name))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.header.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.header.dtype

    def __getitem__(self, place: Any) -> Array:
        return np.array(self._map("r")[place])

    def __setitem__(self, place: Any, values: Array) -> None:
        self._map("r+")[place] = values

    def _map(self, mode: Any) -> Array:
        order: Any = "F" if self.header.fortran else "C"
        return np.memmap(self.path, self.dtype, mode, self.header.length, self.shape, order)
