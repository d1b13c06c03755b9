"""Fold batches of labels and predictions into the figures of a report."""

from __future__ import annotations

from typing import Any

import numpy as np

from datacheck.arrays import Array
from datacheck.training.evaluation.task import Task

#: A probability below the first or above the second is a firm answer.
FIRM = (0.02, 0.98)
EDGES = (0.0, FIRM[0], *(tenth / 10 for tenth in range(1, 10)), FIRM[1], 1.0)
#: Of errors, in deviations of the training labels.
ERROR_EDGES = (-2.0, -1.0, -0.5, -0.25, -0.1, 0.0, 0.1, 0.25, 0.5, 1.0, 2.0)
MOST_FAILURES = 1000

_SUREST = 1e-7  # as in Keras, so that one certain and wrong answer has a finite loss

Figures = dict[str, Any]


class Scores:
    """`add` takes labels and predictions shaped (samples, outputs), or class numbers as labels."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.samples = 0
        self._failures = np.empty((0, 5))  # how bad, sample, output, label, prediction
        self._failure_count = 0

    @staticmethod
    def of(task: Task) -> Scores:
        return {"binary": _Binary, "classes": _Classes, "regression": _Regression}[task.kind](task)

    def add(self, labels: Array, predictions: Array) -> None:
        self._add(labels, predictions.astype(np.float64))
        self.samples += len(labels)

    def figures(self) -> Figures:
        """Plain data. A ratio that has no cases is None, as is the verdict if no label varies."""
        failures = [self._failure(int(row[1]), int(row[2]), *row[3:]) for row in self._failures]
        return {
            "task": self.task.kind,
            "samples": self.samples,
            "is_weighted": self.task.is_weighted,
            **self._figures(),
            "failure_count": self._failure_count,
            "failures": failures,
        }

    def _add(self, labels: Array, predictions: Array) -> None:
        raise NotImplementedError

    def _figures(self) -> Figures:
        raise NotImplementedError

    def _failure(self, sample: int, output: int, label: float, prediction: float) -> Figures:
        names = self.task.names
        name = names[output] if len(names) == self.task.width else f"{names[0]}[{output}]"
        values = {"label": float(label), "prediction": float(prediction)}
        return {"sample": sample, "output": name, **values}

    def _note_failures(self, badness: Array, rows: Array, *details: Array) -> None:
        self._failure_count += len(rows)
        found = np.column_stack([badness, rows + self.samples, *details])
        merged = np.concatenate([self._failures, found])
        self._failures = merged[np.argsort(-merged[:, 0], kind="stable")[:MOST_FAILURES]]

    def _by_name(self, values: Array) -> Array:
        """With a column for each name, so outputs that are scored together share one."""
        return values.reshape(-1, len(self.task.names))


class _Probabilities(Scores):
    """The loss's weights bend both the model's answers and the baseline's. The log loss is taken
    with that undone, or a model that leans as it was told to would seem to know less."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._losses = np.zeros(2)  # the model's and the baseline's
        self._histogram = np.zeros((2, len(EDGES) - 1), np.int64)  # wrong and right

    def _count(self, probabilities: Array, is_right: Array) -> None:
        bins = np.searchsorted(EDGES[1:-2], probabilities, "right") + (probabilities > FIRM[1])
        self._histogram += _crossed(is_right, bins, self._histogram.shape)

    def _summary(self, accuracy: Array, answers: int, rows: list[Figures]) -> Figures:
        model, baseline = (
            {"accuracy": float(right / answers), "log_loss": float(loss / answers)}
            for right, loss in zip(accuracy, self._losses, strict=True)
        )
        wrong, right = self._histogram.tolist()
        is_telling = any(None not in (row["recall"], row["specificity"]) for row in rows)
        return {
            "model": model,
            "baseline": baseline,
            "beats_baseline": model["log_loss"] < baseline["log_loss"] if is_telling else None,
            "outputs": dict(zip(self.task.names, rows, strict=True)),
            "histogram": {"edges": list(EDGES), "right": right, "wrong": wrong},
        }


class _Binary(_Probabilities):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._cells = np.zeros((2, len(task.names), 4), np.int64)  # the model's and the baseline's

    def _add(self, labels: Array, predictions: Array) -> None:
        truth, names = labels >= 0.5, np.arange(len(self.task.names))
        for index, chance in enumerate((predictions, self.task.leaning(self.task.mean))):
            fair = self.task.leaning(chance, -1)
            self._losses[index] += np.sum(labels * _surprise(fair))
            self._losses[index] += np.sum((1 - labels) * _surprise(1 - fair))
            cell = self._by_name(2 * truth + (chance >= 0.5))
            self._cells[index] += _crossed(names, cell, (len(names), 4))
        self._count(predictions, truth == (predictions >= 0.5))
        at = np.nonzero(np.where(truth, predictions < FIRM[0], predictions > FIRM[1]))
        self._note_failures(abs(truth - predictions)[at], *at, labels[at], predictions[at])

    def _figures(self) -> Figures:
        rows = [
            _rates(*model) | {"baseline": _rates(*baseline)}
            for model, baseline in zip(*self._cells.tolist(), strict=True)
        ]
        right = self._cells[..., [0, 3]].sum(axis=(1, 2))
        return self._summary(right, self.samples * self.task.width, rows)


