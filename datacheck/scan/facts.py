"""What the report says about the data itself."""

from math import isfinite

import numpy as np

from datacheck.report import FeatureFacts, SplitFacts
from datacheck.scan.cells.feature import Feature
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split

_MOST_CLASSES = 15


def split_facts(scan: Scan, split: Split) -> SplitFacts:
    return SplitFacts(
        samples=split.size,
        digest=split.digest,
        formats=list(dict.fromkeys(source.format for source in scan.dataset.splits[split.name])),
        files=split.origins.file_count,
        features={name: _facts(each, _role(scan, name)) for name, each in split.features.items()},
    )


def label_candidates(scan: Scan) -> list[str]:
    """Scalars with a few distinct values. A label is most often the last column."""
    features = scan.training.features
    if len(features) < 2:
        return []
    return [
        name
        for name, feature in reversed(features.items())
        if feature.shape in ((), (1,)) and 2 <= _classes(feature) <= _MOST_CLASSES
    ][:3]


def _classes(feature: Feature) -> int:
    if feature.kind == "text":
        return len(feature.categories.counts or ())
    return len(feature.values.extremes()) if feature.values.whole else 0


def _role(scan: Scan, name: str) -> str:
    if scan.plan.is_label(name):
        return "label"
    if scan.plan.is_input(name):
        return "identifier" if name in scan.identifiers else "input"
    return (
        "group" if name == scan.options.group else "time" if name == scan.options.time else "weight"
    )


def _facts(feature: Feature, role: str) -> FeatureFacts:
    values, counts = feature.values.pooled(), feature.categories.counts
    kind = feature.kind if values.count else None

    def number(value: float) -> float | None:
        return value if kind == "number" and isfinite(value) else None

    def bound(value: float) -> float | str | None:
        if kind == "time":
            return str(np.datetime64(int(value // 1e6), "s"))
        return number(value)

    ranked = sorted((counts or {}).items(), key=lambda category: (-category[1], category[0]))
    return FeatureFacts(
        dtype=feature.dtype,
        shape=feature.shape,
        role=role,
        low=bound(values.low),
        high=bound(values.high),
        mean=number(values.mean),
        deviation=number(values.deviation),
        histogram=values.bin_counts().tolist(),
        categories=None
        if counts is None or feature.kind != "text"
        else {value.decode(errors="backslashreplace"): count for value, count in ranked},
    )
