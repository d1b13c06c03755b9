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
from datacheck.sources.block import Block
from datacheck.sources.live.batches import Unpacker
from datacheck.sources.live.code import described
from datacheck.sources.live.hashes import measure
from datacheck.sources.live.joining import bytes_in
from datacheck.sources.live.loaders import Loader
from datacheck.sources.live.spool import NO_ROOM, Spool
from datacheck.sources.loader_facts import Pass
from datacheck.sources.source import Damage, Shard
from datacheck.wording import counted, size_of

#: Where a loader of unknown length is taken to be endless.
MOST_BATCHES, MOST_SAMPLES, MOST_BYTES = 100_000, 1_000_000, 16e9
#: The pace is judged after the first of these times, and the cost is told if it exceeds the second.
PACE_SECONDS, LONG_SECONDS = 1.0, 10.0
#: Of a pass, this much stays in memory, and the rest waits on disk.
IN_MEMORY_BYTES = 256 << 20
_GIVE_STEPS = "give the batches in an epoch as steps (--steps, or fit's steps_per_epoch)"


class Epoch:
    def __init__(self, loader: Loader, options: Options, passes: int, is_kept: bool = True) -> None:
        """Runs the pass. `passes` is how many to announce, if they will take long."""
        if loader.length == math.inf and options.steps is None:
            raise UsageError(f"the {loader.format} loader never ends: {_GIVE_STEPS}")
        self.shards: list[Shard] = []
        self.damage: list[Damage] = []
        self.seconds = 0.0  #: spent waiting for the loader
        self.unpacker = Unpacker(options, loader.is_batched)
        self.sizes = self.unpacker.sizes
        self._loader, self._passes, self._limit = loader, passes, options.steps
        self._taken = 0
        if options.steps and loader.is_batched is False:
            self._limit = options.steps * (options.batch_size or 1)
        self._length = min(
            math.inf if loader.length is None else loader.length, self._limit or math.inf
        )

        spool, held = Spool(), 0
        measured = [measure(Block({}, 0), None)]
        # Reports own stdout.
        with redirect_stdout(sys.stderr):
            for item in self.unpacker.blocks(self._elements()):
                if isinstance(item, Damage):
                    self.damage.append(item)
                    continue
                measured.append(measure(item, options.label or self.unpacker.label))
                held += bytes_in(item)
                self._require_an_end(held)
                if is_kept and held <= IN_MEMORY_BYTES:
                    self.shards.append(partial(iter, [item]))
                elif is_kept:
                    self._require_room(held)
                    self.shards.append(partial(_read_back, spool.keep_block(item)))
        inputs, labels, levels = map(np.concatenate, zip(*measured, strict=True))
        is_cut = self._taken == self._limit != loader.length
        self.measured = Pass(
            inputs, labels, levels, np.array(self.sizes, int), is_cut, loader.may_drop
        )

    @property
    def batch_size(self) -> int | None:
        has_batches = self.sizes and self.unpacker.is_batched and self._loader.has_own_batches
        return Counter(self.sizes).most_common(1)[0][0] if has_batches else None

    def _elements(self) -> Iterator[Any]:
        asked = perf_counter()
        first = None
        try:
            for done, element in enumerate(islice(self._loader.start(), self._limit)):
                self.seconds += perf_counter() - asked
                self._taken += 1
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
            damage = Damage(
                None,
                f"the loader raised {described(error)}",
                at=f"batch {len(self.sizes):,}",
                cause="Training would stop at the same batch. What follows it was not audited.",
                fix="Mend the loader, or the sample that it fails on, and audit again.",
            )
            self.damage.append(damage)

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
            rate = f"{sum(self.sizes) / self._taken / pace:,.0f} samples a second"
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
        needed = held * (self._length / self._taken if is_known else 1)
        if needed > (shutil.disk_usage(tempfile.gettempdir()).free + held) / 2:
            raise UsageError(
                f"a pass needs {size_of(needed)} or more, over half of the free temporary "
                f"space: {NO_ROOM}"
            )


def _read_back(block: Callable[[], Block]) -> Iterator[Block]:
    yield block()
