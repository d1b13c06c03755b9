"""Put rows into any order on disk, in bounded memory. A random order is a full shuffle."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import BinaryIO, Generic, TypeVar

import numpy as np

from datacheck.arrays import Array
from datacheck.sources.block import BLOCK_BYTES

Rows = TypeVar("Rows")

#: A bucket of up to twice this size is sorted in memory. A larger one is dealt out again.
BUCKET_BYTES = 32 << 20
#: More buckets would cut each block into pieces too small to write quickly.
MOST_BUCKETS = 64


@dataclass(frozen=True)
class Codec(Generic[Rows]):
    """How to handle one kind of rows."""

    take: Callable[[Rows, Array], Rows]
    concat: Callable[[Sequence[Rows]], Rows]
    dump: Callable[[Rows, BinaryIO], None]
    load: Callable[[BinaryIO], Rows]


class Sorter(Generic[Rows]):
    """Deals rows into buckets by the place that each is to have, then sorts each bucket."""

    def __init__(self, codec: Codec[Rows], stem: Path, size: int, total_bytes: float) -> None:
        """The places run from 0 to `size`. `total_bytes` need only be a guess."""
        self._codec, self._stem, self._size = codec, stem, size
        wanted = min(MOST_BUCKETS, int(total_bytes // BUCKET_BYTES) + 1)
        self._width = max(1, -(-size // wanted))
        self.buckets = range(-(-size // self._width))
        self._locks = [Lock() for _ in self.buckets]

    def add(self, rows: Rows, places: Array) -> None:
        """From any thread, in any order. A row with a negative place is left out."""
        buckets = (places // self._width).clip(-1).astype(np.int8)
        order = np.argsort(buckets, kind="stable")
        bounds = buckets[order].searchsorted(np.arange(len(self.buckets) + 1))
        for bucket in np.flatnonzero(np.diff(bounds)).tolist():
            chosen = order[bounds[bucket] : bounds[bucket + 1]]
            piece = self._codec.take(rows, chosen)
            with self._locks[bucket], self._file(bucket).open("ab") as stream:
                stream.write(np.append(len(chosen), places[chosen] % self._width).data)
                self._codec.dump(piece, stream)

    def __iter__(self) -> Iterator[Rows]:
        for bucket in self.buckets:
            yield from self.drain(bucket)

    def drain(self, bucket: int) -> Iterator[Rows]:
        """One bucket's rows, in order and a block at a time. Its file is then gone."""
        stored = self._file(bucket).stat().st_size
        size = min(self._width, self._size - bucket * self._width)
        if stored > 2 * BUCKET_BYTES and size > 1:
            finer = Sorter(self._codec, self._file(bucket), size, stored)
            for places, rows in self._pieces(bucket):
                finer.add(rows, places)
            yield from finer
            return
        # Threads wrote the pieces in no fixed order, and that must not show in the result.
        pieces = sorted(self._pieces(bucket), key=lambda piece: piece[0][0])
        order = np.empty(size, np.int64)
        order[np.concatenate([places for places, _ in pieces])] = np.arange(size)
        rows = self._codec.concat([rows for _, rows in pieces])
        del pieces
        for part in np.array_split(order, min(size, stored // BLOCK_BYTES + 1)):
            yield self._codec.take(rows, part)

    def _file(self, bucket: int) -> Path:
        return self._stem.with_name(f"{self._stem.name}-{bucket}")

    def _pieces(self, bucket: int) -> Iterator[tuple[Array, Rows]]:
        with self._file(bucket).open("rb") as stream:
            while head := stream.read(8):
                places = stream.read(8 * np.frombuffer(head, np.int64)[0])
                yield np.frombuffer(places, np.int64), self._codec.load(stream)
        self._file(bucket).unlink()
