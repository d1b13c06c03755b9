"""Samples with equal inputs, in any split, less those that are blank or that chance explains."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from datacheck.arrays import Array
from datacheck.scan.exact.chance import Chance, beyond_chance, is_unlikely
from datacheck.scan.plan import Plan
from datacheck.scan.split import Split, join, revisit, within
from datacheck.scan.summary import FINGERPRINTS
from datacheck.scan.work.joins import Keyed

#: An identifier is distinct in at least this share of the distinct rows.
_IDENTIFYING = 0.99
#: Twins are conclusive when chance would give even one pair less than once in 2**16 data sets.
_CONCLUSIVE_BITS = 16
_MOST_WITNESSES = 16
_FAINTEST = 1e-3


@dataclass(frozen=True)
class Repeats:
    """Samples are numbered through all splits, in reading order."""

    splits: list[Split]
    samples: Array  #: ascending
    firsts: Array  #: for each of them, the first sample with the same inputs, which may be itself
    bits: Array
    excused: Array  #: samples that have a twin, but are nearly blank or explained by chance
    excused_firsts: Array
    chance: Callable[[], Chance]

    @classmethod
    def among(cls, splits: list[Split], plan: Plan, identifiers: tuple[str, ...]) -> Repeats:
        others = [at for at, name in enumerate(plan.identifiers) if name not in identifiers]
        rekey = partial(_with_notes, others) if others else None
        twins = Keyed.concat(
            (0, rows) for rows in join(splits, FINGERPRINTS, Keyed.recurring, rekey)
        )
        inputs = [name for name in plan.traits if plan.is_compared(name)]
        content = [name for name in inputs if name not in identifiers]

        chance = cache(lambda: _chance(splits, plan, content))
        samples, firsts = _firsts(twins)
        bits = _bits(splits, samples, firsts, chance)
        excused = samples[bits == 0]
        if identifiers and len(excused):
            # Rows too plain to tell apart are still copies if their identifiers agree too.
            named_chance = cache(lambda: _chance(splits, plan, inputs))
            plain = twins.take(np.flatnonzero(np.isin(twins.samples, excused)))
            named = _with_notes([*map(plan.identifiers.index, identifiers)], plain)
            again, again_firsts = _firsts(named.recurring())
            at = samples.searchsorted(again)
            firsts[at], bits[at] = again_firsts, _bits(splits, again, again_firsts, named_chance)
            chance = named_chance if bits[at].any() else chance
        # Plain rows, such as a user and a film, are copies too if only the splits share them.
        for split in splits[1:]:
            is_plain = bits == 0
            if outnumber_repeats(samples[is_plain], firsts[is_plain], split.span):
                is_leaked = within(samples, split.span) & (firsts < split.span.start)
                bits[is_plain & np.isin(firsts, firsts[is_leaked])] = _FAINTEST
        kept = bits > 0
        found = samples[kept], firsts[kept], bits[kept], samples[~kept], firsts[~kept]
        return cls(splits, *found, chance)

    def within(self, span: range) -> Array:
        """Flags the entries of `samples` that lie in the span."""
        return within(self.samples, span)

    def twins_of(self, samples: Array) -> Array:
        """Every sample whose first twin is one of these."""
        return np.asarray(self.samples[np.isin(self.firsts, samples)])

    def is_conclusive(self, chosen: Array, pairs: int) -> bool:
        """Whether any of these entries is too rich to recur among so many pairs of samples."""
        needed = np.log2(max(1, pairs)) + _CONCLUSIVE_BITS
        entries = np.flatnonzero(chosen & (self.bits >= needed))
        richest = entries[np.argsort(-self.bits[entries], kind="stable")[:_MOST_WITNESSES]]
        witnesses = np.sort(self.samples[richest])
        if not len(witnesses):
            return False
        prices = revisit(self.splits, self.chance().own_bits, witnesses)
        return any(own.max() >= needed for _, own in prices)


def outnumber_repeats(samples: Array, firsts: Array, span: range) -> bool:
    """Whether a split shares far more of these twins with earlier ones than repeat within them.

    Had the splits been drawn alike, rows would repeat within them as often as across them.
    """

    def repeated_within(own: range) -> int:
        _, sizes = np.unique(firsts[within(samples, own)], return_counts=True)
        return int(sizes[sizes > 1].sum())

    leaked = np.count_nonzero(within(samples, span) & (firsts < span.start))
    if leaked < max(10, 0.01 * len(span)):
        return False
    ratio = len(span) / span.start
    expected = max((repeated_within(range(span.start)) + 1) * ratio, repeated_within(span) / ratio)
    return bool(leaked >= 3 * expected + 10)


def confirmed_identifiers(splits: list[Split], plan: Plan) -> tuple[str, ...]:
    """The inputs that only name the row, and that twins therefore need not share."""
    every = range(len(plan.identifiers))

    @cache
    def distinct(split: Split, identifier: int | None) -> int:
        """Its values, or else whole rows."""

        def keys(rows: Keyed) -> Keyed:
            own = _with_notes(every, rows).keys if identifier is None else rows.notes[:, identifier]
            return replace(rows, keys=own, notes=rows.notes[:, :0])

        return sum(join([split], FINGERPRINTS, _distinct, keys))

    def identifies(split: Split, at: int) -> bool:
        most = distinct(split, at) / _IDENTIFYING
        return most >= split.size or most >= distinct(split, None)

    return tuple(
        plan.identifiers[at] for at in every if all(identifies(each, at) for each in splits)
    )


def _with_notes(identifiers: Iterable[int], rows: Keyed) -> Keyed:
    return replace(rows, keys=sum((rows.notes[:, at] for at in identifiers), rows.keys))


def _distinct(rows: Keyed) -> int:
    ordered = np.sort(rows.keys)
    return len(ordered) - int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def _firsts(twins: Keyed) -> tuple[Array, Array]:
    """The samples in ascending order, and the first sample with each one's key."""
    is_first = np.append(True, twins.keys[1:] != twins.keys[:-1])[: len(twins.keys)]
    order = np.argsort(twins.samples)
    return twins.samples[order], twins.samples[is_first][is_first.cumsum() - 1][order]


def _chance(splits: list[Split], plan: Plan, names: list[str]) -> Chance:
    layout = splits[0].reference.layout
    matrix = np.concatenate([split.reference.matrix for split in splits])
    is_used = np.zeros(layout.width, bool)
    for name in names:
        is_used[layout.spans[name]] = True
    distinct = {row.tobytes(): at for at, row in enumerate(matrix.compress(is_used, axis=1))}
    return Chance(matrix[list(distinct.values())], layout, plan, names)


def _bits(
    splits: list[Split], samples: Array, firsts: Array, chance: Callable[[], Chance]
) -> Array:
    """How unlikely each twin is to recur, or zero if chance explains it."""
    if not len(samples):
        return np.zeros(0)
    # One of each group is read again: the last, as the later splits are the smaller ones.
    _, from_end, group = np.unique(firsts[::-1], return_index=True, return_inverse=True)
    lasts = samples[::-1][from_end]
    order = np.argsort(lasts)
    prices = np.empty(len(lasts))
    prices[order] = np.concatenate([own for _, own in revisit(splits, chance().bits, lasts[order])])
    bits, total = prices[group[::-1]], sum(split.size for split in splits)
    bits = bits * is_unlikely(bits, total)
    return bits * beyond_chance(bits[samples != firsts], total, total // 2)
