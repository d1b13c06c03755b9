"""Write chosen samples, in a chosen order, into files like those that they came from."""

from __future__ import annotations

import shutil
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from threading import Event

import numpy as np
import pyarrow as pa

from datacheck.arrays import Array
from datacheck.errors import UsageError
from datacheck.repair.inventory import Inventory
from datacheck.repair.patches import Patches
from datacheck.repair.sorting import Sorter
from datacheck.repair.writers.part import Copy, Part
from datacheck.repair.writers.rows import TABLES, Queue, take

#: Where a part's file goes, in one of the outputs.
Target = Callable[[str | None, Part, Path], Path]
#: An output, and a pool: the number of the first of some parts that exchange rows.
Key = tuple[str | None, int]


class Copier:
    """A file is copied whole if it can be, else streamed if it can be, else sorted on disk."""

    def __init__(
        self, inventory: Inventory, outputs: Mapping[str | None, Array], is_shuffled: bool
    ) -> None:
        """Each output lists its samples. One named None keeps the input's own splits.

        They are in the input's order, but for shuffled training samples in the first output.
        """
        self.inventory, self._names, self._stopped = inventory, list(outputs), Event()
        self._sides = np.full(inventory.bounds[-1], -1, np.int8)
        self._places = np.full(inventory.bounds[-1], -1)
        self._is_mixed = is_shuffled & (np.diff(inventory.bounds) > 1)
        self._is_mixed &= inventory.bounds[:-1] < inventory.scan.training.size
        self._pools = dict.fromkeys(outputs, np.arange(len(inventory.parts)))
        self._pools[self._names[0]] = self._pooled()
        self._counts: dict[str | None, Array] = {}
        for side, (name, members) in enumerate(outputs.items()):
            self._sides[members] = side
            self._place(name, members)
        self.notes = [self._shuffle_note()] if is_shuffled else []

    def copy(self, patches: Patches, target: Target, scratch: Path) -> None:
        self._patches, self._target = patches, target
        is_shared = np.count_nonzero(list(self._counts.values()), axis=0) > 1
        dealt = np.flatnonzero(self._is_mixed | is_shared).tolist()
        self._sorters = self._sorters_for(dealt, scratch)
        self._run([partial(self._deal, part) for part in dealt])
        runs = defaultdict(list)
        for name, counts in self._counts.items():
            for bundle in self.inventory.bundles:
                if counts[bundle].any():
                    runs[name, self._pools[name][bundle[0]]].append(bundle)
        self._run([partial(self._write, name, bundles) for (name, _), bundles in runs.items()])
        self.inventory.scan.dataset.require_unchanged()

    def _pooled(self) -> Array:
        pools, firsts = np.arange(len(self._is_mixed)), dict[Hashable, int]()
        for number in np.flatnonzero(self._is_mixed).tolist():
            part = self.inventory.parts[number]
            if (kind := part.kind) is not None:
                pools[number] = firsts.setdefault((type(part), kind), number)
        return pools

    def _shuffle_note(self) -> str:
        first = self._names[0]
        pools = self._pools[first][self._is_mixed & (self._counts[first] > 0)]
        if not len(pools):
            return (
                "did not shuffle, as each sample is stored apart: shuffle their names as you read"
            )
        if (count := len(set(pools.tolist()))) > 1:
            return f"shuffled training within each of {count:,} parts that cannot exchange rows"
        return "shuffled training" + (f" across its {len(pools):,} files" if len(pools) > 1 else "")

    def _place(self, name: str | None, members: Array) -> None:
        """Number each pool's samples from zero. Each part gets back as many as it gave."""
        owners = self.inventory.owners(members)
        self._counts[name] = np.bincount(owners, minlength=len(self.inventory.parts))
        pools = self._pools[name][owners]
        order, sizes = np.argsort(pools, kind="stable"), np.bincount(pools)
        self._places[members[order]] = np.arange(len(order)) - (sizes.cumsum() - sizes).repeat(
            sizes
        )

    def _sorters_for(self, dealt: list[int], scratch: Path) -> dict[Key, Sorter[pa.Table]]:
        decoded = max(split.sample_bytes for split in self.inventory.scan.splits.values())
        totals: dict[Key, Array] = defaultdict(lambda: np.zeros(2))
        for number in dealt:
            part = self.inventory.parts[number]
            stored = sum(file.stat().st_size for file in part.files) / part.size
            for name, counts in self._counts.items():
                if count := counts[number]:
                    totals[name, self._pools[name][number]] += count, count * max(stored, decoded)
        return {
            key: Sorter(TABLES, scratch / f"{key[0]}-{key[1]}-", int(size), total_bytes)
            for key, (size, total_bytes) in totals.items()
        }

    def _read(self, number: int) -> Iterator[tuple[slice, pa.Table]]:
        """A part's rows, mended, with their samples' numbers."""
        part = self.inventory.parts[number]
        at, stop = self.inventory.bounds[number : number + 2]
        for table in self._heeding(self._patches.applied(number, part.read())):
            if (at := at + len(table)) > stop:
                break
            yield slice(at - len(table), at), table
        if at != stop:
            self.inventory.scan.dataset.require_unchanged()
            raise UsageError(f"the records of {part.files[0]} cannot be matched with its samples")

    def _deal(self, number: int) -> None:
        for span, table in self._read(number):
            for side, name in enumerate(self._names):
                if self._counts[name][number]:
                    places = np.where(self._sides[span] == side, self._places[span], -1)
                    self._sorters[name, self._pools[name][number]].add(table, places)

    def _streamed(self, number: int) -> Iterator[pa.Table]:
        for span, table in self._read(number):
            if len(kept := np.flatnonzero(self._sides[span] >= 0)):
                yield table if len(kept) == len(table) else take(table, kept)

    def _write(self, name: str | None, bundles: list[list[int]]) -> None:
        queues: dict[Key, Queue] = {}
        for bundle in bundles:
            copies, is_whole = [], True
            for number in bundle:
                part, size = self.inventory.parts[number], int(self._counts[name][number])
                rows: Iterator[pa.Table] = self._streamed(number) if size else iter(())
                if (key := (name, self._pools[name][number])) in self._sorters:
                    rows = queues.setdefault(key, Queue(self._heeding(self._sorters[key]))).run(
                        size
                    )
                copies.append(Copy(part, size, rows, name))
                is_whole &= size == part.size and not (key in queues or number in self._patches)
            targets = {file: self._target(name, part, file) for file in part.files}
            for target in targets.values():
                target.parent.mkdir(parents=True, exist_ok=True)
            if is_whole and all(part.suffix(file) == file.suffix for file in targets):
                for file, target in targets.items():
                    shutil.copyfile(file, target)
            else:
                part.write(copies, targets.__getitem__)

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

        is_safe = all(part.is_thread_safe for part in self.inventory.parts)
        threads = self.inventory.scan.options.threads if is_safe else 1
        with ThreadPoolExecutor(threads) as pool:
            try:
                for worker in [pool.submit(work) for _ in range(threads)]:
                    worker.result()
            except BaseException:
                self._stopped.set()
                raise
