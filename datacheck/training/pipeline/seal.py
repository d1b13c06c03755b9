"""Make sure that the model gets the very samples that were audited."""

from collections.abc import Iterator

import numpy as np
from isal.isal_zlib import crc32

from datacheck.errors import DatacheckError
from datacheck.sources.block import Block
from datacheck.sources.source import Damage, Shard, read_shard


class DataChanged(DatacheckError):
    """The data is not what was audited. No waiver covers this."""


class Sealed:
    """A shard that notes a checksum of each block, and never yields that block changed."""

    def __init__(self, shard: Shard, split: str) -> None:
        self._shard, self._split = shard, split
        self._checksums: dict[int, object] = {}

    def __call__(self) -> Iterator[Block | Damage]:
        place = 0
        for item in read_shard(self._shard):
            self._require(place, _checksum(item) if isinstance(item, Block) else "damage")
            place += 1
            yield item
        self._require(place, "end")

    def _require(self, place: int, checksum: object) -> None:
        if self._checksums.setdefault(place, checksum) != checksum:
            raise DataChanged(f"the data of {self._split} changed after its audit; run again")


def _checksum(block: Block) -> int:
    checksum = block.size
    for name, column in block.columns.items():
        checksum = crc32(f"{name!r}{column.values.dtype}".encode(), checksum)
        values = column.values
        if column.missing is not None:  # The cells of a missing sample may hold anything.
            values = column.take(np.flatnonzero(~column.missing)).values
        for part in (values, column.offsets, column.shapes, column.mask, column.missing):
            if part is not None:
                checksum = crc32(np.ascontiguousarray(part).reshape(-1).view(np.uint8), checksum)
    return int(checksum)
