"""Arrays as Keras nests them: named for the audit, and converted for a forward pass."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from datacheck.errors import UsageError
from datacheck.sources.live.tensors import plain
from datacheck.sources.parts import INPUT

Path = tuple[str | int, ...]


def leaves(structure: Any) -> list[tuple[Path, Any]]:
    found = keras.tree.flatten_with_path(structure)
    return [(tuple(path), leaf) for path, leaf in found if leaf is not None]


def input_name(path: Path) -> str:
    """As the audit has it: `x`, `x.0`, or a dict's own key."""
    is_keyed = bool(path) and isinstance(path[0], str)
    return ".".join(map(str, path if is_keyed else (INPUT, *path)))


def input_of(feature: str, inputs: Sequence[str]) -> str | None:
    """The input that holds a feature. A lone table's columns go by their own names."""
    holders = (name for name in inputs if f"{feature}.".startswith(f"{name}."))
    return max(holders, key=len, default=inputs[0] if len(inputs) == 1 else None)


def for_audit(x: Any, y: Any, sample_weight: Any) -> tuple[Any, ...]:
    """The same memory, masks and all. In `fit`, a list has one array for each input."""
    if not leaves(x):
        raise UsageError("there is nothing to train on: x holds no array")
    members = []
    for role, member in (("x", x), ("y", y), ("sample_weight", sample_weight)):
        named = {}
        for path, leaf in leaves(member):
            if not getattr(leaf, "shape", ()):
                raise UsageError(
                    f"{role} holds a value of type {type(leaf).__name__} where fit takes an array; "
                    f"for a list of samples, pass np.array({role})"
                )
            name = input_name(path) if role == "x" else ".".join(map(str, path))
            # Keras takes an xarray's first axis for the samples, whatever its name.
            named[name] = leaf.values if hasattr(leaf, "dims") else plain(leaf)
        members.append(named if keras.tree.is_nested(member) else next(iter(named.values()), None))
    return tuple(members)


def count(x: Any) -> int:
    return int(leaves(x)[0][1].shape[0])


def first_batch(data: Any, size: int) -> Any:
    """As fit's adapter for arrays would give it."""

    def head(leaf: Any) -> Any:
        if isinstance(leaf, tf.SparseTensor):
            return tf.sparse.slice(leaf, [0] * leaf.shape.rank, [size, *leaf.shape[1:]])
        if hasattr(leaf, "iloc"):
            rows = leaf.iloc[:size].to_numpy()
            is_mixed = rows.dtype == object and any(t.kind == "f" for t in np.ravel(leaf.dtypes))
            return rows.astype(float if is_mixed else rows.dtype).reshape(len(rows), -1)
        return (leaf.tocsr() if hasattr(leaf, "tocsr") else leaf)[:size]

    def narrowed(leaf: Any) -> Any:
        return tf.cast(leaf, keras.config.floatx()) if leaf.dtype.is_floating else leaf

    return _each(narrowed, as_tensors(_each(head, data)))


def as_tensors(batch: Any) -> Any:
    def convert(leaf: Any) -> Any:
        if tf.is_tensor(leaf):
            return leaf
        if hasattr(leaf, "tocoo"):
            cells = leaf.tocoo()
            indices = np.column_stack([cells.row, cells.col])
            return tf.sparse.reorder(tf.SparseTensor(indices, cells.data, cells.shape))
        return tf.convert_to_tensor(np.asarray(leaf))

    return keras.tree.lists_to_tuples(_each(convert, batch))


def _each(function: Any, structure: Any) -> Any:
    return keras.tree.map_structure(
        lambda leaf: None if leaf is None else function(leaf), structure
    )
