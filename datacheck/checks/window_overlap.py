"""Sliding windows or patches that share content across splits.

**Why it matters.** No two samples are equal, yet the model has trained on most cells of each one
that it is scored on, and often on its target. The score then measures memory.

**What it finds.** Samples of two splits that are equal wherever a shift lays one over the other,
from their values alone: windows of 6 steps or more, patches and clips, shaped or flat, of one size
or several, and a table's lagged columns (`lag_1`, `t-1`, or plain numbers). All the inputs of the
largest size must agree, except channels that never change. Masks, calendars, clutter and chance do
not count, nor do rows that count up from unrelated starts. `count` is the samples of the later
split, each confirmed by a second read. It is a warning when the splits only touch at a boundary,
and otherwise an error.

**Limit.** An overlap of under half the larger sample may be missed, or of under 8 steps where sizes
vary. So are nearly blank samples, flat pictures of several widths, and windows that were scaled
one by one, resized or augmented after they were cut.

**When to waive it.** The model is a forecaster, the overlap is history that it will have in use,
and no training target lies in the period that is scored.
"""

from collections.abc import Iterator
from functools import partial
from itertools import product
from math import prod

import numpy as np

from datacheck.arrays import Array
from datacheck.checks import Skipped
from datacheck.checks.advice import twins
from datacheck.checks.advice.loaders import loaders_of
from datacheck.checks.advice.places import place
from datacheck.checks.advice.windows import Cutting
from datacheck.findings import Finding, Pairs, Sample
from datacheck.scan.plan import Plan
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split, within
from datacheck.scan.windows.anchors import anchors
from datacheck.scan.windows.candidates import candidates
from datacheck.scan.windows.grid import Grid
from datacheck.scan.windows.leftovers import completed
from datacheck.scan.windows.members import Member
from datacheck.scan.windows.overlaps import Overlaps
from datacheck.scan.windows.rereading import Unsteady
from datacheck.scan.work.joins import Keyed
from datacheck.sources.block import Block
from datacheck.wording import part_of, percent

RANK = 72

#: Overlaps are conclusive when there are 2**16 times as many as chance would give.
_CONCLUSIVE_BITS = 16
_MOST_SHOWN, _MOST_DRAWN = 3, 8


def measure(block: Block, plan: Plan) -> Keyed | None:
    grid = Grid.of(plan) if plan.is_split else None
    return anchors(grid, block, np.arange(block.size)) if grid and block.size else None


def judge(scan: Scan) -> Iterator[Finding]:
    if len(scan.splits) < 2:
        raise Skipped("there is one split")
    twins.require_inputs(scan)
    if not (grid := Grid.of(scan.plan)):
        raise Skipped("no input is a window or a patch")
    if any(facts.is_padded and facts.stages for facts in loaders_of(scan).values()):
        twins.require_unaugmented(scan)  # Upstream, padding cannot make a copy look like this.
    odd = _odd_shapes(scan, grid)
    try:
        if overlaps := Overlaps.among(scan, _suspects(scan), grid, is_even=not odd):
            for split in scan.splits.values():
                own = overlaps.only(within(overlaps.pairs[:, 1], split.span))
                is_sure = _beyond_chance(own, split.span.start * split.size)
                if is_sure.any() and not _are_stray_ramps(scan, own.only(is_sure), split.size):
                    yield _finding(scan, split, own, is_sure)
    except Unsteady:
        twins.require_unaugmented(scan)
        raise Skipped("the values changed between two reads", required=True) from None
    twins.require_unaugmented(scan)
    for member, name, shape in odd:  # These gave no anchors, so finding nothing is no pass.
        if not member.fits(shape) and prod(axis or 0 for axis in shape) != prod(member.shape):
            raise Skipped(f"the samples of {name} differ in their axes or channels")
    _require_largest(scan, grid)


def _suspects(scan: Scan) -> Array:
    """There are many for each sample, so nothing should hold them once they are sifted."""
    return np.concatenate(scan.joined("window-overlap", partial(candidates, starts=scan.starts)))


def _require_largest(scan: Scan, grid: Grid) -> None:
    """A ragged input gives way to any of fixed size, as its size is not known before the scan."""
    judged = {name for member in grid.members for name in member.names}
    for name, feature in scan.training.features.items():
        is_left = name not in judged and None in feature.shape and scan.plan.is_compared(name)
        if is_left and feature.values.count > 2 * prod(grid.shape) * scan.training.size:
            raise Skipped(f"{name} varies in size, and only the inputs of fixed size were compared")


