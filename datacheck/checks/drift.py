"""A split whose values are spread unlike training's.

**Why it matters.** Its score measures the shift as much as the model. That is right if use will
shift too, and misleading if the split was only cut badly or drawn from another source.

**What it finds.** A column, a category or a numeric label for which some range of values holds a
share of one split that is 15 points above its share of the other; for images and series, the same
in each sample's mean or deviation. Chance must not explain it: all columns together have a chance
of 1 in 1,000. Where stored neighbours are alike, as in a time series, or `--group` names groups,
a split counts for fewer samples, so ordinary wandering passes. An abrupt step is no wandering, nor
are values that lie ten times training's range beyond it. Class labels are not compared.

**Limit.** It judges a draw of up to 2,048 samples from each split, one feature at a time. Text with
over 256 categories, and arrays from a loader that may augment, are not compared.

**When to waive it.** The split is later, or from other sites, on purpose.
"""

from collections.abc import Iterator

import numpy as np

from datacheck.arrays import Array
from datacheck.checks import Skipped, fill_values
from datacheck.checks.advice import dividing
from datacheck.checks.advice.loaders import loaders_of, require_one_lap
from datacheck.checks.advice.mismatches import finite
from datacheck.checks.split_mismatch import later_splits, mismatches
from datacheck.findings import Finding
from datacheck.scan.cells.feature import Feature
from datacheck.scan.cells.values import EXTREMES
from datacheck.scan.distributions import two_sample
from datacheck.scan.distributions.comparison import Comparison, Pair, compare
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split
from datacheck.wording import brief, counted, percent

RANK = 88

_CHANCE, _LEAST_SHIFT, _SCREEN = 1e-3, 0.15, 0.1
#: No series wanders this many times its whole range so far, as seen in this many samples.
_FAR, _LEAST_FOR_RANGE = 10, 50


def judge(scan: Scan) -> Iterator[Finding]:
    is_augmented = any(facts.is_augmented for facts in loaders_of(scan).values())
    splits, placeholders = later_splits(scan), fill_values.proven(scan)
    require_one_lap(scan)
    for split in splits:
        comparison = compare(scan, split)
        told = {name for each in mismatches(scan, split) for name in (each.feature, *each.others)}
        told |= {
            name
            for name, sides in comparison.features.items()
            if (is_augmented and sides[1].shape)
            or (scan.plan.is_label(name) and any(map(_holds_classes, sides)))
        }
        told.update(placeholders)
        views = list(_views(comparison))
        chance = _CHANCE / max(1, sum(len(pair.lanes) for _, pair in views))
        # Data in class order has a step at each new class, which is for class-balance to judge.
        sees_steps = not any(map(_is_in_class_order, (scan.training, split)))
        for statistic, pair in views:
            for at, others in _shifted(pair, told, chance, sees_steps):
                name = pair.names[at]
                told.add(name)
                what = _change(comparison.features[name], statistic, pair.take(np.array([at])))
                yield Finding(
                    severity="warning",
                    split=split.name,
                    feature=name,
                    count=split.size,
                    total=split.size,
                    samples=np.arange(split.size),
                    message=what + f"; {counted(others, 'more column')} shifted too" * bool(others),
                    cause="The splits come from different times, places or sources, or were cut "
                    "from data in sorted order.",
                    fix=_fix(scan, split),
                )
    if is_augmented and any(each.shape for each in scan.training.features.values()):
        raise Skipped("a loader may augment at random, which shifts its values")


def _is_in_class_order(split: Split) -> bool:
    labels = split.samples.labels[np.sort(split.reference.samples)]
    runs = 1 + np.count_nonzero(labels[1:] != labels[:-1])
    return bool(1 < runs == len(np.unique(labels)) <= len(labels) / 4)


def _holds_classes(label: Feature) -> bool:
    values = label.values
    is_few = values.whole and len(values.extremes()) < 2 * EXTREMES
    is_numbered = values.whole and label.dtype.startswith(("int", "uint")) and values.low in (0, 1)
    return label.kind == "text" or is_few or is_numbered


