"""Find the spans of samples that a swap through a NumPy view has shuffled."""

from dataclasses import dataclass, replace

import numpy as np

from datacheck.arrays import Array
from datacheck.scan.exact.loops import Loop, have_trend, lie_as_swapped, loop_behind
from datacheck.scan.runner import Scan
from datacheck.scan.split import within

#: To show a swap, and to show that plain rows have no trend.
_LEAST_ROWS, _LEAST_TRENDLESS = 30, 800


@dataclass(frozen=True)
class Swap:
    span: range  #: of the samples that were shuffled together
    loop: str
    rows: int  #: that are not blank
    copies: Array  #: the samples that stand in place of a lost row
    original: int  #: the sample that the first of them equals
    is_sure: bool = True


def aliased_swaps(scan: Scan) -> list[Swap]:
    """A shuffle came before the data was split, or else after, in each split alone."""
    repeats, spans = scan.repeats, list(scan.spans.values())
    crosses = any(
        (firsts[within(samples, span)] < span.start).any()
        for samples, firsts in (
            (repeats.samples, repeats.firsts),
            (repeats.excused, repeats.excused_firsts),
        )
        for span in spans[1:]
    )
    joined = [range(span.stop) for span in spans[:0:-1]] if crosses else []
    for span in joined:
        if swap := _swap_in(scan, span):
            return [swap]
    return [swap for span in spans if (swap := _swap_in(scan, span))]


def _swap_in(scan: Scan, span: range) -> Swap | None:
    return _rich_swap_in(scan, span) or _plain_swap_in(scan, span)


def _rich_swap_in(scan: Scan, span: range) -> Swap | None:
    """Among the rows that chance does not repeat."""
    repeats, inside = scan.repeats, scan.repeats.within(span)
    is_counted = np.ones(len(span), bool)
    excused = repeats.excused[within(repeats.excused, span)]
    is_counted[excused - span.start] = False
    rows = int(is_counted.sum())
    if rows < _LEAST_ROWS or inside.sum() < rows / 2:
        return None

    samples = repeats.samples[inside]
    _, firsts, group, sizes = np.unique(repeats.firsts[inside], True, True, True)
    occurrences = np.ones(len(span), np.int64)
    occurrences[samples - span.start] = sizes[group]
    loop = loop_behind(occurrences[is_counted], _may_be_resampled(scan, span, occurrences))
    if loop is None or not (loop.is_ordered or repeats.is_conclusive(inside, rows * rows)):
        return None
    return _swap(span, loop, rows, samples, firsts[group])


def _plain_swap_in(scan: Scan, span: range) -> Swap | None:
    """Chance may repeat any of these rows, so only the order of the copies can prove a swap."""
    repeats = scan.repeats
    samples = np.r_[repeats.samples, repeats.excused]
    inside = within(samples, span)
    if not within(repeats.excused, span).any() or inside.sum() < len(span) / 2:
        return None
    twins = np.arange(span.start, span.stop)
    twins[samples[inside] - span.start] = np.r_[repeats.firsts, repeats.excused_firsts][inside]
    occurrences = np.bincount(twins)[twins]
    # One row in 2**k occurs k times. One that occurs far more often is a common value.
    counted = np.flatnonzero(occurrences <= np.log2(len(span)) + 5)
    if len(counted) < max(_LEAST_ROWS, len(span) / 4):
        return None
    loop, twins = loop_behind(occurrences[counted], is_resampling_likely=True), twins[counted]
    if loop is None or not (lie_as_swapped(twins) or lie_as_swapped(twins[::-1])):
        return None
    _, firsts, group = np.unique(twins, True, True)
    swap = _swap(span, loop, len(counted), counted + span.start, firsts[group])
    # Rounded readings whose range narrows leave the same marks as a swap of sorted rows does.
    profiles = np.hstack([split.samples.profiles[:-1] for split in scan.splits.values()])
    kinds = {trait.kind for name, trait in scan.plan.traits.items() if scan.plan.is_compared(name)}
    is_sure = kinds == {"number"} and len(counted) >= _LEAST_TRENDLESS
    is_sure = is_sure and not have_trend(twins, profiles[:, counted + span.start])
    return replace(swap, is_sure=is_sure)


def _swap(span: range, loop: Loop, rows: int, samples: Array, firsts: Array) -> Swap:
    """`firsts` has the place in `samples` of each one's first twin."""
    copies = np.flatnonzero(firsts != np.arange(len(samples)))
    return Swap(span, loop.words, rows, samples[copies], int(samples[firsts[copies[0]]]))


def _may_be_resampled(scan: Scan, span: range, occurrences: Array) -> bool:
    """Oversampling copies some classes more than others. A shuffle knows no classes."""
    labels = np.concatenate([split.samples.labels for split in scan.splits.values()])
    _, classes, sizes = np.unique(labels[span.start : span.stop], False, True, True)
    if not 2 <= len(sizes) <= len(span) / 20:
        return False
    survivors = np.bincount(classes, 1 / occurrences) / sizes
    spread = np.average((survivors - np.average(survivors, weights=sizes)) ** 2, weights=sizes)
    return bool(spread > 0.01 + len(sizes) / len(span))
