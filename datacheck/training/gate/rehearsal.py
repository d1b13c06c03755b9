"""Trace a model's own step without its update, and note what each loss is given."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras.src.backend.common.global_state import get_global_attribute
from keras.src.random.seed_generator import GLOBAL_SEED_GENERATOR

from datacheck.model_facts import Ending, Entry, Head, Seen, Use
from datacheck.training.gate import arrays, graph, losses
from datacheck.training.gate.entry import entry_of
from datacheck.training.gate.layers import Layers
from datacheck.training.hooks.batch import unpack
from datacheck.training.hooks.intercept import intercept
from datacheck.training.hooks.snapshot import Snapshot
from datacheck.training.hooks.tensors import cells, current_graph, floats


class Rehearsal:
    """The model's own step, without the update."""

    def __init__(self, model: Any) -> None:
        self.casts: dict[str, str] = {}
        self.entries: dict[str, Entry | None] = {}
        self.integers: dict[str, str] = {}
        self.embeddings: dict[str, tuple[str, int]] = {}
        self.uses: list[Use] = []
        self.unused: tuple[str, ...] = ()
        self._model = model
        self._known: set[Any] = set()  #: the operations of the losses that are understood
        self._weights: list[Any] = []
        self._heads: list[Head] = []
        self._outputs: list[Any] = []
        self._labels: list[tuple[arrays.Path, Any]] = []
        self._layers = Layers(model)
        self._graph = None
        self._is_in_loss = False
        self._is_own = overrides(model, "train_step") or overrides(model, "compute_loss")

    def heads_for(self, batch: Any) -> list[Head]:
        model, strategy = self._model, self._model.distribute_strategy
        model._maybe_symbolic_build(data_batch=batch)
        failures: list[Exception] = []

        # A trace that raises would leave the variables that it had made without values.
        @tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
        def run(data: Any) -> list[Any]:
            try:
                return self._run(data)
            except Exception as error:
                failures.append(error)
                return []

        def on_first_replica(data: Any) -> Any:
            return strategy.experimental_local_results(strategy.run(run, (data,)))[0]

        traced = tf.function(on_first_replica).get_concrete_function(batch)
        if failures and (not model.run_eagerly or overrides(model, "train_step")):
            raise failures[0]
        if failures:
            outputs = self._run_eagerly(batch)
        elif any(map(_needs_values, self._heads)):
            outputs = self._execute(traced, batch)
        else:
            return self._heads
        return [
            replace(head, seen=_seen(output, head))
            for head, output in zip(self._heads, outputs, strict=True)
        ]

    def _execute(self, traced: Any, batch: Any) -> list[Any]:
        snapshot = Snapshot(self._model, whole=False)
        snapshot.add(traced.variables)
        try:
            # Bad data may stop the step, and is for the other checks to explain.
            with suppress(tf.errors.OpError):
                return list(traced(batch))
        finally:
            snapshot.restore()
        return [None] * len(self._heads)

    def _run_eagerly(self, batch: Any) -> list[Any]:
        snapshot = Snapshot(self._model, whole=False)
        snapshot.add(self._model.metrics_variables)
        if seeds := get_global_attribute(GLOBAL_SEED_GENERATOR):
            snapshot.add([seeds.state])

        def listen(layer: Any, call: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
            if isinstance(layer, keras.Layer):
                snapshot.add_layer(layer)
            return call(*args, **kwargs)

        try:
            with intercept(layer=listen, loss=self._hear):
                self._begin(batch)
                _loss_of(self._model, *unpack(batch))
            return self._outputs
        finally:
            snapshot.restore()

    def _begin(self, batch: Any) -> None:
        _, y, sample_weight = unpack(batch)
        self._heads, self._outputs, self._graph = [], [], current_graph()
        self._labels, self._weights = arrays.leaves(y), keras.tree.flatten(sample_weight)

    def _run(self, batch: Any) -> list[Any]:
        model, (x, y, sample_weight) = self._model, unpack(batch)
        self._begin(batch)
        with intercept(layer=self._layers.listen, loss=self._hear, update=lambda *_, **__: None):
            if overrides(model, "train_step"):
                _converted(model.train_step)(batch)
            else:
                _converted(_loss_of)(model, x, y, sample_weight)
        own = [op for op in self._operations() if op not in self._known]
        self.uses = list(graph.uses(own, self._layers))
        self._follow({arrays.input_name(path): tensor for path, tensor in arrays.leaves(x)})
        return self._outputs

    def _follow(self, inputs: dict[str, Any]) -> None:
        """Note what the step does to each input."""
        unused = tuple(name for name, tensor in inputs.items() if not graph.is_read(tensor))
        self.unused = unused if len(unused) < len(inputs) else ()
        self.entries = dict.fromkeys(inputs)
        lookups = sorted(self._layers.lookups, key=lambda each: -each[1].input_dim)
        for name, tensor in inputs.items():
            if not tf.is_symbolic_tensor(tensor):
                continue
            self.entries[name] = entry_of(tensor)
            if tensor.dtype.is_floating:
                self.casts[name] = graph.narrowest_cast(tensor)
            if integer := graph.integer_cast(tensor):
                self.integers[name] = integer
            for indices, layer in lookups:
                if graph.source_of(indices) is tensor:
                    self.embeddings[name] = layer.name, layer.input_dim

    def _hear(
        self,
        loss: Any,
        call: Callable[..., Any],
        /,
        y_true: Any,
        y_pred: Any,
        *args: Any,
        **kw: Any,
    ) -> Any:
        """What a loss does with other losses inside it is its own business."""
        is_plain = all(isinstance(each, tf.Tensor) and each.shape.rank for each in (y_true, y_pred))
        if self._is_in_loss or not is_plain:
            return call(y_true, y_pred, *args, **kw)
        head, before = self._head(loss, y_true, y_pred), self._operations()
        weights = kw.get("sample_weight", args[0] if args else None)
        if weights is not None and not any(weights is each for each in self._weights):
            head = replace(head, is_masked=head.is_masked or self._is_own)
        self._is_in_loss = True
        try:
            value = call(y_true, y_pred, *args, **kw)
        except Exception:
            is_unlike = head.family and (head.is_sparse or head.shape != head.label_shape)
            if not (head.has_text_labels or is_unlike):
                raise
            # The checks can say better than Keras what is wrong with these labels.
            value = tf.cast(tf.reduce_sum(y_pred), loss.dtype)
        finally:
            self._is_in_loss = False
        inside = self._operations()[len(before) :]
        if head.family:
            self._known.update(inside)
        elif tf.is_symbolic_tensor(y_true):
            head = replace(head, broadcasts=graph.broadcasts(inside, y_true))
        self._heads.append(head)
        self._outputs.append(y_pred if current_graph() is self._graph else None)
        return value

    def _head(self, loss: Any, y_true: Any, y_pred: Any) -> Head:
        name, family, arguments = losses.identify(loss)
        source = graph.source_of(y_true)
        is_masked = getattr(y_pred, "_keras_mask", None) is not None
        return Head(
            loss=name,
            family=family,
            arguments=arguments,
            slot=losses.slot_of(self._model, loss, len(self._heads)),
            ending=graph.ending_of(y_pred, self._layers)
            if tf.is_symbolic_tensor(y_pred)
            else Ending(),
            shape=tuple(y_pred.shape),
            label_shape=tuple(y_true.shape),
            label=next((path for path, tensor in self._labels if tensor is source), None),
            keeps_logits=hasattr(y_pred, "_keras_logits") and y_pred.dtype == loss.dtype,
            is_masked=is_masked or (self._is_own and loss.reduction in (None, "none")),
            has_text_labels=y_true.dtype == tf.string,
        )

    def _operations(self) -> list[Any]:
        return [] if (current := current_graph()) is None else current.get_operations()


def _loss_of(model: Any, x: Any, y: Any, sample_weight: Any) -> None:
    outputs = model(x, training=True) if model._call_has_training_arg else model(x)
    model._compute_loss(x=x, y=y, y_pred=outputs, sample_weight=sample_weight, training=True)


def _converted(function: Callable[..., Any]) -> Any:
    """With AutoGraph, as in `fit`, so that `if` and `for` work on tensors."""
    status = tf.__internal__.autograph.control_status_ctx()
    enabled = type(status)(type(status.status).ENABLED)
    return tf.__internal__.autograph.tf_convert(function, enabled)


def overrides(model: Any, method: str) -> bool:
    return method in vars(model) or getattr(type(model), method) is not getattr(keras.Model, method)


def _needs_values(head: Head) -> bool:
    if head.ending.activation is None:
        return head.wants in ("probabilities", "logits", "rates")
    return head.wants == "rates" and head.ending.low < 0


def _seen(output: Any, head: Head) -> Seen | None:
    if not floats(output) or not (values := np.asarray(cells(output))).size:
        return None
    has_classes = bool(head.is_categorical and (head.width or 0) > 1)
    sums_to_one = has_classes and np.allclose(values.sum(head.class_axis), 1, rtol=0, atol=1e-4)
    return Seen(float(values.min()), float(values.max()), bool(sums_to_one and values.min() > 0))
