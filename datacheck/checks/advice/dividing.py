"""Fixes that move samples between the splits, for tables and for arrays."""

import re
from collections.abc import Mapping

from datacheck.arrays import Array
from datacheck.checks import Skipped
from datacheck.checks.advice import code
from datacheck.scan.runner import Scan

_MOST_DROPPED = 0.2


def require_comparable(scan: Scan, name: str) -> None:
    """For the end of a check on a declared role: finding no leak in what is absent is no pass."""
    kinds = set()
    for split in scan.splits.values():
        feature = split.features.get(name)
        if split.size and (feature is None or not feature.kinds):
            raise Skipped(f"{split.name} has no {name}", required=True)
        kinds |= feature.kinds if feature else set()
    if "number" in kinds and len(kinds) > 1:
        raise Skipped(f"{name} holds {' and '.join(sorted(kinds))} values", required=True)


def can_drop(scan: Scan, partners: Mapping[str, Array]) -> bool:
    """Whether a leak is small enough to mend by dropping its earlier side."""
    return not scan.dataset.is_cut and all(
        0 < len(samples) <= _MOST_DROPPED * scan.splits[name].size
        for name, samples in partners.items()
    )


def given_splits(scan: Scan) -> list[str]:
    """The splits as the user holds them. A lone one has no name, and its table is `df`."""
    splits = [name for name in scan.splits if name != "val" or not scan.dataset.is_cut]
    return [""] if len(splits) == 1 else splits


def array(name: str, split: str | None) -> str:
    return code.variable(name) + (f"_{split}" if split else "")


def column(scan: Scan, name: str, split: str | None = None) -> str:
    """An expression for a feature's values in one split or, after `pooled`, in all of them."""
    if not code.is_table(scan):
        return array(name, split)
    table = split or "df"
    if re.fullmatch(r"[0-9]+", name):
        return f"{table}.rename(columns=str)[{name!r}]"
    return f"{table}[{name!r}]"


def pooled(scan: Scan) -> str:
    """Lines that put the splits back together. What `validation_split` cuts is whole already."""
    if given_splits(scan) == [""]:
        return "# Pass the new val as validation_data, in place of validation_split."
    if code.is_table(scan):
        tables = ", ".join(given_splits(scan))
        return f"import pandas as pd\ndf = pd.concat([{tables}], ignore_index=True)"
    return "\n".join(
        f"{name} = np.concatenate([{', '.join(f'{name}_{split}' for split in given_splits(scan))}])"
        for name in code.arrays(scan)[1]
    )


def divided(scan: Scan) -> str:
    """Lines that cut the pooled data at today's shares, by each sample's `place` from 0 to 1."""
    total, size, edges = sum(split.size for split in scan.splits.values()), 0, []
    for split in list(scan.splits.values())[:-1]:
        size += split.size
        edges.append(round(size / total, 3))
    parts = {name: f"part == {at}" for at, name in enumerate(scan.splits)}
    return f"part = np.digitize(place, {edges})\n{_assigned(scan, parts)}"


def shuffled(scan: Scan) -> str:
    """Lines that put all that belongs to a sample in one new order."""
    everything, is_table = code.arrays(scan)[1], code.is_table(scan)
    return (
        f"keep = np.random.default_rng(0).permutation(len({'df' if is_table else everything[0]}))\n"
        + ("df = df.iloc[keep]" if is_table else code.keep_only(everything))
    )


def kept(scan: Scan, split: str) -> str:
    """A line that applies the index `keep` to one split."""
    if code.is_table(scan):
        return f"{split} = {split}[keep]"
    return code.keep_only(code.arrays(scan)[1], f"_{split}")


def _assigned(scan: Scan, flags: Mapping[str, str]) -> str:
    if code.is_table(scan):
        return "\n".join(f"{split} = df[{flag}]" for split, flag in flags.items())
    return "\n".join(
        f"{name}_{split} = {name}[{flag}]"
        for split, flag in flags.items()
        for name in code.arrays(scan)[1]
    )
