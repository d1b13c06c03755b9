"""Decide which split each sample goes to, and in what order."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass, field
from datetime import timedelta

import numpy as np

from datacheck.arrays import Array
from datacheck.errors import UsageError
from datacheck.repair.settings import Splitting
from datacheck.repair.survey import Survey
from datacheck.repair.veto import vetoed
from datacheck.wording import counted, listed

#: A sample's side is the index of its split here. Later sides hold later times.
SIDES = ("train", "val", "test")
_LEFT_OUT = -1
_USUAL_SHARE = 0.1
#: A label with more values than this is not made of classes.
_MOST_CLASSES = 1000


@dataclass(frozen=True)
class Division:
    members: dict[str, Array]  #: each split's samples, by their numbers in the input, in new order
    notes: list[str] = field(default_factory=list)  #: what was done

    def places(self, split: str, size: int) -> Array:
        """Where each of the input's samples stands in the split, or -1."""
        places = np.full(size, -1)
        places[self.members[split]] = np.arange(len(self.members[split]))
        return places


def divide(survey: Survey, settings: Splitting) -> Division:
    """Splits that the data has are kept. Those that it lacks are cut from its training data."""
    return _Divider(survey, settings).run()


def require_one_training_split(splits: Container[str]) -> None:
    if "train" in splits and "data" in splits:
        raise UsageError("some of the data names no split: give it as train, val or test")


class _Divider:
    def __init__(self, survey: Survey, settings: Splitting) -> None:
        self.survey, self.settings = survey, settings
        self.random = np.random.default_rng(settings.seed)
        self.notes: list[str] = []
        self.sides = np.zeros(survey.size, np.int8)
        self.given = [name for name in SIDES[1:] if name in survey.spans]
        require_one_training_split(survey.spans)
        for name in self.given:
            self.sides[survey.spans[name].start : survey.spans[name].stop] = SIDES.index(name)

    def run(self) -> Division:
        if self.settings.veto:
            self._leave_out(vetoed(self.survey, self.settings.veto), "on the veto list, or copies")
        pool = np.flatnonzero(self.sides == 0)
        if wanted := self._wanted(len(pool)):
            self._cut(pool, wanted)
        members = {
            name: np.flatnonzero(self.sides == side)
            for side, name in enumerate(SIDES)
            if side == 0 or side in wanted or name in self.given
        }
        for side, count in {0: 0, **wanted}.items():
            if not (size := len(members[SIDES[side]])):
                raise UsageError("; ".join([f"{SIDES[side]} would be empty", *self.notes]))
            if count and abs(size - count) > 0.2 * count:
                self.notes.append(
                    f"{SIDES[side]} has {size:,} samples, not the {count:,} asked for"
                )
        if self.settings.shuffle:
            self.random.shuffle(members["train"])
        return Division(members, self.notes)

    def _wanted(self, size: int) -> dict[int, int]:
        """How many samples each new side is to have."""
        wanted = {}
        for side, name in enumerate(SIDES[1:], 1):
            amount = getattr(self.settings, name)
            if name in self.given:
                self.notes.append(f"kept the data's own {name} split")
            elif amount := (_USUAL_SHARE if amount is None and not self.given else amount):
                wanted[side] = amount if isinstance(amount, int) else max(1, round(amount * size))
        if sum(wanted.values()) >= size:
            asked = listed(f"{count:,} for {SIDES[side]}" for side, count in wanted.items())
            total = f"of {counted(size, 'sample')}, {asked} leave none"
            raise UsageError(f"{total if size else 'there are no samples'} to train on")
        return wanted

    def _cut(self, pool: Array, wanted: dict[int, int]) -> None:
        survey, by = self.survey, self.settings.by
        if by == "group" and survey.groups is None:
            raise UsageError("a split by group needs the feature that names it: give group")
        if by not in (None, "time") and self.settings.gap:
            raise UsageError("a gap is for a split by time")
        groups = survey.groups if by in (None, "group", "stratified") else None
        if by == "time" or (by is None and (self.settings.gap or survey.times is not None)):
            self._cut_in_time(pool, wanted, groups)
            return
        classes = None if by == "random" else self._classes(pool)
        if by == "stratified" and classes is None:
            raise UsageError("a stratified split needs a label that is made of classes")
        how = "by group" if groups is not None else "at random"
        self.notes.append(f"split {how}{'' if classes is None else ', stratified by the label'}")
        _, firsts, units, sizes = np.unique(self._units(groups)[pool], True, True, True)
        order = self.random.permutation(len(sizes))
        if classes is not None:
            order = _interleaved(order, sizes, classes[firsts], max(wanted.values()))
        self.sides[pool] = _dealt(order, sizes, wanted)[units]

    def _classes(self, pool: Array) -> Array | None:
        labels = np.concatenate([each.samples.labels for each in self.survey.scan.splits.values()])
        kinds, classes = np.unique(labels[pool], return_inverse=True)
        is_classes = 1 < len(kinds) <= min(_MOST_CLASSES, len(pool) / 2)
        return classes.astype(np.int16) if is_classes else None

    def _units(self, groups: Array | None) -> Array:
        """Numbers the samples so that copies, and the members of a group, share a number."""
        units = np.arange(self.survey.size)
        if groups is not None:
            units = np.unique(groups, return_inverse=True)[1]
        ours, theirs = (units[each] for each in self.survey.twins)
        roots = np.arange(self.survey.size)
        while ((left := roots[ours]) != (right := roots[theirs])).any():
            np.minimum.at(roots, np.maximum(left, right), np.minimum(left, right))
            while (roots != (higher := roots[roots])).any():
                roots = higher
        return roots[units]

    def _cut_in_time(self, pool: Array, wanted: dict[int, int], groups: Array | None) -> None:
        survey, gap, name = self.survey, self.settings.gap, self.survey.scan.options.time
        is_clock = survey.times is not None and (
            name is None or survey.scan.plan.traits[name].kind != "number"
        )
        if isinstance(gap, timedelta) and not is_clock:
            raise UsageError("the samples have no dates, so give the gap as a number of samples")
        times = np.arange(survey.size) if survey.times is None else survey.times
        how = "in stored order, as there are no times" if survey.times is None else "by time"
        self.notes.append(f"split {how}{'' if groups is None else ' and by group'}")
        self._leave_out(pool[np.isnan(times[pool])], "with no time")
        pool = pool[self.sides[pool] == 0]
        pool = pool[np.argsort(times[pool], kind="stable")]
        times, end, gaps = times[pool], len(pool), [pool[:0]]
        for side in sorted(wanted, reverse=True):
            if not end:
                break
            # Samples of one moment stay together.
            start = int(times.searchsorted(times[max(0, end - wanted[side])]))
            self.sides[pool[start:end]] = side
            if isinstance(gap, timedelta):
                end = int(times.searchsorted(times[start] - gap / timedelta(microseconds=1)))
            else:
                end = int(times.searchsorted(times[max(0, start - gap)]))
            gaps.append(pool[end:start])
        self._leave_out(np.concatenate(gaps), "in the gaps between splits")

        if groups is not None:
            _, units, sizes = np.unique(groups[pool], return_inverse=True, return_counts=True)
            latest_first = np.argsort(-np.bincount(units, times) / sizes, kind="stable")
            strays = _dealt(latest_first, sizes, wanted)[units] != self.sides[pool]
            self._leave_out(pool[strays], "whose group and time belong to different splits")
        # Moving a copy to its twin's side would put it out of its time.
        samples, firsts = survey.twins
        latest = np.full(survey.size, _LEFT_OUT, np.int8)
        is_cut = np.isin(samples, pool)
        np.maximum.at(latest, firsts[is_cut], self.sides[samples[is_cut]])
        copies = samples[is_cut & (self.sides[samples] < latest[firsts])]
        self._leave_out(copies, "with a copy in a later split")

    def _leave_out(self, samples: Array, why: str) -> None:
        if count := int(np.count_nonzero(self.sides[samples] != _LEFT_OUT)):
            self.notes.append(f"left out {counted(count, 'sample')} {why}")
        self.sides[samples] = _LEFT_OUT


