"""An input that gives the label away.

**Why it matters.** A column that was filled in after the outcome makes the score perfect, and is
not there when the model is used.

**What it finds.** In the training data, a column or a cell that equals the label, or that renames
or one-hot codes its classes, in every sample: that is an error. It is a warning when one column
decides nearly every label while the others fall far short, as a noisy or rescaled copy does, or a
column that is empty for just one class, or a table's column from which the label was cut off. The
label of an earlier sample passes, and so do an autoencoder's inputs and a task that many columns
solve alike. Suspects come from a fair draw, and a copy is confirmed on every sample.

**Limit.** A label that only several columns give away together is not found. Nor is a copy inside
a ragged tensor, or one of more than 32,768 cells.

**When to waive it.** The column is really known before the outcome.
"""

from collections.abc import Iterator
from dataclasses import replace

from datacheck.checks import Skipped
from datacheck.checks.advice import innocence
from datacheck.checks.advice.targets import cell_name, removing_fix, require_label
from datacheck.findings import Finding, Severity
from datacheck.scan.labels.copies import Copy, copies_of_label
from datacheck.scan.labels.examples import Examples, is_thin, stratified
from datacheck.scan.labels.giveaways import Giveaways, Places
from datacheck.scan.runner import Scan
from datacheck.wording import listed, part_of

RANK = 77

#: A column that names the wrong one of two classes in 3% of the samples has about this doubt.
_LITTLE_DOUBT = 0.12
_MOST_SUSPECTS, _MOST_LABELS = 3, 64


def judge(scan: Scan) -> Iterator[Finding]:
    split, layout = scan.training, scan.training.reference.layout
    places = Places.of(layout, scan.plan, require_label(scan))
    if (inputs := len(places.inputs) + len(places.texts)) < 2:
        raise Skipped("the inputs have no columns to compare with the label")
    examples = Examples.drawn(split)
    if is_thin(split, examples.samples):
        most = max(64, min(2048, 2**21 // layout.width))
        examples = Examples.read(split, stratified(split, most))
    found = Giveaways(split, examples, places)
    if not found.is_varied:
        raise Skipped("too few samples differ in their label")
    is_simple = bool(found.class_count or len(places.labels) == 1)
    if not is_simple and not 0 < len(places.labels) <= _MOST_LABELS:
        raise Skipped("the label is neither a class nor a few numbers")

    ranked = found.ranked() if is_simple else []
    copied: set[int] = set()
    for copy in copies_of_label(scan.plan, found, ranked):
        if copied.isdisjoint(copy.columns):
            copied.update(copy.columns)
            if len(copy.columns) < inputs and (finding := _confirmed(scan, found, copy)):
                yield finding
    for doubt, column in _outstanding([each for each in ranked if each[1] not in copied]):
        if not innocence.is_innocent(scan, found, column, doubt):
            yield _finding(scan, found, [column], "warning", "decides the label almost by itself")


def _outstanding(ranked: list[tuple[float, int]]) -> list[tuple[float, int]]:
    """The few columns that leave little doubt, if all the others leave much more."""
    doubts = [*(doubt for doubt, _ in ranked), 1.0]
    for count in range(min(len(ranked), _MOST_SUSPECTS, max(1, len(ranked) // 3)), 0, -1):
        if doubts[count - 1] <= _LITTLE_DOUBT and doubts[count] >= 2 * doubts[count - 1] + 0.1:
            return ranked[:count]
    return []


def _confirmed(scan: Scan, found: Giveaways, copy: Copy) -> Finding | None:
    split = scan.training
    samples, exceptions = copy.confirmed(found)
    if innocence.follow_changes(split, exceptions):
        return None
    verb = ("equal" if copy.originals else "encode") + "s" * (len(copy.columns) == 1)
    what = f"{verb} the label in {part_of(len(samples), split.size, 'sample')}"
    finding = _finding(scan, found, copy.columns, "warning" if len(exceptions) else "error", what)
    return replace(finding, count=len(samples), samples=samples)


def _finding(
    scan: Scan, found: Giveaways, columns: list[int], severity: Severity, what: str
) -> Finding:
    named = {column: found.places.names[column] for column in columns}
    return Finding(
        severity=severity,
        split=scan.training.name,
        feature=named[columns[0]] if len(set(named.values())) == 1 else None,
        count=scan.training.size,
        total=scan.training.size,
        message=f"{listed(cell_name(scan, name, at) for at, name in named.items())} {what}",
        cause="The label was left among the inputs, or a window reaches the step to be predicted."
        if severity == "error"
        else "It may have been made from the label, or recorded after the outcome was known.",
        fix=removing_fix(scan, named),
    )
