"""The one pass over the data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from datacheck.arrays import Array
from datacheck.errors import unknown
from datacheck.model_facts import ModelFacts
from datacheck.options import Options
from datacheck.scan.exact.repeats import Repeats, confirmed_identifiers
from datacheck.scan.heads import peek
from datacheck.scan.plan import LABEL_NAMES, Plan
from datacheck.scan.reference import Layout, Reference
from datacheck.scan.split import Split, join, revisit
from datacheck.scan.summary import Measure, Summary
from datacheck.scan.work.cluster import Cluster, require_files
from datacheck.scan.work.joins import Keyed
from datacheck.scan.work.workers import Progress, Threads, Workers
from datacheck.sources.block import Block
from datacheck.sources.dataset import Dataset
from datacheck.sources.membership import divided
from datacheck.sources.positions import by_position, with_one_label

Result = TypeVar("Result")
Rest = ParamSpec("Rest")


@dataclass
class Scan:
    """Its methods number the samples through all splits, in reading order."""

    dataset: Dataset
    plan: Plan
    splits: dict[str, Split]  #: in reading order, so the training data is first
    answers: dict[Any, Any] = field(default_factory=dict, init=False)  #: for `remembered`

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        options: Options,
        measures: Mapping[str, Measure],
        progress: Progress,
        model: ModelFacts | None = None,
    ) -> Scan:
        if options.scheduler:
            require_files(dataset)
        shards = {name: dataset.shards(name) for name in dataset.splits}
        with ThreadPoolExecutor(options.threads) as pool:
            peeked = dict(zip(shards, pool.map(peek, shards.values()), strict=True))
        sources = [source for sources in dataset.splits.values() for source in sources]
        heads = {name: head for name, (head, _) in peeked.items()}
        if parts := divided(dataset, heads, options):
            return cls.of(*parts, measures, progress, model)
        plan = Plan.make(heads, sources, options)
        named = with_one_label(dataset, heads, [options.label] if options.label else [*LABEL_NAMES])
        if named := named or by_position(dataset, heads, plan.is_input):
            return cls.of(named, options, measures, progress, model)
        plan = replace(plan, model=model)
        workers: Workers = Threads(options)
        if options.scheduler:
            workers = Cluster(options.scheduler, dataset)
        resumed = shards if options.scheduler else {name: peeked[name][1] for name in peeked}
        del peeked, heads

        empty = Summary(plan, Reference(Layout.of(plan)))
        scanned = workers.scan(resumed, empty, measures, progress)
        names = set().union(*(each.summary.names for each in scanned.values()))
        for name in (*options.drop, *options.nullable):
            if names and not any(f"{known}.".startswith(f"{name}.") for known in names):
                raise unknown("feature", name, sorted(names))

        splits: dict[str, Split] = {}
        records: Counter[str | None] = Counter()
        for name, each in scanned.items():
            dataset = replace(dataset, strays=dataset.strays | each.summary.passed_over)
            records = records if dataset.is_cut and name == "val" else Counter()
            start = sum(split.size for split in splits.values())
            splits[name] = Split(name, each, shards[name], records, workers, start)
        return cls(dataset, plan, splits)

    @property
    def options(self) -> Options:
        return self.plan.options

    @property
    def training(self) -> Split:
        return next(iter(self.splits.values()))

    @property
    def spans(self) -> dict[str, range]:
        return {name: split.span for name, split in self.splits.items()}

    @property
    def starts(self) -> tuple[int, ...]:
        """The first sample of each split, and the end of the last."""
        return 0, *(span.stop for span in self.spans.values())

    def locate(self, sample: int) -> tuple[Split, int]:
        split = next(split for split in self.splits.values() if sample < split.span.stop)
        return split, sample - split.span.start

    def by_split(self, samples: Array) -> dict[str, Array]:
        """For each split that has any of these samples, their numbers in it."""
        return {name: own for name, split in self.splits.items() if len(own := split.own(samples))}

    def revisit(
        self, look: Callable[[Block, Array], Result], samples: Array | None = None
    ) -> Iterator[tuple[int, Result]]:
        """Read again, as `Split.revisit` describes."""
        return revisit(self.splits.values(), look, samples)

    def joined(self, check: str, reduce: Callable[[Keyed], Result]) -> list[Result]:
        """As `split.join`, but `reduce` gets only the rows whose key recurs, sorted by key."""
        return join(list(self.splits.values()), check, lambda rows: reduce(rows.recurring()))

    def close(self) -> None:
        self.training.workers.close()

    @cached_property
    def identifiers(self) -> tuple[str, ...]:
        return confirmed_identifiers(list(self.splits.values()), self.plan)

    @cached_property
    def repeats(self) -> Repeats:
        return Repeats.among(list(self.splits.values()), self.plan, self.identifiers)


def remembered(
    ask: Callable[Concatenate[Scan, Rest], Result],
) -> Callable[Concatenate[Scan, Rest], Result]:
    """For a question about all features that many checks, or many findings, ask of one scan."""

    @wraps(ask)
    def answer(scan: Scan, /, *rest: Rest.args, **named: Rest.kwargs) -> Result:
        if (key := (ask, *rest, *named.items())) not in scan.answers:
            scan.answers[key] = ask(scan, *rest, **named)
        found: Result = scan.answers[key]
        return found

    return answer
