"""A class that a split lacks, or holds in a very different share.

**Why it matters.** A model cannot predict a class that it never saw, and a score says nothing of a
class that was never tested. Keras's `validation_split` takes the tail before any shuffle, so on
data that is sorted by class it does both.

**What it finds.** A class of an evaluation split that training lacks is an error, and `count` is
its samples. It is a warning where such strays are natural: in a long tail of rare classes, or just
beyond the range of whole numbers that may be counts. These are warnings too, when a random split
would not give them: a training class that an evaluation split lacks, a split whose one-hot or
multi-hot labels are all zeros, and shares so different that a quarter of the samples would have to
change class. Classes may be numbers, text, one-hot, soft or multi-hot. Imbalance that the splits
share passes.

**Limit.** Masks, and labels with more than 4,096 values, are not read as classes.

**When to waive it.** The classes are meant to be new, as in anomaly detection or face matching, or
training was rebalanced on purpose.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import log, sqrt

import numpy as np

from datacheck.arrays import Array
from datacheck.checks import Skipped, fill_values
from datacheck.checks.advice import dividing
from datacheck.checks.advice.heads import known_heads
from datacheck.checks.advice.places import place
from datacheck.checks.advice.targets import label_names, require_label
from datacheck.checks.split_mismatch import mismatches
from datacheck.findings import Finding, Severity
from datacheck.scan.labels.classes import Class, Classes, samples_of
from datacheck.scan.plan import Plan
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split
from datacheck.sources.block import Block
from datacheck.wording import listed, part_of, percent

RANK = 86

_LOG_CHANCE = log(1e-4)
_SIGNIFICANT, _LARGE_SHIFT = 5.0, 0.25
#: Whole numbers are surely classes if they are few, or about evenly used from 0 or 1 up.
_FEW, _EVEN, _LEAST_PER_CLASS = 20, 4, 5


def measure(block: Block, plan: Plan) -> Classes | None:
    return Classes.of(block, label_names(plan))


def judge(scan: Scan) -> Iterator[Finding]:
    names = require_label(scan)
    if len(scan.splits) < 2:
        raise Skipped("there is one split")
    found = {s: Classes.merged(s.measured("class-balance")) for s in scan.splits.values()}
    trained = found.pop(scan.training)
    # A test set whose labels are withheld often has -1 for all.
    held = {s: c for s, c in found.items() if c and c.counts and list(c.counts) != [-1]}
    pooled = Classes.merged([trained, *held.values()])
    if not trained or not pooled or not trained.counts or not _are_classes(scan, names, pooled):
        raise Skipped("the label does not hold classes")
    blank = [split for split in found if is_blank(scan, split)]
    yield from (_blank(scan, split) for split in blank)
    if not held and not blank:
        raise Skipped("no evaluation split has classes")
    if any(own.counts.keys() != trained.counts.keys() for own in held.values()):
        fill_values.require_none(scan, names)
    for split, own in held.items():
        if not _is_respelt(scan, split):
            finding = _unseen(scan, split, names, trained, own.counts)
            finding = finding or _untested(scan, split, trained.counts, own.counts)
            if finding := finding or _shifted(scan, split, trained.counts, own.counts):
                yield finding


def is_blank(scan: Scan, split: Split) -> bool:
    """Whether the split has labels that mark no class, as training's would not by chance."""
    trained, own = (Classes.merged(s.measured("class-balance")) for s in (scan.training, split))
    names = label_names(scan.plan)
    if not trained or not trained.counts or not own or own.counts:
        return False
    known = [split.features[name].values for name in names if name in split.features]
    if not any(each.count for each in known) or not _are_classes(scan, names, trained):
        return False
    share = max(trained.counts.values()) / scan.training.size
    return -split.size * share < _LOG_CHANCE or share == 1


def _blank(scan: Scan, split: Split) -> Finding:
    message = f"no sample of {split.name} has any class: its labels are all zeros"
    finding = _finding(scan, split, "warning", message)
    if scan.dataset.is_cut and split.name == "val":
        return finding
    return replace(
        finding,
        cause="The labels are withheld and zeros stand in, or the encoder knew none of them.",
        fix="# Encode them with training's encoder. If they are withheld, leave the label out.",
    )


def _is_number(scan: Scan, names: list[str]) -> bool:
    """Whether the label is a whole number that no model is known to take for a class."""
    label = scan.training.features[names[0]]
    is_scalar = len(names) == 1 and label.kind == "number" and label.shape in ((), (1,))
    return is_scalar and not known_heads(scan.plan.model)


def _are_classes(scan: Scan, names: list[str], pooled: Classes) -> bool:
    counts = pooled.counts
    if any(head.wants in ("values", "rates") for _, head in known_heads(scan.plan.model)):
        return False
    if counts.total() < _LEAST_PER_CLASS * len(counts):
        return False
    if not _is_number(scan, names) or len(counts) <= _FEW:
        return True
    return any(set(counts) == set(range(first, first + len(counts))) for first in (0, 1))


def _is_even(counts: Counter[Class]) -> bool:
    return max(counts.values()) <= _EVEN * min(counts.values())


