"""The same numbers in training and in another split, side by side, from the fair draws."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from math import prod

import numpy as np

from datacheck.arrays import Array
from datacheck.scan.cells.feature import Feature
from datacheck.scan.distributions.lanes import Lanes, has_columns
from datacheck.scan.reference import numbers_of
from datacheck.scan.runner import Scan, remembered
from datacheck.scan.split import Split
from datacheck.sources.block import Block

_MOST_ROWS, _MOST_COLUMNS, _MOST_FETCHED, _PLACES = 2048, 1024, 256, 128
#: Means and deviations that agree within this share of a deviation rule out every fault.
_ALIKE = 0.04


@dataclass(frozen=True)
class Pair:
    """Both arrays are (samples in stored order, places, lanes), with NaN for what is missing."""

    names: Array  #: of each lane's feature, in the other split
    lanes: Array  #: of each within its feature
    usual: Array  #: from training
    other: Array
    groups: tuple[float, float]  #: the most independent samples that each side can have

    def take(self, lanes: Array) -> Pair:
        usual, other = self.usual[..., lanes], self.other[..., lanes]
        return Pair(self.names[lanes], self.lanes[lanes], usual, other, self.groups)


@dataclass(frozen=True)
class Comparison:
    #: Each compared feature of the split, with training's.
    features: dict[str, tuple[Feature, Feature]]
    columns: Pair  #: every number and category that a sample has once
    tensors: list[Pair]  #: a feature each, if its exact moments differ at all


@remembered
def compare(scan: Scan, split: Split) -> Comparison:
    plan, training, layout = scan.plan, scan.training, split.reference.layout
    alias = next((name for name in training.features if name in plan.aliases), "")
    twins = {name: alias if name in plan.aliases else name for name in split.features}
    features = {
        name: (training.features[twin], split.features[name])
        for name, twin in twins.items()
        if twin in training.features and name not in scan.identifiers
        if plan.is_input(name) or plan.is_label(name)
    }
    draws = _unsorted([training, split], _draws(training, split))
    matrix = cache(lambda each: each.reference.matrix)
    groups = (_groups(scan, training), _groups(scan, split))
    names, starts, tensors = [], [], []
    lanes: list[int] = []
    for name, (usual, other) in features.items():
        if usual.kinds != other.kinds or usual.kinds not in ({"number"}, {"text"}):
            continue
        is_row = has_columns(usual) or (len(usual.shape) == 1 and usual.shape[0] is not None)
        width = prod(filter(None, usual.shape))
        is_same = is_row and width <= _MOST_COLUMNS and width == prod(filter(None, other.shape))
        if is_same and _is_drawn(training, twins[name]) and _is_drawn(split, name):
            names += [name] * width
            lanes += range(width)
            starts += [(layout.spans[twins[name]].start, layout.spans[name].start)] * width
        if usual.shape not in ((), (1,)) and _moments_differ(usual, other):
            channels = 1 if is_row else len(usual.values.lanes)
            cells = [
                _cells(each, key, rows, channels, matrix)
                for each, key, rows in zip(
                    (training, split), (twins[name], name), draws, strict=True
                )
            ]
            own = np.array([name] * channels, object)
            tensors.append(Pair(own, np.arange(channels), cells[0], cells[1], groups))
    indices = np.array(lanes, np.int64)
    places = np.array(starts, np.int64).reshape(-1, 2).T + indices
    usual_rows, other_rows = (
        matrix(each)[:, at][rows, None] if len(at) else np.empty((0, 1, 0))
        for each, at, rows in zip((training, split), places, draws, strict=True)
    )
    columns = Pair(np.array(names, object), indices, usual_rows, other_rows, groups)
    return Comparison(features, columns, tensors)


def _is_drawn(split: Split, name: str) -> bool:
    """Whether the draw has the feature's values, or its categories, rather than just a hash."""
    layout, feature = split.reference.layout, split.features[name]
    if feature.kind == "text":
        return name in layout.coded and feature.categories.counts is not None
    if name not in layout.spans or name in layout.coded or None in feature.shape:
        return False
    span = layout.spans[name]
    return bool(span.stop - span.start == prod(filter(None, feature.shape)))


