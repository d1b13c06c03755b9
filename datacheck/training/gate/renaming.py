"""Give a validation loader's features the names that they have in training."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from datacheck.sources.block import Block
from datacheck.sources.loader_facts import Reading
from datacheck.sources.source import Damage, Shard, Source


def renamed(source: Source, names: Mapping[str, str | None]) -> Source:
    """A new name of None leaves the feature out. The loader's further readings follow suit."""
    if all(old == new for old, new in names.items()):
        return source

    def again(read: Reading) -> Reading:
        return lambda: renamed(read(), names)

    if facts := source.loader:
        stages = {key: again(read) for key, read in facts.stages.items()}
        facts = replace(facts, lap=facts.lap and again(facts.lap), stages=stages)
    shards: list[Shard] = [partial(_blocks, shard, names) for shard in source.shards]
    return replace(source, shards=shards, loader=facts)


def _blocks(shard: Shard, names: Mapping[str, str | None]) -> Iterator[Block | Damage]:
    for item in shard():
        if isinstance(item, Block):
            named = ((names.get(old, old), column) for old, column in item.columns.items())
            item = replace(item, columns={new: column for new, column in named if new is not None})
        yield item
