"""Statistics of each layer's output and weights, as a table and as TensorBoard histograms."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf
from rich.table import Table

from datacheck.training.hooks.recording import owners
from datacheck.training.hooks.tensors import floats, values
from datacheck.training.watch.probe import can_call, forward, is_relu, unit_peaks
from datacheck.wording import percent


@dataclass(frozen=True)
class Row:
    layer: str
    tensor: str  # "output", or the name of a weight
    mean: float
    std: float
    low: float
    high: float
    zeros: float  # their share of the values
    dead: float | None  # for a ReLU's output, the share of its units that were 0 throughout


@dataclass(frozen=True)
class LayerStatistics:
    """A table that rich prints."""

    rows: list[Row]

    def __rich__(self) -> Table:
        table = Table("layer", "tensor", box=None)
        for heading in ("mean", "std", "min", "max", "zeros", "dead"):
            table.add_column(heading, justify="right")
        for row in self.rows:
            numbers = (f"{number:.3g}" for number in (row.mean, row.std, row.low, row.high))
            dead = "" if row.dead is None else percent(row.dead, 1)
            table.add_row(row.layer, row.tensor, *numbers, percent(row.zeros, 1), dead)
        return table


def layer_statistics(model: Any, x: Any) -> LayerStatistics:
    """Measure each layer on one batch of inputs. The model is not changed."""
    return Surveyor(model).measure(x)


class Surveyor:
    """Measures one model many times, and traces it once."""

    def __init__(self, model: Any, tensorboard: str | os.PathLike[str] | None = None) -> None:
        self._model = model
        self._folder = None if tensorboard is None else os.fspath(tensorboard)
        self._writer: Any = None
        self._layers: list[Any] = []
        self._outputs = tf.function(self._trace, autograph=False, reduce_retracing=True)

    def measure(self, x: Any, step: int = 0) -> LayerStatistics:
        """With None for `x`, only the weights."""
        rows = []
        for layer, name, tensor in self._tensors(x):
            stored = values(tensor)
            if not stored.size:
                continue
            finite = stored[np.isfinite(stored)]
            relu = name == "output" and is_relu(layer)
            row = Row(
                layer.name,
                name,
                mean=float(finite.mean(dtype=float)) if finite.size else np.nan,
                std=float(finite.std(dtype=float)) if finite.size else np.nan,
                low=float(stored.min()),
                high=float(stored.max()),
                zeros=float(np.mean(stored == 0)),
                dead=float(np.mean(unit_peaks(layer, tensor) <= 0)) if relu else None,
            )
            rows.append(row)
            self._write(f"{layer.name}/{name}", finite, step)
        return LayerStatistics(rows)

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()
            self._writer = None

    def _trace(self, x: Any) -> list[Any]:
        seen = forward(self._model, x)[1]
        self._layers = [layer for layer, _ in seen]
        return [output for _, output in seen]

    def _tensors(self, x: Any) -> Iterator[tuple[Any, str, Any]]:
        """Each layer's weights and then its output, in the order in which the layers ran."""
        outputs = self._outputs(x) if x is not None and can_call(self._model) else []
        weights: dict[Any, list[Any]] = {}
        for layer, weight in owners(self._model):
            weights.setdefault(layer, []).extend(floats(weight))
        for layer, output in zip(self._layers, outputs, strict=False):
            for inner in layer._flatten_layers():
                yield from ((inner, weight.name, weight) for weight in weights.pop(inner, ()))
            yield layer, "output", output
        for layer, rest in weights.items():
            yield from ((layer, weight.name, weight) for weight in rest)

    def _write(self, tag: str, finite: Any, step: int) -> None:
        if self._folder is not None:
            self._writer = self._writer or tf.summary.create_file_writer(self._folder)
            with self._writer.as_default():
                # TensorBoard holds 30 numbers for each value that it bins, so thin large tensors.
                rng = np.random.default_rng(0)
                sample = rng.choice(finite, 100_000) if finite.size > 100_000 else finite
                tf.summary.histogram(tag, sample, step=step)
