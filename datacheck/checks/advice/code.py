"""Pieces of the Python that a fix prints. An array goes by its feature's name; a table is `df`."""

import keyword
import re
from collections.abc import Iterable, Sequence
from pprint import pformat

from datacheck.scan.feature import Feature
from datacheck.scan.runner import Scan
from datacheck.wording import brief

_MOST_NAMED = 20


def variable(name: str) -> str:
    """A name from the data becomes code only if it is a plain identifier."""
    is_plain = re.fullmatch(r"[A-Za-z]\w{0,39}", name, re.ASCII) and not keyword.iskeyword(name)
    return name if is_plain and name not in ("np", "df", "keep", "bad", "seen") else "x"


def columns(names: Sequence[str], otherwise: str, table: str = "df") -> str:
    """An expression for these columns. A table with no header has numbered columns."""
    if len(names) > _MOST_NAMED:
        return otherwise
    if all(re.fullmatch(r"[0-9]+", name) for name in names):
        return f"{table}.columns[{table}.columns.astype(str).isin({list(names)!r})]"
    return pformat(list(names), width=56, compact=True).replace("\n", "\n" + " " * 12)


def is_table(scan: Scan) -> bool:
    inputs = [each for name, each in scan.training.features.items() if scan.plan.is_input(name)]
    return any(each.tabular for each in inputs) or all(each.kind == "text" for each in inputs)


def arrays(scan: Scan) -> tuple[list[str], list[str]]:
    """The variables of the compared inputs, and of everything that has a value per sample."""
    names = list(scan.training.features)
    inputs = [n for n in names if scan.plan.is_compared(n) and n not in scan.identifiers]
    return list(dict.fromkeys(map(variable, inputs))), list(dict.fromkeys(map(variable, names)))


def keep_only(variables: Iterable[str], suffix: str = "") -> str:
    """Apply the index `keep` to every array."""
    named = [f"{name}{suffix}" for name in variables]
    return f"{', '.join(named)} = {', '.join(f'{name}[keep]' for name in named)}"


def typical(feature: Feature) -> str:
    """A harmless value to put in place of a bad cell: zero where zero is usual, else the mean."""
    values = feature.values
    if 2 * values.zeros >= values.count or not abs(values.mean) < 1e15:
        return "0"
    return f"{values.mean:.0f}" if values.whole else brief(values.mean)


def drop_samples(name: str, bad_cells: str) -> str:
    """For a label, which cannot be made up."""
    return (
        "# A label cannot be made up, so leave these samples out.\n"
        f"keep = ~{bad_cells}.reshape(len({name}), -1).any(axis=1)\n"
        f"{keep_only(dict.fromkeys(['x', name]))}"
    )
