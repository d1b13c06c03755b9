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

ROLES = ("x", "y", "sample_weight")
Ranges = Mapping[str, tuple[float | None, float | None]]


@dataclass(frozen=True)
class Field:
    """One tensor of a batch."""

    phase: str
    names: tuple[str, ...]  # all that it answers to; messages use the first
    tensor: Any


def unpack(batch: Any) -> tuple[Any, Any, Any]:
    """Inputs, labels and sample weights. A custom step may take any structure as its inputs."""
    if isinstance(batch, tuple | list) and len(batch) <= 3:
        x, y, sample_weight = (*batch, None, None)[:3]
        return x, y, sample_weight
    return batch, None, None


def model_names(model: Any) -> tuple[list[str], list[str]]:
    """Of its inputs and its outputs, if it has declared them."""
    inputs = [tensor.name for tensor in getattr(model, "inputs", None) or ()]
    return inputs, getattr(model, "output_names", [])


def name_of(role: str, path: Iterable[str | int]) -> str:
    """A name that no other tensor has, such as `x[1]` or `y['rain']`."""
    return role + "".join(f"[{key!r}]" for key in path)


def names_in(model: Any, batch: Any) -> set[str]:
    return {name for field in _all_fields(model, batch) for name in field.names}


def fields(model: Any, batch: Any) -> Iterator[Field]:
    """Those that hold numbers."""
    for field in _all_fields(model, batch):
        if field.tensor.dtype.is_floating or field.tensor.dtype.is_integer:
            yield field


def _all_fields(model: Any, batch: Any) -> Iterator[Field]:
    x, y, sample_weight = unpack(batch)
    inputs, outputs = model_names(model)
    yield from _fields("input", "x", x, inputs)
    yield from _fields("label", "y", y, outputs)
    yield from _fields("sample_weight", "sample_weight", sample_weight, [])


def _fields(phase: str, role: str, part: Any, known: list[str]) -> Iterator[Field]:
    leaves = keras.tree.flatten_with_path(part)
    for index, (path, tensor) in enumerate(leaves):
        if tensor is None:
            continue
        known_as = known[index : index + 1] if len(known) == len(leaves) else []
        if not path:
            names = [role, *known_as]
        elif isinstance(path[-1], str):
            names = [path[-1], name_of(role, path), role]
        else:
            names = [*known_as, name_of(role, path), role]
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
        particular_first = sorted(field.names, key=ROLES.__contains__)
        name = next((name for name in particular_first if name in self.ranges), None)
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
        stored, is_floating = cells(field.tensor), field.tensor.dtype.is_floating
        bounds = self.range_of(field) or (-math.inf, math.inf)
        if is_floating and self.allows(field.names):
            # A NaN would send every batch off for a closer look.
            inside = tf.constant(np.clip(0, *bounds), stored.dtype)
            stored = tf.where(tf.math.is_nan(stored), inside, stored)
        elif is_floating and np.isinf(bounds).any():  # Two bounds keep out NaN and infinity too.
            yield tf.math.is_finite(total(stored))
        if bounds[0] > -math.inf:
            yield tf.cast(tf.reduce_min(stored), tf.float64) >= bounds[0]
        if bounds[1] < math.inf:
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
