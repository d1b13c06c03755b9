"""Arrays as Keras nests them: named for the audit, and converted for a forward pass."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from datacheck.errors import UsageError
from datacheck.sources.live.tensors import plain
from datacheck.sources.parts import INPUT
from datacheck.training.hooks.batch import ROLES

Path = tuple[str | int, ...]
Data = tuple[Any, Any, Any]  #: x, y and sample_weight


def leaves(structure: Any) -> list[tuple[Path, Any]]:
    found = keras.tree.flatten_with_path(structure)
    return [(tuple(path), leaf) for path, leaf in found if leaf is not None]


def input_name(path: Path) -> str:
    """As the audit has it: `x`, `x.0`, or a dict's own key."""
    is_keyed = bool(path) and isinstance(path[0], str)
    return ".".join(map(str, path)) if is_keyed else member_name(INPUT, path)


def member_name(role: str | None, path: Path) -> str:
    return ".".join(map(str, (role, *path)))


def require_arrays(data: Data) -> None:
    if not leaves(data[0]):
        raise UsageError("there is nothing to train on: x holds no array")
    for role, member in zip(ROLES, data, strict=True):
        for _, leaf in leaves(member):
            if not getattr(leaf, "shape", ()):
                raise UsageError(
                    f"{role} holds a value of type {type(leaf).__name__} where fit takes an array; "
                    f"for a list of samples, pass np.array({role})"
                )


def for_audit(data: Data, other: Data) -> tuple[Any, ...]:
    """The same memory, masks and all. In `fit`, a list has one array for each input.

    Where the `other` split lacks a table's names or an array's precision, these go as they do in
    Keras, so that a sample which stands in both is seen to be the same.
    """
    members = []
    for role, member, counterpart in zip(ROLES, data, other, strict=True):
        named, beside = {}, dict(leaves(counterpart))
        for path, leaf in leaves(member):
            names = set(columns(leaf))
            if names and path in beside and names.isdisjoint(columns(beside[path])):
                leaf = _cells(leaf)
            if _is(leaf, "float64") and _is(beside.get(path), "float32"):
                with np.errstate(over="ignore"):
                    leaf = plain(leaf).astype("float32")
            name = input_name(path) if role == "x" else ".".join(map(str, path))
            # Keras takes an xarray's first axis for the samples, whatever its name.
            named[name] = leaf.values if hasattr(leaf, "dims") else plain(leaf)
        is_lone = not keras.tree.is_nested(member)
        members.append(next(iter(named.values()), None) if is_lone else named)
    return tuple(members)


def nested_like(member: Any, template: Any, names: Sequence[str]) -> Any:
    """Keras takes a list or a dict for the inputs or outputs with these `names`, split by split."""

    def in_order(structure: Any) -> list[tuple[Path, Any]]:
        found = leaves(structure)
        if names and isinstance(structure, Mapping) and structure.keys() >= set(names):
            found = [(path, leaf) for path, leaf in found if path[0] in names]  # as Keras does
        if all(path and path[-1] in names for path, _ in found):
            return sorted(found, key=lambda pair: names.index(str(pair[0][-1])))
        return found

    own, wanted = in_order(member), in_order(template)
    if len(own) != len(wanted) or (isinstance(member, Mapping) and isinstance(template, Mapping)):
        return member
    placed = {path: leaf for (path, _), (_, leaf) in zip(wanted, own, strict=True)}
    paths = (tuple(path) for path, _ in keras.tree.flatten_with_path(template))
    return keras.tree.pack_sequence_as(template, list(map(placed.get, paths)))


def columns(leaf: Any) -> list[str]:
    """Of a table."""
    return list(map(str, getattr(leaf, "column_names", None) or getattr(leaf, "columns", ())))


def _is(leaf: Any, dtype: str) -> bool:
    return isinstance(leaf, np.ndarray | tf.Tensor) and leaf.dtype == dtype


def _cells(table: Any) -> Any:
    """Columns of mixed types come out as objects."""
    cells = np.asarray(table)
    with suppress(TypeError, ValueError):
        is_uniform = cells.dtype != object or all(isinstance(each, str) for each in cells.flat)
        return cells if is_uniform else cells.astype(float)
    return cells


def count(x: Any) -> int:
    return int(leaves(x)[0][1].shape[0])


def first_batch(data: Any, size: int) -> Any:
    """As fit's adapter for arrays would give it."""

    def head(leaf: Any) -> Any:
        if isinstance(leaf, tf.SparseTensor):
            return tf.sparse.slice(leaf, [0] * leaf.shape.rank, [size, *leaf.shape[1:]])
        if hasattr(leaf, "iloc"):
            rows = _cells(leaf.iloc[:size])
            return rows.reshape(len(rows), -1)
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
