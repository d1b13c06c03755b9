"""Columns that act as a group's id, whatever their name: samples that share a value are alike."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from datacheck.arrays import Array
from datacheck.scan.cells.feature import Feature
from datacheck.scan.labels.examples import class_marks, label_ranks
from datacheck.scan.labels.giveaways import standardised
from datacheck.scan.plan import Plan
from datacheck.scan.split import Split

_LEAST_GROUPS, _MOST_LOOKED_AT, _MOST_CANDIDATES, _MOST_CELLS = 20, 256, 16, 64
#: By how much more alike than neighbouring values, in inputs and in the label.
_ALIKE_INPUTS, _ALIKE_LABELS, _SIGNIFICANT = 0.5, 0.7, 5.0


def clustering_columns(split: Split, plan: Plan) -> Iterator[str]:
    features = islice(split.features.items(), _MOST_LOOKED_AT)
    names = [name for name, each in features if plan.is_input(name) and _may_name_groups(each)]
    spans = split.reference.layout.spans
    if not (names := [name for name in names if name in spans][:_MOST_CANDIDATES]):
        return
    samples, cells = split.reference.samples, split.reference.matrix
    is_input = np.repeat(
        [plan.is_input(name) and plan.traits[name].kind == "number" for name in spans],
        [span.stop - span.start for span in spans.values()],
    )
    columns = np.flatnonzero(is_input)
    columns = columns[:: len(columns) // _MOST_CELLS | 1]
    inputs = standardised(cells[:, columns])
    marks = class_marks(split.samples.labels[samples], 8)
    labels = standardised(marks if marks.size else label_ranks(split, samples)[:, None])
    for name in names:
        values = cells[:, spans[name].start]
        order = np.argsort(values, kind="stable")[: np.isfinite(values).sum()]
        is_same = values[order[1:]] == values[order[:-1]]
        # One pair from each group, so that a common value does not outvote the rest.
        within = np.flatnonzero(is_same & ~np.append(False, is_same[:-1])[: len(is_same)])
        if min(len(within), int(np.count_nonzero(~is_same))) >= _LEAST_GROUPS:
            others = inputs[:, columns != spans[name].start]
            pairs = order, within, np.flatnonzero(~is_same)
            if _are_closer(others, _ALIKE_INPUTS, *pairs) or _are_closer(
                labels, _ALIKE_LABELS, *pairs
            ):
                yield name


def _may_name_groups(feature: Feature) -> bool:
    if feature.shape not in ((), (1,)):
        return False
    if feature.kind == "text":
        counts = feature.categories.counts
        return counts is None or len(counts) >= _LEAST_GROUPS
    values = feature.values
    return feature.kind == "number" and values.whole and values.high - values.low >= _LEAST_GROUPS


def _are_closer(scores: Array, by: float, order: Array, within: Array, between: Array) -> bool:
    """Whether pairs with equal values are closer than pairs with neighbouring values."""
    if not (scores := scores[:, scores.any(axis=0)]).size:
        return False
    distances = np.minimum(4, np.diff(scores[order], axis=0) ** 2).mean(axis=1)
    near, far = distances[within], distances[between]
    error = np.concatenate([near, far]).std() * (1 / len(near) + 1 / len(far)) ** 0.5
    return bool(far.mean() - near.mean() > max(by * far.mean(), _SIGNIFICANT * error, 0.2))
