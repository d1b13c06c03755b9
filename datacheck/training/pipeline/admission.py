"""The pipeline's gate: the staged data is audited, and then the model against its labels."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from datacheck.auditing import run_audit
from datacheck.errors import UsageError
from datacheck.findings import Finding, Pairs, Picture, Sample
from datacheck.options import Options
from datacheck.repair import Staged
from datacheck.report import Report
from datacheck.sources.block import Block, Column
from datacheck.sources.source import Damage, Shard, Source
from datacheck.training.pipeline import folder
from datacheck.training.pipeline.feed import Feed
from datacheck.training.pipeline.seal import DataChanged, Sealed
from datacheck.waivers import Waiver
from datacheck.wording import size_of

MODEL_CHECKS = ("output-loss-mismatch", "invalid-labels")

_FILLED_CHECKS = ("masked-values", "non-finite", "missing-values")
_BUFFER_BYTES, _LARGEST_BUFFER = 256 << 20, 1 << 20
_STAGED_SAMPLE = re.compile(r"\b(train|val|test) sample (\d+)")


def sealed(staged: Staged) -> Staged:
    """With shards that cannot change, and with the shuffle buffer that training will use."""

    def seal(split: str | None, shard: Shard) -> Shard:
        return Sealed(shard if staged.is_shuffled else partial(_as_one_stream, shard), str(split))

    given = {
        split: replace(source, shards=[seal(split, each) for each in source.shards])
        for split, source in staged.given.items()
    }
    options = replace(staged.options, shuffle_buffer=_buffer(staged))
    shards = {str(split): source.shards for split, source in given.items()}
    return replace(staged, given=given, shards=shards, options=options)


def _as_one_stream(shard: Shard) -> Iterator[Block | Damage]:
    """The audit takes files of one sample each to be shuffled, and these will not be."""
    return (replace(item, files=()) if isinstance(item, Block) else item for item in shard())


def _buffer(staged: Staged) -> int | None:
    asked, samples = staged.options.shuffle_buffer, staged.sizes["train"]
    if (first := next(staged.blocks("train"), None)) is None:
        return asked
    each = max(1.0, 4 * sum(column.values.size for column in first.columns.values()) / first.size)
    if asked is None:
        return max(1, min(_LARGEST_BUFFER, int(_BUFFER_BYTES / each), samples))
    if (needed := min(asked, samples) * each) > _BUFFER_BYTES:
        from datacheck.sources.live.tfdata.buffers import memory

        if needed > memory():
            raise UsageError(
                f"a shuffle_buffer of {asked:,} would hold {size_of(needed)}, and this machine has "
                f"{size_of(memory())}: leave it out, since the data is shuffled on disk"
            )
    return asked


def audit_data(staged: Staged, waivers: list[Waiver]) -> Report:
    report = run_audit(staged.given, staged.options, waivers)
    findings = [_with_config_fix(_traced(each, staged), report) for each in report.findings]
    return replace(report, findings=findings)


def audit_model(
    report: Report, model: Any, feed: Feed, staged: Staged, waivers: list[Waiver]
) -> Report:
    """The report with the model's checks added. They see every label, as the loss will get it."""
    from datacheck.training.gate import model_facts
    from datacheck.training.gate.admission import amended
    from datacheck.training.gate.overflow import overflows

    def labels(split: str) -> Iterator[Block]:
        for block in feed.blocks(split):
            yield Block({feed.target.name: Column.of(feed.target.read(block))}, block.size)

    x, y, _ = feed.for_keras(next(feed.in_order("train")))
    given: dict[str | None, object] = {
        split: Source("labels", [partial(labels, split)]) for split in report.splits
    }
    options = Options(label=feed.target.name, select=MODEL_CHECKS, strict=report.strict)
    facts = model_facts(model, x, y)
    # The loss's axis only lets outputs be weighted, and has no place in a fix for the user.
    heads = tuple(
        replace(head, arguments={k: v for k, v in head.arguments.items() if k != "axis"})
        for head in facts.heads
    )
    found = run_audit(given, options, waivers, replace(facts, heads=heads))
    added = [_traced(each, staged) for each in found.findings]
    findings = added + [each for each in report.findings if each.check not in MODEL_CHECKS]
    report = replace(
        report,
        checks=report.checks | {name: found.checks[name] for name in MODEL_CHECKS},
        findings=findings,
        unused_waivers=[each for each in waivers if not any(map(each.covers, findings))],
    )
    read = {each.name for each in feed.features} | {*feed.target.columns}
    unfit = overflows(report, staged.given, staged.options, facts)
    return amended(
        report, (_traced(each, staged) for each in unfit if each.feature in read), waivers
    )


def require_validation(staged: Staged) -> None:
    if "val" not in staged.sizes:
        raise UsageError("training needs a val split to choose its best epoch: set val in [split]")


def require_same_data(digests: Mapping[str, str], earlier: Path) -> None:
    before = folder.read_record(earlier)["digests"]
    if changed := [
        split for split in {**before, **digests} if before.get(split) != digests.get(split)
    ]:
        raise DataChanged(
            f"the data of {', '.join(changed)} changed after the audit of {earlier}, "
            "so that run cannot be resumed; start a new one"
        )


def place(staged: Staged, split: str, sample: int) -> str:
    """Where a staged sample stands in the user's own files."""
    file, record = staged.locate(split, sample)
    if file is None:
        return f"sample {staged.members[split][sample]} of the input"
    return file if record is None else f"{file}, record {record}"


def _traced(finding: Finding, staged: Staged) -> Finding:
    spans_splits = len({split for split, _ in _STAGED_SAMPLE.findall(finding.where or "")}) > 1

    def traced(found: re.Match[str]) -> str:
        return place(staged, found[1], int(found[2])) + f" (in {found[1]})" * spans_splits

    def moved(sample: Sample) -> Sample:
        return replace(sample, place=_STAGED_SAMPLE.sub(traced, sample.place))

    shown = finding.evidence
    if isinstance(shown, Pairs):
        shown = replace(shown, pairs=tuple((moved(a), moved(b)) for a, b in shown.pairs))
    elif isinstance(shown, Picture):
        shown = replace(shown, caption=_STAGED_SAMPLE.sub(traced, shown.caption))
    where = finding.where and _STAGED_SAMPLE.sub(traced, finding.where)
    return replace(finding, where=where, evidence=shown)


def _with_config_fix(finding: Finding, report: Report) -> Finding:
    """A check's own fix is Python, and here a line of the config may do the same."""
    split = report.splits.get(finding.split or "train")
    facts = split.features.get(finding.feature or "") if split else None
    if finding.check == "phantom-rain" and finding.severity == "error":
        table, line = "prepare", "remove_phantom_rain = true"
    elif finding.check == "correlated-batches":
        table, line = "split", "shuffle = true"
    elif (
        finding.check in _FILLED_CHECKS
        and facts
        and facts.role == "input"
        and facts.mean is not None
    ):
        name = json.dumps(finding.feature, ensure_ascii=False)
        table, line = "prepare", f'fill = {{ {name} = "mean" }}'
    else:
        return finding
    return replace(finding, fix=f"{finding.fix}\n# Or, in the config's [{table}]:\n# {line}")
