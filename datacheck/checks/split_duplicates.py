"""Samples whose inputs stand in two splits.

**Why it matters.** The model is scored on what it was trained on, so the score measures memory.

**What it finds.** Equal inputs, whatever the label, the order of the columns, the width of the
numbers, or the row's identifier or file name. `count` is the samples of the later split. Nearly
blank samples do not count, nor do matches that independent columns would give by chance. It is an
error when a match is too rich to recur by chance, as an image or several continuous measurements
are, or when the splits share far more rows than repeat within them. For census-like rows it is a
warning.

**When to waive it.** The same inputs really do recur in use, as often as they do here.
"""

from collections.abc import Iterator

import numpy as np

from datacheck.arrays import Array
from datacheck.checks import Skipped
from datacheck.checks.advice import code, loaders, twins
from datacheck.checks.advice.pairs import side_by_side
from datacheck.checks.advice.swaps import aliased_swaps
from datacheck.findings import Finding
from datacheck.scan.chance import beyond_chance
from datacheck.scan.repeats import Repeats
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
        if not leaked.any() or not beyond_chance(repeats.bits[leaked], split.size, span.start):
            continue
        samples, firsts = repeats.samples[leaked], repeats.firsts[leaked]
        matched = repeats.twins_of(firsts)
        partners = scan.by_split(matched[matched < span.start])
        earlier = list(partners)
        is_sure = repeats.is_conclusive(leaked, split.size * span.start)
        is_sure = is_sure or _outnumbers_repeats(repeats, leaked, span)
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


def _outnumbers_repeats(repeats: Repeats, leaked: Array, span: range) -> bool:
    """Had the splits been drawn alike, rows would repeat within them as often as across them."""

    def repeated_within(own: range) -> int:
        _, sizes = np.unique(repeats.firsts[repeats.within(own)], return_counts=True)
        return int(sizes[sizes > 1].sum())

    ratio = len(span) / span.start
    expected = max((repeated_within(range(span.start)) + 1) * ratio, repeated_within(span) / ratio)
    return bool(leaked.sum() >= max(3 * expected + 10, 0.01 * len(span)))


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
        return (
            f"# Drop the copies before the validation split is cut.\n{twins.deduplicate_fix(scan)}"
        )
    lines = [f"# Drop the copies from {listed(earlier)}, so that {split.name} stays whole."]
    if code.is_table(scan):
        lines.append(twins.compared_columns(scan, split.name))
        lines.append(f"seen = {split.name}[inputs].drop_duplicates()")
        for name in earlier:
            lines.append(f'found = {name}[inputs].merge(seen, how="left", indicator=True)')
            lines.append(f'{name} = {name}[(found["_merge"] == "left_only").to_numpy()]')
        return "\n".join(lines)
    inputs, everything = code.arrays(scan)
    lines.append(f"seen = set({twins.row_keys(inputs, f'_{split.name}')})")
    for name in earlier:
        lines.append(f"keys = {twins.row_keys(inputs, f'_{name}')}")
        lines.append("keep = [key not in seen for key in keys]")
        lines.append(code.keep_only(everything, f"_{name}"))
    return "\n".join(lines)
