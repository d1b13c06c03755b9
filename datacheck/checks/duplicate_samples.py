"""Samples that repeat within a split, and repeats whose labels disagree.

**Why it matters.** Copies weigh more in the loss and in the score, and a later random split puts
them on both sides. Copies with different labels set a floor under the error.

**What it finds.** Equal inputs, compared as `split-duplicates` compares them. `count` is the copies
beyond the first. The pattern of the copies names the likely cause.

**When to waive it.** You oversampled the training split on purpose, after splitting.
"""

from collections.abc import Iterator

import numpy as np

from datacheck.arrays import Array
from datacheck.checks.advice import loaders, twins
from datacheck.checks.advice.swaps import aliased_swaps
from datacheck.findings import Finding
from datacheck.scan.exact.chance import beyond_chance
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split
from datacheck.wording import counted, part_of

RANK = 80


def judge(scan: Scan) -> Iterator[Finding]:
    twins.require_inputs(scan)
    loaders.require_one_lap(scan)
    repeats = scan.repeats
    for split in scan.splits.values():
        span = split.span
        inside = repeats.within(span)
        samples = repeats.samples[inside] - span.start
        _, firsts, group, sizes = np.unique(repeats.firsts[inside], True, True, True)
        originals = samples[firsts[group]]
        is_copy = samples != originals
        if not beyond_chance(repeats.bits[inside][is_copy], split.size, split.size // 2):
            continue
        copies, originals, labels = samples[is_copy], originals[is_copy], split.samples.labels
        conflicts = int((labels[copies] != labels[originals]).sum())
        is_swapped = any(span.start in swap.span for swap in aliased_swaps(scan))
        finding = Finding(
            severity="warning",
            split=split.name,
            count=len(copies),
            total=split.size,
            samples=copies,
            message=f"{part_of(len(copies), split.size, 'sample')} repeat an earlier one"
            + (f", {conflicts:,} of them with a conflicting label" if conflicts else ""),
            where=twins.pair(scan, span.start + copies[0], span.start + originals[0]),
            cause=twins.SWAP_CAUSE
            if is_swapped
            else _cause(split, copies, originals, sizes[sizes > 1]),
            fix=twins.shuffle_fix(scan) if is_swapped else twins.deduplicate_fix(scan, split),
        )
        yield loaders.blaming_workers(finding, scan.dataset.loader(split.name), sizes)
    twins.require_unaugmented(scan)


def _cause(split: Split, copies: Array, originals: Array, sizes: Array) -> str:
    distinct = split.size - len(copies)
    if sizes.sum() >= 0.9 * split.size and np.mean(sizes == sizes[0]) >= 0.9:
        return (
            f"Every sample occurs {counted(int(sizes[0]), 'time')}: each worker read all the data, "
            "the data was repeated before it was saved, or files were listed twice."
        )
    labels = split.samples.labels
    if len(copies) >= 20 and labels.any():
        classes, counts = np.unique(labels[copies], return_counts=True)
        among_distinct = ((labels == classes[counts.argmax()]).sum() - counts.max()) / distinct
        if counts.max() / len(copies) >= among_distinct + 0.3:
            return "The copies are mostly of one class, so it was oversampled."
    if (
        abs(distinct / split.size - (1 - np.exp(-1))) <= 0.02 + 1 / np.sqrt(split.size)
        and sizes.max() > 2
    ):
        return "About 63% of the rows are distinct, as sampling with replacement leaves them."
    if np.mean(copies - originals == 1) >= 0.8 and len(copies) >= 3:
        return "Copies follow their originals: a stuck source, a retry, or a double join."
    return "The same record was collected or merged in more than once."
