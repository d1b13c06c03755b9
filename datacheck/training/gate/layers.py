"""Which layer made each operation of a traced step, and how Python reaches that layer."""

from collections.abc import Callable, Iterator
from typing import Any

import keras

from datacheck.training.hooks.recording import is_stock
from datacheck.training.hooks.tensors import current_graph


class Layers:
    def __init__(self, model: Any) -> None:
        self._model = model
        self._calls: list[tuple[Any, Any, range]] = []  #: an inner layer before its outer one
        self.lookups: list[tuple[Any, Any]] = []  #: each Embedding, after its indices

    def listen(self, layer: Any, call: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if (graph := current_graph()) is None or not isinstance(layer, keras.Layer):
            return call(*args, **kwargs)
        if type(layer) is keras.layers.Embedding and args:
            self.lookups.append((args[0], layer))
        start = graph.num_operations()
        outputs = call(*args, **kwargs)
        self._calls.append((layer, graph, range(start, graph.num_operations())))
        return outputs

    def name(self, op: Any) -> str:
        return str(self._owner(op).name)

    def is_linear(self, op: Any) -> bool:
        """Whether the operation ends a layer whose trained weights can give any value."""
        layer = self._owner(op)
        if not is_stock(layer) or not layer.trainable or op.type not in _AFFINE:
            return False
        if isinstance(layer, keras.layers.BatchNormalization | keras.layers.LayerNormalization):
            return True
        is_free = getattr(layer, "kernel_constraint", True) is None
        return is_free and getattr(layer, "activation", None) in (None, keras.activations.linear)

    def is_recurrent_tanh(self, op: Any) -> bool:
        """Whether the operation ends a recurrent layer whose outputs stay between -1 and 1."""
        layer = self._owner(op)
        kinds = (keras.layers.LSTM, keras.layers.GRU, keras.layers.SimpleRNN)
        is_plain = type(layer) in kinds and not layer.return_state
        return is_plain and layer.activation is keras.activations.tanh

    def removal(self, op: Any) -> str | None:
        layer = self._owner(op)
        code = next(_paths(self._model, layer, "model", set()), None)
        if code and isinstance(layer, keras.layers.ReLU) and layer.max_value is None:
            return f"{code}.negative_slope = 1.0  # or leave this layer out"
        if code and is_stock(layer) and hasattr(layer, "activation"):
            return f"{code}.activation = keras.activations.linear"
        return None

    def _owner(self, op: Any) -> Any:
        at = op.graph.get_operations().index(op)
        owners = (layer for layer, graph, made in self._calls if graph is op.graph and at in made)
        owner = next(owners, self._model)
        return owner.layer if isinstance(owner, keras.layers.TimeDistributed) else owner


_AFFINE = frozenset(
    {"BiasAdd", "Add", "AddV2", "MatMul", "BatchMatMulV2", "Einsum"}
    | {"Conv2D", "Conv3D", "Conv2DBackpropInput", "Conv3DBackpropInputV2"}
)


def _paths(outer: Any, wanted: Any, code: str, seen: set[int]) -> Iterator[str]:
    if outer is wanted:
        yield code
    if id(outer) in seen:
        return
    seen.add(id(outer))
    public = {name: value for name, value in vars(outer).items() if not name.startswith("_")}
    inner = {f".{name}": value for name, value in public.items()}
    for name, value in public.items():
        if isinstance(value, list | tuple):
            inner |= {f".{name}[{index}]": item for index, item in enumerate(value)}
    if isinstance(outer, keras.Model):
        inner |= {f".get_layer({layer.name!r})": layer for layer in outer.layers}
    for step, layer in inner.items():
        if isinstance(layer, keras.Layer):
            yield from _paths(layer, wanted, code + step, seen)
