"""The first layers of every model: raw features in, normalised tensors out."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import keras
import numpy as np
from keras import layers, ops

if TYPE_CHECKING:
    from datacheck.training.pipeline.features import Feature, Numbers, Words

#: The name under which scalars and text travel together, as one vector.
COLUMNS = "columns"


def front(features: list[Feature], noise: float) -> tuple[dict[str, Any], dict[str, Any]]:
    """The model's inputs, and the tensors that a body gets."""
    inputs = {
        each.key: keras.Input(each.shape, dtype=each.dtype, name=each.key) for each in features
    }
    numbers = [each for each in features if each.kind == "numbers"]
    filled = {each.key: _filled(inputs[each.key], each) for each in numbers}
    tensors = {
        each.name: _normalised(filled[each.key], [each], noise) for each in numbers if each.shape
    }
    columns = [_encoded(inputs[each.key], each) for each in features if each.kind == "words"]
    if scalars := [each for each in numbers if not each.shape]:
        # One layer for them all, since a table may have hundreds.
        stacked = ops.stack([filled[each.key] for each in scalars], axis=-1)
        columns.insert(0, _normalised(stacked, scalars, noise))
    if columns:
        tensors[COLUMNS + "_" * (COLUMNS in tensors)] = joined(columns)
    return inputs, tensors


def joined(tensors: list[Any]) -> Any:
    """Flattened, and side by side."""
    flat = [layers.Flatten()(each) if len(each.shape) > 2 else each for each in tensors]
    return flat[0] if len(flat) == 1 else layers.Concatenate()(flat)


def standardised(tensor: Any, centre: Any, spread: Any, invert: bool = False) -> Any:
    """`centre` and `spread` are shaped like the tensor's last axes.

    Keras's layer takes any spread below 1e-7 for 1e-7, and squares it in float32. So extreme values
    change their unit, by a power of two, which is exact.
    """
    is_extreme = (spread < 1e-6) | (spread > 1e18)
    unit = np.where(is_extreme, np.exp2(np.log2(spread).round().clip(-126, 126)), 1)
    axes = tuple(range(-np.ndim(centre), 0)) or None
    layer = layers.Normalization(
        axes, (centre / unit).tolist(), ((spread / unit) ** 2).tolist(), invert=invert
    )
    if not is_extreme.any():
        return layer(tensor)
    factor = np.asarray(unit if invert else 1 / unit, np.float32)
    return layer(tensor) * factor if invert else layer(tensor * factor)


def _filled(tensor: Any, feature: Numbers) -> Any:
    if not feature.has_gaps:
        return tensor
    return ops.where(ops.isnan(tensor), feature.mean.astype(np.float32), tensor)


def _normalised(tensor: Any, features: list[Numbers], noise: float) -> Any:
    centre = np.concatenate([each.centre for each in features])
    spread = np.concatenate([each.spread for each in features])
    if centre.any() or (spread != 1).any():
        if len(centre) == 1:
            centre, spread = centre[0], spread[0]
        tensor = standardised(tensor, centre, spread)
    if (kept := features[0].kept) is not None:
        tensor = ops.take(tensor, kept, axis=-1)
    return layers.GaussianNoise(noise)(tensor) if noise else tensor


def _encoded(tensor: Any, feature: Words) -> Any:
    if feature.is_prose:
        layer = layers.TextVectorization(vocabulary=feature.vocabulary, output_mode="multi_hot")
    else:
        layer = layers.StringLookup(vocabulary=feature.vocabulary, output_mode="one_hot")
    return ops.cast(layer(tensor), "float32")
