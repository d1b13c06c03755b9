"""The scan, with what a split also needs of each sample: its group and its time."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from datacheck.arrays import Array
from datacheck.checks import Skipped, time_gaps
from datacheck.errors import UsageError
from datacheck.options import Options
from datacheck.reports.progress import progress_on_terminal
from datacheck.scan.cells.feature import hashes_of
from datacheck.scan.plan import Plan
from datacheck.scan.runner import Scan
from datacheck.scan.work.threads import Stream, map_shards
from datacheck.sources.block import Block
from datacheck.sources.dataset import Dataset


@dataclass
class Survey:
    """Samples are numbered through all splits, in reading order."""

    scan: Scan

    @classmethod
    def of(cls, dataset: Dataset, options: Options) -> Survey:
        measures = {"times": time_gaps.measure} | ({"groups": _groups} if options.group else {})
        with progress_on_terminal() as progress:
            return cls(Scan.of(dataset, options, measures, progress))

    @property
    def size(self) -> int:
        return sum(split.size for split in self.scan.splits.values())

    @property
    def spans(self) -> dict[str, range]:
        return self.scan.spans

    @cached_property
    def groups(self) -> Array | None:
        """Hashes. Samples with no group share one."""
        return np.concatenate(self._measured("groups")) if self.scan.options.group else None

    @cached_property
    def times(self) -> Array | None:
        """Microseconds or plain numbers, and NaN for a sample that has none."""
        try:
            found = self._measured("times")
        except Skipped as problem:
            raise UsageError(f"cannot split by time: {problem}") from None
        times = np.concatenate([np.full(b, np.nan) if isinstance(b, int) else b[0] for b in found])
        if not np.isnan(times).all():
            return times
        if self.scan.options.time:
            raise UsageError(f"{self.scan.options.time} holds no times")
        return None

    @cached_property
    def twins(self) -> tuple[Array, Array]:
        """The samples that the audit takes for copies, and the first of each one's kind."""
        if not any(map(self.scan.plan.is_compared, self.scan.plan.traits)):
            return np.empty(0, np.int64), np.empty(0, np.int64)
        return self.scan.repeats.samples, self.scan.repeats.firsts

    def _measured(self, name: str) -> list[Array]:
        return [each for split in self.scan.splits.values() for each in split.measured(name)]


def visit_blocks(
    scan: Scan, visit: Callable[[str, range, Block], None], wanted: Array | None = None
) -> None:
    """Read again, on all cores, the blocks that hold a flagged sample, or all blocks.

    Each comes with its split and its samples' numbers.
    """

    def is_wanted(start: int, stop: int) -> bool:
        return wanted is None or bool(wanted[start:stop].any())

    def work(key: tuple[str, range], stream: Stream) -> None:
        split, span = key
        at = span.start
        for block in (each for each in stream if isinstance(each, Block)):
            if (at := at + block.size) > span.stop:
                break
            if is_wanted(at - block.size, at):
                visit(split, range(at - block.size, at), block)
        if at != span.stop:
            raise UsageError("the data changed while it was being read")

    shards, at = [], 0
    for name, split in scan.splits.items():
        for shard, size in split.shards:
            if is_wanted(at, at + size):
                shards.append(((name, range(at, at + size)), shard))
            at += size
    list(map_shards(work, shards, scan.options.threads))


def _groups(block: Block, plan: Plan) -> Array:
    column = block.columns.get(plan.options.group or "")
    return np.zeros(block.size, np.uint64) if column is None else hashes_of(column)
