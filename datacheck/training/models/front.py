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


def _filled(tensor: Any, feature: Numbers) -> Any:
    if not feature.has_gaps:
        return tensor
    return ops.where(ops.isnan(tensor), feature.mean.astype(np.float32), tensor)


def _normalised(tensor: Any, features: list[Numbers], noise: float) -> Any:
    centre = np.concatenate([each.centre for each in features])
    variance = np.concatenate([each.spread for each in features]) ** 2
    if len(centre) > 1:
        tensor = layers.Normalization(mean=centre.tolist(), variance=variance.tolist())(tensor)
    else:
        tensor = layers.Normalization(None, mean=centre.item(), variance=variance.item())(tensor)
    if (kept := features[0].kept) is not None:
        tensor = ops.take(tensor, kept, axis=-1)
    return layers.GaussianNoise(noise)(tensor) if noise else tensor


def _encoded(tensor: Any, feature: Words) -> Any:
    if feature.is_prose:
        layer = layers.TextVectorization(vocabulary=feature.vocabulary, output_mode="multi_hot")
    else:
        layer = layers.StringLookup(vocabulary=feature.vocabulary, output_mode="one_hot")
    return ops.cast(layer(tensor), "float32")
