"""Sliding windows or patches that share content across splits.

**Why it matters.** No two samples are equal, yet the model has trained on most cells of each one
that it is scored on, and often on its target. The score then measures memory.

**What it finds.** Samples of two splits that are equal wherever a shift lays one over the other,
from their values alone: windows of 6 steps or more, patches and clips, shaped or flat, and a
table's lagged columns (`lag_1`, `t-1`, or plain numbers). All the inputs of the largest size must
agree, except channels that never change. Masks, calendars, clutter and chance do not count, nor do
rows that count up from unrelated starts. `count` is the samples of the later split, each confirmed
by a second read. It is a warning when the splits only touch at a boundary, and otherwise an error.

**Limit.** An overlap of under half a sample may be missed. So are nearly blank samples, and windows
that were scaled one by one, resized or augmented after they were cut.

**When to waive it.** The model is a forecaster, the overlap is history that it will have in use,
and no training target lies in the period that is scored.
"""

from collections.abc import Iterator
from itertools import product
from math import prod

import numpy as np

from datacheck.arrays import Array
from datacheck.checks import Skipped
from datacheck.checks.advice import twins
from datacheck.checks.advice.places import place
from datacheck.checks.advice.windows import Cutting
from datacheck.findings import Finding, Pairs, Sample
from datacheck.scan.plan import Plan
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split, within
from datacheck.scan.windows.anchors import anchors
from datacheck.scan.windows.grid import Grid
from datacheck.scan.windows.overlaps import Overlaps, Unsteady
from datacheck.scan.work.joins import Keyed
from datacheck.sources.block import Block
from datacheck.wording import part_of, percent

RANK = 72

#: Overlaps are conclusive when there are 2**16 times as many as chance would give.
_CONCLUSIVE_BITS = 16
_MOST_SHOWN, _MOST_DRAWN = 3, 8


def measure(block: Block, plan: Plan) -> Keyed | None:
    grid = Grid.of(plan) if plan.is_split else None
    return anchors(block, grid) if grid and block.size else None


def judge(scan: Scan) -> Iterator[Finding]:
    if len(scan.splits) < 2:
        raise Skipped("there is one split")
    twins.require_inputs(scan)
    if not (grid := Grid.of(scan.plan)):
        raise Skipped("no input is a window or a patch of fixed size")
    try:
        overlaps = Overlaps.among(scan, "window-overlap", grid)
    except Unsteady:
        twins.require_unaugmented(scan)
        raise Skipped("the values changed between two reads", required=True) from None
    if overlaps:
        for split in scan.splits.values():
            own = overlaps.only(within(overlaps.pairs[:, 1], split.span))
            is_sure = _beyond_chance(own, split.span.start * split.size)
            if is_sure.any() and not _are_stray_ramps(own.only(is_sure), split.size):
                yield _finding(scan, split, own, is_sure)
    twins.require_unaugmented(scan)
    _require_one_size(scan, grid)


def _require_one_size(scan: Scan, grid: Grid) -> None:
    """Samples of another size gave no anchors, so finding nothing in them is no pass."""
    for member, split in product(grid.members, scan.splits.values()):
        for name in () if member.is_lagged else split.features.keys() & member.names:
            if prod(axis or 0 for axis in split.features[name].shape) != prod(member.shape):
                raise Skipped(f"the samples of {name} differ in size")


def _beyond_chance(found: Overlaps, pairs: int) -> Array:
    """Flags the richest pairs, as far down as they greatly outnumber what chance would give."""
    order = np.argsort(-found.bits, kind="stable")
    richest = found.bits[order[np.sort(np.unique(found.pairs[order, 1], return_index=True)[1])]]
    surplus = richest + np.log2(np.arange(len(richest)) + 1) - np.log2(max(1, pairs))
    return np.asarray(found.bits >= richest[surplus >= _CONCLUSIVE_BITS].min(initial=np.inf))


def _are_stray_ramps(found: Overlaps, size: int) -> bool:
    """Rows that count up agree whenever their starts are near. Only a regular stride is a cut."""
    cells = found.cells(found.pairs[:_MOST_DRAWN, 1])
    with np.errstate(all="ignore"):
        steps = np.diff(cells)
        is_straight = np.abs(steps - steps[..., :1]) <= 4 * np.spacing(np.abs(cells).max())
    if not (is_straight.all() and steps.any()):
        return False
    strides = np.abs(found.shifts).sum(axis=1)
    is_nearest = strides <= strides[strides > 0].min(initial=strides.max())
    return len(np.unique(found.pairs[is_nearest, 1])) < 0.6 * size


def _finding(scan: Scan, split: Split, found: Overlaps, is_sure: Array) -> Finding:
    partners = scan.by_split(np.unique(found.pairs[:, 0]))
    cutting = Cutting(found.grid, found.shifts[is_sure])
    # Where many pairs are beyond chance, so is the agreement of the plainer ones.
    widest = _widest(found if is_sure.mean() >= 0.25 else found.only(is_sure), cutting)
    shown = _widest(found.only(is_sure), cutting).only(slice(_MOST_SHOWN))
    count, typical = len(widest.pairs), float(np.median(cutting.shares(widest.shifts)))
    early = [scan.splits[name].span for name in scan.by_split(found.pairs[is_sure, 0])]
    ends = np.array([(early[0].start, early[-1][-1]), (split.span[0], split.span[-1])])
    is_boundary = cutting.is_boundary(found.pairs[is_sure], ends)
    partner, sample = (place(*scan.locate(each)) for each in shown.pairs[0])
    return Finding(
        severity="warning" if is_boundary else "error",
        split=split.name,
        count=count,
        total=split.size,
        samples=widest.pairs[:, 1] - split.span.start,
        partners=partners,
        message=f"{part_of(count, split.size, f'{split.name} sample')} overlap a sample of "
        f"{' or '.join(partners)}, typically in {percent(typical, 1)} of their cells",
        where=f"{sample} is {partner} shifted by {cutting.shift(shown.shifts[0])}",
        cause=cutting.cause(is_boundary),
        fix=cutting.fix(scan, split.name, partners, is_boundary),
        evidence=Pairs(
            f"Samples of {split.name}, each beside one that it overlaps", _samples(scan, shown)
        ),
    )


def _widest(found: Overlaps, cutting: Cutting) -> Overlaps:
    """One pair for each sample of the later split, in their order."""
    early, late = found.pairs.T
    order = np.lexsort((early, -cutting.shares(found.shifts), late))
    return found.only(order[np.unique(late[order], return_index=True)[1]])


def _samples(scan: Scan, shown: Overlaps) -> tuple[tuple[Sample, Sample], ...]:
    member = shown.grid.members[0]
    planes = shown.cells(shown.pairs)[:, :, : member.planes]
    planes = np.moveaxis(planes, 2, -1) if member.channel_axis == -1 else planes
    cells = zip(shown.pairs.ravel(), planes.reshape(-1, *member.shape), strict=True)
    samples = [Sample(place(*scan.locate(sample)), each) for sample, each in cells]
    return tuple(zip(samples[1::2], samples[::2], strict=True))
