"""Work through shards on all cores, in order, with little in flight."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from itertools import takewhile
from threading import Event
from typing import TypeVar

from datacheck.sources.block import Block
from datacheck.sources.source import Damage, Shard, read_shard

Key = TypeVar("Key")
Result = TypeVar("Result")
Stream = Iterator[Block | Damage]


def map_shards(
    work: Callable[[Key, Stream], Result], shards: Iterable[tuple[Key, Shard]], threads: int
) -> Iterator[tuple[Key, Result]]:
    """Each thread stops at its next block once the caller stops listening, as on Ctrl-C."""
    stopped = Event()

    def run(key: Key, shard: Shard) -> tuple[Key, Result]:
        with closing(_read_ahead(read_shard(shard), pool)) as stream:
            return key, work(key, takewhile(lambda _: not stopped.is_set(), stream))

    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[tuple[Key, Result]]] = deque()
    try:
        for key, shard in shards:
            pending.append(pool.submit(run, key, shard))
            if len(pending) > 3 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        stopped.set()
        pool.shutdown(wait=False, cancel_futures=True)


def _read_ahead(stream: Stream, pool: ThreadPoolExecutor) -> Generator[Block | Damage]:
    """A thread that has no shard of its own, as near the end, reads this one's next block."""
    item = next(stream, None)
    while item is not None:
        ahead = pool.submit(next, stream, None)
        try:
            yield item
        finally:
            if not (is_unread := ahead.cancel()):
                wait([ahead])
        item = next(stream, None) if is_unread else ahead.result()
