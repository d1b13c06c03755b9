"""One way in which a split's feature is unlike training's, and the Python that names both."""

import re
from dataclasses import dataclass, field

import numpy as np

from datacheck.arrays import Array
from datacheck.checks.advice import code, dividing
from datacheck.findings import Severity
from datacheck.scan.runner import Scan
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


def whole_fix(scan: Scan, split: Split, mismatch: Mismatch) -> str:
    """What `validation_split` holds out has no name of its own, so it is cut off and put back."""
    fix = _with_column(scan, split, mismatch)
    if not scan.dataset.is_cut or split.name != "val":
        return fix
    at, name = scan.training.size, mismatch.feature
    if name in split.features and not dividing.is_column(scan, split, name):
        head, tail = dividing.array(name, "train"), dividing.array(name, "val")
        whole = dividing.own(scan, split, name)
        cut = f"{head}, {tail} = np.split(np.array({whole}), [{at}])"
        joined = f"{whole} = np.concatenate([{head}, {tail}])"
    else:
        whole, tail = dividing.table(scan, split), "val"
        cut = f"train, val = {whole}.iloc[:{at}], {whole}.iloc[{at}:].copy()"
        joined = f"import pandas as pd\n{whole} = pd.concat([train, val])"
    return f"{cut}\n{fix}\n{joined}" if re.search(rf"^{tail}\b", fix, re.MULTILINE) else fix


def _with_column(scan: Scan, split: Split, mismatch: Mismatch) -> str:
    """With the column that `held` refers to."""
    if not mismatch.feature or f"{split.name}[column]" not in mismatch.fix:
        return mismatch.fix
    if not dividing.is_column(scan, split, mismatch.feature):  # Such as `y` beside a table.
        fix = mismatch.fix
        for owner in scan.splits:
            fix = fix.replace(f"{owner}[column]", dividing.array(mismatch.feature, owner))
        own = dividing.array(mismatch.feature, split.name)
        return f"import pandas as pd\n{own} = pd.Series({own})\n{fix}"
    return f"column = {code.columns([mismatch.feature], '', split.name)}\n{mismatch.fix}"


def finite(cells: Array) -> Array:
    return np.asarray(cells[np.isfinite(cells)])
