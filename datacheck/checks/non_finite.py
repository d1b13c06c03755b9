"""NaN in arrays and tensors, and infinity anywhere, also under a mask.

**Why it matters.** One such cell poisons the weights in one step. The loss may even stay finite,
because a ReLU or a pooling layer can swallow the NaN on its way forward.

**What it finds.** Every cell that is not finite. In a table's column NaN is a way to write
"missing", so `missing-values` reports it.

**When to waive it.** The value is meant, as -inf is in an attention mask.
"""

from collections.abc import Iterator

import numpy as np

from datacheck.checks.advice import code, dividing, filling
from datacheck.checks.advice.pictures import Maps
from datacheck.checks.advice.places import features_of, place
from datacheck.findings import Finding
from datacheck.scan.cells.feature import Feature
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split
from datacheck.wording import counted, part_of

RANK = 30


def judge(scan: Scan) -> Iterator[Finding]:
    maps = Maps("not finite")
    faulty = [found for found in features_of(scan) if found[2].non_finite.count]
    columns: dict[Split, list[str]] = {}
    for split, name, _ in faulty:
        if _is_filled_in_table(scan, split, name):
            columns.setdefault(split, []).append(name)
    table_fixes = {split: _table_fix(scan, split, names) for split, names in columns.items()}
    for split, name, feature in faulty:
        tally, samples = feature.non_finite, feature.non_finite.samples
        kinds = {"NaN": tally.count - feature.infinite, "infinite": feature.infinite}
        what = " or ".join(kind for kind, count in kinds.items() if count)
        hidden = feature.masked.count - feature.hidden.count
        yield Finding(
            severity="error",
            split=split.name,
            feature=name,
            count=tally.count,
            total=feature.cells,
            samples=samples,
            message=f"{part_of(tally.count, feature.cells, 'cell')} are {what}, "
            f"in {counted(len(samples), 'sample')}"
            + (f"; a mask hides {hidden:,} of them" if hidden else ""),
            where=place(split, samples[0], tally.first_cell),
            cause=_cause(feature, hidden),
            fix=table_fixes[split]
            if _is_filled_in_table(scan, split, name)
            else _fix(scan, split, name, feature),
            evidence=maps.of(split, name, samples[0], lambda x: ~np.isfinite(np.ma.getdata(x))),
        )


def _is_filled_in_table(scan: Scan, split: Split, name: str) -> bool:
    return dividing.is_column(scan, split, name) and not scan.plan.is_label(name)


def _cause(feature: Feature, hidden: int) -> str:
    if hidden == feature.non_finite.count:
        return "The mask hides them from np.isfinite and np.nan_to_num, but not from the model."
    if 2 * feature.infinite > feature.non_finite.count:
        return "A division by zero, the logarithm of zero, or a cast to too narrow a float."
    return (
        "Often a masked array whose mask was lost: a TFRecord writer, xarray and pandas all turn "
        "masked cells into NaN, even after np.nan_to_num. Otherwise 0/0, or a root or logarithm "
        "of a negative number."
    )


def _fix(scan: Scan, split: Split, name: str, feature: Feature) -> str:
    if filling.is_simple_label(scan, name, feature):
        return filling.without(scan, split, name, "~np.isfinite(np.ma.getdata({}))")
    advice = "# Fill the cells before the data is stacked or written."
    return f"{advice}\n{filling.filled(scan, split, name, 'np.ma.masked_invalid({})')}"


def _table_fix(scan: Scan, split: Split, names: list[str]) -> str:
    df = dividing.table(scan, split)
    usual = f"{dividing.table(scan, filling.lender(scan, split, names))}[name]"
    return (
        f"""for name in {code.columns(names, '{}.select_dtypes("float")', df)}:\n"""
        f"    median = {usual}[~np.isinf({usual})].median()\n"
        f"    {df}[name] = {df}[name].mask(np.isinf({df}[name]), median)"
    )
