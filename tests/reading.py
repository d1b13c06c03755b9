"""Run one reader alone and gather what it yields."""

from pathlib import Path

from datacheck.options import Options
from datacheck.sources.block import Block, Column
from datacheck.sources.file import File
from datacheck.sources.source import Damage


class Gathered:
    def __init__(self, source):
        self.source = source
        stream = [item for shard in source.shards for item in shard()]
        self.blocks = [item for item in stream if isinstance(item, Block)]
        self.damage = [item for item in stream if isinstance(item, Damage)]
        self.size = sum(block.size for block in self.blocks)
        self.names = list(dict.fromkeys(name for block in self.blocks for name in block.columns))

    def __getitem__(self, name):
        return Column.concat([b.columns[name] for b in self.blocks if name in b.columns])


def read_files(reader, *paths, **options):
    [source] = reader.read([File.at(Path(path)) for path in paths], Options(**options))
    return Gathered(source)
