"""Follow an input through a traced step, up to the first weights that it meets."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from datacheck.model_facts import Entry
from datacheck.training.gate.graph import MOVES, constant

_KEEPS_SCALE = MOVES | {"ConcatV2", "Pad", "MaxPool", "AvgPool", "SpaceToBatchND", "ReverseV2"}
_WEIGHTS = frozenset(
    {"MatMul", "BatchMatMulV2", "Einsum", "Conv2D", "Conv3D", "DepthwiseConv2dNative"}
)
_BEFORE_NORMALISING = MOVES | {"BiasAdd", "Add", "AddV2", "Relu", "LeakyRelu", "MaxPool"}
_SPREAD = frozenset({"Sub", "Square", "SquaredDifference"})
_DEEPEST = 24


def entry_of(tensor: Any) -> Entry | None:
    """None unless every way to the weights does the same constant arithmetic, and nothing else."""
    entries = set(_entries(tensor, Entry(), 0))
    return entries.pop() if len(entries) == 1 else None


def _entries(tensor: Any, entry: Entry, depth: int) -> Iterator[Entry | None]:
    for op in tensor.consumers():
        if op.type in _WEIGHTS:
            yield replace(entry, is_normalised=_is_normalised(op.outputs[0], depth))
        elif op.type != "Shape":
            later = _after(op, tensor, entry) if depth < _DEEPEST else None
            yield from _entries(op.outputs[0], later, depth + 1) if later else [None]


def _after(op: Any, tensor: Any, entry: Entry) -> Entry | None:
    if op.type in _KEEPS_SCALE:
        return entry
    if len(op.inputs) != 2 or op.inputs[0] is not tensor:
        return None
    if (value := constant(op.inputs[1])) is None:
        return None
    if op.type in ("Mul", "RealDiv") and value:
        factor = value if op.type == "Mul" else 1 / value
        return Entry(entry.gain * factor, entry.offset * factor)
    if op.type in ("AddV2", "Sub"):
        return Entry(entry.gain, entry.offset + (value if op.type == "AddV2" else -value))
    return None


def _is_normalised(tensor: Any, depth: int) -> bool:
    """Normalising takes a tensor's mean and its squares. Pooling and losses take only one."""
    uses = {op.type for op in tensor.consumers()}
    if "FusedBatchNormV3" in uses or ("Mean" in uses and uses & _SPREAD):
        return True
    onward = (op for op in tensor.consumers() if op.type in _BEFORE_NORMALISING)
    return depth < _DEEPEST and any(_is_normalised(op.outputs[0], depth + 1) for op in onward)
