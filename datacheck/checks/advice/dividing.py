"""How a fix names the splits and moves samples between them, for tables and for arrays."""

import re
from collections.abc import Mapping

import numpy as np

from datacheck.arrays import Array
from datacheck.checks import Skipped
from datacheck.checks.advice import code
from datacheck.scan.runner import Scan, remembered
from datacheck.scan.split import Split
from datacheck.sources.parts import WEIGHT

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


def holder(scan: Scan, split: Split) -> str:
    """The one of `given_splits` that holds the split."""
    given = given_splits(scan)
    return split.name if split.name in given else given[0]


def own(scan: Scan, split: Split, name: str) -> str:
    return array(name, holder(scan, split))


def table(scan: Scan, split: Split) -> str:
    return holder(scan, split) or "df"


@remembered
def beside_table(scan: Scan) -> list[str]:
    """The labels and weights of `(df, y, sample_weight)`, which must move with the table's rows."""
    is_given = any(source.label for source in scan.dataset.splits[scan.training.name])
    features = scan.training.features if is_given and code.is_table(scan) else ()
    return [name for name in features if scan.plan.is_label(name) or name == WEIGHT]


def is_column(scan: Scan, split: Split, name: str) -> bool:
    is_beside = name in beside_table(scan)
    return split.features[name].tabular and code.is_table(scan) and not is_beside


def column(scan: Scan, name: str, split: str | None = None) -> str:
    """An expression for a feature's values in one split or, after `pooled`, in all of them."""
    if not code.is_table(scan) or name in beside_table(scan):
        return array(name, split)
    table = split or "df"
    if re.fullmatch(r"[0-9]+", name):
        return f"{table}.rename(columns=str)[{name!r}]"
    return f"{table}[{name!r}]"


def with_names(scan: Scan, fix: str) -> str:
    """A fix that treats a split as a table must first make one of a split that had no names."""
    lines = [
        f"{split} = pd.DataFrame({split}).set_axis({names!r}, axis=1)"
        for split, names in scan.dataset.named.items()
        if re.search(rf"^[^#\n]*\b{split}\b", fix, re.MULTILINE)
    ]
    return "\n".join(["import pandas as pd", *lines, fix]) if lines else fix


def pooled(scan: Scan) -> str:
    """Lines that put the splits back together. What `validation_split` cuts is whole already."""
    note = "# Pass the new val as validation_data, in place of validation_split."
    if (splits := given_splits(scan)) == [""]:
        return note
    lines = [note] if scan.dataset.is_cut else []
    for name in _arrays(scan, *splits):
        parts = ", ".join(array(name, split) for split in splits)
        lines.append(f"{array(name, '')} = np.concatenate([{parts}])")
    if code.is_table(scan):
        lines += [
            "import pandas as pd",
            f"df = pd.concat([{', '.join(splits)}], ignore_index=True)",
        ]
    return "\n".join(lines)


def divided(scan: Scan) -> str:
    """Lines that cut the pooled data at today's shares, by each sample's `place` from 0 to 1."""
    ends = np.cumsum([split.size for split in scan.splits.values()])
    parts = (taken(scan, "", name, f"part == {at}") for at, name in enumerate(scan.splits))
    edges = (ends[:-1] / ends[-1]).round(3).tolist()
    return "\n".join([f"part = np.digitize(place, {edges})", *parts])


def shuffled(scan: Scan, split: str = "") -> str:
    """Lines that put all that belongs to a sample in one new order."""
    return f"keep = np.random.default_rng(0).permutation({size(scan, split)})\n{kept(scan, split)}"


def size(scan: Scan, split: str) -> str:
    return f"len({(split or 'df') if code.is_table(scan) else array(_arrays(scan)[0], split)})"


def kept(scan: Scan, split: str) -> str:
    """Lines that apply the index `keep` to one split."""
    return taken(scan, split, split, "keep")


def taken(scan: Scan, source: str, target: str, rows: str) -> str:
    """Lines that set the target to these rows of the source."""
    is_table = code.is_table(scan)
    lines = [f"{target or 'df'} = {source or 'df'}.iloc[{rows}]"] if is_table else []
    for name in _arrays(scan, source):
        whole, feature = array(name, source), scan.training.features[name]
        if None in feature.shape:
            at = f"np.arange(len({whole}))[{rows}]"
            lines.append(f"{array(name, target)} = [{whole}[i] for i in {at}]")
            continue
        # A pandas Series would look the rows up by its own index.
        whole = f"np.asarray({whole})" if feature.tabular else whole
        lines.append(f"{array(name, target)} = {whole}[{rows}]")
    return "\n".join(lines)


def _arrays(scan: Scan, *splits: str) -> list[str]:
    """What these splits all have beside a table. A test set often lacks the label."""
    names = beside_table(scan) if code.is_table(scan) else scan.training.features
    having = [scan.splits[split].features for split in splits if split]
    return [n for n in names if n in scan.plan.aliases or all(n in each for each in having)]
