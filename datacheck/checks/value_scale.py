"""Values that were scaled twice, in part or not at all, or that their type can barely hold.

**Why it matters.** Initial weights and learning rates expect inputs of about 1. Far larger ones
saturate or diverge, and far smaller ones leave the model learning its biases alone.

**What it finds.** Images divided by 255 twice; some samples in 0-1 among others in 0-255; a column
of 1,000 or more in an array whose other columns are standardised; and values at the limit of
float16. Under `fit`, the model's first steps are read too: inputs that reach its first weights at a
size of 50 or more, or under 0.01 after its own rescaling, and floats so far from zero that the
model's type wipes out their differences. Raw units and 0-255 images pass when there is no model to
judge them by, and when the model rescales or normalises them.

**When to waive it.** The model was pretrained on this scale.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from math import prod

import numpy as np

from datacheck.arrays import Array
from datacheck.checks import Skipped, fill_values
from datacheck.checks.advice import dividing, scales
from datacheck.checks.advice.places import features_of, place
from datacheck.checks.split_mismatch import mismatches
from datacheck.findings import Finding
from datacheck.scan.cells.feature import Feature
from datacheck.scan.cells.tally import Tally
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split
from datacheck.sources.block import Block
from datacheck.wording import part_of

RANK = 56

_LEAST_PIXELS = 64


def judge(scan: Scan) -> Iterator[Finding]:
    placeholders = cache(partial(fill_values.proven, scan))
    told: set[str] = set()
    has_numbers = False
    for split, name, feature in features_of(scan):
        if feature.kind != "number" or not scan.plan.is_input(name):
            continue
        has_numbers = True
        is_plain = feature.tabular and scan.plan.model is None and "float16" not in feature.dtypes
        if is_plain or name in scan.identifiers or not feature.values.count:
            continue
        is_picture = None in feature.shape or prod(filter(None, feature.shape)) >= _LEAST_PIXELS
        if is_picture and (mixed := _mixed(scan, split, name, feature)):
            told.add(name)
            yield mixed
        elif is_picture and (advice := scales.scaled_twice(scan, split, name)):
            told.add(name)
            if not _is_mismatched(scan, split, name):
                yield _finding(split, name, advice)
        elif name not in told:
            advice = scales.fault(scan, split, name)
            if advice and name not in placeholders():
                told.add(name)
                yield _finding(split, name, advice)
    if not has_numbers:
        raise Skipped("no input is numeric")


def _is_mismatched(scan: Scan, split: Split, name: str) -> bool:
    """Then split-mismatch rescales it, and the two fixes together would do so twice."""
    is_later = split is not scan.training and scan.training.size
    return bool(is_later and any(each.feature == name for each in mismatches(scan, split)))


def _mixed(scan: Scan, split: Split, name: str, feature: Feature) -> Finding | None:
    """Bytes, but for some samples in 0-1. The histogram shows whether there can be any."""
    values = feature.values
    if values.whole or values.low < 0 or not 128 <= values.high <= 255 or values.high % 1:
        return None
    edges, counts = values.histogram()
    if values.lanes["fractions"].sum() > counts[edges < 1].sum() - values.zeros:
        return None
    scaled = Tally()
    for start, (tally, is_clean_cut) in split.revisit(partial(_scaled_samples, name)):
        if not is_clean_cut:
            return None
        scaled.extend(tally, start)
    if not len(samples := scaled.samples):
        return None
    array = dividing.own(scan, split, name)
    advice = scales.Advice(
        f"{part_of(len(samples), split.size, 'sample')} lie in 0-1, and the rest in 0-255",
        "Samples from two sources or decoders were joined, and only some were divided by 255.",
        f"{array} = np.stack([each / 255 if each.max() > 1 else each for each in {array}])",
    )
    finding = _finding(split, name, advice)
    return replace(finding, count=scaled.count, samples=samples, where=place(split, samples[0]))


def _scaled_samples(name: str, block: Block, _: Array) -> tuple[Tally, bool]:
    """The cells of samples with fractions, and whether none of those samples goes beyond 1."""
    if (column := block.columns.get(name)) is None or column.kind != "number":
        return Tally(), True
    fractional = Tally.of_cells((column.values > 0) & (column.values < 1), column).samples
    large = Tally.of_cells(column.values > 1, column).samples
    cells = int(np.diff(column.bounds)[fractional].sum())
    return replace(Tally.of_samples(fractional), count=cells), not np.isin(fractional, large).any()


def _finding(split: Split, name: str, advice: scales.Advice) -> Finding:
    feature = split.features[name]
    return Finding(
        severity="warning",
        split=split.name,
        feature=name,
        count=round(feature.values.count * advice.share),
        total=feature.cells,
        samples=np.arange(split.size),
        message=advice.what,
        cause=advice.cause,
        fix=advice.fix,
    )
