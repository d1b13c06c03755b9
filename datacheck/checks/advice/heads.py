"""A model's outputs, and the labels in the data that belong to each."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from datacheck.arrays import Array
from datacheck.checks import Skipped
from datacheck.model_facts import Head, ModelFacts
from datacheck.scan.cells.feature import void_cells
from datacheck.scan.cells.tally import Tally
from datacheck.scan.plan import Plan
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split
from datacheck.sources.block import Block, Column
from datacheck.sources.parts import WEIGHT

#: What a check counted in one block, and the block's size.
Counts = tuple[dict[Hashable, Tally], int]


def model_of(scan: Scan) -> ModelFacts:
    if scan.plan.model is None:
        raise Skipped("there is no model")
    return scan.plan.model


def known_heads(model: ModelFacts | None) -> list[tuple[int, Head]]:
    return [(at, head) for at, head in enumerate(model.heads if model else ()) if head.family]


def no_known_head(model: ModelFacts) -> Skipped:
    if model.failure:
        return Skipped("the model could not take a batch")
    return Skipped("what a custom loss expects is not known" if model.heads else model.unseen)


def label_name(head: Head, plan: Plan) -> str | None:
    if head.label is None or plan.label is None:
        return None
    return ".".join(map(str, (plan.label, *head.label)))


def labels_in(block: Block, head: Head, plan: Plan) -> Column | None:
    """A head's labels, with zero for those that are absent, masked or not finite.

    Those are marked in the result's `mask`, and are other checks' to report. So are labels with
    no weight, unless they are class numbers, which are looked up all the same.
    """
    name = label_name(head, plan)
    parts = [each for key, each in block.columns.items() if f"{key}.".startswith(f"{name}.")]
    if name is None or not parts or any(each.kind != "number" for each in parts):
        return None
    values, blank = _joined(parts, lambda each: each.values), _joined(parts, _blank)
    weights = block.columns.get(".".join(map(str, (WEIGHT, *(head.label or ())))))
    weights = weights or block.columns.get(WEIGHT)
    if weights and parts[0].offsets is None and not head.is_sparse:
        idle = weights.values == 0
        idle = idle[..., 0] if idle.ndim > 1 and idle.shape[-1] == 1 else idle
        if idle.shape == blank.shape[: idle.ndim]:
            blank[idle] = True
    values = np.where(blank, 0, values) if blank.any() else values
    return replace(parts[0], values=values, mask=blank, missing=None)


def _joined(parts: list[Column], cells: Callable[[Column], Array]) -> Array:
    """A table of labels has a column for each unit."""
    return cells(parts[0]) if len(parts) == 1 else np.column_stack(list(map(cells, parts)))


def _blank(column: Column) -> Array:
    blank: Array = ~np.isfinite(column.values) | void_cells(column)
    return blank if column.mask is None else blank | column.mask


def tally(flags: Array, labels: Column) -> Tally:
    return Tally.of_cells(flags if labels.mask is None else flags & ~labels.mask, labels)


def merged(counts: list[Counts]) -> Mapping[Hashable, Tally]:
    """Only those that counted something."""
    totals: dict[Hashable, Tally] = {}
    start = 0
    for tallies, size in counts:
        for key, found in tallies.items():
            if found.count:
                totals.setdefault(key, Tally()).extend(found, start)
        start += size
    return totals


def label_features(split: Split, name: str | None) -> Iterator[str]:
    return (key for key in split.features if f"{key}.".startswith(f"{name}."))


def label_span(split: Split, name: str | None) -> tuple[float, float]:
    values = [split.features[key].values for key in label_features(split, name)]
    return min(each.low for each in values), max(each.high for each in values)
