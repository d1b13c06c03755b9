"""The words by which files, folders and arrays name their split."""

import re
from collections.abc import Iterable

#: In reading order. `data` is the split of whatever has no such name.
SPLITS = ("train", "data", "val", "test")

_SPELLINGS = {
    **dict.fromkeys(("train", "training", "trn"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "eval", "evaluation", "dev"), "val"),
    **dict.fromkeys(("test", "testing", "tst", "holdout"), "test"),
}
_SPLIT_WORD = re.compile(
    rf"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z])|(?<=^[xXyY]))(?i:({'|'.join(_SPELLINGS)})(?:[-_]?set)?)"
    r"(?![a-z])(?<![A-Z](?=[A-Z]{2}))"
)
_INDEX = re.compile(r"(splits?[_/])?(idxs?|inds?|index|indexes|indices)", re.I)


def split_of(name: str) -> tuple[str | None, str]:
    """The split that a name holds, and the rest of it: `x_train` gives `("train", "x")`."""
    splits = {_SPELLINGS[word.lower()] for word in _SPLIT_WORD.findall(name)}
    if len(splits) != 1:
        return None, name
    parts = (part.strip("_-./ ") for part in _SPLIT_WORD.split(name)[::2])
    return splits.pop(), "_".join(filter(None, parts))


def index_names(names: Iterable[str]) -> list[str]:
    """Those such as `train_idx` and `test_idx`, if training and another split have one."""
    parsed = ((name, *split_of(name)) for name in names if _INDEX.search(name))
    found = {name: split for name, split, rest in parsed if split and _INDEX.fullmatch(rest)}
    return [*found] if {"train"} < {*found.values()} else []


def renamed(name: str, split: str) -> str:
    """The name for another split: `x_train` gives `x_val`."""
    return name if split_of(name)[0] in (None, split) else _SPLIT_WORD.sub(split, name)
