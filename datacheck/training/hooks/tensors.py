"""Small operations on dense, ragged and sparse tensors alike."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray


def current_graph() -> Any:
    """The graph being traced, or None when operations run at once."""
    return None if tf.executing_eagerly() else tf.compat.v1.get_default_graph()


def floats(structure: Any) -> list[Any]:
    """The floating-point tensors in a nested structure."""
    return [
        leaf
        for leaf in keras.tree.flatten(structure)
        if tf.is_tensor(leaf) and tf.as_dtype(leaf.dtype).is_floating
    ]


def stored(tensor: Any) -> Any:
    """The dense tensor that holds the values."""
    if isinstance(tensor, tf.RaggedTensor):
        return tensor.flat_values
    if isinstance(tensor, tf.SparseTensor | tf.IndexedSlices):
        return tensor.values
    return tf.convert_to_tensor(tensor)


def cells(tensor: Any) -> Any:
    """The stored values, widened so that half-precision sums do not overflow."""
    tensor = stored(tensor)
    return tf.cast(tensor, tf.float32) if tensor.dtype in (tf.float16, tf.bfloat16) else tensor


def total(tensor: Any) -> Any:
    """The sum: one cheap pass that keeps any NaN or infinity, and writes nothing."""
    return tf.cast(tf.reduce_sum(cells(tensor)), tf.float32)


def values(tensor: Any) -> NDArray[Any]:
    """The cells of an eager tensor."""
    return np.asarray(cells(tensor))


def rows_of(tensor: Any, chosen: NDArray[np.bool_]) -> tuple[int, ...]:
    """The rows that hold the chosen cells. `chosen` is shaped like `values(tensor)`."""
    if chosen.ndim == 0:
        return ()
    rows = np.flatnonzero(chosen.reshape(len(chosen), -1).any(axis=1))
    if isinstance(tensor, tf.RaggedTensor):
        for row_ids in reversed(tensor.nested_value_rowids()):
            rows = row_ids.numpy()[rows]
    elif isinstance(tensor, tf.SparseTensor):
        rows = tensor.indices.numpy()[rows, 0]
    return tuple(np.unique(rows).tolist())


def join(parts: Sequence[Any]) -> Any:
    """One batch from each replica's part of it."""

    def concatenate(*leaves: Any) -> Any:
        if leaves[0] is None or leaves[0].shape.rank == 0:
            return leaves[0]
        if isinstance(leaves[0], tf.SparseTensor):
            return tf.sparse.concat(0, leaves, expand_nonconcat_dims=True)
        if isinstance(leaves[0], tf.Tensor):
            # Replicas that read their own data may have padded it to different lengths.
            widest = np.max([leaf.shape for leaf in leaves], axis=0)
            blank = tf.zeros((), leaves[0].dtype)
            pads = [[(0, 0), *((0, n) for n in (widest - leaf.shape)[1:])] for leaf in leaves]
            leaves = tuple(
                tf.pad(leaf, pad, constant_values=blank)
                for leaf, pad in zip(leaves, pads, strict=True)
            )
        return tf.concat(leaves, axis=0)

    return parts[0] if len(parts) == 1 else tf.nest.map_structure(concatenate, *parts)


def keep_mask(source: Any, target: Any) -> Any:
    """`target`, carrying the Keras mask of `source`."""
    if (mask := getattr(source, "_keras_mask", None)) is not None:
        target._keras_mask = mask
    return target
