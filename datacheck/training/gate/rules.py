"""What the audit has settled, as arguments for the guard.

The extremes that one pass saw are no rule: augmented or endless data may rightly go beyond them.
Only what the loss itself demands is.
"""

from collections.abc import Mapping
from math import inf
from typing import Any

from datacheck.model_facts import ROUNDING, Head, ModelFacts
from datacheck.report import Report
from datacheck.training.gate.arrays import Path, input_name, input_of


def guard_arguments(
    report: Report, model: ModelFacts, declared: Mapping[str, Any]
) -> dict[str, Any]:
    """The user's own `declared` arguments come on top."""
    ranges = {} if "y" in (declared.get("ranges") or {}) else _label_ranges(report, model)
    allowed = declared.get("allow", ())
    return {
        **declared,
        "ranges": ranges | dict(declared.get("ranges") or {}),
        "allow": {*([allowed] if isinstance(allowed, str) else allowed), *_waived(report, model)},
    }


def _label_ranges(report: Report, model: ModelFacts) -> dict[str, tuple[float, float]]:
    features = next(iter(report.splits.values())).features
    is_weighted = model.class_weight or any(each.role == "weight" for each in features.values())
    # A label with no weight may be anything, and so may one that was let through.
    if is_weighted or any(each.check == "invalid-labels" for each in report.findings):
        return {}
    taken = {_guard_name("x", path) for path in model.inputs}
    ranges = {
        _guard_name("y", head.label): bounds
        for head in model.heads
        if head.label is not None and not head.is_masked and (bounds := _bounds(head))
    }
    return {name: bounds for name, bounds in ranges.items() if name not in taken}


def _bounds(head: Head) -> tuple[float, float] | None:
    low, high = head.label_range
    if (low, high) == (-inf, inf):
        return None
    if head.family and head.family.is_sparse:
        ignored = head.arguments.get("ignore_class", 0)
        return min(low, ignored), max(high, ignored)
    return low - ROUNDING, high + ROUNDING


def _waived(report: Report, model: ModelFacts) -> set[str]:
    """Data that may hold NaN or infinity. If one does harm, the loss or a gradient still stops."""
    inputs = {input_name(path): _guard_name("x", path) for path in model.inputs}
    names = set()
    for finding in report.findings:
        if finding.waived and finding.check in ("non-finite", "missing-values"):
            feature = report.splits[finding.split or ""].features.get(finding.feature or "")
            if feature and feature.role == "label":
                names.add("y")
            elif holder := input_of(finding.feature or "", list(inputs)):
                names.add(inputs[holder])
    return names


def _guard_name(role: str, path: Path) -> str:
    if path and isinstance(path[-1], str):
        return path[-1]
    return role + "".join(f"[{key}]" for key in path)
