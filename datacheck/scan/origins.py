"""From a sample's number back to its file and record."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from datacheck.arrays import Array
from datacheck.sources.source import Damage


class Run(NamedTuple):
    """The origin of one block."""

    files: tuple[str, ...]
    size: int
    records: Array | None = None


class Origins:
    def __init__(self, trail: Iterable[Run | Damage], records: Counter[str | None]) -> None:
        """`records` counts those already read from each file, and is advanced."""
        self.starts: list[int] = []  #: the first sample of each stretch of consecutive records
        self.files: list[str | None] = []
        self._first_records: list[int] = []
        sample = 0
        for step in trail:
            if isinstance(step, Damage):
                records[step.file] += step.records
                continue
            if step.records is not None:
                firsts = np.flatnonzero(np.diff(step.records, prepend=-2) != 1)
                self.starts += (sample + firsts).tolist()
                self.files += step.files * len(firsts)
                self._first_records += step.records[firsts].tolist()
                records[step.files[0]] = max(2, int(step.records[-1]) + 1)
                sample += step.size
                continue
            size = 1 if len(step.files) > 1 else step.size
            for file in step.files or (None,):
                self.starts.append(sample)
                self.files.append(file)
                self._first_records.append(records[file])
                records[file] += size
                sample += size
        self._records = records
        self._size = sample

    def locate(self, sample: int) -> tuple[str | None, int | None]:
        """The sample's file, and its record there unless it is the only one."""
        stretch = bisect_right(self.starts, sample) - 1
        file = self.files[stretch]
        record = self._first_records[stretch] + sample - self.starts[stretch]
        return file, None if file is None or self._records[file] == 1 else record

    def locate_all(self, samples: Array) -> tuple[Array, Array]:
        """Each sample's place in `files`, and its record in that file."""
        stretches = np.searchsorted(self.starts, samples, "right") - 1
        return stretches, samples + np.subtract(self._first_records, self.starts)[stretches]

    def file_starts(self) -> list[int]:
        pairs = zip(self.starts, self.files, [0, *self.files], strict=False)
        return [start for start, file, previous in pairs if file != previous]

    @property
    def file_count(self) -> int:
        return len(set(self.files) - {None})

    @property
    def is_one_per_file(self) -> bool:
        return self.file_count == self._size