class _Classes(_Probabilities):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._confusion = np.zeros((task.width, task.width), np.int64)

    def _add(self, labels: Array, predictions: Array) -> None:
        said, sureness = predictions.argmax(axis=1), predictions.max(axis=1)
        np.add.at(self._confusion, (labels, said), 1)
        fair = self.task.leaning(predictions, -1)
        self._losses[0] += _surprise(fair[np.arange(len(labels)), labels]).sum()
        self._losses[1] += _surprise(self.task.mean[labels]).sum()
        self._count(sureness, said == labels)
        rows = np.flatnonzero((said != labels) & (sureness > FIRM[1]))
        self._note_failures(sureness[rows], rows, said[rows], labels[rows], sureness[rows])

    def _figures(self) -> Figures:
        trivial = np.zeros_like(self._confusion)
        trivial[:, self.task.leaning(self.task.mean).argmax()] = self._confusion.sum(axis=1)
        rows = [
            _rates(*model) | {"baseline": _rates(*baseline)}
            for model, baseline in zip(*map(_one_or_rest, (self._confusion, trivial)), strict=True)
        ]
        right = np.array([self._confusion.trace(), trivial.trace()])
        return self._summary(right, self.samples, rows) | {"confusion": self._confusion.tolist()}

    def _failure(self, sample: int, output: int, label: float, prediction: float) -> Figures:
        named = {"label": self.task.names[int(label)]}
        return super()._failure(sample, output, label, prediction) | named


class _Regression(Scores):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        # For the model and the baseline: sums of the errors, of their sizes and of their squares.
        self._sums = np.zeros((2, 3, len(task.names)))
        self._relative = np.zeros(2)
        self._histogram = np.zeros(len(ERROR_EDGES) + 1, np.int64)

    def _add(self, labels: Array, predictions: Array) -> None:
        for index, guess in enumerate((predictions, self.task.mean)):
            errors = self._by_name(guess - labels)
            self._sums[index] += [each.sum(axis=0) for each in (errors, abs(errors), errors**2)]
            self._relative[index] += np.sum(((guess - labels) / self.task.deviation) ** 2)
        errors = (predictions - labels) / self.task.deviation
        bins = np.searchsorted(ERROR_EDGES, errors.ravel(), "right")
        self._histogram += np.bincount(bins, minlength=len(self._histogram))
        at = np.nonzero(abs(errors) > ERROR_EDGES[-1])
        self._note_failures(abs(errors[at]), *at, labels[at], predictions[at])

    def _figures(self) -> Figures:
        answers = self.samples * self.task.width
        means = self._sums * len(self.task.names) / answers
        # The baseline's errors are the labels less a constant, so they have the labels' variance.
        variances = means[1, 2] - means[1, 0] ** 2
        outputs = {
            name: _errors(means[0, :, at], variances[at])
            | {"baseline": _errors(means[1, :, at], variances[at])}
            for at, name in enumerate(self.task.names)
        }
        model, baseline = np.sqrt(self._relative / answers).tolist()
        is_telling = any(row["r2"] is not None for row in outputs.values())
        return {
            "model": {"relative_rmse": model},
            "baseline": {"relative_rmse": baseline},
            "beats_baseline": model < baseline if is_telling else None,
            "outputs": outputs,
            "histogram": {"edges": list(ERROR_EDGES), "errors": self._histogram.tolist()},
        }


def _surprise(chance: Array) -> Array:
    return np.asarray(-np.log(np.clip(chance, _SUREST, 1)))


def _crossed(rows: Array, columns: Array, shape: tuple[int, ...]) -> Array:
    cells = (rows * shape[1] + columns).ravel()
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)


def _one_or_rest(confusion: Array) -> list[list[int]]:
    hits = confusion.diagonal()
    alarms, misses = confusion.sum(axis=0) - hits, confusion.sum(axis=1) - hits
    rest = confusion.sum() - hits - alarms - misses
    return list(np.column_stack([rest, alarms, misses, hits]).tolist())


def _rates(rejections: int, false_alarms: int, misses: int, hits: int) -> Figures:
    def share(part: int, rest: int) -> float | None:
        return part / (part + rest) if part + rest else None

    return {
        "hits": hits,
        "misses": misses,
        "false_alarms": false_alarms,
        "correct_rejections": rejections,
        "recall": share(hits, misses),
        "specificity": share(rejections, false_alarms),
        "precision": share(hits, false_alarms),
        "accuracy": share(hits + rejections, misses + false_alarms),
    }


def _errors(means: Array, variance: float) -> Figures:
    bias, size, square = means
    return {
        "rmse": float(square**0.5),
        "mae": float(size),
        "bias": float(bias),
        "r2": float(1 - square / variance) if variance > 1e-12 * square else None,
    }
