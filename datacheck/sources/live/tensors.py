"""A framework's tensors as NumPy holds them. Only frameworks already imported are looked for."""

import sys
from operator import attrgetter
from typing import Any

import numpy as np


def is_a(value: object, module: str, *names: str) -> bool:
    library = sys.modules.get(module)
    return library is not None and isinstance(value, attrgetter(*names)(library))


def plain(value: Any) -> Any:
    """An array or, for a ragged tensor, a list of samples. Anything else is left as it is."""
    if isinstance(value, np.ndarray):
        return value
    if is_a(value, "tensorflow", "Tensor"):
        array = np.asarray(value)
        is_text_grid = array.dtype == object and array.ndim > 1
        return array.astype(bytes) if is_text_grid else _standard(array)
    if is_a(value, "tensorflow", "SparseTensor"):
        sparse = sys.modules["tensorflow"].sparse
        return plain(sparse.to_dense(sparse.reorder(value)))
    if is_a(value, "tensorflow", "RaggedTensor"):
        return _rows(value)
    if is_a(value, "torch", "Tensor"):
        return _from_torch(value)
    return _standard(np.asarray(value)) if is_a(value, "jax", "Array") else value


def _standard(array: Any) -> Any:
    """bfloat16 and its kin are not NumPy's own, and float32 holds them exactly."""
    return array.astype(np.float32) if array.dtype.type.__module__ == "ml_dtypes" else array


class Ragged(list[Any]):
    """One array for each sample."""


def _rows(ragged: Any) -> Ragged:
    values = plain(ragged.flat_values)
    values = values.astype(bytes) if values.dtype == object else values
    bounds = np.arange(int(ragged.nrows()) + 1)
    for splits in ragged.nested_row_splits:
        bounds = np.asarray(splits)[bounds]
    return Ragged(np.split(values, bounds[1:-1])[: len(bounds) - 1])


def _from_torch(tensor: Any) -> Any:
    if tensor.is_nested:
        return Ragged(map(_from_torch, tensor.unbind()))
    tensor = tensor.detach().to_dense()
    is_narrow = tensor.is_floating_point() and tensor.dtype.itemsize < 4
    is_half = tensor.dtype == sys.modules["torch"].float16
    return (tensor.float() if is_narrow and not is_half else tensor).numpy(force=True)
