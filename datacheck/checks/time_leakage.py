"""Evaluation times among the training times.

**Why it matters.** A model that has seen the hour before and the hour after need not forecast. In
use it will have only the past, so the score flatters it.

**What it finds.** With `--time`, evaluation samples that are no later than the last of training.
It is an error if any lies among the training times. It is a warning if the splits share only the
moment at their boundary, or if evaluation comes wholly before training. A split in time order
passes, with or without a gap.

Frames need no option, as their files or their time coordinate date them. Evaluation frames that
mostly lie between training frames are a warning, and an error if each shows much the same scene as
its neighbour. Whole days or years that were held out pass. In a table the first column of dates is
used. There, and for other places at the same times, it is a warning if neighbours are much alike.

**When to waive it.** The task is to fill in between known times, or whole seasons were held out
and are far enough apart.
"""

from collections.abc import Iterator

import numpy as np

from datacheck.arrays import Array
from datacheck.checks import Skipped
from datacheck.checks.advice import code, dividing
from datacheck.checks.advice.frames import show_one_scene
from datacheck.checks.advice.places import place
from datacheck.checks.advice.times import times_in
from datacheck.findings import Finding, Severity
from datacheck.scan.labels.examples import class_marks
from datacheck.scan.labels.giveaways import standardised
from datacheck.scan.plan import Plan
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split
from datacheck.sources.block import Block
from datacheck.wording import part_of

RANK = 76

_SIGNIFICANT, _ALIKE, _MOST_PAIRS, _NOTABLE_SHARE = 5.0, 0.5, 4096, 0.05
_NEXT = 2.5  # usual steps
_SORT = "# Sort the samples by time, train on the earlier ones, and leave a gap after them."
_SORT_FILES = """
# For that, put all the files in one folder, under names that name no split, and run:
# datacheck split FOLDER --by time --gap 6 --out DIR"""


def measure(block: Block, plan: Plan) -> Array | int:
    """Each sample's time or, for a block without times, just its size."""
    name = plan.options.time or (None if block.times is not None else _dates(plan))
    return block.size if (times := times_in(block, name)) is None else times


def judge(scan: Scan) -> Iterator[Finding]:
    if len(scan.splits) < 2:
        raise Skipped("there is one split")
    declared = scan.options.time
    if all(isinstance(run, int) for run in scan.training.measured("time-leakage")):
        reason = f"{declared} holds no times" if declared else "the samples have no times"
        raise Skipped(reason, required=bool(declared))
    times = {split: _times(split) for split in scan.splits.values()}
    trained = times[scan.training]
    first, last = np.fmin.reduce(trained), np.fmax.reduce(trained)
    for split, own in list(times.items())[1:]:
        samples, among = np.flatnonzero(own <= last), (own >= first) & (own < last)
        if not len(samples):
            continue
        if not declared:
            if among.sum() >= _NOTABLE_SHARE * split.size and (
                verdict := _undeclared(scan, split, np.flatnonzero(among), times)
            ):
                yield _interleaved(scan, split, samples, times, *verdict)
        elif (among & (own > first)).any() or ((own == first).any() and (own >= last).any()):
            yield _interleaved(scan, split, samples, times, "error")
        elif own[samples].min() == last:
            what = f"share the last moment of {scan.training.name}"
            cause = "The cut fell between samples of one moment."
            yield _finding(scan, split, samples, times, "warning", what, cause)
        else:
            what = f"come before all of {scan.training.name}"
            cause = "The data was stored newest first, so the model learns from the future."
            yield _finding(scan, split, samples, times, "warning", what, cause)
    if declared:
        dividing.require_comparable(scan, declared)
        if blank := [each.name for each, own in times.items() if len(own) and np.isnan(own).all()]:
            raise Skipped(f"{declared} holds no times in {blank[0]}", required=True)


def _dates(plan: Plan) -> str | None:
    dated = [name for name, trait in plan.traits.items() if trait.kind == "time"]
    return next(filter(plan.is_input, dated), None)


def _times(split: Split) -> Array:
    runs = split.measured("time-leakage")
    return np.concatenate([[], *(np.full(r, np.nan) if isinstance(r, int) else r for r in runs)])


