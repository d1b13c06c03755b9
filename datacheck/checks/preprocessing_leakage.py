"""A scaler that was fitted on evaluation data.

**Why it matters.** The training data then carries the mean or the range of the data that scores
it. The gain is small for a large random split, and large for a split in time. An evaluation split
with a scaler of its own is worse: the same number no longer means the same thing.

**What it finds.** Columns or channels whose mean is 0 and deviation 1, far more nearly than chance
allows, in the splits together but not in training alone; columns that span exactly 0 to 1, or -1
to 1, in the splits together but not in training alone; and columns that are standardised exactly
in an evaluation split alone. A scaler that was fitted on training passes, and so do samples that
are each scaled by themselves.

**Limit.** Scalers by median or quantile, imputers and feature selection leave no such trace.

**When to waive it.** The model only ever scores this data, as in a transductive task.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from datacheck.arrays import Array
from datacheck.checks import Skipped
from datacheck.checks.advice.refitting import refitted
from datacheck.findings import Finding
from datacheck.scan.distributions.lanes import Lanes
from datacheck.scan.distributions.scalers import Fitted
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split
from datacheck.wording import listed

RANK = 78

_LEAST_SAMPLES = 20


def judge(scan: Scan) -> list[Finding]:
    splits = [split for split in scan.splits.values() if split.size]
    if len(splits) < 2 or not scan.training.size:
        raise Skipped("there is one split")
    features = scan.training.features
    names = [n for n, each in features.items() if each.kind == "number" and scan.plan.is_input(n)]
    for split in splits[1:]:
        own = {name: len(each.values.lanes) for name, each in split.features.items()}
        names = [name for name in names if own.get(name) == len(features[name].values.lanes)]
    if not names:
        raise Skipped("the splits have no numeric input in common")
    # One mean may have served all the channels of a feature.
    several = [name for name in names if len(features[name].values.lanes) > 1]
    with np.errstate(all="ignore"):
        return list(_judged(scan, splits, names, False)) or list(
            _judged(scan, splits, several, True)
        )


def _judged(
    scan: Scan, splits: list[Split], names: list[str], is_pooled: bool
) -> Iterator[Finding]:
    if not names:
        return
    training, *held = splits
    lanes = {split: _lanes(split, names, is_pooled) for split in splits}
    named = lanes[training].names
    features = [training.features[name] for name in named]
    is_column = np.array(
        [not is_pooled and f.shape in ((), (len(f.values.lanes),)) for f in features]
    )
    lengths = np.array([len(each.shape) == 1 and (each.shape[0] or 0) for each in features])
    widths = np.where(is_column, 1, np.maximum(1, lengths))

    for split in splits[1:]:
        flags = Fitted([lanes[split]], widths).standard() & is_column
        if flags.any() and split.size >= _LEAST_SAMPLES:
            held.remove(split)
            yield _finding(scan, [split], named[flags], is_range=False)
    for others in (c for size in range(len(held), 0, -1) for c in combinations(held, size)):
        together = [training, *others]
        fitted = Fitted([lanes[split] for split in together], widths)
        traces = {False: fitted.standard_only_together(), True: fitted.spanning_only_together()}
        for is_range, flags in traces.items():
            if flags.any():
                yield _finding(scan, together, named[flags], is_range=is_range)
                return


def _lanes(split: Split, names: list[str], is_pooled: bool) -> Lanes:
    values = {name: split.features[name].values for name in names}
    return Lanes.of({n: each.pooled() for n, each in values.items()} if is_pooled else values)


def _finding(scan: Scan, fitted: Sequence[Split], features: Array, *, is_range: bool) -> Finding:
    names, is_alone = list(dict.fromkeys(features)), len(fitted) == 1
    held = [split for split in fitted if split is not scan.training]
    count = sum(split.size for split in held)
    return Finding(
        severity="warning",
        split=held[0].name if len(held) == 1 else None,
        feature=names[0] if len(names) == 1 else None,
        count=count,
        total=count if len(held) == 1 else sum(split.size for split in scan.splits.values()),
        message=f"{listed(names)} {'was' if len(names) == 1 else 'were'} "
        f"{'scaled to a fixed range' if is_range else 'standardised'} "
        f"on {listed(split.name for split in fitted)} {'alone' if is_alone else 'together'}",
        cause="The split has a scaler of its own: fit_transform was called in place of transform."
        if is_alone
        else "The scaler was fitted before the data was split.",
        fix="# Start again from the unscaled data.\n" * is_alone + refitted(scan, names, is_range),
    )
