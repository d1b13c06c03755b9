"""The audit's answers as one flag for each row, which is how pandera and pandas take them."""

from functools import partial
from typing import Any

import numpy as np

from datacheck.arrays import Array
from datacheck.auditing import audit
from datacheck.errors import AuditFailed, UsageError, unknown
from datacheck.report import Report
from datacheck.wording import listed

#: Each check on values, and whether its warnings count: those of `fill-values` are mere doubts.
_VALUE_CHECKS = {
    "non-finite": True,
    "missing-values": True,
    "fill-values": False,
    "value-scale": True,
    "constant-values": True,
    "image-layout": True,
}


def valid_rows(data: object, schema: object, **options: Any) -> Array:
    """True for each sample that breaks no rule of the schema. The data is one split.

    Raises `AuditFailed` if a rule could not run, or if the split breaks one as a whole.
    """
    report = audit(data, schema=schema, select="schema", **options)
    if (valid := _unnamed(report)) is None:
        raise AuditFailed(report)
    return valid


def check(name: str, **arguments: Any) -> Any:
    """One of the checks on values, as a pandera `Check` for pandas, polars or xarray.

    `arguments` are those of `Check`, such as `raise_warning`.
    """
    from pandera.api.checks import Check

    if name not in _VALUE_CHECKS:
        raise unknown("value check", name, _VALUE_CHECKS)
    return Check(partial(_passes, name), **{"name": name, "ignore_na": False, **arguments})


def _passes(name: str, data: Any) -> Any:
    is_polars, is_xarray = hasattr(data, "lazyframe"), hasattr(data, "coords")
    given = data.lazyframe.select(data.key).collect() if is_polars else data
    if is_xarray:
        arrays = data.data_vars if hasattr(data, "data_vars") else {"x": data}
        if len(arrays) > 1 or not hasattr(data, "dtype"):
            return all(bool(np.all(_passes(name, array))) for array in arrays.values())
        given = np.atleast_1d(data.values)
    elif not is_polars and data.ndim == 1:
        given = data.rename("x")  # Whatever its name, it is no label.
    if not len(given):
        return True
    report = audit(given, select=name, strict=_VALUE_CHECKS[name])
    if (valid := _unnamed(report)) is None or (is_xarray and not data.ndim):
        return report.passed
    if is_polars:
        return type(given)({name: valid}).lazy()
    if is_xarray:
        return type(data)(valid, dims=data.dims[:1]).broadcast_like(data)
    import pandas as pd

    return pd.Series(valid, data.index)


def _unnamed(report: Report) -> Array | None:
    """Flags the samples that no failure names, unless there is one that names none."""
    if len(report.splits) > 1:
        raise UsageError(f"give one split, not {listed(report.splits)}")
    [split] = report.splits.values()
    valid = np.ones(split.samples, bool)
    for finding in (each for each in report.findings if each.blocks(report.strict)):
        if not len(finding.samples):
            return None
        valid[finding.samples] = False
    return valid if report.is_complete else None
