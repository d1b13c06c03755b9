"""Reduce each tensor that a step made to one number, which must be below infinity.

NaN and +inf fail that test. -inf passes, since masks make it on purpose; where it does harm, a
later layer, the loss or a gradient shows it.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from datacheck.training.hooks.batch import Rules
from datacheck.training.hooks.recording import Recording, Update, owners
from datacheck.training.hooks.snapshot import Snapshot
from datacheck.training.hooks.tensors import cells, total

# These only select or move values, so checked inputs give sound outputs without another pass.
PASS_THROUGH = (
    keras.layers.Concatenate,
    keras.layers.Flatten,
    keras.layers.Identity,
    keras.layers.MaxPooling1D,
    keras.layers.MaxPooling2D,
    keras.layers.MaxPooling3D,
    keras.layers.Permute,
    keras.layers.ReLU,
    keras.layers.Reshape,
)


class Reading(NamedTuple):
    phase: str
    name: str
    value: Any


def readings(
    model: Any, recordings: Sequence[Recording], snapshot: Snapshot, rules: Rules
) -> Iterator[Reading]:
    for recording in recordings:
        yield from _calls(recording, rules)
    names = {id(weight): layer.name for layer, weight in owners(model)}
    for replicas in zip(*(recording.updates for recording in recordings), strict=True):
        yield from _update(replicas, names)
    for layer, _, value in snapshot.weights():
        if not rules.allows([layer.name]):
            yield Reading("weights", layer.name, total(value))


def _calls(recording: Recording, rules: Rules) -> Iterator[Reading]:
    # Batch normalisation keeps every bad value that it is given, so one pass serves both tensors.
    covered = {
        id(tensor)
        for call in recording.calls
        if type(call.callee) is keras.layers.BatchNormalization and not rules.allows(call.path)
        for tensor in call.inputs
    }
    for call in recording.calls:
        exempt = rules.allows(call.path) or (
            _passes_through(call.callee) and covered.issuperset(map(id, call.inputs))
        )
        for tensor in call.outputs:
            if call.phase == "loss":
                yield Reading("loss", call.path[-1], tf.abs(total(tensor)))
            elif not exempt and id(tensor) not in covered:
                checked = tensor if rules.allow else _end_of_sum(tensor)
                covered.add(id(checked))
                yield Reading("forward", call.path[-1], total(checked))
            covered.add(id(tensor))


def _end_of_sum(tensor: Any) -> Any:
    """The last link, if this tensor is inside a chain of additions, as in a residual block.

    TensorFlow adds such a chain in one go unless a link is read, and that rounds differently.
    A bad value lasts to the end of the chain. So might an allowed one from another term.
    """
    while tf.is_symbolic_tensor(tensor) and tensor.op.type == "AddV2":
        sums = [op for op in tensor.consumers() if op.type == "AddV2"]
        if len(sums) != 1:
            break
        tensor = sums[0].outputs[0]
    return tensor


def _passes_through(layer: Any) -> bool:
    if type(layer) is keras.layers.Activation:
        return layer.activation is keras.activations.relu
    return type(layer) in PASS_THROUGH


def _update(replicas: Sequence[Update], names: dict[int, str]) -> Iterator[Reading]:
    first = replicas[0]
    sizes = [[gradient_size(gradient) for gradient, _ in each.gradients] for each in replicas]
    if first.may_overflow is not None:
        # Keras skips the update on the first replica's word alone.
        skipped = first.may_overflow & ~tf.math.is_finite(tf.reduce_sum(sizes[0]))
        sizes = [[tf.where(skipped, 0.0, size) for size in each] for each in sizes]
    for update, each in zip(replicas, sizes, strict=True):
        for (_, variable), size in reversed(list(zip(update.gradients, each, strict=True))):
            yield Reading("backward", names.get(id(variable), variable.name), size)
    yield Reading("weights", first.optimizer.name, tf.abs(first.learning_rate))


def gradient_size(gradient: Any) -> Any:
    """Squared, as Adam and clipping square it: an overflow there would stall training for good."""
    return tf.cast(tf.nn.l2_loss(cells(gradient)), tf.float32)
