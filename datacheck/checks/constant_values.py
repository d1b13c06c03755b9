"""A feature, column or channel that holds one value in every sample.

**Why it matters.** It teaches nothing, and standardising it divides by zero. It often marks a step
that failed in silence: a channel that was never filled, a join that matched nothing, or fractions
cut to zero by a cast to integers.

**What it finds.** In training: constant inputs, table columns and image channels, and a constant
label. In another split: an array or channel that is constant there alone. These pass: a blank
column among sparse ones (a one-hot category that never occurs, the border of a flat image), a first
or last column of ones, an opaque alpha channel, and a column that is told apart by its gaps.

**Limit.** A split needs 20 samples. An array of over 256 columns is judged as a whole.

**When to waive it.** The value is constant in this extract only, or the model needs the slot.
"""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from datacheck.arrays import Array
from datacheck.checks import Skipped, class_balance, fill_values
from datacheck.checks.advice import code, dividing
from datacheck.findings import Finding
from datacheck.scan.cells.feature import Feature
from datacheck.scan.distributions.lanes import Lanes, has_columns
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split
from datacheck.wording import brief, counted, listed

RANK = 58

_LEAST_SAMPLES = 20
_NEIGHBOURS = 4
_SPARSE = 0.7


def judge(scan: Scan) -> Iterator[Finding]:
    training = scan.training
    if training.size < _LEAST_SAMPLES:
        raise Skipped(f"there are fewer than {_LEAST_SAMPLES} training samples")
    dead = _dead_lanes(scan, training) | {
        name: [0]
        for name, feature in training.features.items()
        if len(feature.categories.counts or ()) == 1 and _is_judged(scan, name, feature)
    }
    if dead:  # A column of placeholders is for fill-values to report.
        placeholders = fill_values.proven(scan)
        dead = {name: lanes for name, lanes in dead.items() if name not in placeholders}
    columns = [
        name for name in dead if training.features[name].tabular and scan.plan.is_input(name)
    ]
    tables = [each or "df" for each in dividing.given_splits(scan)]
    drop = f"dead = {code.columns(columns, '{0}.columns[{0}.nunique() == 1]', tables[0])}"
    drop += "".join(f'\n{df} = {df}.drop(columns=dead, errors="ignore")' for df in tables)
    for name, lanes in dead.items():
        yield _finding(scan, training, name, lanes, drop)
    for split in list(scan.splits.values())[1:]:
        for name, lanes in _dead_lanes(scan, split).items():
            if scan.plan.is_label(name) and class_balance.is_blank(scan, split):
                continue
            if name not in dead and _is_unlikely(training.features.get(name), split, name, lanes):
                yield _finding(scan, split, name, lanes, drop)


def _is_judged(scan: Scan, name: str, feature: Feature) -> bool:
    has_role = scan.plan.is_input(name) or name == scan.plan.label
    return has_role and not (feature.missing.count or feature.masked.count or feature.infinite)


def _dead_lanes(scan: Scan, split: Split) -> dict[str, list[int]]:
    features = {
        name: feature
        for name, feature in split.features.items()
        if feature.kind == "number" and (split is scan.training or not feature.tabular)
    }
    lanes = Lanes.of({name: feature.values for name, feature in features.items()})
    is_dead = (lanes.low == lanes.high) & (lanes.count >= _LEAST_SAMPLES)
    # The scan's doubles cannot tell neighbouring integers apart from 2**53 on.
    is_whole = np.array(["int" in features[name].dtype for name in lanes.names], bool)
    is_dead &= ~is_whole | (np.abs(lanes.low) < 2.0**53)
    is_blank = _among_sparse(lanes, is_dead)
    dead = {}
    for name, group in groupby(np.flatnonzero(is_dead), key=lambda at: lanes.names[at]):
        feature, places = features[name], list(group)
        width = len(feature.values.lanes)
        if not _is_judged(scan, name, feature) or split.size < _LEAST_SAMPLES:
            continue
        if len(places) < width and scan.plan.is_label(name):
            continue
        if len(places) < width or (width == 1 and has_columns(feature) and name != scan.plan.label):
            places = [
                at
                for at in places
                if not (is_blank[at] and (len(feature.shape) < 3 or width > 4))
                and not _is_usual(feature, lanes.indices[at], lanes.low[at])
            ]
        if places:
            dead[name] = lanes.indices[places].tolist()
    return dead


