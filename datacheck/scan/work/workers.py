"""Where a scan's work is done, and where its keys wait to be joined."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeVar

from datacheck.options import Options
from datacheck.scan.summary import Measure, Summary
from datacheck.scan.work.joins import Keyed, Rekey, deal, meet, partition_count
from datacheck.scan.work.store import Store
from datacheck.scan.work.threads import Stream, map_shards
from datacheck.sources.block import Block
from datacheck.sources.source import Shard

Key = TypeVar("Key")
Result = TypeVar("Result")
#: Told of newly read samples and of the newly finished share of the work, from any thread.
Progress = Callable[[int, float], None]


@dataclass(frozen=True)
class Held:
    """One shard's rows for one join."""

    start: int  #: the number of the shard's first sample
    rows: int
    handle: Any  #: which only the workers can read


@dataclass(frozen=True)
class Scanned:
    """One split."""

    summary: Summary
    sizes: list[int]  #: of its shards
    held: dict[str, list[Held]]  #: by join

    def note(self, size: int, handles: Mapping[str, tuple[int, Any]], start: int) -> None:
        self.sizes.append(size)
        for name, (rows, handle) in handles.items():
            self.held.setdefault(name, []).append(Held(start, rows, handle))


class Workers(Protocol):
    def scan(
        self,
        shards: Mapping[str, list[Shard]],
        empty: Summary,
        measures: Mapping[str, Measure],
        progress: Progress,
    ) -> dict[str, Scanned]: ...

    def map(
        self, work: Callable[[Key, Stream], Result], shards: Iterable[tuple[Key, Shard]]
    ) -> Iterator[tuple[Key, Result]]: ...

    def join(
        self, held: list[Held], reduce: Callable[[Keyed], Result], rekey: Rekey | None = None
    ) -> list[Result]: ...

    def close(self) -> None: ...


class Threads:
    """This machine's cores."""

    def __init__(self, options: Options) -> None:
        self._count = options.threads
        self._store = Store(options.memory_limit / 4)  # A join needs the rest to work in.

    def scan(
        self,
        shards: Mapping[str, list[Shard]],
        empty: Summary,
        measures: Mapping[str, Measure],
        progress: Progress,
    ) -> dict[str, Scanned]:
        found = {name: Scanned(empty.fresh(), [], {}) for name in shards}

        def summarise(split: str, stream: Stream) -> tuple[Summary, dict[str, tuple[int, Any]]]:
            summary = found[split].summary.fresh()
            for block in stream:
                summary.add(block, measures)
                progress(block.size if isinstance(block, Block) else 0, 0)
            keyed = summary.take_keyed().items()
            return summary, {name: (len(rows.keys), self._store.keep(rows)) for name, rows in keyed}

        work = [(name, shard) for name in shards for shard in shards[name]]
        for split, (summary, handles) in self.map(summarise, work):
            start = found[split].summary.size
            if found[split].sizes:
                found[split].summary.extend(summary)
            else:  # Merging into nothing would only copy every feature.
                found[split] = replace(found[split], summary=summary)
            found[split].note(summary.size, handles, start)
            progress(0, 1 / len(work))
        return found

    def map(
        self, work: Callable[[Key, Stream], Result], shards: Iterable[tuple[Key, Shard]]
    ) -> Iterator[tuple[Key, Result]]:
        return map_shards(work, shards, self._count)

    def join(
        self, held: list[Held], reduce: Callable[[Keyed], Result], rekey: Rekey | None = None
    ) -> list[Result]:
        count, starts = partition_count(sum(each.rows for each in held)), [e.start for e in held]
        if count == 1:
            return [meet(reduce, starts, *(deal(each.handle(), rekey, 1)[0] for each in held))]
        store = Store(self._store.room)

        def dealt(each: Held) -> list[Callable[[], Keyed]]:
            return [store.keep(piece) for piece in deal(each.handle(), rekey, count)]

        def met(*pieces: Callable[[], Keyed]) -> Result:
            return meet(reduce, starts, *(piece() for piece in pieces))

        with ThreadPoolExecutor(self._count) as pool:
            return list(pool.map(met, *pool.map(dealt, held)))

    def close(self) -> None:
        """The store goes with the last reference to it."""
