"""Look at the first samples of a split, without reading them twice."""

from collections.abc import Iterator
from functools import partial
from itertools import chain

from datacheck.sources.block import Block, Column
from datacheck.sources.source import Damage, Shard, read_shard

_MOST_SAMPLES, _MOST_CELLS = 1024, 1 << 20


def peek(shards: list[Shard]) -> tuple[dict[str, Column], list[Shard]]:
    """The first samples, and shards that give the whole split, those included, one more time."""
    shards, blocks, wanted = list(shards), [], None
    for index, shard in enumerate(shards):
        stream = read_shard(shard)
        seen: list[Block | Damage] = []
        shards[index] = partial(chain, _drained(seen), stream)
        for item in stream:
            seen.append(item)
            if isinstance(item, Block):
                wanted = _head_size(item) if wanted is None else wanted
                blocks.append(item.slice(0, wanted))
                if not (wanted := wanted - blocks[-1].size):
                    return _joined(blocks), shards
    return _joined(blocks), shards


def _drained(items: list[Block | Damage]) -> Iterator[Block | Damage]:
    while items:
        yield items.pop(0)


def _head_size(block: Block) -> int:
    cells = sum(column.sample(0).size for column in block.columns.values())
    return max(1, min(_MOST_SAMPLES, _MOST_CELLS // max(1, cells)))


def _joined(blocks: list[Block]) -> dict[str, Column]:
    parts: dict[str, list[Column]] = {}
    for block in blocks:
        for name, column in block.columns.items():
            parts.setdefault(name, []).append(column)
    head = {}
    for name, columns in parts.items():
        filled = [each for each in columns if each.missing is None or not each.missing.all()]
        kind = (filled or columns)[0].kind
        head[name] = Column.concat([each for each in filled or columns if each.kind == kind])
    return head