def _is_respelt(scan: Scan, split: Split) -> bool:
    """Other spellings of the same classes are for split-mismatch to report."""
    return any(each.texts and each.feature == scan.plan.label for each in mismatches(scan, split))


def _unseen(
    scan: Scan, split: Split, names: list[str], trained: Classes, own: Counter[Class]
) -> Finding | None:
    counts = trained.counts
    if not (new := sorted(own.keys() - counts.keys(), key=lambda each: (-own[each], str(each)))):
        return None
    share = split.size / (split.size + scan.training.size)
    is_significant = own[new[0]] * log(share) + log(len(counts) + len(new)) < _LOG_CHANCE
    if _is_number(scan, names) and isinstance(new[0], int):
        nearest = min(counts, key=lambda each: abs(int(each) - int(new[0])))
        is_tail = _EVEN * len(counts) * counts[nearest] < counts.total()
        if is_tail and not is_significant:
            return None
        is_sure = _is_even(counts) or (is_significant and not is_tail)
        is_sure = is_sure and (len(counts + own) <= _FEW or _is_even(counts + own))
    elif trained.is_several and not is_significant:
        return None
    else:
        is_sure = is_significant or min(counts.values()) > 2
    look = partial(_samples, names, set(new))
    samples = np.concatenate([start + found for start, found in split.revisit(look)])
    message = f"{part_of(len(samples), split.size, f'{split.name} sample')} have a class that "
    message += f"{scan.training.name} lacks: {listed(map(repr, new))}"
    return _finding(scan, split, "error" if is_sure else "warning", message, samples)


def _samples(names: list[str], wanted: set[Class], block: Block, _: Array) -> Array:
    return samples_of(block, names, wanted)


def _untested(
    scan: Scan, split: Split, trained: Counter[Class], own: Counter[Class]
) -> Finding | None:
    lacking = [name for name, _ in trained.most_common() if name not in own]
    count, total = sum(trained[name] for name in lacking), trained.total()
    # The chance that a random split puts none of these classes' samples into the smaller part.
    chance = count * log(total / (total + own.total())) + len(lacking) * log(len(trained))
    commonest = trained[lacking[0]] * log(total / (total + own.total())) if lacking else 0
    if min(chance, commonest + log(len(trained))) > _LOG_CHANCE or count < 0.001 * total:
        return None
    message = f"{split.name} has no sample of class {listed(map(repr, sorted(lacking, key=str)))}, "
    message += f"{percent(count, total)} of {scan.training.name}"
    return _finding(scan, split, "warning", message)


def _shifted(
    scan: Scan, split: Split, trained: Counter[Class], own: Counter[Class]
) -> Finding | None:
    classes = sorted(trained | own, key=str)
    counts = np.array([[each[name] for name in classes] for each in (trained, own)], float)
    shares = counts / counts.sum(axis=1, keepdims=True)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    freedom = max(1, len(classes) - 1)
    # The cube root of chi-squared is nearly normal.
    variance, chi = 2 / (9 * freedom), ((counts - expected) ** 2 / expected).sum() / freedom
    significance = (chi ** (1 / 3) - 1 + variance) / sqrt(variance)
    if significance < _SIGNIFICANT or np.abs(shares[0] - shares[1]).sum() / 2 < _LARGE_SHIFT:
        return None
    worst = int(np.abs(shares[0] - shares[1]).argmax())
    before, after = (percent(share, 1) for share in shares[:, worst])
    message = f"class {classes[worst]!r} is {after} of {split.name} and {before} of "
    return _finding(scan, split, "warning", message + scan.training.name)


def _finding(
    scan: Scan, split: Split, severity: Severity, message: str, samples: Array | None = None
) -> Finding:
    is_cut = scan.dataset.is_cut and split.name == "val"
    shuffled = dividing.shuffled(scan, dividing.holder(scan, split))
    return Finding(
        severity=severity,
        split=split.name,
        feature=scan.plan.label,
        count=split.size if samples is None else len(samples),
        total=split.size,
        samples=np.zeros(0, np.int64) if samples is None else samples,
        message=message,
        where=None if samples is None else place(split, samples[0]),
        cause="validation_split takes the tail before any shuffle, and the data is in class order."
        if is_cut
        else "The splits were cut from data in class order, or were labelled or sampled apart.",
        fix=f"# Shuffle before the tail is cut.\n{shuffled}" if is_cut else _stratifying_fix(scan),
    )


def _stratifying_fix(scan: Scan) -> str:
    names = label_names(scan.plan)
    labels = ", ".join(dividing.column(scan, name) for name in names)
    is_scalar = len(names) == 1 and scan.training.features[names[0]].shape in ((), (1,))
    classes = f"np.ravel({labels})" if is_scalar else f"np.column_stack([{labels}]).argmax(axis=1)"
    return (
        f"# Split anew, and give each split its share of every class.\n{dividing.pooled(scan)}\n"
        f"classes = {classes}.astype(str)\n"
        "rng, place = np.random.default_rng(0), np.zeros(len(classes))\n"
        "for each in np.unique(classes):\n"
        "    size = np.sum(classes == each)\n"
        "    place[classes == each] = rng.permutation(size) / size\n"
        f"{dividing.divided(scan)}"
    )
