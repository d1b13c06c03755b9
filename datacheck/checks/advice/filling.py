"""Fixes for bad cells: fill them or, in a label, leave their samples out."""

import numpy as np

from datacheck.checks.advice import dividing
from datacheck.scan.cells.feature import Feature
from datacheck.scan.distributions.lanes import Lanes
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split
from datacheck.wording import brief


def filled(scan: Scan, split: Split, name: str, masked: str, value: str | None = None) -> str:
    """`masked` turns the array in its braces into one whose bad cells are masked."""
    array, feature = dividing.own(scan, split, name), split.features[name]
    source = lender(scan, split, [name])
    usual = source.features[name]
    if None in feature.shape:
        each = f"np.ma.filled({masked.format('each')}, {value or _typical(usual)})"
        return f"{array} = [{each} for each in {array}]"
    if value is None and differs_by_lane(usual):
        typical = medians(dividing.own(scan, source, name), feature)
        return f"median = {typical}\n{array} = {masked.format(array)}.filled(median)"
    return f"{array} = np.ma.filled({masked.format(array)}, {value or _typical(usual)})"


def lender(scan: Scan, split: Split, names: list[str]) -> Split:
    """Whose typical values fill these features. An evaluation split's own would be a leak."""
    usual, own = scan.training.features, split.features
    can_lend = all(
        name in usual and usual[name].values.count and usual[name].shape == own[name].shape
        for name in names
    )
    return scan.training if can_lend else split


def medians(array: str, feature: Feature) -> str:
    """An expression for the median of each column or channel of an array, masked or not."""
    axes = tuple(range(len(feature.shape)))
    axis = axes if len(axes) > 1 else 0
    return f"np.ma.filled(np.ma.median(np.ma.masked_invalid({array}), {axis}), 0)"


def differs_by_lane(feature: Feature) -> bool:
    """Whether one value for all columns or channels would stand out in some."""
    lanes = Lanes.of({"": feature.values})
    return bool((np.abs(lanes.mean - feature.values.mean) > lanes.deviation).any())


def is_simple_label(scan: Scan, name: str, feature: Feature) -> bool:
    """A mask or a field that is the label may be filled, as an input is."""
    return scan.plan.is_label(name) and len(feature.shape) < 2


def without(scan: Scan, split: Split, name: str, bad: str) -> str:
    """`bad` turns the label in its braces into flags for its bad cells."""
    holder = dividing.holder(scan, split)
    label = dividing.column(scan, name, holder)
    flags = f"np.asarray({bad.format(label)})"
    if split.features[name].shape:
        flags += ".any(axis=1)"
    return (
        "# A label cannot be made up, so leave these samples out.\n"
        f"keep = ~{flags}\n{dividing.kept(scan, holder)}"
    )


def _typical(feature: Feature) -> str:
    """A harmless value to put in place of a bad cell: zero where zero is usual, else the mean."""
    values = feature.values
    if 2 * values.zeros >= values.count or not abs(values.mean) < 1e15:
        return "0"
    return f"{values.mean:.0f}" if values.whole else brief(values.mean)
