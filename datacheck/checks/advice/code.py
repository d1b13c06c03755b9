"""Pieces of the Python that a fix prints. An array goes by its feature's name; a table is `df`."""

import keyword
import re
from collections.abc import Sequence
from pprint import pformat

from datacheck.scan.runner import Scan, remembered
from datacheck.sources.parts import INPUT

_MOST_NAMED = 20
#: What the fixes themselves use.
_TAKEN = {"np", "pd", "df", "keep", "bad", "seen", "keys", "part", "place", "len", "range", "set"}


def variable(name: str) -> str:
    """A name from the data becomes code only as a plain identifier."""
    plain = "_".join(re.findall(r"[A-Za-z0-9]+", name))[:40]
    plain = plain if plain[:1].isalpha() else f"x_{plain}".rstrip("_")
    return f"{plain}_" if keyword.iskeyword(plain) or plain in _TAKEN else plain


def columns(names: Sequence[str], otherwise: str, table: str = "df") -> str:
    """An expression for these columns. A table with no header has numbered columns."""
    if len(names) > _MOST_NAMED:
        return otherwise.format(table)
    if all(re.fullmatch(r"[0-9]+", name) for name in names):
        return f"{table}.columns[{table}.columns.astype(str).isin({list(names)!r})]"
    return pformat(list(names), width=56, compact=True).replace("\n", "\n" + " " * 12)


@remembered
def is_table(scan: Scan) -> bool:
    features = scan.training.features
    inputs = [name for name in features if scan.plan.is_input(name)] or list(features)
    [source, *_] = scan.dataset.splits[scan.training.name]
    is_list = inputs == [INPUT] and not source.files and source.original is None
    return not is_list and any(features[name].tabular for name in inputs)


def compared(scan: Scan) -> list[str]:
    """The inputs in which twins agree."""
    names = scan.training.features
    return [name for name in names if scan.plan.is_compared(name) and name not in scan.identifiers]
