"""Samples whose inputs stand in two splits.

**Why it matters.** The model is scored on what it was trained on, so the score measures memory.

**What it finds.** Equal inputs, whatever the label, the order of the columns, the width of the
numbers, or the row's identifier or file name. `count` is the samples of the later split. Nearly
blank samples do not count, nor do matches that independent columns would give by chance. It is an
error when a match is too rich to recur by chance, as an image or several continuous measurements
are, or when the splits share far more rows than repeat within them. For census-like rows, and
for texts from a template, it is a warning.

**When to waive it.** The same inputs really do recur in use, as often as they do here.
"""

from collections.abc import Iterator

from datacheck.checks import Skipped
from datacheck.checks.advice import code, dividing, loaders, twins
from datacheck.checks.advice.pairs import side_by_side
from datacheck.checks.advice.swaps import aliased_swaps
from datacheck.findings import Finding
from datacheck.scan.exact.chance import beyond_chance
from datacheck.scan.exact.phrases import repriced
from datacheck.scan.exact.repeats import outnumber_repeats
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split
from datacheck.wording import listed, part_of

RANK = 70


def judge(scan: Scan) -> Iterator[Finding]:
    if len(scan.splits) < 2:
        raise Skipped("there is one split")
    twins.require_inputs(scan)
    repeats = scan.repeats
    for split in list(scan.splits.values())[1:]:
        span = split.span
        leaked = repeats.within(span) & (repeats.firsts < span.start)
        is_many = outnumber_repeats(repeats.samples, repeats.firsts, span)
        if not (is_many or beyond_chance(repeats.bits[leaked], split.size, span.start)):
            continue
        samples, firsts = repeats.samples[leaked], repeats.firsts[leaked]
        matched = repeats.twins_of(firsts)
        partners = scan.by_split(matched[matched < span.start])
        earlier = list(partners)
        is_sure = is_many or repriced(scan, leaked).is_conclusive(leaked, split.size * span.start)
        is_swapped = any(samples[0] in swap.span for swap in aliased_swaps(scan))
        finding = Finding(
            severity="error" if is_sure else "warning",
            split=split.name,
            count=len(samples),
            total=split.size,
            samples=samples - span.start,
            partners=partners,
            message=f"{part_of(len(samples), split.size, f'{split.name} sample')} "
            f"have the same inputs as a sample of {' or '.join(earlier)}",
            where=twins.pair(scan, samples[0], firsts[0]),
            cause=twins.SWAP_CAUSE if is_swapped else _cause(scan, is_sure),
            fix=twins.shuffle_fix(scan) if is_swapped else _fix(scan, split, earlier),
            evidence=side_by_side(
                scan, f"Samples of {split.name}, each beside its twin", samples, firsts
            ),
        )
        yield loaders.blaming_split(finding, scan)
    twins.require_unaugmented(scan)


def _cause(scan: Scan, is_sure: bool) -> str:
    ignored = f" Rows were compared without {listed(scan.identifiers)}." if scan.identifiers else ""
    if is_sure:
        return (
            "The data held copies before it was split, was oversampled before the split, "
            f"or the splits were cut from overlapping ranges.{ignored}"
        )
    return f"Rows this plain may describe different cases, or they may be copies.{ignored}"


def _fix(scan: Scan, split: Split, earlier: list[str]) -> str:
    if scan.dataset.is_cut and split.name == "val":
        advice = "# Drop the copies before the validation split is cut."
        return f"{advice}\n{twins.deduplicate_fix(scan, split)}"
    holders = list(dict.fromkeys(dividing.holder(scan, scan.splits[name]) for name in earlier))
    lines = [f"# Drop the copies from {listed(holders)}, so that {split.name} stays whole."]
    if code.is_table(scan):
        lines.append(twins.compared_columns(scan, split.name))
        lines.append(f"seen = {split.name}[inputs].drop_duplicates()")
    else:
        lines.append(f"seen = set({twins.row_keys(scan, split.name)})")
    for name in holders:
        if code.is_table(scan):
            lines.append(f'found = {name}[inputs].merge(seen, how="left", indicator=True)')
            lines.append('keep = (found["_merge"] == "left_only").to_numpy()')
        else:
            lines.append(f"keys = {twins.row_keys(scan, name)}")
            lines.append("keep = [key not in seen for key in keys]")
        lines.append(dividing.kept(scan, name))
    return "\n".join(lines)
