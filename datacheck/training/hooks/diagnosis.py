"""Find the first bad tensor of a step, by running it again eagerly and then undoing it.

The graph's readings cannot do this alone: oneDNN's fused ReLU hides a NaN from them, and they do
not see gradients between layers.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from datacheck.training.hooks import advice
from datacheck.training.hooks.advice import Fault
from datacheck.training.hooks.batch import Rules, fields
from datacheck.training.hooks.readings import gradient_size
from datacheck.training.hooks.recording import Call, Recording, owners, updates_last
from datacheck.training.hooks.snapshot import Snapshot
from datacheck.training.hooks.tensors import floats, keep_mask, values


def diagnose(model: Any, batch: Any, rules: Rules) -> Fault | None:
    """What goes wrong first when the model trains on this batch. The model is left as it was."""
    return (
        find_in_batch(model, batch, rules)
        or find_in_weights(model)
        or _find_in_step(model, batch, rules)
    )


def find_in_batch(model: Any, batch: Any, rules: Rules) -> Fault | None:
    for field in fields(model, batch):
        if not rules.allows(field.names) and not _finite([field.tensor]):
            return advice.non_finite_data(field)
        if bounds := rules.range_of(field):
            stored = values(field.tensor)
            outside = (stored < bounds[0]) | (stored > bounds[1])
            if outside.any():
                return advice.out_of_range(field, outside, bounds)
    return None


def find_in_weights(model: Any) -> Fault | None:
    for layer, weight in owners(model):
        if weight.trainable and not _finite([weight.value]):
            return advice.spoilt_weight(layer, weight)
    return None


class _Replay(Recording):
    """A recording that also notes where a gradient first stops being finite."""

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(snapshot)
        self.bad_gradients: list[tuple[tuple[str, ...], Any]] = []

    def _run_layer(self, path: tuple[str, ...], call: Any, args: Any, kwargs: Any) -> Any:
        # A bad gradient at a layer's inputs is its own work. At its outputs, its caller's.
        args, kwargs = self._probe((args, kwargs), path)
        return self._probe(call(*args, **kwargs), path[:-1])

    def _probe(self, structure: Any, blame: tuple[str, ...]) -> Any:
        def note(gradient: Any) -> Any:
            if not _finite([gradient]):
                self.bad_gradients.append((blame, gradient))
            return gradient

        identity = tf.custom_gradient(lambda tensor: (tf.identity(tensor), note))

        def probe(leaf: Any) -> Any:
            if isinstance(leaf, tf.Tensor) and leaf.dtype.is_floating:
                return keep_mask(leaf, identity(leaf))
            return leaf

        return keras.tree.map_structure(probe, structure)


def _find_in_step(model: Any, batch: Any, rules: Rules) -> Fault | None:
    snapshot = Snapshot(model, whole=not updates_last(model, model.train_step))
    snapshot.add(model.metrics_variables)
    replays: list[_Replay] = []

    def run() -> None:
        replay = _Replay(snapshot)
        replays.append(replay)
        replay.run(model.train_step, batch)

    try:
        model.reset_metrics()  # a running mean would bring along the NaN of an earlier step
        with _eagerly():
            model.distribute_strategy.run(run)
        written = list(snapshot.weights())
    finally:
        snapshot.restore()
    fault = _find_forward(replays[0], rules) or _find_backward(model, replays[0])
    for layer, weight, value in written:
        if not fault and not rules.allows([layer.name]) and not _below_infinity([value]):
            fault = advice.spoiling_step(layer, weight, value)
    return fault and advice.with_huge_data(fault, fields(model, batch))


def _find_forward(replay: _Replay, rules: Rules) -> Fault | None:
    for call in replay.calls:
        if call.phase == "loss":
            sound = _finite(call.outputs)
        else:
            sound = rules.allows(call.path) or _below_infinity(call.outputs)
        if not sound:
            return _origin(replay, call) or advice.bad_output(call)
    return None


def _find_backward(model: Any, replay: _Replay) -> Fault | None:
    layers = {id(weight): layer for layer, weight in owners(model)}
    for update in replay.updates:
        if not np.isfinite(update.learning_rate):
            return advice.bad_learning_rate(update.optimizer, float(update.learning_rate))
        bad = [pair for pair in update.gradients if not np.isfinite(gradient_size(pair[0]))]
        if not bad or update.may_overflow:
            continue
        if replay.bad_gradients:
            path, gradient = replay.bad_gradients[0]
            if not path:
                return advice.bad_loss_gradient(gradient)
            call = next(call for call in replay.calls if call.path == path)
            return _origin(replay, call) or advice.bad_gradient(call, gradient)
        gradient, weight = bad[-1]
        layer = layers.get(id(weight), weight)
        calls = [call for call in replay.calls if call.callee is layer]
        origin = _origin(replay, calls[0]) if calls else None
        return origin or advice.bad_weight_gradient(layer, weight, gradient)
    return None


def _origin(replay: _Replay, victim: Call) -> Fault | None:
    """If `victim` was fed a -inf or an allowed NaN, the layer that made it."""
    if _finite(victim.inputs):
        return None
    position = next(index for index, call in enumerate(replay.calls) if call is victim)
    makers = [
        call
        for call in replay.calls[:position]
        if _finite(call.inputs) and not _finite(call.outputs)
    ]
    if not makers:
        return None
    # The latest maker; and since a layer ends after those inside it, the innermost of them.
    inside = [call for call in makers if call.path[: len(makers[-1].path)] == makers[-1].path]
    return advice.bad_output(max(reversed(inside), key=lambda call: len(call.path)), victim)


def _finite(tensors: list[Any]) -> bool:
    return all(np.isfinite(values(tensor)).all() for tensor in floats(tensors))


def _below_infinity(tensors: list[Any]) -> bool:
    return all((values(tensor) < np.inf).all() for tensor in tensors)


@contextmanager
def _eagerly() -> Iterator[None]:
    """Open up the user's own tf.functions too."""
    before = tf.config.functions_run_eagerly()
    tf.config.run_functions_eagerly(True)
    try:
        yield
    finally:
        tf.config.run_functions_eagerly(before)
