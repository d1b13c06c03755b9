"""Write chosen samples, in a chosen order, into files like those that they came from."""

from __future__ import annotations

import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from threading import Event

import numpy as np
import pyarrow as pa

from datacheck.arrays import Array
from datacheck.errors import UsageError
from datacheck.repair.patches import Patches
from datacheck.repair.placement import Output, Placement
from datacheck.repair.sorting import Sorter
from datacheck.repair.writers.part import Copy, Part
from datacheck.repair.writers.rows import TABLES, Queue, take

#: From an output, a file and its new name, to where its copy goes.
Target = Callable[[Output, Path, str], Path]
#: An output, and one of its pools.
Key = tuple[Output, int]


class Copier:
    """A file is copied whole if it can be, else streamed if it can be, else sorted on disk."""

    def __init__(self, placement: Placement, patches: Patches, target: Target) -> None:
        self._plan, self._patches, self._target = placement, patches, target
        self._inventory, self._stopped = placement.inventory, Event()
        self._sorters: dict[Key, Sorter[pa.Table]] = {}
        self._written: dict[Path, Path] = {}

    def copy(self, scratch: Path) -> dict[Path, Path]:
        """Returns each new file, with the one that it stands for."""
        is_shared = np.count_nonzero(list(self._plan.counts.values()), axis=0) > 1
        dealt = np.flatnonzero(self._plan.is_mixed | is_shared).tolist()
        self._sorters = self._sorters_for(dealt, scratch)
        self._run([partial(self._deal, part) for part in dealt])
        runs = defaultdict(list)
        for name, counts in self._plan.counts.items():
            for bundle in self._inventory.bundles:
                if counts[bundle].any():
                    runs[self._key(name, bundle[0])].append(bundle)
        self._run([partial(self._write, name, bundles) for (name, _), bundles in runs.items()])
        self._inventory.scan.dataset.require_unchanged()
        return self._written

    def _key(self, name: Output, part: int) -> Key:
        return name, int(self._plan.pools[name][part])

    def _sorters_for(self, dealt: list[int], scratch: Path) -> dict[Key, Sorter[pa.Table]]:
        decoded = max(split.sample_bytes for split in self._inventory.scan.splits.values())
        totals: dict[Key, Array] = defaultdict(lambda: np.zeros(2))
        for number in dealt:
            part = self._inventory.parts[number]
            stored = sum(file.stat().st_size for file in part.files) / part.size
            for name, counts in self._plan.counts.items():
                if count := counts[number]:
                    totals[self._key(name, number)] += count, count * max(stored, decoded)
        return {
            key: Sorter(TABLES, scratch / f"{key[0]}-{key[1]}-", int(size), total_bytes)
            for key, (size, total_bytes) in totals.items()
        }

    def _read(self, number: int) -> Iterator[tuple[slice, pa.Table]]:
        """A part's rows, mended, with their samples' numbers."""
        part = self._inventory.parts[number]
        at, stop = self._inventory.bounds[number : number + 2]
        for table in self._heeding(self._patches.applied(number, part.read())):
            if (at := at + len(table)) > stop:
                break
            yield slice(at - len(table), at), table
        if at != stop:
            self._inventory.scan.dataset.require_unchanged()
            raise UsageError(f"the records of {part.files[0]} cannot be matched with its samples")

    def _deal(self, number: int) -> None:
        for span, table in self._read(number):
            for side, name in enumerate(self._plan.outputs):
                if self._plan.counts[name][number]:
                    places = np.where(self._plan.sides[span] == side, self._plan.places[span], -1)
                    self._sorters[self._key(name, number)].add(table, places)

    def _streamed(self, number: int) -> Iterator[pa.Table]:
        for span, table in self._read(number):
            if len(kept := np.flatnonzero(self._plan.sides[span] >= 0)):
                yield table if len(kept) == len(table) else take(table, kept)

    def _write(self, name: Output, bundles: list[list[int]]) -> None:
        queues: dict[Key, Queue] = {}
        for bundle in bundles:
            copies, is_whole = [], True
            for number in bundle:
                part, size = self._inventory.parts[number], int(self._plan.counts[name][number])
                rows: Iterator[pa.Table] = self._streamed(number) if size else iter(())
                if (key := self._key(name, number)) in self._sorters:
                    rows = queues.setdefault(key, Queue(self._heeding(self._sorters[key]))).run(
                        size
                    )
                copies.append(Copy(part, size, rows, size != part.size or key in queues, name))
                is_whole &= not copies[-1].is_moved and number not in self._patches
            targets = {file: self._path(name, part, file) for file in part.files}
            for target in targets.values():
                target.parent.mkdir(parents=True, exist_ok=True)
            if is_whole and all(part.suffix(file) == file.suffix for file in targets):
                for file, target in targets.items():
                    shutil.copyfile(file, target)
            else:
                part.write(copies, targets.__getitem__)

    def _path(self, name: Output, part: Part, file: Path) -> Path:
        path = self._target(name, file, self._plan.name(name, part, file))
        if (other := self._written.setdefault(path, file)) != file:
            raise UsageError(f"the copies of {other} and {file} would have the same name")
        return path

    def _heeding(self, tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
        for table in tables:
            if self._stopped.is_set():
                raise CancelledError
            yield table

    def _run(self, tasks: list[Callable[[], None]]) -> None:
        """After a failure or Ctrl-C, every thread stops at its next table."""
        waiting = iter(tasks)

        def work() -> None:
            try:
                for task in waiting:
                    if not self._stopped.is_set():
                        task()
            except BaseException:
                if not self._stopped.is_set():
                    self._stopped.set()
                    raise

        is_safe = all(part.is_thread_safe for part in self._inventory.parts)
        threads = self._inventory.scan.options.threads if is_safe else 1
        with ThreadPoolExecutor(threads) as pool:
            try:
                for worker in [pool.submit(work) for _ in range(threads)]:
                    worker.result()
            except BaseException:
                self._stopped.set()
                raise
