"""From settings to a compiled model, and from a trained model to the one that is saved."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import keras
import numpy as np
from keras import layers, losses

from datacheck.errors import UsageError
from datacheck.training.evaluation.task import Task
from datacheck.training.models.bodies import BODIES, Tensors
from datacheck.training.models.front import front, joined, standardised
from datacheck.training.models.optimizers import optimizer

if TYPE_CHECKING:
    from datacheck.training.pipeline.features import Feature
    from datacheck.training.pipeline.settings import Settings

_ACTIVATIONS = {"binary": "sigmoid", "classes": "softmax", "regression": None}


def build(
    features: list[Feature],
    task: Task,
    settings: Settings,
    optimizer_name: str,
    function: Callable[..., Any] | None = None,
) -> Any:
    """The same arguments give the same first weights. `function` is the user's own model."""
    keras.backend.clear_session(free_memory=False)  # so that layers are numbered from the start
    keras.utils.set_random_seed(settings.seed)
    inputs, tensors = front(features, settings.input_noise)
    if function is None:
        answer = _head(BODIES[settings.model](tensors, settings), task, settings)
    else:
        answer = _own(function, tensors, task, settings)
    model = keras.Model(inputs if len(inputs) > 1 else next(iter(inputs.values())), answer)
    _require_raw_indices(model)
    if settings.l1 or settings.l2:
        for weight in model.trainable_weights:
            if weight.name.endswith("kernel") and weight.regularizer is None:
                weight.regularizer = keras.regularizers.L1L2(settings.l1, settings.l2)
    model.compile(optimizer(optimizer_name, settings), _loss(task, settings.logits))
    return model


def finished(model: Any, task: Task, settings: Settings) -> Any:
    """The same layers with no optimizer, answering in probabilities or in the label's own units."""
    [answer] = model.outputs
    if task.kind == "regression":
        mean, deviation = (each.reshape(task.shape) for each in (task.mean, task.deviation))
        answer = standardised(answer, mean, deviation, invert=True)
    elif settings.logits:
        answer = layers.Activation(_ACTIVATIONS[task.kind])(answer)
    return keras.Model(model.input, answer)


def _head(x: Any, task: Task, settings: Settings) -> Any:
    activation, start = _ACTIVATIONS[task.kind], settings.initialiser
    layer = layers.Dense(task.width, activation, kernel_initializer=start, name="answer")
    x = layer(x)
    # Starting from the baseline's answer saves the epochs that it takes to learn what is rare.
    if task.kind != "regression":
        chance = np.clip(task.leaning(task.mean), 1e-4, 1 - 1e-4)
        layer.bias.assign(np.log(chance / (1 - chance) if task.kind == "binary" else chance))
    return layers.Reshape(task.shape)(x) if len(task.shape) > 1 else x


def _own(function: Callable[..., Any], tensors: Tensors, task: Task, settings: Settings) -> Any:
    """The function takes as many of (inputs, outputs, settings) as it has required parameters."""
    parameters = inspect.signature(function).parameters.values()
    wanted = sum(
        each.default is each.empty and each.kind < each.VAR_POSITIONAL for each in parameters
    )
    try:
        answer = function(*(dict(tensors), task.width, settings)[:wanted])
        if isinstance(answer, keras.Model):
            if answer.compiled:
                raise UsageError("leave the model uncompiled: [train] sets its loss and optimizer")
            found = list(tensors.values())
            answer = answer(found[0] if len(found) == 1 else joined(found))
    except Exception as error:
        problem = " ".join(str(error).split())
        raise UsageError(f"{settings.model} raised {type(error).__name__}: {problem}") from error
    if not isinstance(answer, keras.KerasTensor):
        raise UsageError(
            f"{settings.model} must return a Keras tensor or model, not {type(answer).__name__}"
        )
    return answer


def _require_raw_indices(model: Any) -> None:
    for layer in model.layers:
        first = layer
        while isinstance(first, keras.Sequential):
            first = first.layers[0]
        if isinstance(first, layers.Embedding):
            given = (tensor for node in layer._inbound_nodes for tensor in node.input_tensors)
            if any(isinstance(each._keras_history[0], layers.Normalization) for each in given):
                raise UsageError(
                    f"the Embedding {first.name!r} would get normalised values as its indices: "
                    'set normalise = "none" in [train]'
                )


def _loss(task: Task, from_logits: bool) -> Any:
    if task.kind == "regression":
        return losses.MeanSquaredError()
    if task.kind == "classes":
        return losses.SparseCategoricalCrossentropy(from_logits)
    # With no axis to average over, each output of each sample can have a weight of its own.
    return losses.BinaryCrossentropy(from_logits, axis=())