def _undeclared(
    scan: Scan, split: Split, among: Array, times: dict[Split, Array]
) -> tuple[Severity, str] | None:
    """How grave it is that these samples lie among the training times, and why."""
    trained, own = times[scan.training], times[split][among]
    if _name(scan) is None and not code.is_table(scan):
        order = np.argsort(trained, kind="stable")
        after = trained[order].searchsorted(own, "right")
        sides = np.array([order[after - 1], order[after]])
        near = np.choose(np.abs(trained[sides] - own).argmin(axis=0), sides)
        apart, step = np.abs(trained[near] - own), np.nanmedian(np.diff(np.union1d(trained, own)))
        # Frames of the very same times are of another place or run, or else they are copies.
        is_between = (apart > 0) & (apart <= _NEXT * step)
        if is_between.mean() >= 0.5:
            features = scan.training.features
            names = [n for n in features if scan.plan.is_input(n) and features[n].kind == "number"]
            if show_one_scene(names, scan.training, near[is_between], split, among[is_between]):
                return "error", "Each shows much the same scene as the training frame next to it."
            return "warning", "Most lie right next to a training frame."
    if not _are_neighbours_alike(times, split):
        return None
    advice = " If the model is to forecast, declare --time." if _name(scan) else ""
    return "warning", f"Neighbours in time are much alike.{advice}"


def _are_neighbours_alike(times: dict[Split, Array], split: Split) -> bool:
    """Whether evaluation samples resemble the training samples just before them."""
    training, trained = next(iter(times.items()))
    own = np.flatnonzero((times[split] >= np.nanmin(trained)) & (times[split] < np.nanmax(trained)))
    own, order = own[:: len(own) // _MOST_PAIRS + 1], np.argsort(trained, kind="stable")
    before, kept = np.unique(
        order[trained[order].searchsorted(times[split][own], "right") - 1], True
    )
    pairs = [(training.samples, before), (split.samples, own[kept])]
    marks = class_marks(np.concatenate([each.labels[at] for each, at in pairs]), 8)
    profiles = np.concatenate([each.profiles[:, at].T for each, at in pairs])
    earlier, later = map(standardised, np.split(np.hstack([profiles, marks]), 2))
    likeness = float((earlier * later).mean(axis=0).max())
    return bool(likeness >= max(_ALIKE, _SIGNIFICANT / len(before) ** 0.5))


def _interleaved(
    scan: Scan,
    split: Split,
    samples: Array,
    times: dict[Split, Array],
    severity: Severity,
    evidence: str = "",
) -> Finding:
    cause = f"The data was split at random or by position, and not by time. {evidence}".strip()
    what = f"are no later than the last of {scan.training.name}"
    return _finding(scan, split, samples, times, severity, what, cause)


def _name(scan: Scan) -> str | None:
    return scan.options.time or _dates(scan.plan)


def _finding(
    scan: Scan,
    split: Split,
    samples: Array,
    times: dict[Split, Array],
    severity: Severity,
    what: str,
    cause: str,
) -> Finding:
    training = scan.training
    late = np.flatnonzero(times[training] >= times[split][samples].min())
    # To drop all of training mends nothing.
    partners = {training.name: late} if len(late) < training.size else {}
    return Finding(
        severity=severity,
        split=split.name,
        feature=_name(scan),
        count=len(samples),
        total=split.size,
        samples=samples,
        partners=partners,
        message=f"{part_of(len(samples), split.size, f'{split.name} sample')} {what}",
        where=place(split, samples[0]),
        cause=cause,
        fix=_fix(scan, split, bool(partners) and dividing.can_drop(scan, partners)),
    )


def _fix(scan: Scan, split: Split, can_drop: bool) -> str:
    name, training = _name(scan), scan.training.name
    if name is None:
        has_files = any(source.files for source in scan.dataset.splits[training])
        return _SORT + _SORT_FILES * has_files
    if can_drop:
        own, held = (dividing.column(scan, name, each) for each in (training, split.name))
        return (
            f"# End {training} before {split.name} begins.\n"
            f"keep = np.ravel({own} < np.min({held}))\n{dividing.kept(scan, training)}"
        )
    return (
        f"# Split anew, in time order.\n{dividing.pooled(scan)}\n"
        f"times = np.ravel({dividing.column(scan, name)})\n"
        f"place = np.sort(times).searchsorted(times) / len(times)\n{dividing.divided(scan)}"
    )
