"""What the audit has settled, as arguments for the guard.

The extremes that one pass saw are no rule: augmented or endless data may rightly go beyond them.
Only what a schema declares is, and what the loss itself demands.
"""

from collections.abc import Iterator, Mapping
from math import inf
from typing import Any

from datacheck.model_facts import ROUNDING, ModelFacts, input_of
from datacheck.report import Report
from datacheck.training.gate.arrays import input_name, member_name
from datacheck.training.hooks.batch import Rules, name_of

Range = tuple[str, float, float]


def guard_arguments(report: Report, model: ModelFacts, own: Mapping[str, Any]) -> dict[str, Any]:
    """The user's `own` arguments come on top."""
    given = Rules(own.get("ranges"), own.get("allow", ()))
    ranges: dict[str, tuple[float, float]] = {}
    for name, low, high in (*_of_schema(report, model), *_of_losses(report, model)):
        if name.partition("[")[0] not in given.ranges:
            least, most = ranges.get(name, (-inf, inf))
            ranges[name] = max(low, least), min(high, most)
    return {
        **own,
        "ranges": ranges | given.ranges,
        "allow": {*given.allow, *_unchecked(report, model)},
    }


def _of_schema(report: Report, model: ModelFacts) -> Iterator[Range]:
    """A table's columns need none: `fit` takes tables only as arrays, which are audited whole."""
    names = {input_name(path): name_of("x", path) for path in model.inputs}
    for path in model.labels:
        names[member_name(report.label, path)] = name_of("y", path)
    let_through = {each.feature for each in report.findings if each.check == "schema"}
    for feature, (low, high) in report.ranges.items():
        if feature in names and feature not in let_through:
            yield names[feature], -inf if low is None else low, inf if high is None else high


def _of_losses(report: Report, model: ModelFacts) -> Iterator[Range]:
    features = next(iter(report.splits.values())).features
    is_weighted = model.class_weight or any(each.role == "weight" for each in features.values())
    if any(each.check == "invalid-labels" for each in report.findings):
        return
    for head in model.heads:
        if head.label is None or head.is_masked:
            continue
        name, (low, high) = name_of("y", head.label), head.label_range
        if head.is_sparse:
            ignored = head.arguments.get("ignore_class", 0)
            yield name, min(low, ignored), max(high, ignored)
        # A label with no weight may be anything, unless it is a class, which is looked up.
        elif not is_weighted and (low, high) != (-inf, inf):
            yield name, low - ROUNDING, high + ROUNDING


def _unchecked(report: Report, model: ModelFacts) -> Iterator[str]:
    """Data that may hold NaN or infinity. If one does harm, the loss or a gradient still stops."""
    inputs = {input_name(path): name_of("x", path) for path in model.inputs}
    yield from (inputs[name] for name in model.unused)
    for finding in report.findings:
        if finding.waived and finding.check in ("non-finite", "missing-values"):
            feature = report.splits[finding.split or ""].features.get(finding.feature or "")
            if feature and feature.role == "label":
                yield "y"
            elif holder := input_of(finding.feature or "", list(inputs)):
                yield inputs[holder]
