"""Placeholders such as -9999, 65535 and 1e20 that nothing declares as "no data".

**Why it matters.** A placeholder is finite, so it passes every NaN check. The model takes it for a
measurement, and it wrecks the mean and deviation that normalisation uses.

**What it finds.** The lowest and highest values of each column and channel are judged against the
data without them. One that stands far apart is an error if it is a usual placeholder, or if it
recurs and is round or vastly out of range. A value proven so in one column is a placeholder in
every column where it lies outside the other values. A recurring extreme that may be a cap is a
warning. So is 0 in a column of measurements that otherwise keep well clear of it, such as blood
pressure, and in columns whose zeros fall in the same rows. Any other 0 or -1 is taken as real, and
so are a label's codes for "ignore", such as -100 and 255.

**Limit.** A placeholder inside the range of the real values cannot be told from them.

**When to waive it.** The value is a real reading, or the model masks it out.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, partial

import numpy as np

from datacheck.arrays import Array
from datacheck.checks import Skipped
from datacheck.checks.advice import code, dividing, filling
from datacheck.checks.advice.pictures import Maps
from datacheck.checks.advice.placeholders import may_be_placeholders, origin, placeholders
from datacheck.checks.advice.places import features_of, place
from datacheck.checks.advice.zeros import unmeasured
from datacheck.findings import Finding, Severity
from datacheck.scan.cells.feature import Feature, void_cells
from datacheck.scan.cells.tally import Tally
from datacheck.scan.cells.values import Values
from datacheck.scan.distributions.lanes import Lanes, has_columns
from datacheck.scan.runner import Scan, remembered
from datacheck.scan.split import Split
from datacheck.sources.block import Block
from datacheck.wording import counted, listed, literal, part_of

RANK = 50

#: For a feature and a severity: each placeholder, with a flag for each lane in which it is one.
Suspects = dict[tuple[str, Severity], dict[float, Array]]
Verdicts = dict[tuple[str, int], dict[float, Severity]]  #: by feature and lane


def judge(scan: Scan) -> Iterator[Finding]:
    suspects, maps = _suspects(scan), Maps("placeholder")
    alike: dict[frozenset[float], list[str]] = {}
    for (name, _), values in suspects.items():
        if not scan.plan.is_label(name):
            alike.setdefault(frozenset(values), []).append(name)

    @cache
    def column_fix(split: Split, values: frozenset[float], literals: str) -> str:
        return _column_fix(scan, split, alike.get(values, []), literals)

    for split in scan.splits.values():
        for (name, severity), tally in _locate(split, suspects).items():
            feature, values, samples = split.features[name], suspects[name, severity], tally.samples
            literals = [literal(value, feature.dtype) for value in values]
            noun = "placeholder" if severity == "error" else "lone extreme"
            what = f"the {'unlikely value' if 0 in values else noun} {listed(literals)}"
            # Zeros are real in an array's other columns.
            columns = np.flatnonzero(values[0]).tolist() if 0 in values and feature.shape else []
            if columns:
                what += f" in column{'s' * (len(columns) > 1)} {listed(map(str, columns), 12)}"
            yield Finding(
                severity=severity,
                split=split.name,
                feature=name,
                count=tally.count,
                total=feature.cells,
                samples=samples,
                message=f"{part_of(tally.count, feature.cells, 'cell')} hold {what}"
                + (
                    f", in {counted(len(samples), 'sample')}"
                    if feature.shape and len(samples)
                    else ""
                ),
                where=place(split, samples[0], tally.first_cell) if len(samples) else None,
                cause=_cause(feature, next(iter(values)), severity),
                fix=_fix(
                    scan,
                    split,
                    name,
                    literals,
                    partial(column_fix, split, frozenset(values)),
                    columns,
                ),
                evidence=maps.of(split, name, samples[0], partial(holds, values))
                if len(samples)
                else None,
            )


def proven(scan: Scan) -> dict[str, dict[float, Array]]:
    """Each feature's placeholders that are errors, as `holds` takes them."""
    return {name: values for (name, level), values in _suspects(scan).items() if level == "error"}


def require_none(scan: Scan, names: Iterable[str]) -> None:
    """For a check that would only find the same fault again."""
    if held := sorted(proven(scan).keys() & names):
        raise Skipped(f"the placeholders in {listed(held)} must be mended first")


@remembered
def _suspects(scan: Scan) -> Suspects:
    """Judged on all splits together, since a small split says little about the range."""
    merged: dict[str, Values] = {}
    for _, name, feature in features_of(scan):
        has_role = name in (scan.options.group, scan.options.time, *scan.identifiers)
        if feature.kind == "number" and not has_role:
            merged.setdefault(name, Values.empty(len(feature.values.lanes))).merge(feature.values)

    lanes = Lanes.of(merged)
    ends = np.stack([lanes.low, lanes.high], axis=1)
    is_label = np.array([scan.plan.is_label(name) for name in lanes.names], bool)

    def verdicts(is_judged: Array, proven: set[float]) -> Verdicts:
        found = {}
        for name, lane in zip(lanes.names[is_judged], lanes.indices[is_judged], strict=True):
            extremes = merged[name].lane(lane).extremes()
            if scan.plan.is_label(name) and merged[name].whole:
                extremes = {value: n for value, n in extremes.items() if value not in (-100, 255)}
            found[name, int(lane)] = placeholders(extremes, proven)
        return found

    may_hold = may_be_placeholders(ends, lanes.records["end_counts"][..., 0]).any(axis=1) | is_label
    found = verdicts(may_hold, set())
    if proven := {value for each in found.values() for value in each if each[value] == "error"}:
        found = verdicts(may_hold | np.isin(ends, list(proven)).any(axis=1), proven)
    columns = {
        name: merged[name]
        for name, feature in scan.training.features.items()
        if name in merged and name in scan.plan.traits and scan.plan.is_input(name)
        if has_columns(feature) and len(feature.values.lanes) == len(merged[name].lanes)
    }
    for key in unmeasured(columns, scan.training.reference):
        found.setdefault(key, {})[0.0] = "warning"
    suspects: Suspects = {}
    for (name, lane), severities in found.items():
        for value, severity in severities.items():
            flags = np.zeros(len(merged[name].lanes), bool)
            suspects.setdefault((name, severity), {}).setdefault(value, flags)[lane] = True
    return suspects