def _draws(*splits: Split) -> list[Array]:
    """For each split, rows of its draw in stored order, each as often as it occurs."""
    hashes = [each.samples.everything for each in splits]
    keys = [own[each.reference.samples] for each, own in zip(splits, hashes, strict=True)]
    found = [own[own <= drawn[-1]] for own, drawn in zip(hashes, keys, strict=True)]
    # A row that recurs often has to be in both draws or in neither.
    if any(len(own) > 1.05 * len(drawn) for own, drawn in zip(found, keys, strict=True)):
        ends = [drawn[-1] for own, drawn in zip(hashes, keys, strict=True) if own.max() > drawn[-1]]
        found = [own[own <= min(ends)] for own in found] if ends else found
    return [drawn.searchsorted(_thinned(own)) for own, drawn in zip(found, keys, strict=True)]


def _unsorted(splits: list[Split], draws: list[Array]) -> list[Array]:
    """Where both splits hold the same classes one after another, that order is no dependence."""
    pairs = zip(splits, draws, strict=True)
    labels = [each.samples.labels[each.reference.samples[rows]] for each, rows in pairs]
    if len(np.setxor1d(labels[0], labels[1])) > len(np.unique(labels[0])) // 10:
        return draws
    mixed = []
    for own, rows in zip(labels, draws, strict=True):
        starts = np.flatnonzero(np.diff(own, prepend=~own[:1]))
        sizes = np.diff(starts, append=len(own))
        progress = (np.arange(len(own)) - starts.repeat(sizes) + 0.5) / sizes.repeat(sizes)
        is_sorted = len(starts) == len(np.unique(own))
        mixed.append(rows[progress.argsort(kind="stable")] if is_sorted else rows)
    return mixed


def _thinned(values: Array) -> Array:
    if len(values) <= _MOST_ROWS:
        return values
    return values[np.sort(np.random.default_rng(0).choice(len(values), _MOST_ROWS, replace=False))]


def _groups(scan: Scan, split: Split) -> float:
    if scan.options.group not in split.reference.layout.spans:
        return split.size
    return len(np.unique(split.reference.cells(scan.options.group)[:, 0]))


def _moments_differ(usual: Feature, other: Feature) -> bool:
    one, two = Lanes.of({"": usual.values}), Lanes.of({"": other.values})
    if len(one.names) != len(two.names) or not usual.values.count or not other.values.count:
        return False
    with np.errstate(invalid="ignore", over="ignore"):
        gaps = np.abs(one.mean - two.mean) + np.abs(one.deviation - two.deviation)
    return bool((gaps > _ALIKE * np.minimum(one.deviation, two.deviation)).any())


def _cells(
    split: Split, name: str, rows: Array, lanes: int, matrix: Callable[[Split], Array]
) -> Array:
    """The same few places of each drawn sample. Large and ragged ones are read again."""
    if _is_drawn(split, name):
        span = split.reference.layout.spans[name]
        places = _places((span.stop - span.start) // lanes)[:, None] * lanes + np.arange(lanes)
        cells = matrix(split)[:, span.start + places.ravel()]
        return np.asarray(cells.reshape(len(cells), *places.shape)[rows])

    def look(block: Block, samples: Array) -> Array:
        cells = np.full((len(samples), _PLACES, lanes), np.nan)
        if (column := block.columns.get(name)) is not None and column.kind == "number":
            for row, at in zip(cells, samples, strict=True):
                numbers = numbers_of(column.slice(at, at + 1)).reshape(-1, lanes)
                row[: len(numbers)] = numbers[_places(len(numbers))]
        return cells

    rows = rows[np.isin(rows, np.unique(rows)[:_MOST_FETCHED])]
    samples, order = np.unique(split.reference.samples[rows], return_inverse=True)
    parts = [part for _, part in split.revisit(look, samples)]
    return np.concatenate([np.empty((0, _PLACES, lanes)), *parts])[order]


def _places(count: int) -> Array:
    """Golden-ratio steps, which spread over rows and columns whatever the image's width."""
    if count <= _PLACES:
        return np.arange(count)
    return (np.arange(_PLACES) * 0.6180339887 % 1 * count).astype(np.int64)
