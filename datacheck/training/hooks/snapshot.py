"""The values that variables had before a step, to put back if it goes wrong."""

from collections.abc import Iterable, Iterator
from typing import Any

import keras
import tensorflow as tf

from datacheck.training.hooks.tensors import current_graph


class Snapshot:
    """Holding a value is free. TensorFlow copies it only when the variable is then written.

    A partial snapshot has what a forward pass writes: statistics, states and random seeds. A
    `whole` one also has the weights, the optimizers and the metrics.
    """

    def __init__(self, model: Any, *, whole: bool) -> None:
        self.whole = whole
        self._graph = current_graph()
        self._held: dict[int, tuple[Any, Any]] = {}
        self._weights: dict[int, tuple[Any, Any]] = {}
        self.add_layer(model)
        if whole:
            self.add(model.metrics_variables)
            for optimizer in _optimizers(model):
                self.add(optimizer.variables)

    def add_layer(self, outer: Any) -> None:
        """Call again before a layer runs, since it may have been built a moment ago."""
        for layer in outer._flatten_layers():
            # The public lists would count a frozen backbone among what a forward pass writes.
            weights = layer._non_trainable_variables
            if self.whole:
                weights = weights + [w for w in layer._trainable_variables if w.trainable]
            self.add(weights)
            self.add(generator.state for generator in layer._seed_generators)
            self._weights.update((id(weight), (layer, weight)) for weight in weights)

    def add(self, variables: Iterable[Any]) -> None:
        # The caller may be inside a loop or a function of the step, which runs after this read.
        with tf.init_scope() if self._graph is None else self._graph.as_default():
            for variable in variables:
                for copy in self._copies(variable):
                    if id(copy) not in self._held:
                        self._held[id(copy)] = copy, copy.read_value()

    def weights(self) -> Iterator[tuple[Any, Any, Any]]:
        """Each layer, floating-point weight and present value that the step may have written."""
        for layer, weight in self._weights.values():
            for copy in self._copies(weight):
                if copy.dtype.is_floating:
                    yield layer, weight, copy.read_value()

    def restore(self) -> None:
        for copy, value in self._held.values():
            copy.assign(value, read_value=False)

    def _copies(self, variable: Any) -> tuple[Any, ...]:
        """The TensorFlow variable on each replica; none while Keras is only inferring shapes."""
        stored = variable._value if isinstance(variable, keras.Variable) else variable
        if isinstance(stored, tf.distribute.DistributedValues):
            return tuple(stored.values)
        return () if stored is None else (stored,)


def _optimizers(model: Any) -> list[Any]:
    held = [value for layer in model._flatten_layers() for value in vars(layer).values()]
    held += [item for value in held if isinstance(value, list | tuple) for item in value]
    held += [item for value in held if isinstance(value, dict) for item in value.values()]
    return [value for value in held if isinstance(value, keras.optimizers.Optimizer)]
