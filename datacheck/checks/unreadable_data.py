"""Records and files that cannot be read, and splits with nothing in them.

**Why it matters.** A loader either stops at the bad record, hours into a run, or skips the rest of
the file in silence. Arrays of unequal length mean that inputs and labels may be out of step.

**What it finds.** Wrong checksums, truncated files, images that do not decode, rows with the wrong
number of fields, a word in a column of numbers, records that `tf.io.parse_example` refuses or
misreads, more inputs than labels, and an empty split. Everything that can still be read is audited.
`count` is the least number of samples lost.

Also arrays that were saved as text with `...` for their middle. It is a warning if a list of
numbers has another length than 99% of the others, or a typed table holds measurements as text.

**When to waive it.** Seldom: only if your loader skips exactly the same records, or
does not parse them with TensorFlow.
"""

from collections.abc import Iterator

from datacheck.checks.advice.lengths import odd_lengths
from datacheck.checks.advice.spelt_numbers import spelt_numbers, suspects
from datacheck.findings import Finding
from datacheck.scan.plan import Plan
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split
from datacheck.sources.block import Block
from datacheck.sources.source import Damage

RANK = 10


def measure(block: Block, plan: Plan) -> set[str]:
    return suspects(block)


def judge(scan: Scan) -> Iterator[Finding]:
    for split in scan.splits.values():
        by_file: dict[str | None, list[Damage]] = {}
        for damage in split.damage:
            by_file.setdefault(damage.file, []).append(damage)
        for found in by_file.values():
            yield _damaged(split, found)
        if not (split.size and split.features) and not split.damage:
            yield _empty(scan, split)
        yield from _mixed_kinds(split)
        yield from odd_lengths(split)
        names = split.features.keys() & set().union(*split.measured("unreadable-data"))
        roles = {scan.options.group, scan.options.time}
        yield from spelt_numbers(scan, split, sorted(names - roles))


def _damaged(split: Split, found: list[Damage]) -> Finding:
    first, lost = found[0], sum(max(1, damage.records, damage.unfit) for damage in found)
    faults = sum(max(1, damage.unfit) for damage in found)
    where = ", ".join(filter(None, [first.file, first.at]))
    more = f" ({faults - 1:,} more such faults follow)" if faults > 1 else ""
    advice = first.fix or "Copy or write the file again from its source, or move it away."
    return Finding(
        severity="error",
        split=split.name,
        count=lost,
        total=split.size + sum(damage.records for damage in split.damage) or lost,
        message=f"{where}: {first.problem}{more}" if where else f"{first.problem}{more}",
        cause=first.cause or "The file was cut short or overwritten while being written or copied.",
        fix="\n".join(f"# {line}" for line in advice.splitlines()),
    )


def _empty(scan: Scan, split: Split) -> Finding:
    is_cut = scan.dataset.is_cut and any(each.size for each in scan.splits.values())
    return Finding(
        severity="error",
        split=split.name,
        count=0,
        total=0,
        message=f"{split.name} has no {'features to audit' if split.size else 'samples'}",
        cause="There are too few samples for this validation split."
        if is_cut
        else "A filter removed everything, or the writer was never flushed and closed.",
        fix="# Check the step that made this split, and make it again.",
    )


def _mixed_kinds(split: Split) -> Iterator[Finding]:
    for name, feature in split.features.items():
        if len(feature.kinds) > 1:
            yield Finding(
                severity="error",
                split=split.name,
                feature=name,
                count=split.size,
                total=split.size,
                message=f"some samples hold {' and others '.join(sorted(feature.kinds))} values",
                cause="The files or records were written by different code.",
                fix="# Write the feature with one type in all records.",
            )