def _views(comparison: Comparison) -> Iterator[tuple[str, Pair]]:
    """Pairs with one number for each sample and lane."""
    yield "value", comparison.columns
    for pair in comparison.tensors:
        if not (len(comparison.features[pair.names[0]][1].values.lanes) > len(pair.lanes)):
            both = zip(
                two_sample.summaries(pair.usual), two_sample.summaries(pair.other), strict=True
            )
            for statistic, (usual, other) in zip(("mean", "deviation"), both, strict=True):
                yield (
                    statistic,
                    Pair(pair.names, pair.lanes, usual[:, None], other[:, None], pair.groups),
                )


def _shifted(
    pair: Pair, told: set[str | None], chance: float, sees_steps: bool
) -> list[tuple[int, int]]:
    """Each feature's most shifted lane, and how many more of its lanes shifted."""
    usual, other = pair.usual[:, 0], pair.other[:, 0]
    lanes = np.flatnonzero(two_sample.moments_differ(usual, other, _SCREEN))
    shifts = two_sample.distance(usual[:, lanes], other[:, lanes])
    sizes = two_sample.present(usual[:, lanes]), two_sample.present(other[:, lanes])
    is_large = shifts >= np.maximum(_LEAST_SHIFT, two_sample.critical(sizes, chance))
    lanes, shifts = lanes[is_large], shifts[is_large]
    worth = two_sample.independent(
        usual[:, lanes], other[:, lanes], pair.groups, sees_steps=sees_steps
    )
    is_sure = shifts >= two_sample.critical(worth, chance)
    is_sure |= _is_far_out(usual[:, lanes], other[:, lanes])
    found: dict[str, list[int]] = {}
    for at in lanes[is_sure][np.argsort(-shifts[is_sure], kind="stable")]:
        found.setdefault(pair.names[at], []).append(int(at))
    return [(own[0], len(own) - 1) for name, own in found.items() if name not in told]


def _is_far_out(usual: Array, other: Array) -> Array:
    low = np.fmin.reduce(usual, axis=0, initial=np.inf)
    high = np.fmax.reduce(usual, axis=0, initial=-np.inf)
    with np.errstate(all="ignore"):
        far = (np.maximum(other - high, low - other) > _FAR * (high - low)).sum(axis=0)
    has_range = (high > low) & (two_sample.present(usual) >= _LEAST_FOR_RANGE)
    return np.asarray(has_range & (far >= _LEAST_SHIFT * two_sample.present(other)))


def _change(sides: tuple[Feature, Feature], statistic: str, lane: Pair) -> str:
    if sides[1].kind == "text":
        known, own = (each.categories.counts or {} for each in sides)
        totals = sum(known.values()), sum(own.values())
        text = max(
            sorted(known.keys() | own.keys()),
            key=lambda each: abs(known.get(each, 0) / totals[0] - own.get(each, 0) / totals[1]),
        )
        return (
            f"{text.decode(errors='replace')[:40]!r} is {percent(own.get(text, 0), totals[1])} of "
            f"the samples, and {percent(known.get(text, 0), totals[0])} of training's"
        )
    noun = "column" if statistic == "value" else "channel"
    is_part = sides[1].shape and (statistic == "value" or len(sides[1].values.lanes) > 1)
    subject = "the value" if statistic == "value" else f"a sample's {statistic}"
    subject += f" in {noun} {lane.lanes[0]}" * bool(is_part)
    return f"{subject} is {_usually(lane.other)}, and in training {_usually(lane.usual)}"


def _usually(draw: Array) -> str:
    values = finite(draw)
    low, high = np.quantile(values, [0.1, 0.9], method="nearest")
    return f"{brief(values.mean())} on average (mostly {brief(low)} to {brief(high)})"


def _fix(scan: Scan, split: Split) -> str:
    advice = "# If the split is by time or by group on purpose, keep it and waive this."
    if scan.options.time or scan.options.group:
        return advice
    advice += "\n# Otherwise draw the splits at random:\n"
    if scan.dataset.is_cut and split.name == "val":
        return advice + dividing.shuffled(scan, dividing.holder(scan, split))
    size = dividing.size(scan, "")
    return (
        f"{advice}{dividing.pooled(scan)}\n"
        f"place = np.random.default_rng(0).permutation({size}) / {size}\n{dividing.divided(scan)}"
    )
