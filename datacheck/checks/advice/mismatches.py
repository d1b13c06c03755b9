"""One way in which a split's feature is unlike training's, and the Python that names both."""

from dataclasses import dataclass, field

import numpy as np

from datacheck.arrays import Array
from datacheck.checks.advice import code
from datacheck.findings import Severity
from datacheck.scan.split import Split


@dataclass(frozen=True)
class Mismatch:
    feature: str | None
    what: str
    cause: str
    fix: str
    severity: Severity = "error"
    texts: list[bytes] = field(default_factory=list)  #: if only the samples with these are at fault
    others: list[str] = field(default_factory=list)  #: more features that this one explains


def held(split: Split, name: str, owner: str | None = None) -> str:
    """The feature as a fix has it: `x_val` for an array, `val[column]` for a table's column."""
    owner = owner or split.name
    return f"{owner}[column]" if split.features[name].tabular else f"{code.variable(name)}_{owner}"


def whole_fix(split: Split, mismatch: Mismatch) -> str:
    """With the column that `held` refers to."""
    if not mismatch.feature or f"{split.name}[column]" not in mismatch.fix:
        return mismatch.fix
    return f"column = {code.columns([mismatch.feature], '', split.name)}\n{mismatch.fix}"


def finite(cells: Array) -> Array:
    return np.asarray(cells[np.isfinite(cells)])
