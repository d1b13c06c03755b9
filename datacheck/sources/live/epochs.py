"""One pass over a loader, set aside so that the scan can read it again."""

import math
import shutil
import tempfile
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from time import perf_counter
from typing import Any

from datacheck.errors import DatacheckError, UsageError
from datacheck.options import Options
from datacheck.sources.block import BLOCK_BYTES, Block, Column
from datacheck.sources.live.batches import Unpacker
from datacheck.sources.live.loaders import Loader
from datacheck.sources.live.spool import NO_ROOM, Spool
from datacheck.sources.source import Damage, Shard
from datacheck.wording import size_of

#: Where a loader of unknown length is taken to be endless.
MOST_BATCHES, MOST_SAMPLES, MOST_BYTES = 100_000, 1_000_000, 16e9
_MOST_JOINED = 1024
_GIVE_STEPS = "give steps (--steps), the number of batches in an epoch"


@dataclass
class Epoch:
    shards: list[Shard] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)  #: of the batches
    seconds: float = 0.0  #: spent waiting for the loader
    is_damaged: bool = False
    is_batched: bool = True
    label: str | None = None

    @property
    def batch_size(self) -> int | None:
        return Counter(self.sizes).most_common(1)[0][0] if self.sizes and self.is_batched else None


def record(loader: Loader, options: Options) -> Epoch:
    if loader.length == math.inf and options.steps is None:
        raise UsageError(f"the {loader.format} loader never ends: {_GIVE_STEPS}")
    epoch, spool = Epoch(), Spool()
    room = shutil.disk_usage(tempfile.gettempdir()).free / 2
    is_open = loader.may_be_endless and options.steps is None
    for item in _joined(_items(loader, options, epoch)):
        if isinstance(item, Damage):
            epoch.is_damaged = True
            epoch.shards.append(partial(iter, [item]))
            continue
        epoch.shards.append(partial(_read_back, spool.keep_block(item)))
        most = MOST_BATCHES if epoch.is_batched else MOST_SAMPLES
        if is_open and (len(epoch.sizes) > most or spool.size > min(room, MOST_BYTES)):
            raise UsageError(
                f"the {loader.format} loader had not ended after {sum(epoch.sizes):,} samples "
                f"({size_of(spool.size)}): {_GIVE_STEPS}"
            )
        length = min(loader.length or math.inf, options.steps or math.inf)
        expected = spool.size * (length / len(epoch.sizes) if length < math.inf else 1)
        if expected > room:
            raise UsageError(f"a pass needs {size_of(expected)} of temporary space: {NO_ROOM}")
    return epoch


def _items(loader: Loader, options: Options, epoch: Epoch) -> Iterator[Block | Damage]:
    unpacker = Unpacker(options, loader.is_batched)
    for element in islice(_timed(loader, epoch), options.steps):
        if isinstance(element, Damage):
            yield element
            continue
        for item in unpacker.unpack(element):
            if isinstance(item, Block):
                epoch.sizes.append(item.size)
            epoch.is_batched, epoch.label = bool(unpacker.is_batched), unpacker.label
            yield item


def _timed(loader: Loader, epoch: Epoch) -> Iterator[Any]:
    """The loader's elements. If it raises, the last one is the damage."""
    started = perf_counter()
    try:
        for element in loader.start():
            epoch.seconds += perf_counter() - started
            yield element
            started = perf_counter()
    except DatacheckError:
        raise
    except Exception as error:
        yield _failure(error, len(epoch.sizes))


def _failure(error: Exception, batch: int) -> Damage:
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    # TensorFlow and torch wrap a worker's error in a traceback of their own.
    said = next((line for line in reversed(lines) if "Error: " in line), "".join(lines[:1]))
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [each for each in frames if "site-packages" not in Path(each.filename).parts]
    place = f" at {own[-1].filename}:{own[-1].lineno}" if own else ""
    return Damage(
        None,
        f"the loader raised {type(error).__name__}{place}: {said[:300]}",
        at=f"batch {batch:,}",
        cause="Training would stop at the same batch. What follows it was not audited.",
        fix="Mend the loader, or the sample that it fails on, and audit again.",
    )


def _joined(items: Iterator[Block | Damage]) -> Iterator[Block | Damage]:
    """Batches are too small to scan one by one."""
    run: list[Block] = []
    held = 0
    for item in items:
        is_full = held >= BLOCK_BYTES or len(run) >= _MOST_JOINED
        if run and (is_full or isinstance(item, Damage) or _layout(item) != _layout(run[0])):
            yield _concat(run)
            run, held = [], 0
        if isinstance(item, Damage):
            yield item
        else:
            run.append(item)
            held += sum(column.values.nbytes for column in item.columns.values())
    if run:
        yield _concat(run)


def _layout(block: Block) -> dict[str, object]:
    return {name: (each.is_text, each.values.dtype) for name, each in block.columns.items()}


def _concat(run: list[Block]) -> Block:
    columns = {name: Column.concat([each.columns[name] for each in run]) for name in run[0].columns}
    return Block(columns, sum(each.size for each in run))


def _read_back(block: Callable[[], Block]) -> Iterator[Block]:
    yield block()
