"""Recognise the marks that a swap through a NumPy view leaves, by replaying it on row numbers."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from datacheck.arrays import Array, kernel
from datacheck.scan.runner import Scan
from datacheck.scan.split import within

_LEAST_ROWS = 30
_REPLAYED_ROWS = 50_000
#: Rows are counted by how often they occur: once, twice, ... or this often and more.
_MOST_COPIES = 6
#: The swap must explain the data at least e**6, about 400, times better than resampling does.
_EVIDENCE = 6.0

_LOOPS = {
    "forward": "a loop that swaps row i with a later row j",
    "backward": "random.shuffle, or a backward loop that swaps row i with an earlier row j",
    "anywhere": "a loop that swaps row i with any row j",
    "earlier": "a forward loop that swaps row i with an earlier row j",
}


@dataclass(frozen=True)
class Swap:
    span: range  #: of the samples that were shuffled together
    loop: str
    rows: int  #: that are not blank
    copies: Array  #: the samples that stand in place of a lost row


def aliased_swaps(scan: Scan) -> list[Swap]:
    """A shuffle came before the data was split, or else after, in each split alone."""
    repeats = scan.repeats
    spans = list(scan.spans.values())
    crosses = any((repeats.firsts[repeats.within(span)] < span.start).any() for span in spans)
    joined = [range(span.stop) for span in spans[:0:-1]] if crosses else []
    for span in joined:
        if swap := _swap_in(scan, span):
            return [swap]
    return [swap for span in spans if (swap := _swap_in(scan, span))]


def _swap_in(scan: Scan, span: range) -> Swap | None:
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
    loop = _loop_behind(occurrences[is_counted], _may_be_resampled(scan, span, occurrences))
    if loop is None or not (loop.is_ordered or repeats.is_conclusive(inside, rows * rows)):
        return None
    return Swap(span, loop.words, rows, np.delete(samples, firsts))


@dataclass(frozen=True)
class _Loop:
    words: str
    is_ordered: bool  #: the copies gather at one end, as nothing else makes them do


def _loop_behind(occurrences: Array, is_resampling_likely: bool) -> _Loop | None:
    """`occurrences` has, for each sample in order, how often its row occurs."""
    rows, counts = len(occurrences), _copy_counts(occurrences)
    distinct = counts.sum()
    # Row i survives with chance 1/i, so about ln(n) rows are left, in very unequal numbers.
    if distinct <= 2 * np.log(rows) + 3:
        largest, smallest = occurrences.max(), occurrences.min()
        is_collapsed = distinct >= 3 and largest >= 10 * smallest and not is_resampling_likely
        return _Loop(_LOOPS["earlier"], False) if is_collapsed else None

    # Under resampling, a row that has copies is as likely to stand early as late.
    has_copy = occurrences > 1
    is_mixed = has_copy.any() and not has_copy.all()
    lean = float(np.corrcoef(np.arange(rows), has_copy)[0, 1]) if is_mixed else 0.0
    ordering = max(0.0, lean * lean * rows / 2 - 2)
    is_ordered = ordering >= _EVIDENCE and abs(lean) >= 0.2
    for loop in ("forward", "anywhere"):
        expected, share = _replayed(loop)
        noise = 1 / np.sqrt(distinct)
        fits = np.abs(counts / distinct - expected).sum() <= 0.12 + 3 * noise
        fits &= abs(distinct / rows - share) <= 0.05 + noise / 2
        evidence = counts @ np.log(expected / _resampled(rows / distinct)) + ordering
        if fits and evidence >= _EVIDENCE and (is_ordered or not is_resampling_likely):
            if loop == "forward" and not is_ordered:
                return _Loop("random.shuffle, or a loop that swaps rows i and j", False)
            return _Loop(_LOOPS["backward" if loop == "forward" and lean < 0 else loop], is_ordered)
    return None


def _copy_counts(occurrences: Array) -> Array:
    """How many distinct rows occur once, twice, and so on."""
    capped = np.minimum(occurrences, _MOST_COPIES) - 1
    return np.bincount(capped, 1 / occurrences, _MOST_COPIES)


@cache
def _replayed(loop: str) -> tuple[Array, float]:
    """The law of copies that a loop leaves, and the share of rows that survive."""
    rows = np.arange(_REPLAYED_ROWS)
    partners = np.random.default_rng(0).integers(rows if loop == "forward" else 0 * rows, len(rows))
    _overwrite(rows, partners)
    counts = _copy_counts(np.bincount(rows)[rows])
    return counts / counts.sum(), counts.sum() / len(rows)


@kernel()
def _overwrite(rows: Array, partners: Array) -> None:
    for i in range(len(rows)):
        rows[i] = rows[partners[i]]


def _resampled(copies_per_row: float) -> Array:
    """The law of copies, Poisson without its zeros, when sampling with replacement."""
    rate = copies_per_row
    for _ in range(50):
        rate = copies_per_row * -np.expm1(-rate)
    law = np.cumprod(rate / np.arange(1, _MOST_COPIES)) / np.expm1(min(rate, 500))
    return np.append(law, 1 - law.sum()).clip(1e-12)


def _may_be_resampled(scan: Scan, span: range, occurrences: Array) -> bool:
    """Oversampling copies some classes more than others. A shuffle knows no classes."""
    labels = np.concatenate([split.samples.labels for split in scan.splits.values()])
    _, classes, sizes = np.unique(labels[span.start : span.stop], False, True, True)
    if not 2 <= len(sizes) <= len(span) / 20:
        return False
    survivors = np.bincount(classes, 1 / occurrences) / sizes
    spread = np.average((survivors - np.average(survivors, weights=sizes)) ** 2, weights=sizes)
    return bool(spread > 0.01 + len(sizes) / len(span))
