"""From a block's columns to the plain arrays that a model takes."""

from math import prod

import numpy as np
import pyarrow as pa

from datacheck.arrays import Array
from datacheck.sources.arrow import buffers
from datacheck.sources.block import Block, Column

Shape = tuple[int, ...]


def numbers(block: Block, name: str, shape: Shape, dtype: type = np.float32) -> Array:
    """With NaN for what is absent, missing or masked: a hidden value never reaches a model."""
    column = block.columns.get(name)
    if column is None or (column.missing is not None and column.missing.all()):
        return np.full((block.size, *shape), np.nan, dtype)
    with np.errstate(over="ignore"):
        values: Array = column.values.astype(dtype)
    if column.mask is not None:
        values[column.mask] = np.nan
    if column.offsets is None and _is_reshaped(column.values.shape[1:], shape):
        values = values.reshape(block.size, *shape)
    else:
        whole = Column(values, column.offsets, column.shapes)
        values = np.stack([_fitted(whole.sample(at), shape) for at in range(block.size)])
    if column.missing is not None:
        values[column.missing] = np.nan
    return values


def strings(block: Block, name: str) -> pa.Array:
    """As bytes, which are empty where the value is missing."""
    column = block.columns.get(name)
    if column is None or not column.is_text:
        column = Column.text([b""] * block.size)
    elif column.missing is not None:
        lengths = np.diff(column.bounds)
        values = column.values[np.repeat(~column.missing, lengths)]
        column = Column(values, np.append(0, np.cumsum(lengths * ~column.missing)))
    parts = (np.ascontiguousarray(each) for each in (column.bounds, column.values))
    return pa.Array.from_buffers(pa.large_binary(), block.size, [None, *map(pa.py_buffer, parts)])


def distinct(texts: pa.Array) -> tuple[list[bytes], Array]:
    """The distinct strings, and the place among them of each string."""
    encoded = texts.dictionary_encode()
    return encoded.dictionary.to_pylist(), buffers.numbers(encoded.indices)


def _is_reshaped(stored: Shape, shape: Shape) -> bool:
    return prod(stored) == prod(shape) and (len(stored) != len(shape) or stored == shape)


def _fitted(sample: Array, shape: Shape) -> Array:
    """An image is resized. Anything else is cut, or padded with zeros, at the end of each axis."""
    if _is_reshaped(sample.shape, shape):
        return sample.reshape(shape)
    if sample.ndim == len(shape) == 3 and sample.size:
        return _resized(sample, shape)
    fitted = np.zeros(shape, sample.dtype)
    if sample.size:
        common = tuple(slice(min(pair)) for pair in zip(sample.shape, shape, strict=True))
        fitted[common] = sample[common]
    return fitted


def _resized(image: Array, shape: Shape) -> Array:
    from PIL import Image

    rows, columns, channels = shape
    colours = image.shape[2] - (image.shape[2] in (2, 4) and channels != image.shape[2])  # no alpha
    image = image[..., :colours]
    if colours != channels:
        image = np.repeat(image.mean(axis=2, keepdims=True), channels, axis=2)
    planes = (Image.fromarray(plane.astype(np.float32)) for plane in np.moveaxis(image, 2, 0))
    resized = (each.resize((columns, rows), Image.Resampling.BILINEAR) for each in planes)
    return np.dstack(list(map(np.asarray, resized)))
