"""Run a model's own training step, and note the tensors that pass through it."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import keras
import tensorflow as tf

from datacheck.training.hooks.intercept import intercept
from datacheck.training.hooks.snapshot import Snapshot
from datacheck.training.hooks.tensors import current_graph, floats

# Dynamic loss scaling halves its scale at each overflow. Down here, the scale is not to blame.
LOWEST_LOSS_SCALE = 2.0**-10


@dataclass(frozen=True)
class Call:
    """One call to a layer or a loss."""

    phase: str
    path: tuple[str, ...]  # the names of the layers around it, then its own
    callee: Any
    inputs: list[Any]
    outputs: list[Any]


@dataclass(frozen=True)
class Update:
    """One request to an optimizer."""

    optimizer: Any
    gradients: list[tuple[Any, Any]]  # each with its variable
    learning_rate: Any
    may_overflow: Any  # true while loss scaling would skip this update, and lower its scale
    apply: Callable[[], Any] = field(repr=False)


class Recording:
    """What one replica's step did, in the order in which its calls ended.

    Unless the snapshot is whole, updates are held back for the caller to apply.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self.calls: list[Call] = []
        self.updates: list[Update] = []
        self._snapshot = snapshot
        self._graph = current_graph()
        self._stack: list[Any] = []
        self._updating = False

    def run(self, train_step: Callable[[Any], Any], batch: Any) -> Any:
        with intercept(layer=self._on_layer, loss=self._on_loss, update=self._on_update):
            logs = train_step(batch)
        # The total has the regularisers too, and a custom step may use no Keras loss at all.
        for name, value in logs.items() if isinstance(logs, dict) else ():
            if "loss" in name.lower().split("_"):
                self.calls.append(Call("loss", (name,), None, [], floats(value)))
        return logs

    def _on_layer(self, layer: Any, call: Any, /, *args: Any, **kwargs: Any) -> Any:
        if isinstance(layer, keras.Layer):
            self._snapshot.add_layer(layer)
        # Tensors cannot leave a loop or a nested function; the layer around them is checked.
        if current_graph() is not self._graph or (self._stack and is_stock(self._stack[-1])):
            return call(*args, **kwargs)
        self._stack.append(layer)
        path = tuple(outer.name for outer in self._stack)
        try:
            outputs = self._run_layer(path, call, args, kwargs)
        finally:
            self._stack.pop()
        self.calls.append(Call("forward", path, layer, floats((args, kwargs)), floats(outputs)))
        return outputs

    def _run_layer(self, path: tuple[str, ...], call: Any, args: Any, kwargs: Any) -> Any:
        return call(*args, **kwargs)

    def _on_loss(self, loss: Any, call: Any, /, *args: Any, **kwargs: Any) -> Any:
        value = call(*args, **kwargs)
        if current_graph() is self._graph:
            self.calls.append(Call("loss", (loss.name,), loss, floats(args[:2]), floats(value)))
        return value

    def _on_update(
        self, optimizer: Any, call: Any, /, grads: Any, trainable_variables: Any = None
    ) -> Any:
        if self._updating:  # an optimizer that wraps another
            return call(grads, trainable_variables)
        grads = list(grads)
        if trainable_variables is not None:
            trainable_variables = list(trainable_variables)
            if grads and not optimizer.built:
                with keras.name_scope(optimizer.name, caller=optimizer):
                    optimizer.build(trainable_variables)
                optimizer.built = True
        variables = trainable_variables or optimizer._trainable_variables
        apply = functools.partial(call, grads, trainable_variables)
        if current_graph() is self._graph:
            pairs = [pair for pair in zip(grads, variables, strict=False) if pair[0] is not None]
            scale = getattr(optimizer, "dynamic_scale", None)
            may_overflow = None if scale is None else scale > LOWEST_LOSS_SCALE
            rate = tf.cast(optimizer.learning_rate, tf.float32)
            self.updates.append(Update(optimizer, pairs, rate, may_overflow, apply))
        if not self._snapshot.whole:
            return None
        self._snapshot.add([*variables, *optimizer.variables])
        self._updating = True
        try:
            return apply()
        finally:
            self._updating = False


def is_stock(layer: Any) -> bool:
    """Whether this is one of Keras's own layers, whose insides mean nothing to the user."""
    containers = keras.Model | keras.layers.Pipeline | keras.layers.Lambda
    return type(layer).__module__.startswith("keras.") and not isinstance(layer, containers)


def updates_last(model: Any, train_step: Any) -> bool:
    """Whether the step is Keras's own, whose one update can wait until all has been checked."""
    stock_update = keras.optimizers.Optimizer.apply_gradients
    return (
        getattr(train_step, "__func__", None) is keras.Model.train_step
        and getattr(type(model.optimizer), "apply_gradients", None) is stock_update
    )


def owners(model: Any) -> Iterator[tuple[Any, Any]]:
    """Each weight, after the layer that made it."""
    for layer in model._flatten_layers():
        for weight in layer._trainable_variables + layer._non_trainable_variables:
            yield layer, weight
