"""Labels that are out of step with their inputs.

**Why it matters.** Training runs without complaint and learns nothing, or learns the samples by
heart. The usual causes are inputs and labels that were shuffled or sorted apart, two listings of
files in different orders, and a header that was read as a row.

**What it finds.** A cheap probe looks for any link between inputs and labels: correlations with
columns, their sizes and products, categories, texture and words, and the labels of nearest
neighbours and of samples with the same id. It is a warning when the probe does no better than on
permuted labels. An evaluation split is judged only if as few training samples show a strong link.
So is a split's last quarter, against its first. The finding says so when an offset of up to three
rows mends it. Weak signal passes, and so do inputs that hold the label of an earlier row.

**Limit.** Below 200 samples only an offset is reported. So it is below 250, if nearly all have one
label or there is a hint of a link. A link that is too faint or too intricate for the probe looks
like none, which is why this is never an error.

**When to waive it.** The labels are random on purpose, or a model does learn them.
"""

from collections.abc import Iterator

import numpy as np

from datacheck.checks import Skipped, fill_values
from datacheck.checks.advice import code, dividing
from datacheck.checks.advice.targets import require_label
from datacheck.findings import Finding
from datacheck.scan.cells.feature import Feature
from datacheck.scan.labels.alignment import Alignment
from datacheck.scan.labels.clues import Clues
from datacheck.scan.labels.examples import variety
from datacheck.scan.labels.giveaways import Places
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split

RANK = 84

#: Fewer samples than the first are judged only if enough of them lack the commonest label.
_ENOUGH_SAMPLES, _LEAST_SAMPLES, _LEAST_VARIETY = 250, 200, 60


def judge(scan: Scan) -> Iterator[Finding]:
    clues = _clues(scan)
    trained, *held = (Alignment(split, clues) for split in scan.splits.values())
    if not trained.is_varied:
        raise Skipped("too few samples differ in their label")
    held = [each for each in held if each.is_varied]
    can_tell = trained.is_linked or _has_power(trained, held)
    # Where training has no link at any offset, the other splits have nothing to be judged by.
    held = [each for each in held if trained.is_linked or trained.offset()]
    for own in (trained, *held):
        if own.is_linked:
            if (late := own.late_offset()) is not None:
                yield _slipped(scan, own.split, late)
        elif own.holds_earlier_label():
            continue
        elif offset := own.offset(trained.offset() if not trained.is_linked else 0):
            yield _shifted(scan, own.split, offset)
        elif own is trained and can_tell:
            yield _unlinked(scan, own.split, "")
        elif own is not trained and trained.is_linked and trained.shows_link_in(own):
            yield _unlinked(scan, own.split, f", though as few of {trained.split.name} do")
    if not can_tell:
        raise Skipped("the samples are too few to tell a faint link from none")


def _has_power(trained: Alignment, held: list[Alignment]) -> bool:
    split = trained.split
    if split.size >= _ENOUGH_SAMPLES:
        return True
    labels = split.samples.labels[split.samples.labels != 0]
    is_enough = len(labels) >= _LEAST_SAMPLES and variety(labels) >= _LEAST_VARIETY
    return is_enough and not trained.is_hinted_with(held)


def _clues(scan: Scan) -> Clues:
    layout, features = scan.training.reference.layout, scan.training.features
    places = Places.of(layout, scan.plan, require_label(scan))
    texts = [name for name in places.names[places.texts] if name in features]
    free_texts = {name for name in texts if _is_free(features[name])}
    clues = Clues.of(layout, places, scan.plan, free_texts)
    if not (len(places.inputs) or texts or clues.opaque):
        raise Skipped("there are no inputs")
    return clues


def _is_free(text: Feature) -> bool:
    """Whether the values are too many to serve as categories."""
    return text.categories.counts is None or 5 * len(text.categories.counts) > text.size


def _rows(offset: int) -> str:
    return f"{abs(offset)} row{'s' * (abs(offset) > 1)} {'later' if offset > 0 else 'earlier'}"


def _unlinked(scan: Scan, split: Split, contrast: str) -> Finding:
    fill_values.require_none(scan, split.features)
    return _finding(
        scan,
        split,
        f"the inputs predict the labels no better than permuted labels{contrast}",
        "Inputs and labels were shuffled, sorted or listed apart"
        + ("." if contrast else ", or the labels are random, or the task is very hard."),
        "# The pairing is lost in this copy. Start from the source, and use one index for both:\n"
        + dividing.shuffled(scan),
    )


def _shifted(scan: Scan, split: Split, offset: int) -> Finding:
    return _finding(
        scan,
        split,
        f"the labels do not match the inputs, but an offset of {abs(offset)} mends it: each "
        f"sample's label stands {_rows(offset)}",
        "A header was read as a row on one side, or one side was sliced or counted from 1.",
        _shifting_fix(scan, split, offset),
    )


def _slipped(scan: Scan, split: Split, offset: int) -> Finding:
    mended = f"an offset of {abs(offset)} mends it, as each label stands {_rows(offset)}"
    return _finding(
        scan,
        split,
        "the labels go out of step part of the way through: in the last quarter, "
        + (mended if offset else "the inputs predict them no better than permuted labels"),
        "Rows were dropped on one side only, as when a file that cannot be read is passed over.",
        "# Start from the source, and drop rows from inputs and labels with one mask.",
    )


def _shifting_fix(scan: Scan, split: Split, offset: int) -> str:
    own = dividing.holder(scan, split)
    early, late = f"[:-{abs(offset)}]", f"[{abs(offset)}:]"
    inputs, labels = (early, late) if offset > 0 else (late, early)
    names = require_label(scan)
    if code.is_table(scan):
        table = own or "df"
        if beside := [dividing.array(name, own) for name in dividing.beside_table(scan)]:
            cuts = (f"{name} = {name}{labels}" for name in beside)
            return "\n".join([f"{table} = {table}.iloc{inputs}", *cuts])
        return (
            f"columns = [name for name in {table} if str(name) in {names!r}]\n"
            f"labels = {table}[columns].iloc{labels}\n"
            f"{table} = {table}.iloc{inputs}.copy()\n"
            f"{table}[columns] = labels.set_axis({table}.index)"
        )
    arrays = {dividing.array(n, own): scan.plan.is_label(n) for n in scan.training.features}
    parts = (f"{name}{labels if is_label else inputs}" for name, is_label in arrays.items())
    return f"{', '.join(arrays)} = {', '.join(parts)}"


def _finding(scan: Scan, split: Split, message: str, cause: str, fix: str) -> Finding:
    return Finding(
        severity="warning",
        split=split.name,
        feature=scan.plan.label,
        count=int(np.count_nonzero(split.samples.labels)),
        total=split.size,
        message=message,
        cause=cause,
        fix=fix,
    )