def holds(values: Mapping[float, Array], cells: Array) -> Array:
    data, found = np.ma.getdata(cells), np.zeros(cells.shape, bool)
    for value, lanes in values.items():
        found |= (data == np.float64(value)) & (lanes if len(lanes) > 1 else True)
    return found


def _locate(split: Split, suspects: Suspects) -> dict[tuple[str, Severity], Tally]:
    """The scan counted the values, but did not note where they are. That takes a second read."""

    def look(block: Block, _: Array) -> dict[tuple[str, Severity], Tally]:
        tallies = {}
        for key, values in suspects.items():
            if (column := block.columns.get(key[0])) is not None and column.kind == "number":
                flags = holds(values, column.values) & ~void_cells(column)
                flags = flags if column.mask is None else flags & ~column.mask
                tallies[key] = Tally.of_cells(flags, column)
        return tallies

    totals = {
        key: Tally() if split.shards else _counted(split, key[0], suspects[key]) for key in suspects
    }
    for start, tallies in split.revisit(look) if suspects else ():
        for key, tally in tallies.items():
            totals[key].extend(tally, start)
    return {key: tally for key, tally in totals.items() if tally.count}


def _counted(split: Split, name: str, values: Mapping[float, Array]) -> Tally:
    """For data that cannot be read again, from the scan's counts alone."""
    own = split.features[name].values
    lanes = [(value, own.lane(int(at))) for value in values for at in np.flatnonzero(values[value])]
    return Tally(
        sum(lane.extremes().get(value, 0) if value else lane.zeros for value, lane in lanes)
    )


def _cause(feature: Feature, value: float, severity: Severity) -> str:
    if value == 0:
        return "The other values keep clear of zero, so it may stand for no measurement."
    if severity == "warning":
        return "The value recurs beyond all others. It is a cap, or else it stands for no data."
    known = f"This is {origin(value)}. " if origin(value) else ""
    if feature.tabular:
        return f"{known}The table's source writes this value where it has no reading."
    return (
        f"{known}Either a masked array lost its mask (np.stack, np.asarray and np.save drop it) "
        "or the file does not declare its no-data value."
    )


def _column_fix(scan: Scan, split: Split, alike: list[str], values: str) -> str:
    df, names = dividing.table(scan, split), [name for name in alike if name in split.features]
    usual = f"{dividing.table(scan, filling.lender(scan, split, names))}[name]"
    return (
        f"""for name in {code.columns(names, '{}.select_dtypes("number")', df)}:\n"""
        f"    fills = np.array({values}, {df}[name].to_numpy().dtype)\n"
        f'    median = {usual}[~{usual}.isin(fills)].quantile(0.5, "lower")\n'
        f"    {df}[name] = {df}[name].mask({df}[name].isin(fills), median)"
    )


def _fix(
    scan: Scan,
    split: Split,
    name: str,
    literals: list[str],
    column_fix: Callable[[str], str],
    zero_columns: list[int],
) -> str:
    values, feature = f"[{', '.join(literals)}]", split.features[name]
    if filling.is_simple_label(scan, name, feature):
        bad = f"np.isin({{}}, np.array({values}, {feature.dtype!r}))"
        return filling.without(scan, split, name, bad)
    if dividing.is_column(scan, split, name):
        return column_fix(values)
    array = dividing.own(scan, split, name)
    advice = "# Keep masks with np.ma.stack, and fill them before saving. To mend this copy:\n"
    if None in feature.shape:
        bad = f"np.ma.masked_where(np.isin({{0}}, np.array({values}, {{0}}.dtype)), {{0}})"
        return advice + filling.filled(scan, split, name, bad, "0")

    def flags(of: str) -> str:
        bad = f"bad = np.isin({of}, np.array({values}, {of}[0].dtype))"
        if zero_columns:
            bad += f"\nbad &= ({of} != 0) | np.isin(range({feature.shape[-1]}), {zero_columns})"
        return bad

    usual = dividing.own(scan, filling.lender(scan, split, [name]), name)
    typical = f"np.nanmedian(np.asarray({usual})[~bad]) if not bad.all() else 0"
    if len(feature.values.lanes) > 1:
        typical = filling.medians(f"np.ma.array({usual}, mask=bad)", feature)
    lines = [flags(usual), f"median = {typical}", *[flags(array)] * (usual != array)]
    lines.append(f"{array} = np.where(bad, median, {array})")
    return ("" if zero_columns else advice) + "\n".join(lines)
