"""Feature selection: keep the columns and channels that say most about the label."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from datacheck.arrays import Array
from datacheck.training.evaluation.task import Task
from datacheck.training.pipeline import cells
from datacheck.training.pipeline.features import Feature, Words
from datacheck.training.pipeline.stream import Rows


def select(
    features: list[Feature], task: Task, batches: Iterable[Rows], keep: int
) -> tuple[list[Feature], dict[str, float]]:
    """The features that are left, and the score of each kept column, best first.

    A score is the share of the label's variance that the column explains alone: by a straight line
    for numbers, and by the mean of each category for text, less what chance would explain. Prose
    has no score, and is always kept.
    """
    scored = {at: _Score(each) for at, each in enumerate(features) if not _is_prose(each)}
    samples, variance = 0, 0.0
    for *inputs, labels, _ in batches:
        deviations = _deviations(labels, task)
        samples, variance = samples + len(labels), variance + float(np.square(deviations).sum())
        for at, score in scored.items():
            score.add(inputs[at], deviations)
    ranked = sorted(
        (-float(share), at, lane)
        for at, score in scored.items()
        for lane, share in enumerate(score.shares(samples, variance or 1))
    )[:keep]

    left, names = [], dict[tuple[int, int], str]()
    for at, feature in enumerate(features):
        lanes = sorted(lane for _, owner, lane in ranked if owner == at)
        is_wide = feature.kind == "numbers" and feature.lanes > 1
        names |= {(at, n): f"{feature.name}[{n}]" if is_wide else feature.name for n in lanes}
        if feature.kind == "numbers" and 0 < len(lanes) < feature.lanes:
            feature.kept = np.array(lanes)
        if lanes or at not in scored:
            left.append(feature)
    return left, {names[at, lane]: -share for share, at, lane in ranked}


def _is_prose(feature: Feature) -> bool:
    return isinstance(feature, Words) and feature.is_prose


def _deviations(labels: Array, task: Task) -> Array:
    """From the training mean, with a column for each output."""
    if task.kind == "classes":
        return np.asarray((labels[:, None] == np.arange(task.width)) - task.mean)
    flat = np.nan_to_num(labels.reshape(len(labels), -1).astype(np.float64))
    return flat if task.kind == "regression" else flat - task.mean


class _Score:
    """Sums over centred lanes, or over the indicators of categories."""

    def __init__(self, feature: Feature) -> None:
        self._feature = feature
        words = feature.vocabulary if feature.kind == "words" else []
        self._slots = {word.encode(): slot for slot, word in enumerate(words, 1)}
        self._squares: Array | float = 0.0
        self._products: Array | float = 0.0

    def add(self, values: Array, deviations: Array) -> None:
        feature = self._feature
        if feature.kind == "words":
            found, places = cells.distinct(pa.array(values, pa.large_binary()))
            slots = np.array([self._slots.get(each, 0) for each in found])[places]
            products = np.zeros((len(self._slots) + 1, deviations.shape[1]))
            np.add.at(products, slots, deviations)
            squares = np.bincount(slots, minlength=len(products))
        else:
            centred = values.reshape(len(values), -1, feature.lanes) - feature.mean
            means = np.where(np.isfinite(centred), centred, 0).mean(axis=1)
            products, squares = means.T @ deviations, np.square(means).sum(axis=0)
        self._products, self._squares = self._products + products, self._squares + squares

    def shares(self, samples: int, variance: float) -> Array:
        squares = np.where(self._squares, self._squares, np.inf)
        shares: Array = np.square(self._products).sum(axis=1) / squares / variance
        if self._feature.kind == "numbers":
            return shares - 1 / samples
        return np.array([shares.sum() - (np.count_nonzero(self._squares) - 1) / samples])
