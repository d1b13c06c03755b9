"""A forward pass on the side, which changes nothing in the model."""

from collections.abc import Callable
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from datacheck.training.hooks.batch import unpack
from datacheck.training.hooks.intercept import intercept
from datacheck.training.hooks.recording import is_stock
from datacheck.training.hooks.tensors import cells, current_graph, floats, keep_mask


class Output(NamedTuple):
    spread: Any  # the most that any value differs between rows
    means: Any  # of each unit


class Reading(NamedTuple):
    """What one batch shows of a model."""

    outputs: list[Output]
    peaks: dict[str, Any]  # for each ReLU layer, each unit's greatest output
    losses: list[Any]  # the loss, and that of always giving the mean output; or nothing


def can_call(model: Any) -> bool:
    """A model with its own train_step, such as a GAN, may have no forward pass."""
    return type(model).call is not keras.Model.call


def forward(model: Any, x: Any) -> tuple[Any, list[tuple[Any, Any]]]:
    """The model's outputs, and each layer with its output. To be called in a tf.function.

    There, random operations have a stream of their own. Dropout is off, since it would make a
    constant look varied. Batch normalisation uses the batch, since its averages start far off.
    """
    graph = current_graph()
    seen: list[tuple[Any, Any]] = []
    stack: list[Any] = []

    def listen(layer: Any, call: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if isinstance(layer, keras.layers.BatchNormalization):
            args, kwargs = args[:1], {**kwargs, "training": True}
        hidden = current_graph() is not graph or (stack and is_stock(stack[-1]))
        stack.append(layer)
        outputs = call(*args, **kwargs)
        stack.pop()
        if not hidden and isinstance(layer, keras.Layer) and not isinstance(layer, keras.Model):
            seen.extend((layer, output) for output in _dense(outputs)[:1])
        return outputs

    with keras.StatelessScope(), intercept(layer=listen):
        return model(x, training=False), seen


def read(model: Any, batch: Any) -> Reading:
    x, y, sample_weight = unpack(batch)
    outputs, layers = forward(model, x)
    dense = _dense(outputs)
    summaries = [
        Output(
            tf.reduce_max(tf.reduce_max(output, axis=0) - tf.reduce_min(output, axis=0)),
            _per_unit(tf.reduce_mean, output),
        )
        for output in map(cells, dense)
    ]
    peaks: dict[str, Any] = {}
    for layer, output in layers:
        if is_relu(layer) and layer.name not in peaks:
            peaks[layer.name] = unit_peaks(layer, output)
    losses = []
    # Keras builds the compiled loss when a step uses it. If none has, it may not fit these labels.
    loss = model._compile_loss
    if y is not None and loss is not None and loss.built and len(dense) == len(floats(outputs)):
        with keras.StatelessScope():
            constant = keras.tree.map_structure(_mean_output, outputs)
            losses = [loss(y, outputs, sample_weight), loss(y, constant, sample_weight)]
    return Reading(summaries, peaks, losses)


def is_relu(layer: Any) -> bool:
    if isinstance(layer, keras.layers.ReLU):
        return bool(layer.negative_slope == 0)
    relus = (keras.activations.relu, keras.activations.relu6, tf.nn.relu)
    return is_stock(layer) and getattr(layer, "activation", None) in relus


def unit_peaks(layer: Any, output: Any) -> Any:
    layout = getattr(layer, "data_format", keras.config.image_data_format())
    if layout == "channels_first" and output.shape.rank > 2:
        output = keras.ops.moveaxis(output, 1, -1)
    return _per_unit(tf.reduce_max, output)


def _per_unit(reduce: Callable[..., Any], tensor: Any) -> Any:
    return reduce(cells(tensor), axis=list(range(max(tensor.shape.rank - 1, 1))))


def _mean_output(output: Any) -> Any:
    if not _dense(output):
        return output
    mean = tf.cast(_per_unit(tf.reduce_mean, output), output.dtype)
    return keep_mask(output, tf.zeros_like(output) + mean)


def _dense(structure: Any) -> list[Any]:
    return [each for each in floats(structure) if isinstance(each, tf.Tensor) and each.shape.rank]
