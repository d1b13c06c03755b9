"""The pairs of samples that shared anchors point to."""

from itertools import combinations, pairwise

import numpy as np

from datacheck.arrays import Array
from datacheck.scan.windows.anchors import NOTE
from datacheck.scan.work.joins import Keyed

#: Two rows of one key, that of the earlier split first, and which of them picked the other.
_CANDIDATE = np.dtype(
    [("samples", np.int64, 2), ("notes", NOTE, 2), ("key", np.uint32), ("picker", np.uint8)]
)
_MOST_TRIES = 4


def candidates(rows: Keyed, starts: tuple[int, ...]) -> Array:
    """Pair each row with the nearest one of its key in every other split.

    `starts` has the first sample of each split, and the end of the last.
    """
    found = [np.zeros(0, _CANDIDATE)]
    if not len(rows.keys):
        return found[0]
    group = np.cumsum(np.diff(rows.keys, prepend=rows.keys[:1]) != 0)
    spots = (group << 32 | rows.notes["position"]) << 8 | rows.notes["size"]
    order = np.argsort(spots, kind="stable")
    spots, samples, notes = spots[order], rows.samples[order], rows.notes.take(order)

    # One place in a series or a scene lies at each position of one window of a size. A run that
    # several hold at the same position is a mask, a calendar, clutter or chance.
    follows = np.diff(spots, prepend=-1) == 0
    is_common = np.zeros(len(spots), bool)
    is_common[group[follows & (notes["content"] != np.roll(notes["content"], 1))]] = True
    split = np.searchsorted(starts, samples, "right")
    first = np.maximum.accumulate(np.where(follows, 0, np.arange(len(spots))))
    is_usable = ~is_common[group] & (split == split[first])  # Else it copies an earlier split's.

    spots >>= 8
    members = [np.flatnonzero(is_usable & (split == at + 1)) for at in range(len(starts) - 1)]
    for early, late in combinations(filter(len, members), 2):
        for side, (own, others) in enumerate(pairwise((early, late, early))):
            both = np.column_stack(_nearest(spots, own, others)[:: -1 if side else 1])
            pairs = np.empty(len(both), _CANDIDATE)
            pairs["samples"], pairs["notes"], pairs["picker"] = (
                samples[both],
                notes.take(both),
                side,
            )
            pairs["key"] = rows.keys[order[both[:, 0]]]
            found.append(pairs)
    return np.concatenate(found)


def _nearest(spots: Array, own: Array, others: Array) -> tuple[Array, Array]:
    after = spots[others].searchsorted(spots[own])
    beside = others[np.clip([after - 1, after], 0, len(others) - 1)]
    gaps = np.where(spots[beside] >> 32 == spots[own] >> 32, abs(spots[beside] - spots[own]), 2**32)
    has_one = gaps.min(axis=0) < 2**32
    return own[has_one], np.where(gaps[0] <= gaps[1], *beside)[has_one]


def likeliest(found: Array, starts: tuple[int, ...]) -> tuple[Array, Array]:
    """For each sample and other split: the pair that most anchors vote for, or a few in doubt.

    Returns their rows, and for every row the number of the pair that it votes for, or -1.
    """
    early, late = found["samples"].T
    own, other = np.where(found["picker"], [late, early], [early, late])
    asker = own * len(starts) + np.searchsorted(starts, other, "right")
    at_early, at_late = found["notes"]["position"].T.astype(np.int64)
    shift = at_early - at_late
    order = np.lexsort((shift << 32 | at_early, other, own))
    firsts = np.flatnonzero(np.diff([own[order], other[order], shift[order]], prepend=-1).any(0))
    sizes, rows = np.diff(firsts, append=len(order)), order[firsts]

    ranked = np.lexsort((abs(shift[rows]) - (sizes << 32), asker[rows]))
    votes, rows = sizes[ranked], rows[ranked]
    best = asker[rows].searchsorted(asker[rows])
    is_kept = np.arange(len(rows)) - best < np.where(votes[best] > 2, 1, _MOST_TRIES)
    numbers, ballots = np.full(len(rows), -1), np.empty(len(order), np.int64)
    numbers[ranked[is_kept]] = np.arange(is_kept.sum())
    ballots[order] = np.repeat(numbers, sizes)
    return rows[is_kept], ballots
