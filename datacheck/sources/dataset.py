"""Everything to audit: sources, sorted into splits."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate

from datacheck.errors import UsageError
from datacheck.options import Options, is_address
from datacheck.sources import live
from datacheck.sources.block import Block
from datacheck.sources.discovery import as_paths, open_paths
from datacheck.sources.label_files import LabelFiles
from datacheck.sources.layouts import require_one_fold, unread_splits
from datacheck.sources.loader_facts import LoaderFacts
from datacheck.sources.parts import open_object
from datacheck.sources.remote import Downloads
from datacheck.sources.source import Damage, Shard, Source, read_shard
from datacheck.sources.splits import SPLITS


@dataclass(frozen=True)
class Dataset:
    splits: dict[str, list[Source]]
    strays: dict[str, str] = field(default_factory=dict)  #: passed over, beside what sources list
    is_cut: bool = False  #: `val` is the tail of the same data as `train`
    #: The splits whose columns had no names, with those that they were given.
    named: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def open(cls, given: Mapping[str | None, object], options: Options) -> Dataset:
        """From paths, objects or sources by split. What is under None may name its own splits."""
        splits: dict[str, list[Source]] = {}
        passed_over: dict[str, str] = {}
        downloads, label_files = None, LabelFiles(options, passed_over)
        for split, data in given.items():
            if isinstance(data, Source):
                sources = [data]
            elif live.names_functions(paths := as_paths(data)):
                sources = live.open_live(paths, options)
            elif paths is not None and any(map(is_address, paths)):
                if options.scheduler:
                    raise UsageError(
                        "a scheduler's workers read files, not addresses: mount the store"
                    )
                downloads = downloads or Downloads()
                sources = _open_addresses(paths, options, split, passed_over, downloads)
            elif paths is not None:
                # A cluster's workers have working folders of their own.
                paths = [*map(os.path.abspath, paths)] if options.scheduler else paths
                sources = open_paths(paths, options, split, passed_over)
            else:
                sources = open_object(data, options)
            if split is not None and any(source.split == split for source in sources):
                sources = [source for source in sources if source.split in (split, None)]
            for source in (each for whole in sources for each in label_files.set_aside(whole)):
                unnamed = "data" if len(given) == 1 or "train" in given else "train"
                splits.setdefault(split or source.split or unnamed, []).append(source)
        for name, sources in splits.items():
            if len(sources) > 1 and any(source.loader for source in sources):
                raise UsageError(f"{name} has a loader and other data: give each its own split")
        require_one_fold(splits)
        for source in unread_splits(splits, as_paths(given.get(None)) or [], passed_over):
            splits.setdefault(str(source.split), []).append(source)
        splits = _by_one_rule({name: splits[name] for name in SPLITS if name in splits})
        splits = {name: [*map(label_files.joined, splits[name])] for name in splits}
        if downloads:
            splits = {name: [*map(downloads.source, splits[name])] for name in splits}
            passed_over = downloads.notes(passed_over)
        dataset = cls(splits, passed_over)
        return dataset.cut(options) if options.validation_split else dataset

    @property
    def passed_over(self) -> dict[str, str]:
        sources = [source for sources in self.splits.values() for source in sources]
        return self.strays | {
            what: why for each in sources for what, why in each.passed_over.items()
        }

    def require_unchanged(self) -> None:
        """A verdict on a file that changed as it was read is true of neither version."""
        for source in (source for sources in self.splits.values() for source in sources):
            files = source.files + source.label_files
            if changed := next((file for file in files if file.has_changed()), None):
                raise UsageError(f"{changed.path} changed while it was being audited")

    def shards(self, split: str) -> list[Shard]:
        return [shard for source in self.splits[split] for shard in source.shards]

    def loader(self, split: str) -> LoaderFacts | None:
        return next((source.loader for source in self.splits[split] if source.loader), None)

    def cut(self, options: Options) -> Dataset:
        """Hold out the tail of the training data, rounding as Keras does."""
        if "val" in self.splits:
            raise UsageError("there is a val split already, so validation_split has no use")
        first, *others = self.splits
        with ThreadPoolExecutor(options.threads) as pool:
            sizes = list(pool.map(_count, self.shards(first)))
        at = math.floor(sum(sizes) * (1.0 - options.validation_split))
        head: list[Shard] = []
        tail: list[Shard] = []
        for shard, size, end in zip(self.shards(first), sizes, accumulate(sizes), strict=True):
            if end - size < at < end:
                head.append(partial(_part, shard, 0, at - end + size))
                tail.append(partial(_part, shard, at - end + size, size + 1))
            else:
                (head if end <= at else tail).append(shard)
        source, *more = (replace(source, shards=[]) for source in self.splits[first])
        parts = {
            "train": [replace(source, shards=head), *more],
            "val": [replace(source, shards=tail)],
        }
        return Dataset(parts | {name: self.splits[name] for name in others}, self.strays, True)


def _open_addresses(
    paths: list[str],
    options: Options,
    split: str | None,
    passed_over: dict[str, str],
    downloads: Downloads,
) -> list[Source]:
    local = [downloads.fetch(path) if is_address(path) else path for path in paths]
    try:
        return open_paths(local, options, split, passed_over)
    except UsageError as error:
        raise UsageError(downloads.named(str(error))) from None


def _by_one_rule(splits: dict[str, list[Source]]) -> dict[str, list[Source]]:
    """Alone, a small split could be read otherwise than a large one, and then not be compared."""
    sources = [source for sources in splits.values() for source in sources]
    sources.sort(key=lambda source: -sum(file.size for file in source.files))

    def settled(source: Source) -> Source:
        guesses = [each.guess for each in sources if type(each.guess) is type(source.guess)]
        if source.reconsider is not None and len(guesses) > 1:
            again = source.reconsider(guesses)
            source = replace(again, split=source.split, files=source.files, no_copy=source.no_copy)
        return replace(source, guess=None, reconsider=None)

    return {name: [*map(settled, sources)] for name, sources in splits.items()}


def _count(shard: Shard) -> int:
    return sum(item.size for item in read_shard(shard) if isinstance(item, Block))


def _part(shard: Shard, start: int, stop: int) -> Iterator[Block | Damage]:
    at = 0
    for item in read_shard(shard):
        if at >= stop:
            return
        if isinstance(item, Damage):
            if at >= start:
                yield item
            continue
        if at + item.size > start:
            yield item.slice(max(0, start - at), stop - at)
        at += item.size
