"""Read a traced step's operations, which tell the same story however the model was written."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from math import inf
from typing import Any

import numpy as np
import tensorflow as tf

from datacheck.model_facts import ROUNDING, Ending, Use
from datacheck.training.gate.layers import Layers

#: These move or copy their first input's values, and change none.
MOVES = frozenset(
    {"Identity", "Cast", "Reshape", "Squeeze", "ExpandDims", "Transpose", "StridedSlice", "Slice"}
    | {"EnsureShape", "CheckNumerics", "Unpack", "BatchToSpaceND", "DepthToSpace"}
)
#: These also keep every value, in its order.
_RESHAPES = frozenset({"Identity", "Cast", "Reshape", "Squeeze", "ExpandDims"})
_COPIES = MOVES | {"Tile", "BroadcastTo", "ResizeNearestNeighbor"}
#: These give values between the least and the greatest of their input's.
_POOLS = frozenset(
    {"Max", "Mean", "MaxPool", "AvgPool", "MaxPool3D", "AvgPool3D", "ResizeBilinear"}
)
_ACTIVATIONS = {
    "Relu": ("relu", 0, inf),
    "Relu6": ("relu", 0, 6),
    "Sigmoid": ("sigmoid", 0, 1),
    "Softmax": ("softmax", 0, 1),
    "LogSoftmax": ("log_softmax", -inf, 0),
    "Tanh": ("tanh", -1, 1),
    "Softsign": ("softsign", -1, 1),
    "Softplus": ("softplus", 0, inf),
    "Exp": ("exponential", 0, inf),
    "Elu": ("elu", -1, inf),
}
_ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "AddV2": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "RealDiv": operator.truediv,
    "Minimum": min,
    "Maximum": max,
}
_DEEPEST = 24


def ending_of(tensor: Any, layers: Layers, depth: int = 0) -> Ending:
    """Walk back to the last activation, carrying its range through any constant arithmetic."""
    if not isinstance(tensor, tf.Tensor) or depth > _DEEPEST:
        return Ending()
    if (value := constant(tensor)) is not None:
        return Ending(low=value, high=value)
    op = source_of(tensor, _COPIES).op

    def behind(index: int) -> Ending:
        return ending_of(op.inputs[index], layers, depth + 1)

    if layers.is_recurrent_tanh(op):
        removal = f"# End the model with a Dense layer, after {layers.name(op)!r}."
        return Ending(activation="tanh", low=-1, high=1, layer=layers.name(op), removal=removal)
    if op.type in _POOLS:
        return replace(behind(0), is_pooled=True)
    if op.type in _ACTIVATIONS:
        activation, low, high = _ACTIVATIONS[op.type]
        ending = Ending(activation=activation, low=low, high=high, layer=layers.name(op))
        return replace(
            ending,
            removal=layers.removal(op),
            units=op.inputs[0].shape[-1] if activation == "softmax" else None,
            before=behind(0) if activation in ("softmax", "sigmoid") else None,
        )
    if layers.is_linear(op):
        return Ending(activation="linear", layer=layers.name(op), removal=layers.removal(op))
    if op.type in _ARITHMETIC:
        return _calculated(op, behind)
    branches = {"ConcatV2": slice(-1), "Pack": slice(None), "SelectV2": slice(1, None)}
    if op.type in branches:
        return _joined(map(behind, range(len(op.inputs))[branches[op.type]]))
    return Ending()


def _calculated(op: Any, behind: Callable[[int], Ending]) -> Ending:
    left, right = map(constant, op.inputs)
    if right is not None and (right or op.type not in ("Mul", "RealDiv")):
        ending = behind(0)
        ends = [_ARITHMETIC[op.type](end, right) for end in (ending.low, ending.high)]
    elif left is not None and op.type != "RealDiv" and (left or op.type != "Mul"):
        ending = behind(1)
        ends = [_ARITHMETIC[op.type](left, end) for end in (ending.low, ending.high)]
    else:
        return Ending()
    if np.isnan(ends).any():
        return Ending()
    if op.type == "Maximum" and ending.activation == "linear" and ends == [0, inf]:
        ending = replace(ending, activation="relu", removal=None)
    return replace(ending, low=min(ends), high=max(ends))


def _joined(branches: Iterable[Ending]) -> Ending:
    """Constants, such as the zeros of dropout or a mask, only widen the range."""
    endings = list(branches)
    shaped = [each for each in endings if each.low < each.high]
    is_alike = len({(each.activation, each.units, each.before) for each in shaped}) == 1
    return replace(
        shaped[0] if is_alike else Ending(),
        low=min(each.low for each in endings),
        high=max(each.high for each in endings),
    )


def constant(tensor: Any) -> float | None:
    value = tf.get_static_value(source_of(tensor))
    return float(np.ravel(value)[0]) if value is not None and np.size(value) == 1 else None


def source_of(tensor: Any, through: frozenset[str] = _RESHAPES) -> Any:
    """The tensor of which this one is a mere rearrangement."""
    while tf.is_symbolic_tensor(tensor) and tensor.op.type in through:
        tensor = tensor.op.inputs[0]
    return tensor


def uses(ops: Iterable[Any], layers: Layers) -> Iterator[Use]:
    """What the cross-entropies among these operations take, whoever wrote them."""
    for op in ops:
        scope = op.name.rpartition("/")[0].rpartition("/")[2]
        if op.type.endswith("SoftmaxCrossEntropyWithLogits"):
            yield Use(ending_of(op.inputs[0], layers), "logits")
        elif scope.startswith("logistic_loss") and op.type in ("GreaterEqual", "Abs"):
            yield Use(ending_of(op.inputs[0], layers), "logits", is_binary=True)
        elif op.type == "Log" and (chances := _clipped(op.inputs[0])) is not None:
            yield Use(ending_of(chances, layers), "probabilities")


def _clipped(tensor: Any) -> Any:
    """What was clipped to just inside 0 to 1 to make this tensor, if anything was."""
    for kind, bound in (("Maximum", 0), ("Minimum", 1)):
        op = source_of(tensor).op
        if op.type != kind or (end := constant(op.inputs[1])) is None:
            return None
        if abs(end - bound) > ROUNDING:
            return None
        tensor = op.inputs[0]
    # Keras's categorical loss first divides by the sum.
    is_shared_out = tensor.op.type == "RealDiv" and tensor.op.inputs[1].op.type == "Sum"
    is_own_sum = is_shared_out and tensor.op.inputs[1].op.inputs[0] is tensor.op.inputs[0]
    return tensor.op.inputs[0] if is_own_sum else tensor


def is_read(tensor: Any) -> bool:
    """Whether anything is made from an input."""
    if not tf.is_symbolic_tensor(tensor):
        return True
    return any(op.type not in _RESHAPES or is_read(op.outputs[0]) for op in tensor.consumers())


def narrowest_cast(tensor: Any) -> str:
    """Of the float types that a float input takes on before anything is calculated from it."""
    dtypes = [each.dtype for each in _copies(tensor) if each.dtype.is_floating]
    return str(min(dtypes, key=lambda dtype: float(dtype.max)).name)


def integer_cast(tensor: Any) -> str | None:
    """The narrowest integer type that an input is cast to before anything reads its values."""
    casts = []
    while tf.is_symbolic_tensor(tensor):
        readers = [op for op in tensor.consumers() if op.type not in ("Shape", "NotEqual")]  # masks
        if len(readers) != 1 or readers[0].type not in _RESHAPES:
            break
        tensor = readers[0].outputs[0]
        if readers[0].type == "Cast" and tensor.dtype.is_integer:
            casts.append(tensor.dtype)
    return min(casts, key=lambda dtype: dtype.max).name if casts else None


def _copies(tensor: Any) -> Iterator[Any]:
    yield tensor
    for op in tensor.consumers():
        if op.type in _RESHAPES and op.inputs[0] is tensor:
            yield from _copies(op.outputs[0])


def broadcasts(ops: Iterable[Any], labels: Any) -> bool:
    """Whether these operations set (n,) against (n, 1), with the labels on one side only."""
    size, from_labels = labels.shape[0], {labels.ref()}
    for op in ops:
        sides = [each.ref() in from_labels for each in op.inputs]
        is_mixing = op.type in ("SquaredDifference", *_ARITHMETIC) and sum(sides) == 1
        shapes = {tuple(each.shape) for each in op.inputs if each.shape.rank}
        if is_mixing and size != 1 and shapes == {(size,), (size, 1)}:
            return True
        if any(sides) and op.type != "Shape":
            from_labels.update(each.ref() for each in op.outputs)
    return False
