"""The label: which task it sets, and how it is encoded and weighted for the loss."""

from __future__ import annotations

from collections import Counter
from math import prod
from typing import Any

import numpy as np

from datacheck.arrays import Array
from datacheck.errors import UsageError, unknown
from datacheck.report import Report
from datacheck.sources.block import Block
from datacheck.training.evaluation.task import MOST_OUTPUTS, Kind, Task
from datacheck.training.pipeline import cells
from datacheck.training.pipeline.features import shape_of
from datacheck.training.pipeline.moments import Moments
from datacheck.training.pipeline.settings import Settings
from datacheck.wording import counted, listed

MOST_CLASSES = 2000
#: Whole numbers with this few distinct values are classes, unless `task` says otherwise.
_FEW = 20


class Target:
    """Show it every block of the training split with `learn`, then `settle` it."""

    task: Task

    def __init__(self, report: Report, settings: Settings) -> None:
        facts = {k: v for k, v in report.splits["train"].features.items() if v.role == "label"}
        if not facts:
            guess = (
                f", perhaps {listed(report.label_candidates)}" if report.label_candidates else ""
            )
            raise UsageError(f"there is no label to train on: name it in [data]{guess}")
        self.name, self.columns = str(report.label), tuple(facts)
        self._settings = settings
        self._shapes = {name: shape_of(name, report, settings) for name in facts}
        self._is_text = any(each.dtype == "text" for each in facts.values())
        if self._is_text and len(facts) > 1:
            raise UsageError(f"a label of several columns must be numbers: {listed(facts)}")
        width = sum(map(prod, self._shapes.values()))
        [first, *others] = self._shapes.values()
        self._shape = first if first and not others else (width,)
        self._moments = Moments(width)
        self._counts: Counter[Any] = Counter()  # of a scalar's values
        self._is_bits, self._is_one_hot = True, len(self._shape) == 1 and width > 1
        self.classes: list[Any] = []  #: the scalar's value for each class number

    def learn(self, block: Block) -> None:
        if not self._is_text:
            values = self._numbers(block)
            self._moments.add(values)
            self._is_bits &= bool(((values == 0) | (values == 1) | np.isnan(values)).all())
            self._is_one_hot &= self._is_bits and bool((values.sum(axis=1) == 1).all())
        if self._shape == (1,) and len(self._counts) <= MOST_CLASSES:
            found, places = self._distinct(block)
            self._counts.update(dict(zip(found, np.bincount(places).tolist(), strict=True)))

    def settle(self) -> None:
        settings, moments = self._settings, self._moments
        if self._counts.pop(None, 0):
            raise UsageError(f"some samples have no {self.name}, and a label cannot be made up")
        kind: Any = settings.task or self._likely_kind()
        shape, mean = self._shape, moments.mean
        if kind == "regression":
            if self._is_text:
                raise UsageError(f"{self.name} is text, so the task cannot be regression")
        elif shape == (1,) and (kind == "classes" or self._is_text or len(self._counts) <= 2):
            mean = self._settle_classes(kind)
            shape = mean.shape
        elif kind == "classes" and not self._is_one_hot:
            raise UsageError(f"as classes, {self.name} must be one value a sample, or one-hot")
        elif moments.low.min() < 0 or moments.high.max() > 1:
            raise UsageError(f"a binary task needs two values of {self.name}, or values in 0 to 1")
        if not self._is_text and not (moments.high > moments.low).any():
            raise UsageError(f"{self.name} never varies in training, so there is nothing to learn")
        if settings.positive_class is not None and not (kind == "binary" and self.classes):
            raise UsageError(f"positive_class needs a label with two values, unlike {self.name}")
        names = self._names(kind, prod(shape))
        weights = self._loss_weights(kind, names, prod(shape))
        self.task = Task(kind, shape, names, mean, moments.deviation, weights)

    def read(self, block: Block) -> Array:
        """Class numbers, or else float32 that is shaped like the model's answer."""
        task = self.task
        values: Array
        if self.classes:
            found, places = self._distinct(block)
            if strangers := [value for value in found if value not in self._numbers_of]:
                raise UsageError(
                    f"{self.name} is {_spelt(strangers[0])!r} outside the training split, "
                    f"which has only {listed(map(repr, map(_spelt, self.classes)))}"
                )
            values = np.array([self._numbers_of[value] for value in found], np.int32)[places]
        else:
            values = self._numbers(block)
            if task.kind == "classes":
                values = values.argmax(axis=1).astype(np.int32)
            elif task.kind == "regression":
                values = (values - task.mean) / task.deviation
        if task.kind == "classes":
            return np.asarray(values)
        return np.asarray(values, np.float32).reshape(block.size, *task.shape)

    def weights(self, labels: Array, of_samples: Array) -> Array:
        """For each term of the loss."""
        if self.task.kind == "classes":
            weights = self.task.weights[labels]
        elif self.task.kind == "binary":
            weights = 1 + labels * (self.task.weights.reshape(self.task.shape) - 1)
        else:
            weights = np.ones(labels.shape[:-1])
        return np.asarray((weights.T * of_samples).T, np.float32)

    def _numbers(self, block: Block) -> Array:
        parts = (cells.numbers(block, *each, np.float64) for each in self._shapes.items())
        return np.hstack([part.reshape(block.size, -1) for part in parts])

    def _distinct(self, block: Block) -> tuple[list[Any], Array]:
        """None stands for a missing label."""
        if self._is_text:
            texts, places = cells.distinct(cells.strings(block, *self._shapes))
            return [text or None for text in texts], places
        values, places = np.unique(self._numbers(block).ravel(), return_inverse=True)
        return np.where(np.isnan(values), np.array(None), values).tolist(), places

    def _likely_kind(self) -> Kind:
        values = sorted(self._counts)
        if self._shape != (1,):
            return "classes" if self._is_one_hot else "binary" if self._is_bits else "regression"
        if not self._is_text:
            is_numbered = len(values) <= MOST_CLASSES and values == list(range(len(values)))
            if not (is_numbered or (len(values) <= _FEW and all(map(float.is_integer, values)))):
                return "regression"
        return "classes" if len(values) > 2 else "binary"

    def _settle_classes(self, kind: Kind) -> Array:
        """Returns how often each output holds."""
        self.classes = sorted(self._counts)
        most = 2 if kind == "binary" else MOST_CLASSES
        if not 2 <= len(self.classes) <= most:
            found = f"over {most:,} values" if len(self.classes) > most else "one value"
            raise UsageError(f"{self.name} has {found} in training, so its task cannot be {kind}")
        if kind == "binary" and (positive := self._settings.positive_class) is not None:
            if positive not in (spellings := list(map(_spelt, self.classes))):
                raise unknown("positive_class", positive, spellings)
            self.classes.sort(key=lambda value: _spelt(value) == positive)
        self._numbers_of = {value: number for number, value in enumerate(self.classes)}
        counts = [self._counts[value] for value in self.classes]
        shares: Array = np.divide(counts, sum(counts))
        return shares[1:] if kind == "binary" else shares

    def _names(self, kind: Kind, width: int) -> tuple[str, ...]:
        if given := self._settings.outputs:
            if len(set(given)) != width or len(given) != width:
                raise UsageError(f"outputs must be {counted(width, 'distinct name')}, one each")
            return given
        if self.classes and kind == "classes":
            return tuple(map(_spelt, self.classes))
        if self.classes and self.classes != [0, 1]:
            return (f"{self.name} = {_spelt(self.classes[1])}",)
        if width > MOST_OUTPUTS and kind != "classes":
            return (self.name,)
        return tuple(
            name if prod(shape) == 1 else f"{name}[{index}]"
            for name, shape in self._shapes.items()
            for index in range(prod(shape))
        )

    def _loss_weights(self, kind: Kind, names: tuple[str, ...], width: int) -> Array:
        misses, by_class = self._settings.miss_weight, self._settings.class_weights
        if misses and kind != "binary":
            raise UsageError(f"miss_weight is for a binary task, and this one is {kind}")
        if by_class and kind != "classes":
            raise UsageError(f"class_weights is for classes, and this task is {kind}")
        if len(misses) not in (0, 1, width):
            raise UsageError(f"miss_weight must be one number, or {width}: one per output")
        weights = np.ones(width) * (misses or 1)
        for name, weight in (by_class or {}).items():
            if name not in names:
                raise unknown("class", name, names)
            weights[names.index(name)] = weight
        return weights


def _spelt(value: bytes | float | None) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else repr(value)
    return "" if value is None else value.decode(errors="backslashreplace")
