"""A split that was prepared unlike training: another scale, shape, order or spelling.

**Why it matters.** The model is scored on inputs of a kind that it never saw, or against labels
that mean something else. The score says nothing, and early stopping keeps the wrong epoch.

**What it finds.** A feature that a split lacks, or holds in another kind or shape. 0-1 against
0-255, other units, and a scaler applied to one split only. RGB against BGR, and columns in another
order. Categories that differ in case, spaces or a full stop, classes numbered from 1 against 0,
and class folders that differ. Numbers count only when the conversion or the new order makes the
splits agree: a split that merely shifts is `drift` at most. Differences that a model may allow for,
such as whole scenes beside training's crops, are warnings. So is a factor that one site among a few
unlike ones may have by itself. A bare array takes the names of another split's table by position,
and is an error if it has another number of columns.

**Limit.** Scale and order are judged on a draw of up to 2,048 samples from each split. Colours can
be told apart only if they differ on average, which takes about 100 photographs.

**When to waive it.** The model takes any size, or the split is meant to hold other classes.
"""

from collections.abc import Iterator

import numpy as np

from datacheck.arrays import Array
from datacheck.checks import Skipped
from datacheck.checks.advice import structures, vocabularies
from datacheck.checks.advice.mismatches import Mismatch, whole_fix
from datacheck.checks.advice.places import place
from datacheck.checks.advice.rescalings import in_numbers
from datacheck.findings import Finding
from datacheck.scan.cells.feature import Feature, hashes_of
from datacheck.scan.distributions.comparison import compare
from datacheck.scan.runner import Scan, remembered
from datacheck.scan.split import Split
from datacheck.sources.block import Block, Column
from datacheck.wording import part_of

RANK = 52


def judge(scan: Scan) -> Iterator[Finding]:
    for split in later_splits(scan):
        found = mismatches(scan, split)
        holding = _holding(split, {str(each.feature): each.texts for each in found if each.texts})
        for each in found:
            samples = holding[str(each.feature)] if each.texts else np.arange(split.size)
            yield Finding(
                severity=each.severity,
                split=split.name,
                feature=each.feature,
                count=len(samples),
                total=split.size,
                samples=samples,
                message=f"{part_of(len(samples), split.size, 'sample')} {each.what}",
                where=place(split, samples[0]) if len(samples) else None,
                cause=each.cause,
                fix=whole_fix(scan, split, each),
            )


def later_splits(scan: Scan) -> list[Split]:
    splits = [split for split in list(scan.splits.values())[1:] if split.size]
    if not splits or not scan.training.size:
        raise Skipped("there is one split")
    return splits


@remembered
def mismatches(scan: Scan, split: Split) -> list[Mismatch]:
    with np.errstate(all="ignore"):  # What overflows proves nothing.
        return list(_mismatches(scan, split))


def _mismatches(scan: Scan, split: Split) -> Iterator[Mismatch]:
    comparison, settled = compare(scan, split), set()
    yield from structures.lacking(scan, split)
    for name, (usual, _) in comparison.features.items():
        if found := _in_form(scan, split, name, usual):
            settled.add(name)
            yield found
    for found in in_numbers(scan.training.name, split, comparison):
        if found.feature not in settled:
            yield found


def _in_form(scan: Scan, split: Split, name: str, usual: Feature) -> Mismatch | None:
    found = structures.other_kind(split, name, usual)
    found = found or structures.other_shape(scan, split, name, usual)
    if name != scan.plan.label or scan.dataset.is_cut:
        return found or vocabularies.respelt(scan, split, name, usual)
    return (
        found
        or vocabularies.refiled(scan, split)
        or vocabularies.respelt(scan, split, name, usual)
        or vocabularies.renumbered(split, name, usual)
    )


def _holding(split: Split, texts: dict[str, list[bytes]]) -> dict[str, Array]:
    """The scan counted the categories, but did not note where they are."""
    wanted = {name: hashes_of(Column.text(each)) for name, each in texts.items()}

    def look(block: Block, samples: Array) -> dict[str, Array]:
        return {
            name: samples[np.isin(hashes_of(block.columns[name]), hashes)]
            if name in block.columns
            else samples[:0]
            for name, hashes in wanted.items()
        }

    blocks = list(split.revisit(look)) if wanted else []
    return {name: np.concatenate([at + found[name] for at, found in blocks]) for name in wanted}
