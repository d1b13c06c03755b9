"""Infer a schema from the sound part of some data."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from datacheck.arrays import Array
from datacheck.auditing import chosen_checks, given_splits, report_of
from datacheck.checks.fill_values import holds, proven
from datacheck.config import Config
from datacheck.errors import UsageError
from datacheck.options import Options
from datacheck.reports.progress import progress_on_terminal
from datacheck.scan.cells.feature import Feature, void_cells
from datacheck.scan.plan import Plan
from datacheck.scan.runner import Scan
from datacheck.schema.bounds import Tails
from datacheck.schema.columns import Evidence
from datacheck.schema.text import Inferred
from datacheck.sources.block import Block, Column
from datacheck.sources.dataset import Dataset

Placeholders = Mapping[str, Mapping[float, Array]]
_FAULTS = ("unreadable-data", "split-mismatch")
_TAILS = "tails"


def infer(
    train: object = None,
    val: object = None,
    test: object = None,
    *,
    config: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Inferred:
    """A tolerant schema for this data, which is given as for `datacheck.audit`."""
    settings = Config() if config is None else Config.load(config)
    return run_inference(
        given_splits(train, val, test) or settings.paths, settings.options | options
    )


def run_inference(given: Mapping[str | None, object], options: Mapping[str, Any]) -> Inferred:
    if not given:
        raise UsageError("there is no data: give a path, or name one in datacheck.toml")
    parsed = Options.parse({**options, "schema": None, "select": _FAULTS, "ignore": None})
    checks = chosen_checks(parsed, [])
    measures = {name: check.measure for name, check in checks.items() if hasattr(check, "measure")}
    with progress_on_terminal() as progress:
        scan = Scan.of(Dataset.open(given, parsed), parsed, measures | {_TAILS: _measure}, progress)
    try:
        if not (samples := sum(split.size for split in scan.splits.values())):
            raise UsageError("no sample could be read, so there is nothing to infer a schema from")
        report = report_of(scan, checks, [], "inference does not need it")
        if crashes := [each.reason for each in report.checks.values() if each.status == "crashed"]:
            raise UsageError(f"the splits could not be compared: {crashes[0]}")
        errors = [each for each in report.findings if each.severity == "error"]
        left_out = [f"{each.subject}: {each.message}" for each in errors]
        # Where splits disagree, the training split says what is normal.
        odd = {
            (each.split, each.feature)
            for each in errors
            if each.check == "split-mismatch" and each.split != scan.training.name
        }
        columns = {}
        for evidence in (found := _evidence(scan, odd)):
            columns[evidence.name] = evidence.rules(len(found))
            left_out += [f"{evidence.name}: {note}" for note in evidence.notes]
        scan.dataset.require_unchanged()
        return Inferred(columns, left_out, samples)
    finally:
        scan.close()


def _evidence(scan: Scan, odd: set[tuple[str | None, str | None]]) -> list[Evidence]:
    placeholders = proven(scan)
    features: dict[str, list[Feature]] = {}
    tails: dict[str, list[Tails]] = {}
    splits = [split for split in scan.splits.values() if split.size]
    for split in splits:
        own = {
            name: feature
            for name, feature in split.features.items()
            if (split.name, name) not in odd or name not in features
        }
        for name, feature in own.items():
            features.setdefault(name, []).append(feature)
        # Placeholders are known only after the scan, so their features are read again.
        spoilt = own.keys() & placeholders.keys()
        again = split.revisit(partial(_sound_tails, placeholders)) if spoilt else ()
        for names, blocks in (
            (own.keys() - spoilt, split.measured(_TAILS)),
            (spoilt, [found for _, found in again]),
        ):
            for name in names:
                tails.setdefault(name, []).extend(each[name] for each in blocks if name in each)
    return [
        Evidence(
            name,
            parts,
            Tails.merged(tails.get(name, [])),
            list(placeholders.get(name, ())),
            is_label=scan.plan.is_label(name),
            is_key=name in (*scan.identifiers, scan.options.group, scan.options.time),
            is_everywhere=all(name in split.features for split in splits),
            is_nullable=name in scan.options.nullable,
        )
        for name, parts in features.items()
    ]


def _measure(block: Block, plan: Plan) -> dict[str, Tails]:
    return _sound_tails({name: {} for name in block.columns if plan.is_audited(name)}, block)


def _sound_tails(placeholders: Placeholders, block: Block, _: object = None) -> dict[str, Tails]:
    return {
        name: Tails.of(*_extremes(column, placeholders[name]))
        for name, column in block.columns.items()
        if name in placeholders and column.kind == "number"
    }


def _extremes(column: Column, placeholders: Mapping[float, Array]) -> tuple[Array, Array]:
    """The lowest and the highest sound value of each sample that has one."""
    cells = column.values
    faults = [] if column.mask is None else [column.mask]
    faults += [] if column.missing is None else [void_cells(column)]
    faults += [holds(placeholders, cells)] if placeholders else []
    if cells.dtype.kind == "f" and not (is_finite := np.isfinite(cells)).all():
        faults.append(~is_finite)
    if faults:
        cells = np.where(np.logical_or.reduce(faults), np.nan, cells)
    lows = highs = cells = cells.reshape(-1)
    if column.shape != ():
        starts = column.bounds[:-1][np.diff(column.bounds) > 0]
        lows, highs = np.fmin.reduceat(cells, starts), np.fmax.reduceat(cells, starts)
    lows, highs = lows.astype(np.float64, copy=False), highs.astype(np.float64, copy=False)
    return (lows[~np.isnan(lows)], highs[~np.isnan(highs)]) if faults else (lows, highs)
