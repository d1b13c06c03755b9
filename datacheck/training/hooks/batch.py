"""The named tensors of a batch, and the rules that they must keep."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from datacheck.errors import UsageError, unknown
from datacheck.training.hooks.tensors import cells, total

Ranges = Mapping[str, tuple[float | None, float | None]]


@dataclass(frozen=True)
class Field:
    """One numeric tensor of a batch."""

    phase: str
    names: tuple[str, ...]  # all that it answers to, the most particular first
    tensor: Any


def unpack(batch: Any) -> tuple[Any, Any, Any]:
    """Inputs, labels and sample weights. A custom step may take any structure as its inputs."""
    if isinstance(batch, tuple | list) and len(batch) <= 3:
        x, y, sample_weight = (*batch, None, None)[:3]
        return x, y, sample_weight
    return batch, None, None


def fields(model: Any, batch: Any) -> Iterator[Field]:
    x, y, sample_weight = unpack(batch)
    inputs = [tensor.name for tensor in getattr(model, "inputs", None) or ()]
    yield from _fields("input", "x", x, inputs)
    yield from _fields("label", "y", y, getattr(model, "output_names", []))
    yield from _fields("sample_weight", "sample_weight", sample_weight, [])


def _fields(phase: str, role: str, part: Any, model_names: list[str]) -> Iterator[Field]:
    leaves = keras.tree.flatten_with_path(part)
    for index, (path, tensor) in enumerate(leaves):
        if tensor is None or not (tensor.dtype.is_floating or tensor.dtype.is_integer):
            continue
        known_as = model_names[index : index + 1] if len(model_names) == len(leaves) else []
        if not path:
            names = [role, *known_as]
        elif isinstance(path[-1], str):
            names = [path[-1], role]
        else:
            names = [*known_as, role + "".join(f"[{key}]" for key in path), role]
        yield Field(phase, tuple(names), tensor)


class Rules:
    """What the user declared: ranges to keep, and names that may hold NaN or infinity."""

    def __init__(self, ranges: Ranges | None, allow: str | Iterable[str]) -> None:
        self.ranges = {name: _bounds(name, pair) for name, pair in (ranges or {}).items()}
        self.allow = frozenset([allow] if isinstance(allow, str) else allow)

    def allows(self, names: Iterable[str]) -> bool:
        return not self.allow.isdisjoint(names)

    def range_of(self, field: Field) -> tuple[Any, Any] | None:
        """The bounds, rounded as the field's values were: float32(0.1) is above 0.1."""
        name = next((name for name in field.names if name in self.ranges), None)
        if name is None:
            return None
        dtype = field.tensor.dtype
        with np.errstate(over="ignore"):
            rounded = np.array(
                self.ranges[name], dtype.as_numpy_dtype if dtype.is_floating else float
            )
        low, high = rounded.astype(float)
        return low, high

    def screen(self, field: Field) -> Iterator[Any]:
        """Quick tests in the graph. Bad data fails one, as may a finite sum that overflows."""
        if field.tensor.dtype.is_floating and not self.allows(field.names):
            yield tf.math.is_finite(total(field.tensor))
        if bounds := self.range_of(field):
            stored = cells(field.tensor)
            yield tf.cast(tf.reduce_min(stored), tf.float64) >= bounds[0]
            yield tf.cast(tf.reduce_max(stored), tf.float64) <= bounds[1]


def require_known(what: str, given: Iterable[str], known: set[str]) -> None:
    """Refuse a misspelt name, which would otherwise switch a rule off in silence."""
    for name in given:
        if name not in known:
            raise unknown(what, name, sorted(known))


def _bounds(name: str, pair: Any) -> tuple[float, float]:
    problem = f"the range of {name!r} must be (low, high) with low <= high, not {pair!r}"
    try:
        low, high = pair
        low = -math.inf if low is None else float(low)
        high = math.inf if high is None else float(high)
    except (TypeError, ValueError):
        raise UsageError(problem) from None
    if not low <= high:
        raise UsageError(problem)
    return low, high