def _odd_shapes(scan: Scan, grid: Grid) -> list[tuple[Member, str, tuple[int | None, ...]]]:
    """The features whose samples vary in shape, or differ from the first."""
    return [
        (member, name, shape)
        for member, split in product(grid.members, scan.splits.values())
        for name in member.names
        if name in split.features and not member.is_lagged
        if None in (shape := split.features[name].shape) or shape != member.stored
    ]


def _beyond_chance(found: Overlaps, pairs: int) -> Array:
    """Flags the richest pairs, as far down as they greatly outnumber what chance would give."""
    order = np.argsort(-found.bits, kind="stable")
    richest = found.bits[order[np.sort(np.unique(found.pairs[order, 1], return_index=True)[1])]]
    surplus = richest + np.log2(np.arange(len(richest)) + 1) - np.log2(max(1, pairs))
    return np.asarray(found.bits >= richest[surplus >= _CONCLUSIVE_BITS].min(initial=np.inf))


def _are_stray_ramps(scan: Scan, found: Overlaps, size: int) -> bool:
    """Rows that count up agree whenever their starts are near. Only a regular stride is a cut."""
    cells = found.cells(scan, found.pairs[:_MOST_DRAWN, 1])
    with np.errstate(all="ignore"):
        steps = np.diff(cells)
        rounding = 4 * np.spacing(np.fmax.reduce(np.abs(cells), axis=None))
        is_straight = np.abs(steps - steps[..., :1]) <= rounding
    is_padding = np.isnan(steps) & (not found.is_even)
    if not ((is_straight | is_padding).all() and steps[~is_padding].any()):
        return False
    strides = np.abs(found.shifts).sum(axis=1)
    is_nearest = strides <= strides[strides > 0].min(initial=strides.max())
    return len(np.unique(found.pairs[is_nearest, 1])) < 0.6 * size


def _finding(scan: Scan, split: Split, found: Overlaps, is_sure: Array) -> Finding:
    sure = found.only(is_sure)
    early = [scan.splits[name].span for name in scan.by_split(sure.pairs[:, 0])]
    ends = np.array([(early[0].start, early[-1][-1]), (split.span[0], split.span[-1])])
    cutting = Cutting(sure.grid, sure.shifts)
    is_boundary = cutting.is_boundary(sure.pairs, ends)
    # Where many pairs are beyond chance, so is the agreement of the plainer ones.
    counted = found if is_sure.mean() >= 0.25 else sure
    if not is_boundary:
        counted = completed(scan, counted, split.span)
    if counted.grid != sure.grid:
        sure, cutting = counted, Cutting(counted.grid, counted.shifts)
    partners = scan.by_split(np.union1d(found.pairs[:, 0], counted.pairs[:, 0]))
    widest, shown = _widest(counted), _widest(sure).only(slice(_MOST_SHOWN))
    count, typical = len(widest.pairs), float(np.median(widest.shares))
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
        where=f"{sample} is {partner} {cutting.shift(shown.shifts[0])}",
        cause=cutting.cause(is_boundary),
        fix=cutting.fix(scan, split.name, partners, is_boundary),
        evidence=Pairs(
            f"Samples of {split.name}, each beside one that it overlaps", _samples(scan, shown)
        ),
    )


def _widest(found: Overlaps) -> Overlaps:
    """One pair for each sample of the later split, in their order."""
    early, late = found.pairs.T
    order = np.lexsort((early, -found.shares, late))
    return found.only(order[np.unique(late[order], return_index=True)[1]])


def _samples(scan: Scan, shown: Overlaps) -> tuple[tuple[Sample, Sample], ...]:
    member = shown.grid.members[0]
    planes = shown.cells(scan, shown.pairs)[:, :, : member.planes]
    planes = np.moveaxis(planes, 2, -1) if member.channel_axis == -1 else planes
    cells = zip(shown.pairs.ravel(), planes.reshape(-1, *member.shape), strict=True)
    samples = [Sample(place(*scan.locate(sample)), each) for sample, each in cells]
    return tuple(zip(samples[1::2], samples[::2], strict=True))
