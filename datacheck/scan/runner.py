"""The one pass over the data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from datacheck.errors import unknown
from datacheck.model_facts import ModelFacts
from datacheck.options import Options
from datacheck.scan.heads import peek
from datacheck.scan.joins import Keyed
from datacheck.scan.plan import Plan
from datacheck.scan.reference import Layout, Reference
from datacheck.scan.repeats import Repeats, confirmed_identifiers
from datacheck.scan.split import Split
from datacheck.scan.summary import Measure, Summary
from datacheck.scan.threads import Stream, map_shards
from datacheck.sources.block import Block
from datacheck.sources.dataset import Dataset
from datacheck.sources.source import Shard

Result = TypeVar("Result")
#: Told of newly read samples and of the newly finished share of the work, from any thread.
Progress = Callable[[int, float], None]


@dataclass
class Scan:
    dataset: Dataset
    plan: Plan
    splits: dict[str, Split]  #: in reading order, so the training data is first

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        options: Options,
        measures: Mapping[str, Measure],
        progress: Progress,
        model: ModelFacts | None = None,
    ) -> Scan:
        shards = {name: dataset.shards(name) for name in dataset.splits}
        with ThreadPoolExecutor(options.threads) as pool:
            peeked = dict(zip(shards, pool.map(peek, shards.values()), strict=True))
        sources = [source for sources in dataset.splits.values() for source in sources]
        plan = Plan.make({name: head for name, (head, _) in peeked.items()}, sources, options)
        plan = replace(plan, model=model)
        work = [(name, shard) for name, (_, resumed) in peeked.items() for shard in resumed]
        del peeked

        summaries, sizes = _summarise(work, list(shards), plan, measures, progress)
        names = set().union(*(summary.names for summary in summaries.values()))
        for name in (*options.drop, *options.nullable):
            if names and not any(f"{known}.".startswith(f"{name}.") for known in names):
                raise unknown("feature", name, sorted(names))

        splits: dict[str, Split] = {}
        records: Counter[str | None] = Counter()
        for name, summary in summaries.items():
            records = records if dataset.is_cut and name == "val" else Counter()
            sized = list(zip(shards[name], sizes[name], strict=True))
            splits[name] = Split(name, summary, sized, records)
        return cls(dataset, plan, splits)

    @property
    def options(self) -> Options:
        return self.plan.options

    @property
    def training(self) -> Split:
        return next(iter(self.splits.values()))

    def joined(self, check: str, reduce: Callable[[Keyed], Result]) -> list[Result]:
        """Join the `Keyed` rows that a check measured, with samples numbered through all splits.

        `reduce` gets the recurring rows of one partition of the keys, maybe in another process.
        """
        runs = (run for split in self.splits.values() for run in split.measured(check))
        return [reduce(Keyed.concat(runs).recurring())]

    @cached_property
    def identifiers(self) -> tuple[str, ...]:
        return confirmed_identifiers(list(self.splits.values()), self.plan)

    @cached_property
    def repeats(self) -> Repeats:
        return Repeats.among(list(self.splits.values()), self.plan, self.identifiers)


def _summarise(
    shards: list[tuple[str, Shard]],
    splits: list[str],
    plan: Plan,
    measures: Mapping[str, Measure],
    progress: Progress,
) -> tuple[dict[str, Summary], dict[str, list[int]]]:
    """Each split's summary, and the sizes of its shards."""
    layout = Layout.of(plan)
    merged = {name: Summary(plan, Reference(layout)) for name in splits}
    sizes: dict[str, list[int]] = {name: [] for name in splits}

    def summarise(split: str, stream: Stream) -> Summary:
        # Starting from the cutoff so far only saves copying samples that would be dropped later.
        summary = Summary(plan, Reference(layout, merged[split].reference.cutoff))
        for block in stream:
            summary.add(block, measures)
            progress(block.size if isinstance(block, Block) else 0, 0)
        return summary

    for split, summary in map_shards(summarise, shards, plan.options.threads):
        merged[split].extend(summary)
        sizes[split].append(summary.size)
        progress(0, 1 / len(shards))
    return merged, sizes
