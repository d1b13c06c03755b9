"""Settle what each feature is filled with. Statistics come from the training samples alone."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from datacheck.arrays import Array
from datacheck.errors import UsageError, unknown
from datacheck.repair.cells import Mender
from datacheck.repair.settings import EVERY, STATISTICS
from datacheck.scan.cells.feature import Feature
from datacheck.scan.runner import Scan
from datacheck.sources.block import Block, Column

#: A median is exact up to this many training cells in all. Beyond, it is of evenly spaced ones.
MEDIAN_CELLS = 1 << 24


def features_of(scan: Scan) -> dict[str, Feature]:
    """Each audited feature, from the first split in which it has values."""
    found = [pair for split in scan.splits.values() for pair in split.features.items()]
    return dict(found) | {name: feature for name, feature in reversed(found) if feature.kinds}


def require_features(names: Iterable[str], known: Iterable[str]) -> None:
    known = list(known)
    for name in names:
        if name != EVERY and name not in known:
            raise unknown("feature", name, known)


def fills_for(scan: Scan, asked: Mapping[str, Any]) -> dict[str, Any]:
    """By feature. A fill for every feature is for the inputs that hold numbers."""
    return {
        name: asked.get(name, asked.get(EVERY))
        for name, feature in features_of(scan).items()
        if name in asked
        or (EVERY in asked and feature.kinds == {"number"} and scan.plan.is_input(name))
    }


def fitted(mender: Mender, scan: Scan, asked: Mapping[str, Any], training: Array) -> Mender:
    """The mender with these fills. `training` lists samples of the scan's first split."""
    features, fills = features_of(scan), fills_for(scan, asked)
    statistics = {name: value for name, value in fills.items() if value in STATISTICS}
    for name, statistic in statistics.items():
        if features[name].kind != "number":
            raise UsageError(f"{name} does not hold numbers, so it has no {statistic} to fill with")
    fills |= _statistics(mender, scan, statistics, np.sort(training)) if statistics else {}
    like = {name: _like(features[name]) for name in fills if features[name].kinds}
    return replace(mender, fills=fills, like=like)


def _like(feature: Feature) -> Column:
    if feature.kind == "text":
        return replace(Column.text([]), tabular=feature.tabular)
    dtype = np.result_type(*feature.dtypes)
    if None in feature.shape:
        return Column(np.zeros(0, dtype), np.zeros(1, np.int64))
    return Column(np.zeros((0, *feature.shape), dtype), tabular=feature.tabular)  # type: ignore[type-var]


def _statistics(
    mender: Mender, scan: Scan, asked: Mapping[str, str], training: Array
) -> dict[str, Array]:
    """One value for each column of a narrow array, or each channel of a picture."""
    features = features_of(scan)
    lanes = {name: len(features[name].values.lanes) for name in asked}
    cells = sum(features[name].cells for name in asked if asked[name] == "median")
    step = int(cells * len(training) / max(1, scan.training.size) // MEDIAN_CELLS) | 1

    def look(block: Block, samples: Array) -> dict[str, Array]:
        found = {}
        for name in asked.keys() & block.columns.keys():
            column = block.columns[name].take(samples)
            if column.kind == "number" and not column.values.size % lanes[name]:
                rows = column.values.reshape(-1, lanes[name])
                good = ~mender.bad(name, column).reshape(rows.shape)
                if asked[name] == "median":
                    found[name] = np.where(good[::step], rows[::step], np.float64("nan"))
                else:
                    found[name] = np.stack([rows.sum(0, np.float64, where=good), good.sum(0)])[None]
        return found

    parts = [found for _, found in scan.training.revisit(look, training)]
    fills = {}
    for name, statistic in asked.items():
        own = [part[name] for part in parts if name in part]
        if not own or not (value := _statistic(statistic, np.concatenate(own))).size:
            raise UsageError(
                f"{name} has no training values to take a {statistic} of: "
                "fill it with a number, or drop it"
            )
        is_whole = all(np.dtype(dtype).kind != "f" for dtype in features[name].dtypes)
        fills[name] = value.round() if is_whole else value
    return fills


def _statistic(statistic: str, found: Array) -> Array:
    """Empty if some lane has no values."""
    if statistic == "mean":
        totals, counts = found.sum(axis=0)
        return np.asarray(totals / counts) if counts.all() else np.empty(0)
    return np.empty(0) if np.isnan(found).all(axis=0).any() else np.nanmedian(found, axis=0)
