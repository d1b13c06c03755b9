"""What the checks on the label and its inputs need alike."""

import re
from collections.abc import Mapping
from functools import cache

import numpy as np

from datacheck.checks import Skipped
from datacheck.checks.advice import code, dividing
from datacheck.scan.plan import Plan
from datacheck.scan.runner import Scan
from datacheck.wording import listed

_NUMBERED = r" ?(id|uid|uuid|key|no|nr|nbr|num|number|name|code)?$"
_GROUP = re.compile(r"^(patient|subject|participant|person|speaker|writer|scene)" + _NUMBERED)
#: With only a few values, these are as often categories.
_MAYBE_GROUP = re.compile(
    r"^(user|customer|client|account|household|family|author|student|driver|player|animal|case"
    r"|session|visit|encounter|video|recording|study|slide|storm|station|site|hospital|device"
    r"|individual|episode|trial|group)" + _NUMBERED
)
_IDENTIFIER = re.compile(r"(^| )(id|uid|uuid|guid)$|^(pid|mrn)$")
_CATEGORY = re.compile(
    r"\b(class|label|target|categor|type|kind|status|genre|token|language|country|state|region"
    r"|city|zone|location|source|level|code|day|week|month|time|position|segment)"
)


def label_names(plan: Plan) -> list[str]:
    """The label may be several features, such as `y.rain` and `y.wind`."""
    if plan.label is None:
        return []
    return [name for name in plan.traits if name.startswith(plan.label) and plan.is_label(name)]


def require_label(scan: Scan) -> list[str]:
    names = [name for name in label_names(scan.plan) if name in scan.training.features]
    if not names or not scan.training.samples.labels.any():
        raise Skipped("no label was found")
    return names


@cache
def group_likeness(name: str) -> int:
    """2 for a name such as `patient`, 1 for one such as `well_id`, and 0 for the rest."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower().strip()
    if _GROUP.search(words):
        return 2
    is_identifier = _IDENTIFIER.search(words) and not _CATEGORY.search(words)
    return int(bool(is_identifier or _MAYBE_GROUP.search(words)))


def cell_name(scan: Scan, name: str, column: int) -> str:
    """Such as `age`, or `x[:, 4, 1]`, for a column of the draw's matrix."""
    return name + _index(scan, name, column)


def removing_fix(scan: Scan, names: Mapping[int, str]) -> str:
    """`names` has the feature of each column of the draw's matrix that must go."""
    lines = ["# Take it out of the inputs of every split, or give --drop if it is not used."]
    indices = {column: _index(scan, name, column) for column, name in names.items()}
    whole = [name for column, name in names.items() if not indices[column]]
    if whole and not code.is_table(scan):
        lines.append(f"# Leave out {listed(map(code.variable, whole))}.")
    for split in dividing.given_splits(scan):
        if whole and code.is_table(scan):
            table = split or "df"
            lines.append(f"{table} = {table}[[n for n in {table} if str(n) not in {whole!r}]]")
        for name in dict.fromkeys(name for column, name in names.items() if indices[column]):
            array, own = dividing.array(name, split), [c for c in names if names[c] == name]
            if len(scan.plan.traits[name].shape) == 1:
                start = scan.training.reference.layout.spans[name].start
                lines.append(f"{array} = np.delete({array}, {[c - start for c in own]}, axis=1)")
            else:
                lines += [f"{array}{indices[column]} = 0" for column in own]
    return "\n".join(lines)


def _index(scan: Scan, name: str, column: int) -> str:
    span = scan.training.reference.layout.spans[name]
    if span.stop - span.start == 1:
        return ""
    shape = [axis or 1 for axis in scan.plan.traits[name].shape]
    return f"[:, {', '.join(map(str, np.unravel_index(column - span.start, shape)))}]"
