"""The marks that a swap through a NumPy view leaves, known by replaying it on row numbers."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from datacheck.arrays import Array, kernel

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
class Loop:
    words: str
    is_ordered: bool  #: the copies gather at one end, as nothing else makes them do


def loop_behind(occurrences: Array, is_resampling_likely: bool) -> Loop | None:
    """`occurrences` has, for each sample in order, how often its row occurs."""
    rows, counts = len(occurrences), _copy_counts(occurrences)
    distinct = counts.sum()
    # Row i survives with chance 1/i, so about ln(n) rows are left, in very unequal numbers.
    if distinct <= 2 * np.log(rows) + 3:
        largest, smallest = occurrences.max(), occurrences.min()
        is_collapsed = distinct >= 3 and largest >= 10 * smallest and not is_resampling_likely
        return Loop(_LOOPS["earlier"], False) if is_collapsed else None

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
                return Loop("random.shuffle, or a loop that swaps rows i and j", False)
            return Loop(_LOOPS["backward" if loop == "forward" and lean < 0 else loop], is_ordered)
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


def lie_as_swapped(twins: Array) -> bool:
    """Whether equal rows lie as a forward loop leaves them, and not as a trend or a sort does.

    New rows, and lone ones, thin out evenly to none at the end. A copy lies anywhere after the
    first of its kind.
    """
    _, firsts, group, sizes = np.unique(twins, True, True, True)
    rest = 1 - np.arange(len(twins)) / len(twins)
    spreads = rest[firsts] ** 2, rest[firsts[sizes == 1]] ** 2
    return all(map(_is_uniform, (*spreads, np.delete(rest / rest[firsts[group]], firsts))))


def _is_uniform(values: Array) -> bool:
    """Kolmogorov's test, with a little room for rows that were equal to begin with."""
    gaps = np.abs(np.sort(values) - (np.arange(len(values)) + 0.5) / max(1, len(values)))
    return len(values) > 0 and bool(gaps.max() <= 0.02 + 1.6 / np.sqrt(len(values)))


def have_trend(twins: Array, profiles: Array) -> bool:
    """Whether the rows' level or spread goes with the place where each is last seen."""
    _, from_end = np.unique(twins[::-1], return_index=True)
    ranks = np.nan_to_num(profiles[:, ::-1][:, from_end])
    ranks = np.array([np.unique(each, return_inverse=True)[1] for each in ranks], float)
    ranks -= np.median(ranks, axis=1, keepdims=True)
    ranks = ranks[ranks.any(axis=1)]
    if not len(ranks):
        return True
    with np.errstate(invalid="ignore"):
        leans = np.corrcoef(from_end.argsort().argsort(), np.r_[ranks, abs(ranks)])[0, 1:]
    return bool((abs(leans) > 3 / np.sqrt(len(from_end))).any())
