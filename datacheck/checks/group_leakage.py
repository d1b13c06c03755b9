"""One patient, user or scene in two splits.

**Why it matters.** Samples of one group are alike, and often share their label. The model learns
to recognise the group, and the score says nothing of groups that it has not met.

**What it finds.** With `--group`, any sample whose group stands in an earlier split is an error.
`count` is the samples of the later split. Without it, a column with many repeated values is
suspected if it is named like a group, as `patient` and `well_id` are, or if samples that share a
value are much alike. It is a warning when 1% or more of a split shares those values with an
earlier one.

**Limit.** A group that shows only in file names, or in a column of an array, is not found.

**When to waive it.** The model will only ever be used on groups that it was trained on.
"""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from datacheck.arrays import Array
from datacheck.checks import Skipped
from datacheck.checks.advice import dividing
from datacheck.checks.advice.places import place
from datacheck.checks.advice.targets import group_likeness
from datacheck.findings import Finding
from datacheck.scan.cells.feature import hashes_of
from datacheck.scan.labels.clusters import clustering_columns
from datacheck.scan.plan import Plan
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split, within
from datacheck.scan.work.joins import Keyed
from datacheck.sources.block import Block
from datacheck.wording import counted, listed, part_of

RANK = 75

_MOST_SUSPECTS = 4
#: By `group_likeness`: with fewer values, an undeclared column is a category.
_LEAST_GROUPS = {2: 5, 1: 20}
_LEAST_REPEATS, _NOTABLE_SHARE = 0.1, 0.01


class _Shared(NamedTuple):
    """The rows of the groups that span splits. Samples are numbered through all splits."""

    samples: Array
    firsts: Array  #: the first sample of each one's group
    notes: Array
    repeats: Array  #: a row: for each column, its samples beyond the first of their group
    repeats_within: Array  #: of those, the ones that follow another in their own split


def measure(block: Block, plan: Plan) -> Keyed:
    return _keyed(_columns(plan), block)


def judge(scan: Scan) -> Iterator[Finding]:
    splits, is_declared = list(scan.splits.values()), scan.options.group is not None
    if len(splits) < 2:
        raise Skipped("there is one split")
    if names := _columns(scan.plan):
        shared = _merged(scan.joined("group-leakage", partial(_shared, scan.starts)))
        names = names if is_declared else _with_groups(scan, names, shared)
    if not any(names):
        names = list(islice(clustering_columns(scan.training, scan.plan), 1))
        runs = scan.revisit(partial(_keyed, names)) if names else ()
        shared = _shared(scan.starts, Keyed.concat(runs).recurring())
    if not names:
        raise Skipped("no group was declared, and no column looks like one")
    for at, name in enumerate(names):
        samples, firsts = shared.samples[shared.notes == at], shared.firsts[shared.notes == at]
        for split in splits[1:]:
            start = split.span.start
            leaked = (firsts < start) & within(samples, split.span)
            if name and leaked.sum() >= (1 if is_declared else max(2, _NOTABLE_SHARE * split.size)):
                groups = np.unique(firsts[leaked])
                matched = np.sort(samples[np.isin(firsts, groups) & (samples < start)])
                own = np.sort(samples[leaked]) - start
                yield _finding(scan, split, name, own, len(groups), scan.by_split(matched))
    if is_declared:
        dividing.require_comparable(scan, names[0])


def _columns(plan: Plan) -> list[str]:
    if plan.options.group is not None:
        return [plan.options.group]
    named = sorted(filter(group_likeness, plan.traits), key=group_likeness, reverse=True)
    scalars = (name for name in named if plan.traits[name].shape in ((), (1,)))
    return [name for name in scalars if plan.is_input(name)][:_MOST_SUSPECTS]


