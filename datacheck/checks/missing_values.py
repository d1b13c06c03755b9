"""Gaps in a table's columns, and features that some records lack.

**Why it matters.** A gap in a column of numbers becomes NaN in the batch. A gap in text becomes a
category of its own, such as `?`. An absent feature stops `parse_example`, or takes a default.

**What it finds.** Nulls, NaN in a table's column, absent features, and text that spells a gap: an
empty field, `?`, `NA`, `N/A`, `NaN`, `null` and the like. It is an error in a label, and in a
table's column of numbers. Elsewhere it is a warning. `fit` refuses every gap among numbers.
A null struct or map is one gap in its column. A null inside a struct is a gap in that field.

**When to allow it.** Your pipeline fills the gaps: name the columns with `--nullable`.
"""

import textwrap
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from datacheck.arrays import Array
from datacheck.checks.advice import code, dividing, filling
from datacheck.checks.advice.places import place
from datacheck.checks.advice.structures import table_and_array
from datacheck.findings import Finding
from datacheck.scan.cells.feature import Feature
from datacheck.scan.plan import Plan
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split
from datacheck.sources.block import MISSING_SPELLINGS, Block
from datacheck.wording import listed, part_of

RANK = 40

Case = Literal["label", "empty", "number", "text", "nested", "record"]

_SPELLINGS = textwrap.fill(f"gaps = {list(MISSING_SPELLINGS)}", 64, subsequent_indent=" " * 8)
_ALL_COLUMNS: dict[Case, str] = {
    "empty": "{0}.columns[{0}.isna().all()]",
    "number": '{}.select_dtypes("number")',
    "text": '{}.select_dtypes(exclude="number")',
    "nested": "list({})",
}


class _Gaps(NamedTuple):
    split: Split
    name: str
    samples: Array
    case: Case
    is_error: bool
    is_absent: bool = False


def measure(block: Block, plan: Plan) -> tuple[int, dict[str, Array]]:
    return block.size, {name: np.flatnonzero(flags) for name, flags in block.nulls.items()}


def judge(scan: Scan) -> Iterator[Finding]:
    is_table = code.is_table(scan)
    faulty = [gaps for split in scan.splits.values() for gaps in _gaps_in(scan, split, is_table)]
    alike: dict[tuple[Split, Case], list[str]] = {}
    for gaps in faulty:
        alike.setdefault((gaps.split, gaps.case), []).append(gaps.name)
    fixes = {key: _fix(scan, *key, names) for key, names in alike.items() if key[1] != "label"}
    for split, name, samples, case, is_error, is_absent in faulty:
        yield Finding(
            severity="error" if is_error else "warning",
            split=split.name,
            feature=name,
            count=len(samples),
            total=split.size,
            samples=samples,
            message=f"{part_of(len(samples), split.size, 'sample')} have no value",
            where=place(split, samples[0]),
            cause="Some files or records were written without this feature."
            if is_absent or not is_table
            else "The values were never recorded, or a join found no match.",
            fix=_fix(scan, split, case, [name]) if case == "label" else fixes[split, case],
        )
    yield from _unshared(scan)


def _gaps_in(scan: Scan, split: Split, is_table: bool) -> Iterator[_Gaps]:
    fields = {}
    for name, feature in split.features.items():
        is_allowed = any(f"{name}.".startswith(f"{each}.") for each in scan.options.nullable)
        is_unfillable = _is_unfillable(scan, name, feature)
        if feature.missing.count and (is_unfillable or not is_allowed):
            is_number = feature.tabular and feature.kind == "number" and not feature.absent
            is_error = is_unfillable or (is_number and scan.plan.is_input(name))
            usual = scan.training.features.get(name, feature)
            case = _case(usual, scan.plan.is_label(name), is_table)
            samples = feature.missing.samples
            fields[name] = _Gaps(split, name, samples, case, is_error, bool(feature.absent))
    for column, nulls in _null_columns(split).items():
        inside = [gaps for name, gaps in fields.items() if name.startswith(f"{column}.")]
        # A repair may have filled the fields since they were read.
        unfilled = [gaps for gaps in inside if np.isin(nulls, gaps.samples).any()]
        if unfilled:
            yield _Gaps(split, column, nulls, "nested", any(gaps.is_error for gaps in unfilled))
        for gaps in unfilled:
            fields[gaps.name] = gaps._replace(samples=np.setdiff1d(gaps.samples, nulls))
    yield from (gaps for gaps in fields.values() if len(gaps.samples))


