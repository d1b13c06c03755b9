"""One pass over a loader, set aside so that the scan can read it again."""

import math
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from functools import partial
from itertools import islice
from time import perf_counter
from typing import Any

import numpy as np

from datacheck.errors import DatacheckError, UsageError
from datacheck.options import Options
from datacheck.sources.block import BLOCK_BYTES, Block, Column
from datacheck.sources.live.batches import Unpacker
from datacheck.sources.live.code import described
from datacheck.sources.live.hashes import measure
from datacheck.sources.live.loaders import Loader
from datacheck.sources.live.spool import NO_ROOM, Spool
from datacheck.sources.loader_facts import Pass
from datacheck.sources.source import Damage, Shard
from datacheck.wording import counted, size_of

#: Where a loader of unknown length is taken to be endless.
MOST_BATCHES, MOST_SAMPLES, MOST_BYTES = 100_000, 1_000_000, 16e9
#: The pace is judged after the first of these times, and the cost is told if it exceeds the second.
PACE_SECONDS, LONG_SECONDS = 1.0, 10.0
_MOST_JOINED = 1024
_GIVE_STEPS = "give steps (--steps), the number of batches in an epoch"


class Epoch:
    def __init__(self, loader: Loader, options: Options, passes: int, is_kept: bool = True) -> None:
        """Runs the pass. `passes` is how many to announce, if they will take long."""
        if loader.length == math.inf and options.steps is None:
            raise UsageError(f"the {loader.format} loader never ends: {_GIVE_STEPS}")
        self.shards: list[Shard] = []
        self.damage: list[Damage] = []
        self.sizes: list[int] = []  #: of the batches
        self.seconds = 0.0  #: spent waiting for the loader
        self.unpacker = Unpacker(options, loader.is_batched)
        self._loader, self._passes, self._limit = loader, passes, options.steps
        if options.steps and loader.is_batched is False:
            self._limit = options.steps * (options.batch_size or 1)
        self._length = min(
            math.inf if loader.length is None else loader.length, self._limit or math.inf
        )

        spool, held, elements = Spool(), 0, self._elements()
        measured = [measure(Block({}, 0), None)]
        # Reports own stdout.
        with redirect_stdout(sys.stderr):
            for item in _joined(each for element in elements for each in self._unpack(element)):
                if isinstance(item, Damage):
                    self.damage.append(item)
                    continue
                measured.append(measure(item, options.label or self.unpacker.label))
                held += _bytes(item)
                self._require_an_end(held)
                if is_kept:
                    self._require_room(held)
                    self.shards.append(partial(_read_back, spool.keep_block(item)))
        inputs, labels, levels = map(np.concatenate, zip(*measured, strict=True))
        is_cut = len(self.sizes) == self._limit != loader.length
        self.measured = Pass(inputs, labels, levels, np.array(self.sizes, int), is_cut)

    @property
    def batch_size(self) -> int | None:
        has_batches = self.sizes and self.unpacker.is_batched and self._loader.has_own_batches
        return Counter(self.sizes).most_common(1)[0][0] if has_batches else None

    def _elements(self) -> Iterator[Any]:
        """If the loader raises, the last one is the damage."""
        asked = perf_counter()
        first = None
        try:
            for done, element in enumerate(islice(self._loader.start(), self._limit)):
                self.seconds += perf_counter() - asked
                yield element
                asked = perf_counter()
                # The first batch also pays for starting workers and filling buffers.
                first = first or asked
                if self._passes and asked - first > PACE_SECONDS:
                    self._announce((asked - first) / done, done)
            self.seconds += perf_counter() - asked
        except DatacheckError:
            raise
        except Exception as error:
            yield Damage(
                None,
                f"the loader raised {described(error)}",
                at=f"batch {len(self.sizes):,}",
                cause="Training would stop at the same batch. What follows it was not audited.",
                fix="Mend the loader, or the sample that it fails on, and audit again.",
            )

    def _unpack(self, element: Any) -> Iterator[Block | Damage]:
        for item in [element] if isinstance(element, Damage) else self.unpacker.unpack(element):
            if isinstance(item, Block):
                self.sizes.append(item.size)
            yield item

    def _announce(self, pace: float, done: int) -> None:
        passes = counted(self._passes, "pass", "passes")
        lead = f"datacheck: {passes} over the {self._loader.format} loader"
        if self._length < math.inf:
            seconds = pace * self._length * self._passes
            if seconds < LONG_SECONDS:
                return
            cost = f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"
            print(f"{lead} will take about {cost}; steps (--steps) limits a pass", file=sys.stderr)
        elif pace * done * self._passes < LONG_SECONDS:
            return
        else:
            rate = f"{sum(self.sizes) / len(self.sizes) / pace:,.0f} samples a second"
            print(f"{lead}, of unknown length, at {rate}; steps limits a pass", file=sys.stderr)
        self._passes = 0

    def _require_an_end(self, held: int) -> None:
        most = MOST_BATCHES if self.unpacker.is_batched else MOST_SAMPLES
        is_open = self._loader.may_be_endless and self._length == math.inf
        if is_open and (len(self.sizes) > most or held > MOST_BYTES):
            raise UsageError(
                f"the {self._loader.format} loader had not ended after {sum(self.sizes):,} "
                f"samples ({size_of(held)}): {_GIVE_STEPS}"
            )

    def _require_room(self, held: int) -> None:
        is_known = self._loader.length is not None and self._length < math.inf
        needed = held * (self._length / len(self.sizes) if is_known else 1)
        if needed > (shutil.disk_usage(tempfile.gettempdir()).free + held) / 2:
            raise UsageError(
                f"a pass needs {size_of(needed)} or more, over half of the free temporary "
                f"space: {NO_ROOM}"
            )


def _joined(items: Iterator[Block | Damage]) -> Iterator[Block | Damage]:
    """Batches are too small to scan one by one."""
    run: list[Block] = []
    held = 0
    for item in items:
        if isinstance(item, Damage):
            yield item
            continue
        if run and (held >= BLOCK_BYTES or len(run) >= _MOST_JOINED or not _is_like(item, run[0])):
            yield _concat(run)
            run, held = [], 0
        run.append(item)
        held += _bytes(item)
    if run:
        yield _concat(run)


def _bytes(block: Block) -> int:
    return sum(column.values.nbytes for column in block.columns.values())


def _is_like(block: Block, other: Block) -> bool:
    def layout(of: Block) -> dict[str, object]:
        return {name: (each.is_text, each.values.dtype) for name, each in of.columns.items()}

    return layout(block) == layout(other)


def _concat(run: list[Block]) -> Block:
    columns = {name: Column.concat([each.columns[name] for each in run]) for name in run[0].columns}
    return Block(columns, sum(each.size for each in run))


def _read_back(block: Callable[[], Block]) -> Iterator[Block]:
    yield block()