def _keyed(names: list[str], block: Block, _: object = None) -> Keyed:
    """A key for each sample's group. The note says which column it is from."""
    runs = [(np.zeros(0, np.uint64), np.zeros(0, np.int64), np.zeros(0, np.int8))]
    for at, name in enumerate(names):
        if name in block.columns:
            hashes = hashes_of(block.columns[name], np.uint64(at << 32))
            samples = np.flatnonzero(hashes)
            runs.append((hashes[samples], samples, np.full(len(samples), at, np.int8)))
    return Keyed(block.size, *map(np.concatenate, zip(*runs, strict=True)))


def _shared(starts: tuple[int, ...], rows: Keyed) -> _Shared:
    is_first = np.append(True, rows.keys[1:] != rows.keys[:-1])[: len(rows.keys)]
    groups, splits = is_first.cumsum() - 1, np.searchsorted(starts, rows.samples, "right")
    is_crossing = ~is_first & (splits != np.roll(splits, 1))
    spans = np.bincount(groups, is_crossing)[groups] > 0
    repeats = (
        np.bincount(rows.notes[flags], minlength=_MOST_SUSPECTS)[None]
        for flags in (~is_first, ~is_first & ~is_crossing)
    )
    samples = rows.samples.astype(np.int64)
    return _Shared(samples[spans], samples[is_first][groups[spans]], rows.notes[spans], *repeats)


def _merged(parts: list[_Shared]) -> _Shared:
    return _Shared(*map(np.concatenate, zip(*parts, strict=True)))


def _with_groups(scan: Scan, names: list[str], shared: _Shared) -> list[str]:
    """The others are blanked, so that each name keeps its place."""
    return [name if _has_groups(scan, name, at, shared) else "" for at, name in enumerate(names)]


def _has_groups(scan: Scan, name: str, at: int, shared: _Shared) -> bool:
    """Neither a category, nor a measurement, nor row numbers that start again in each split."""
    features = [split.features[name] for split in scan.splits.values() if name in split.features]
    size = sum(feature.size - feature.missing.count for feature in features)
    return bool(
        all(feature.values.whole for feature in features)
        and size - shared.repeats[:, at].sum() >= _LEAST_GROUPS[group_likeness(name)]
        and shared.repeats_within[:, at].sum() >= _LEAST_REPEATS * size
    )


def _finding(
    scan: Scan, split: Split, name: str, samples: Array, groups: int, partners: dict[str, Array]
) -> Finding:
    is_declared = scan.options.group is not None
    cause = "The data was split sample by sample, so the samples of one group fell on both sides."
    if not is_declared:
        cause = f"{name} looks like a group's id. If it is one, declare it with --group. {cause}"
    return Finding(
        severity="error" if is_declared else "warning",
        split=split.name,
        feature=name,
        count=len(samples),
        total=split.size,
        samples=samples,
        partners=partners,
        message=f"{part_of(len(samples), split.size, f'{split.name} sample')} belong to "
        f"{counted(groups, 'group')} that {listed(partners)} also "
        f"{'has' if len(partners) == 1 else 'have'}",
        where=place(split, samples[0]),
        cause=cause,
        fix=_fix(scan, split, name, partners),
    )


def _fix(scan: Scan, split: Split, name: str, partners: dict[str, Array]) -> str:
    if dividing.can_drop(scan, partners):
        seen = f"seen = set(np.ravel({dividing.column(scan, name, split.name)}))"
        lines = [f"# Drop these groups from {listed(partners)}, so that {split.name} stays whole."]
        lines.append(seen)
        for each in partners:
            groups = f"np.ravel({dividing.column(scan, name, each)})"
            lines += [f"keep = [each not in seen for each in {groups}]", dividing.kept(scan, each)]
        return "\n".join(lines)
    return (
        f"# Split anew, a whole group at a time.\n{dividing.pooled(scan)}\n"
        f"names = np.ravel({dividing.column(scan, name)}).astype(str)\n"
        "groups, member = np.unique(names, return_inverse=True)\n"
        "place = np.random.default_rng(0).permutation(len(groups))[member] / len(groups)\n"
        f"{dividing.divided(scan)}"
    )
