"""One split after the scan: what the checks read, and their way back to the data."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np

from datacheck.arrays import Array
from datacheck.errors import UsageError
from datacheck.scan.origins import Origins
from datacheck.scan.summary import Samples
from datacheck.scan.work.joins import Keyed, Rekey
from datacheck.scan.work.threads import Stream
from datacheck.scan.work.workers import Held, Scanned, Workers
from datacheck.sources.block import Block
from datacheck.sources.source import Damage, Shard

Result = TypeVar("Result")


class Split:
    def __init__(
        self,
        name: str,
        scanned: Scanned,
        shards: list[Shard],
        records: Counter[Any],
        workers: Workers,
        start: int = 0,
    ) -> None:
        """`records` is as for `Origins`, and `start` counts the samples of the earlier splits."""
        summary = scanned.summary
        self.name = name
        self.size = summary.size
        self.span = range(start, start + self.size)  #: its samples, numbered through all splits
        self.features = summary.features
        self.reference = summary.reference
        self.sample_bytes = summary.stored_bytes / max(1, self.size)
        self.samples = Samples.concat(summary.samples)
        self.origins = Origins(summary.trail, records)
        self.damage = [step for step in summary.trail if isinstance(step, Damage)]
        self._measured = summary.measured
        self.shards = list(zip(shards, scanned.sizes, strict=True))
        self.held = scanned.held
        self.workers = workers
        for feature in self.features.values():
            feature.pad_to(self.size)

    @property
    def digest(self) -> str:
        """Changes when any audited value does, or the order of the samples."""
        return hashlib.sha256(self.samples.everything.astype("<u8", copy=False).data).hexdigest()[
            :32
        ]

    def own(self, samples: Array) -> Array:
        """Of samples numbered through all splits, this split's, by their numbers in it."""
        return np.asarray(samples[within(samples, self.span)] - self.span.start)

    def measured(self, check: str) -> list[Any]:
        """What the check's own `measure` gave for each block."""
        results = self._measured.get(check, [])
        for result in results:
            if isinstance(result, Exception):
                raise result
        return results

    def revisit(
        self, look: Callable[[Block, Array], Result], samples: Array | None = None
    ) -> Iterator[tuple[int, Result]]:
        """Read again the blocks that hold these ascending samples, or all blocks.

        `look` gets each block with the samples' places in it. Its results come in order, each
        with the number of the block's first sample.
        """

        def places_in(start: int, size: int) -> Array:
            if samples is None:
                return np.arange(size)
            return samples[slice(*samples.searchsorted([start, start + size]))] - start

        def work(span: range, stream: Stream) -> list[tuple[int, Result]]:
            results, at = [], span.start
            end = span.stop if samples is None else span.start + places_in(at, len(span))[-1] + 1
            for block in stream:
                if isinstance(block, Block):
                    if len(places := places_in(at, block.size)):
                        results.append((at, look(block, places)))
                    if (at := at + block.size) >= end:
                        return results
            raise UsageError(f"the data of {name} changed while it was being audited")

        name, ends = self.name, accumulate(size for _, size in self.shards)
        wanted = [
            (range(end - size, end), shard)
            for (shard, size), end in zip(self.shards, ends, strict=True)
            if size and (samples is None or len(places_in(end - size, size)))
        ]
        for _, results in self.workers.map(work, wanted):
            yield from results

    def fetch(self, sample: int, feature: str) -> Array:
        """One sample's value, with its mask."""
        [(_, value)] = self.revisit(
            lambda block, places: block.columns[feature].sample(places[0]), np.array([sample])
        )
        return value


def within(samples: Array, span: range) -> Array:
    return np.asarray((samples >= span.start) & (samples < span.stop))


def revisit(
    splits: Iterable[Split], look: Callable[[Block, Array], Result], samples: Array | None = None
) -> Iterator[tuple[int, Result]]:
    """As `Split.revisit`, with samples numbered through all splits."""
    for split in splits:
        for at, result in split.revisit(look, None if samples is None else split.own(samples)):
            yield split.span.start + at, result


def join(
    splits: list[Split], name: str, reduce: Callable[[Keyed], Result], rekey: Rekey | None = None
) -> list[Result]:
    """Join the rows held under this name, with samples numbered through all splits.

    `reduce` gets the rows of one partition of the keys, maybe in another process.
    """
    held: list[Held] = []
    for split in splits:
        split.measured(name)  # Raises what the check's `measure` raised.
        start = split.span.start
        held += [replace(each, start=start + each.start) for each in split.held.get(name, ())]
    return splits[0].workers.join(held, reduce, rekey)
