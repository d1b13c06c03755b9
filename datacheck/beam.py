"""An Apache Beam transform that audits examples while they still have their masks."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import apache_beam as beam

from datacheck.auditing import chosen_checks, report_of
from datacheck.errors import UsageError
from datacheck.options import Options
from datacheck.report import Report
from datacheck.scan.heads import peek
from datacheck.scan.origins import Run
from datacheck.scan.plan import Plan
from datacheck.scan.reference import Layout, Reference
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split
from datacheck.scan.summary import Summary
from datacheck.scan.work.workers import Scanned, Threads
from datacheck.sources.dataset import Dataset
from datacheck.sources.parts import INPUT, LABEL, WEIGHT, open_object
from datacheck.sources.source import Shard, Source, read_shard
from datacheck.waivers import Waiver
from datacheck.wording import listed

#: The others need the samples' order, or a second read.
_CHECKS = ("unreadable-data", "masked-values", "non-finite", "missing-values", "fill-values")
_OTHER_CHECKS_OPTIONS = ("schema", "radar", "station", "watch", "validation_split", "scheduler")
_SPLIT, _PLANNED_FROM = "data", 64


class Audit(beam.PTransform):  # type: ignore[misc]
    """From examples, each an array, `(x, y)`, a row or a dict of features, to one `Report`.

    Takes the audit's options and `waive`. The pipeline fails with `AuditFailed` on an error.
    """

    def __init__(self, *, waive: Sequence[Mapping[str, Any]] = (), **options: Any) -> None:
        super().__init__()
        self._options, self._waivers = Options.parse(options), Waiver.parse_all(waive)
        asked = [name for name in _OTHER_CHECKS_OPTIONS if getattr(self._options, name)]
        if asked := asked + [name for name in self._options.select if name not in _CHECKS]:
            raise UsageError(
                f"a PCollection cannot be checked for {listed(asked)}: audit the written files"
            )

    def expand(self, examples: Any) -> Any:
        few = examples | beam.combiners.Sample.FixedSizeGlobally(_PLANNED_FROM)
        empty = beam.pvalue.AsSingleton(few | beam.Map(_empty, self._options))
        return (
            examples
            | beam.BatchElements(max_batch_size=1024)
            | beam.Map(_summarise, empty)
            | beam.CombineGlobally(_merge)
            | beam.Map(_judge, empty, self._waivers)
        )


def _features(example: Any) -> Mapping[str, Any]:
    if hasattr(example, "_asdict"):
        return dict(example._asdict())
    if isinstance(example, tuple) and len(example) <= 3:
        return dict(zip((INPUT, LABEL, WEIGHT), example, strict=False))
    return example if isinstance(example, Mapping) else {INPUT: example}


def _shards(examples: list[Any], options: Options) -> Iterator[Shard]:
    alike = defaultdict(list)
    for each in examples:
        features = _features(each)
        alike[tuple(name for name in features if features[name] is not None)].append(features)
    for names, group in alike.items():
        for source in open_object(
            {name: [each[name] for each in group] for name in names}, options
        ):
            yield from source.shards


def _empty(examples: list[Any], options: Options) -> Summary:
    head, _ = peek([*_shards(examples, options)])
    plan = replace(Plan.make({_SPLIT: head}, [], options), identifiers=())
    return Summary(plan, Reference(Layout.of(plan)))


def _summarise(examples: list[Any], empty: Summary) -> Summary:
    summary = empty.fresh()
    for shard in _shards(examples, empty.plan.options):
        for block in read_shard(shard):
            summary.add(block, {})
    # Nothing is kept for each sample, so a summary stays small.
    return replace(summary, samples=[], keyed={})


def _merge(summaries: Iterable[Summary | None]) -> Summary | None:
    merged = None
    for summary in filter(None, summaries):
        merged = merged or summary.fresh()
        merged.extend(summary)
        damage = [step for step in merged.trail if not isinstance(step, Run)]
        merged.trail = [Run((), merged.size), *damage]
    return merged


def _judge(summary: Summary | None, empty: Summary, waivers: list[Waiver]) -> Report:
    options = empty.plan.options
    split = Split(_SPLIT, Scanned(summary or empty, [], {}), [], Counter(), Threads(options))
    scan = Scan(Dataset({_SPLIT: [Source("PCollection", [])]}), empty.plan, {_SPLIT: split})
    chosen = {
        name: check for name, check in chosen_checks(options, waivers).items() if name in _CHECKS
    }
    report = report_of(scan, chosen, waivers, "a PCollection has no order, and is read once")
    # Its samples have no numbers either.
    report = replace(
        report,
        splits={_SPLIT: replace(report.splits[_SPLIT], digest="")},
        findings=[replace(each, where=None, samples=each.samples[:0]) for each in report.findings],
    )
    report.raise_for_errors()
    return report
