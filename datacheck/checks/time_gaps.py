"""Frames that are missing from a regular series.

**Why it matters.** A window that spans a gap joins moments that are further apart than the model
thinks, and a label "one hour later" is taken from the wrong time.

**What it finds.** Steps of one and a half times the usual step or more, in a series where at least
two thirds of the steps are usual. Times come from the frames' files, or from `--time`. Each
`--group` is a series of its own, and so is each family of files, such as one station's. A gap
between two splits is meant, and passes. `count` is the number of missing steps, and `samples` are
those that follow a gap.

**When to waive it.** Samples are used one by one, or your windows already stop at gaps.
"""

import re
from collections.abc import Iterator

import numpy as np

from datacheck.arrays import Array
from datacheck.checks import Skipped
from datacheck.checks.advice.places import place
from datacheck.checks.advice.times import times_in
from datacheck.findings import Finding
from datacheck.scan.cells.feature import hashes_of
from datacheck.scan.cells.samples import salt_of
from datacheck.scan.plan import Plan
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split
from datacheck.sources.block import Block
from datacheck.sources.splits import split_of
from datacheck.wording import brief, counted

RANK = 110

_REGULAR_SHARE = 2 / 3
_LEAST_STEPS = 3
_UNITS = {"day": 86_400e6, "hour": 3_600e6, "minute": 60e6, "second": 1e6, "millisecond": 1e3}


def measure(block: Block, plan: Plan) -> tuple[Array, Array] | int:
    """Each sample's time and series or, for a block without times, just its size."""
    if (times := times_in(block, plan.options.time)) is None:
        return block.size
    if (group := block.columns.get(plan.options.group or "")) is not None:
        return times, hashes_of(group)
    families = [salt_of(_family(file)) for file in block.files] if plan.options.time is None else []
    return times, np.broadcast_to(np.array(families or [np.uint64(0)], np.uint64), block.size)


def judge(scan: Scan) -> Iterator[Finding]:
    blocks = [block for split in scan.splits.values() for block in split.measured("time-gaps")]
    if all(isinstance(block, int) or np.isnan(block[0]).all() for block in blocks):
        is_asked = scan.options.time is not None
        reason = f"{scan.options.time} holds no times" if is_asked else "the samples have no times"
        raise Skipped(reason, required=is_asked)
    pairs = [
        (np.full(b, np.nan), np.zeros(b, np.uint64)) if isinstance(b, int) else b for b in blocks
    ]
    times, series = map(np.concatenate, zip(*pairs, strict=True))

    # A random split leaves holes in each part, so the series is judged whole.
    order = np.lexsort((times, series))
    before, after = order[:-1], order[1:]
    is_step = (series[before] == series[after]) & (times[after] > times[before])
    before, after = before[is_step], after[is_step]
    steps = times[after] - times[before]
    usual = _usual_steps(steps, series[after])
    if np.isnan(usual).all():
        raise Skipped("the times are too few or too irregular to have a usual step")

    start = 0
    for split in scan.splits.values():
        inside = (np.minimum(before, after) >= start) & (
            np.maximum(before, after) < start + split.size
        )
        gaps = np.flatnonzero(inside & (steps >= 1.5 * usual))
        if len(gaps):
            yield _finding(scan, split, after[gaps] - start, steps[gaps], usual[gaps])
        start += split.size


def _family(file: str) -> str:
    """What a file's name has in common with the other frames of its series."""
    parts = (split_of(part)[1] for part in re.split(r"[/\\]", file))
    return re.sub(r"\d{3,}|(?<![A-Za-z\d])\d+", "", "/".join(parts))


def _usual_steps(steps: Array, series: Array) -> Array:
    """For each step, its series' usual one, or NaN if the series has none."""
    _, starts, index, sizes = np.unique(series, True, True, True)
    medians = steps[np.lexsort((steps, series))][starts + (sizes - 1) // 2][index]
    # Months differ by a tenth, and scans by a few seconds.
    is_usual = np.abs(steps - medians) <= 0.15 * medians
    is_regular = np.bincount(index, is_usual) >= np.maximum(_REGULAR_SHARE * sizes, _LEAST_STEPS)
    return np.where(is_regular[index], medians, np.nan)


def _finding(scan: Scan, split: Split, samples: Array, steps: Array, usual: Array) -> Finding:
    time, longest = scan.options.time, int((steps / usual).argmax())
    is_clock = time is None or split.features[time].kind != "number"
    step, gap = (
        _span(each[longest]) if is_clock else brief(each[longest]) for each in (usual, steps)
    )
    missing = int((np.round(steps / usual) - 1).sum())
    return Finding(
        severity="warning",
        split=split.name,
        feature=time,
        count=missing,
        total=split.size + missing,
        samples=np.sort(samples),
        message=f"{counted(missing, 'step')} of {step} missing, in {counted(len(samples), 'gap')}; "
        f"the longest gap is {gap}",
        where=f"before {place(split, samples[longest])}",
        cause="The instrument was down, or some files were never downloaded.",
        fix="# Cut windows only inside unbroken runs.\n"
        "steps = np.diff(times)\n"
        "starts = np.flatnonzero(steps >= 1.5 * np.median(steps)) + 1\n"
        "runs = np.split(np.arange(len(times)), starts)",
    )


def _span(microseconds: float) -> str:
    unit = next((name for name, size in _UNITS.items() if microseconds >= size), "millisecond")
    amount = brief(round(microseconds / _UNITS[unit], 1))
    return f"{amount} {unit}{'' if amount == '1' else 's'}"