def _null_columns(split: Split) -> dict[str, Array]:
    found: dict[str, list[Array]] = {}
    start = 0
    for size, nulls in split.measured("missing-values"):
        for name, samples in nulls.items():
            found.setdefault(name, []).append(start + samples)
        start += size
    return {name: np.concatenate(parts) for name, parts in found.items()}


def _is_unfillable(scan: Scan, name: str, feature: Feature) -> bool:
    """A label cannot be made up, and nothing fills a number on its way from `fit` to the model."""
    return scan.plan.is_label(name) or (scan.plan.model is not None and feature.kind == "number")


def _case(feature: Feature, is_label: bool, is_table: bool) -> Case:
    if is_label and (is_table or feature.tabular):
        return "label"
    if not is_table:
        return "record"
    return "empty" if not feature.kinds else "text" if feature.kind == "text" else "number"


def _fix(scan: Scan, split: Split, case: Case, names: list[str]) -> str:
    if case == "record":
        return (
            "# Write a value in every record, or parse with a default_value\n"
            "# and declare the gaps with --nullable."
        )
    if case == "label":
        if split.features[names[0]].kind != "text":
            return f"import pandas as pd\n{filling.without(scan, split, names[0], 'pd.isna({})')}"
        bad = 'pd.Series({}, dtype="string").str.strip().fillna("").isin(gaps)'
        return f"import pandas as pd\n{_SPELLINGS}\n{filling.without(scan, split, names[0], bad)}"
    df = dividing.table(scan, split)
    columns = code.columns(names, _ALL_COLUMNS[case], df)
    if case == "empty":
        tables = (each or "df" for each in dividing.given_splits(scan))
        drops = (f'{each} = {each}.drop(columns=empty, errors="ignore")' for each in tables)
        return "\n".join([f"empty = {columns}", *drops])
    if case == "number":
        usual = dividing.table(scan, filling.lender(scan, split, names))
        return (
            "# Fill the gaps, or declare them with --nullable if your pipeline does.\n"
            f"for name in {columns}:\n"
            f'    {df}[name] = {df}[name].fillna({usual}[name].quantile(0.5, "lower"))'
        )
    if case == "text":
        return (
            f"# Name the gaps, or declare them with --nullable.\n{_SPELLINGS}\n"
            f"for name in {columns}:\n"
            f'    text = {df}[name].astype("string").fillna("")\n'
            f'    {df}[name] = text.mask(text.str.strip().isin(gaps), "unknown")'
        )
    return (
        "# Leave these rows out, or declare the gaps with --nullable.\n"
        f"keep = {df}[{columns}].notna().all(axis=1).to_numpy()\n"
        + dividing.kept(scan, dividing.holder(scan, split))
    )


def _unshared(scan: Scan) -> Iterator[Finding]:
    if any(table_and_array(scan, scan.training, split) for split in scan.splits.values()):
        return  # It is for split-mismatch to report.
    for split in scan.splits.values():
        if split.size and (names := sorted(scan.plan.unshared - split.features.keys())):
            yield Finding(
                severity="warning",
                split=split.name,
                feature=names[0] if len(names) == 1 else None,
                count=split.size,
                total=split.size,
                message=f"this split lacks {listed(names)}, which another has",
                cause="It is the label, or the splits were made by different code. "
                "Samples were compared without it.",
                fix="# If it is the label, say so with --label. If it is unused, --drop it.",
            )