def _interleaved(order: Array, sizes: Array, classes: Array, most: int) -> Array:
    """Reorder the units so that every stretch holds each class in proportion."""
    order = order[np.argsort(classes[order], kind="stable")]
    # A unit too large for any new split must not use up its class's turns.
    weights, classes = np.where(sizes[order] > most, 0, sizes[order]), classes[order]
    totals = np.bincount(classes, weights)
    middles = np.cumsum(weights) - weights / 2 - (np.cumsum(totals) - totals)[classes]
    return order[np.argsort(middles / totals.clip(1)[classes], kind="stable")]


def _dealt(order: Array, sizes: Array, wanted: dict[int, int]) -> Array:
    """Each unit's side. A side takes the first units that fit, and training keeps the rest."""
    sides, sizes = np.zeros(len(sizes), np.int8), sizes[order]
    for side in sorted(wanted, reverse=True):
        room = wanted[side]
        while len(fitting := np.flatnonzero((sides == 0) & (sizes <= room))[:room]):
            taken = fitting[np.cumsum(sizes[fitting]) <= room]
            sides[taken] = side
            room -= sizes[taken].sum()
        if room and len(free := np.flatnonzero(sides == 0)) > 1:
            smallest = free[sizes[free].argmin()]
            if room == wanted[side] or sizes[smallest] < 2 * room:
                sides[smallest] = side
    sides[order] = sides.copy()
    return sides
