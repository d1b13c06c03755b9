"""Images that a `reshape` scrambled, where a transpose or a stack was meant.

**Why it matters.** `reshape` keeps the order of the cells and only renames their places. The shape
is right and every statistic is unchanged, but neighbours are no longer neighbours and channels are
mixed, so a convolution learns little.

**What it finds.** Channels-first cells reshaped to channels-last, and the reverse; flat images
that were concatenated and then reshaped to channels; height and width swapped by a reshape. A
cell is most like the one a row above it, which shows the true length of a row. A flat feature is
checked when `--shapes` says what training makes of it.

**Limit.** A split is judged as a whole, from a draw of its samples. Sides must be 8 or more.

**When to waive it.** The cells are not an image, or the model undoes the reshape.
"""

from collections.abc import Iterator
from math import prod

import numpy as np

from datacheck.arrays import Array
from datacheck.checks import Skipped
from datacheck.checks.advice import dividing
from datacheck.checks.advice.layouts import Image, true_layout
from datacheck.checks.advice.places import features_of, place
from datacheck.errors import UsageError, unknown
from datacheck.findings import Finding
from datacheck.scan.cells.feature import Feature
from datacheck.scan.reference import numbers_of
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split
from datacheck.wording import counted

RANK = 52

_DRAWN_CELLS, _FETCHED_CELLS = 1 << 17, 1 << 23
_LEAST_DRAWN, _MOST_FETCHED = 32, 8


def judge(scan: Scan) -> Iterator[Finding]:
    declared, has_images = dict(scan.options.shapes), False
    for name in declared.keys() - scan.plan.traits.keys():
        raise unknown("feature", name, scan.plan.traits)
    for split, name, feature in features_of(scan):
        shape = _shape(name, feature, declared.get(name))
        if not (given := Image.of(shape)):
            continue
        has_images = True
        if not given.rivals() or feature.values.low >= feature.values.high:
            continue
        if truth := true_layout(_drawn(split, name, prod(shape)).reshape(-1, given.cells), given):
            yield Finding(
                severity="warning",
                split=split.name,
                feature=name,
                count=split.size,
                total=split.size,
                samples=np.arange(split.size),
                message=f"the cells of all {counted(split.size, 'sample')} lie in the order of "
                f"{_axes(truth)}, but are read as {_axes(given)}",
                where=place(split, 0),
                cause=_cause(truth, given),
                fix=_fix(dividing.own(scan, split, name), truth, given),
            )
    if not has_images:
        raise Skipped("no feature is shaped as an image")


def _shape(name: str, feature: Feature, declared: tuple[int, ...] | None) -> tuple[int, ...]:
    if feature.kind != "number" or None in feature.shape or not feature.values.count:
        return ()
    stored = tuple(axis or 0 for axis in feature.shape)
    if declared and prod(declared) != prod(stored):
        raise UsageError(f"{name} has the shape {stored}, which does not fill {declared}")
    return declared or stored


def _drawn(split: Split, name: str, cells: int) -> Array:
    """Samples that are too large for the scan's draw are read again, from the split's start."""
    layout = split.reference.layout
    if (span := layout.spans.get(name)) and span.stop - span.start == cells:
        return split.reference.cells(name, max(_LEAST_DRAWN, _DRAWN_CELLS // cells))
    count = max(1, min(_MOST_FETCHED, _FETCHED_CELLS // cells))
    lacking = split.features[name].missing.samples
    samples = np.setdiff1d(np.arange(min(split.size, count + len(lacking))), lacking)[:count]
    parts = split.revisit(lambda block, at: numbers_of(block.columns[name].take(at)), samples)
    return np.concatenate([part.ravel() for _, part in parts])


def _axes(image: Image) -> tuple[int, ...]:
    sides = (image.height, image.width)
    if image.channels == 1:
        return sides
    return (image.channels, *sides) if image.is_planar else (*sides, image.channels)


def _cause(truth: Image, given: Image) -> str:
    if truth.is_planar == given.is_planar or given.channels == 1:
        return "Height and width were swapped in a reshape, which cuts rows at the wrong places."
    if truth.is_planar:
        return (
            "Whole channels, one after another (channels first, or concatenated flat), were "
            "reshaped to channels last. That needs np.moveaxis or np.stack."
        )
    return "Channels-last images were reshaped to channels first. That needs np.moveaxis."


def _fix(array: str, truth: Image, given: Image) -> str:
    mended = f"{array}.reshape{(-1, *_axes(truth))}"
    advice = "# Mend the code that made this copy, or mend the copy:"
    if given.channels > 1 and truth.is_planar != given.is_planar:
        mended = f"np.moveaxis({mended}, {'1, -1' if truth.is_planar else '-1, 1'})"
    if truth.width != given.width:
        rows = 2 if given.is_planar and given.channels > 1 else 1
        mended += f".swapaxes({rows}, {rows + 1})"
        advice = "# This keeps the shape and lays the images on their sides. Or mend the reshape."
    return f"{advice}\n{array} = {mended}.reshape({array}.shape)"