def _among_sparse(lanes: Lanes, is_dead: Array) -> Array:
    """Whether two of the nearest live columns mostly hold nothing, as a dead one always does."""
    live, dead = np.flatnonzero(~is_dead), np.flatnonzero(is_dead)
    is_sparse = (lanes.share_at_low >= _SPARSE) | lanes.is_binary
    near = live.searchsorted(dead)[:, None] + np.arange(-_NEIGHBOURS, _NEIGHBOURS)
    is_blank = np.zeros(len(is_dead), bool)
    if len(live):
        others, value = live.take(near, mode="clip"), lanes.low[dead, None]
        is_alike = is_sparse[others] & ((value == 0) | (value == lanes.low[others]))
        is_blank[dead] = (is_alike & (near >= 0) & (near < len(live))).sum(axis=1) >= 2
    # A flat picture's border runs through all of its rows.
    is_faint = (lanes.share_at_low >= 0.9) & ~lanes.is_binary & ~is_dead
    if is_faint.sum() >= max(4, len(live) / 10):
        is_blank |= (lanes.low == 0) | (lanes.low == np.median(lanes.low[is_faint]))
    return is_blank


def _is_usual(feature: Feature, lane: int, value: float) -> bool:
    """An intercept, or an opaque alpha channel."""
    width = len(feature.values.lanes)
    if has_columns(feature):
        return width > 1 and value == 1 and lane in (0, width - 1)
    return width == 4 and lane == 3 and value in (1, 255, 65535)


def _is_unlikely(usual: Feature | None, split: Split, name: str, lanes: list[int]) -> bool:
    """A column may stand still for a period or a group, and a sparse field may be empty."""
    own = split.features[name]
    if usual is None or len(usual.values.lanes) != len(own.values.lanes):
        return False
    if has_columns(own) and not 1 < len(lanes) == len(own.values.lanes):
        return False
    return bool((Lanes.of({name: usual.values}).share_at_low[lanes] < 0.9).any())


def _finding(scan: Scan, split: Split, name: str, lanes: list[int], drop: str) -> Finding:
    feature = split.features[name]
    width = len(feature.values.lanes)
    if feature.kind == "text":
        values = [
            repr(text.decode(errors="replace")[:40]) for text in feature.categories.counts or ()
        ]
    else:
        values = list(dict.fromkeys(brief(feature.values.lane(lane).low) for lane in lanes))
    noun = ("column" if has_columns(feature) else "channel") + "s" * (len(lanes) > 1)
    part = f" in {noun} {listed(map(str, lanes))}" if len(lanes) < width else ""
    if split is not scan.training or scan.plan.is_label(name):
        fix = "# These values cannot be made up. Mend the step that wrote them."
    elif feature.tabular:
        fix = f"# Mend the step that fills it, or drop it from every split.\n{drop}"
    elif part:
        arrays = (dividing.array(name, each) for each in dividing.given_splits(scan))
        fix = "# Mend the step that fills it, or drop it from every split."
        fix += "".join(f"\n{array} = np.delete({array}, {lanes}, axis=-1)" for array in arrays)
    else:
        fix = "# Mend the step that fills it, or leave it out with --drop."
    return Finding(
        severity="warning",
        split=split.name,
        feature=name,
        count=feature.cells * len(lanes) // width,
        total=feature.cells,
        samples=np.arange(split.size),
        message=f"all {counted(split.size, 'sample')} hold only {listed(values)}{part}",
        cause="It was never filled, a filter kept one value, or a cast to integers erased it.",
        fix=fix,
    )
