"""A Dask cluster as the workers: summaries merge in a tree, and keys never leave it."""

from __future__ import annotations

import logging
import pickle
import sys
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from operator import getitem
from pathlib import Path
from typing import Any, TypeVar

from datacheck import __version__
from datacheck.errors import UsageError
from datacheck.scan.summary import Measure, Summary
from datacheck.scan.work.joins import Keyed, Rekey, deal, meet, partition_count
from datacheck.scan.work.threads import Stream
from datacheck.scan.work.workers import Held, Progress, Scanned
from datacheck.sources.dataset import Dataset
from datacheck.sources.live.code import is_users
from datacheck.sources.source import Shard, read_shard

Key = TypeVar("Key")
Result = TypeVar("Result")
_PATIENCE = 10  #: seconds, for the scheduler and for its first worker
_BRANCHES = 8


def require_files(dataset: Dataset) -> None:
    for name, sources in dataset.splits.items():
        if not all(source.files for source in sources):
            what = "a live loader" if dataset.loader(name) else "in this process's memory"
            raise UsageError(f"a scheduler needs files that its workers can read: {name} is {what}")


class Cluster:
    def __init__(self, address: str, dataset: Dataset) -> None:
        try:
            import distributed
        except ImportError:
            raise UsageError("a scheduler needs Dask: install datacheck's extra 'dask'") from None
        sources = [source for sources in dataset.splits.values() for source in sources]
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        self._dask, self._address = distributed, address
        try:
            self._client: Any = distributed.Client(address, timeout=_PATIENCE, set_as_default=False)
        except (OSError, ValueError):
            raise UsageError(f"no Dask scheduler answers at {address}") from None
        # The connection also ends with this object, as when an audit raises.
        self._close = weakref.finalize(self, self._client.close)
        self._require_fit_workers([source.files[0].path for source in sources])

    def scan(
        self,
        shards: Mapping[str, list[Shard]],
        empty: Summary,
        measures: Mapping[str, Measure],
        progress: Progress,
    ) -> dict[str, Scanned]:
        with self._connected():
            job = self._send(empty, dict(measures))
            scans = {
                name: [self._submit(_summarise, job, shard) for shard in shards[name]]
                for name in shards
            }
            counts = {name: [self._submit(getitem, s, 0) for s in scans[name]] for name in scans}
            keyed = {name: [self._submit(getitem, s, 2) for s in scans[name]] for name in scans}
            trees = {
                name: self._tree([self._submit(getitem, s, 1) for s in scans[name]], job)
                for name in scans
            }
            del scans
            every = [count for name in counts for count in counts[name]]
            for count in self._dask.as_completed(every, loop=self._client.loop):
                progress(count.result()[0], 1 / len(every))
            found = {name: Scanned(trees[name].result(), [], {}) for name in shards}
            for name, split in found.items():
                start = 0
                for (size, rows), held in zip(
                    self._client.gather(counts[name]), keyed[name], strict=True
                ):
                    split.note(size, {join: (rows[join], (held, join)) for join in rows}, start)
                    start += size
            return found

    def map(
        self, work: Callable[[Key, Stream], Result], shards: Iterable[tuple[Key, Shard]]
    ) -> Iterator[tuple[Key, Result]]:
        pending: deque[Any] = deque()
        with self._connected():
            job = self._send(work)
            for key, shard in shards:
                pending.append(self._submit(_work_on, job, key, shard))
                if len(pending) > 3 * self._threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()

    def join(
        self, held: list[Held], reduce: Callable[[Keyed], Result], rekey: Rekey | None = None
    ) -> list[Result]:
        count = partition_count(sum(each.rows for each in held), self._threads)
        # Dealing shards in groups keeps the number of pieces near the square of the partitions.
        step = max(1, -(-len(held) // count))
        groups = [held[at : at + step] for at in range(0, len(held), step)]
        with self._connected():
            dealt = [
                self._submit(_deal, [(each.start, *each.handle) for each in group], rekey, count)
                for group in groups
            ]
            met = [
                self._submit(
                    meet, reduce, [0] * len(dealt), *(self._submit(getitem, d, at) for d in dealt)
                )
                for at in range(count)
            ]
            del dealt
            return list(self._client.gather(met))

    def close(self) -> None:
        self._close()

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        # A pure task would be served from the cluster's memory after its file had changed.
        return self._client.submit(function, *arguments, pure=False)

    def _send(self, *job: Any) -> Any:
        """As bytes, so that only a worker unpacks it, and with the user's own modules whole."""
        import cloudpickle

        users = [
            module
            for name, module in list(sys.modules.items())
            if name == getattr(module, "__name__", None)
            if name not in cloudpickle.list_registry_pickle_by_value()
            if is_users(vars(module).get("__file__") or "<frozen>")
        ]
        with ExitStack() as stack:
            for module in users:
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
            return self._submit(pickle.loads, cloudpickle.dumps(job))

    def _tree(self, summaries: list[Any], job: Any) -> Any:
        groups = [summaries[at : at + _BRANCHES] for at in range(0, len(summaries), _BRANCHES)]
        merged = [self._submit(_merge, job, *group) for group in groups or [[]]]
        return merged[0] if len(merged) == 1 else self._tree(merged, job)

    def _require_fit_workers(self, paths: list[Path]) -> None:
        def look() -> str | None:  # Nested, so that it is sent whole to a worker that lacks us.
            try:
                import datacheck
            except ImportError:
                return "datacheck is not installed"
            if datacheck.__version__ != version:
                return f"datacheck is at {datacheck.__version__}, not {version}"
            return next((f"{path} does not exist" for path in paths if not path.exists()), None)

        version = __version__
        with self._connected():
            try:
                self._client.wait_for_workers(1, timeout=_PATIENCE)
            except TimeoutError:
                raise UsageError(f"the scheduler at {self._address} has no workers") from None
            for worker, fault in self._client.run(look, on_error="ignore").items():
                if fault:
                    raise UsageError(f"on the worker {worker}, {fault}")
            self._threads: int = sum(self._client.nthreads().values())

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except self._dask.KilledWorker:
            raise UsageError("workers keep dying on one task: they may lack memory") from None
        except (CancelledError, OSError):
            raise UsageError(f"the connection to the scheduler {self._address} was lost") from None


def _summarise(
    job: tuple[Summary, Mapping[str, Measure]], shard: Shard
) -> tuple[tuple[int, dict[str, int]], Summary, dict[str, Keyed]]:
    summary, measures = job[0].fresh(), job[1]
    for block in read_shard(shard):
        summary.add(block, measures)
    keyed = summary.take_keyed()
    return (summary.size, {name: len(rows.keys) for name, rows in keyed.items()}), summary, keyed


def _merge(job: tuple[Summary, Any], *summaries: Summary) -> Summary:
    """Into a new one: the cluster may use a task's inputs again."""
    merged = job[0].fresh()
    for summary in summaries:
        merged.extend(summary)
    return merged


def _work_on(
    job: tuple[Callable[[Key, Stream], Result]], key: Key, shard: Shard
) -> tuple[Key, Result]:
    return key, job[0](key, read_shard(shard))


def _deal(
    group: list[tuple[int, dict[str, Keyed], str]], rekey: Rekey | None, count: int
) -> list[Keyed]:
    return deal(Keyed.concat((start, keyed[join]) for start, keyed, join in group), rekey, count)
