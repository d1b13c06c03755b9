"""Put the guard on a model, turn what it stops into an error, and take it off again."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import keras
import tensorflow as tf

from datacheck.errors import NumericsError, UsageError
from datacheck.training.hooks import advice, saved
from datacheck.training.hooks.advice import Fault
from datacheck.training.hooks.batch import Ranges, Rules
from datacheck.training.hooks.diagnosis import diagnose, find_in_weights
from datacheck.training.hooks.step import Channel, Failure, GuardedStep

_channels: dict[int, Channel] = {}


@contextmanager
def guard(
    model: Any,
    *,
    ranges: Ranges | None = None,
    allow: str | Iterable[str] = (),
    save_to: str | os.PathLike[str] | None = "bad-batches",
) -> Iterator[None]:
    """Stop `model.fit` and `model.train_on_batch` at the first bad step, before its update.

    Args:
        model: Any Keras model on TensorFlow. It need not be built or compiled yet.
        ranges: Inclusive (low, high) for an input or a label by name, or for all of "x", "y" or
            "sample_weight". None leaves an end open.
        allow: Names of inputs, labels and layers that may hold NaN or infinity.
        save_to: The folder for the bad batch, made when needed. None saves nothing.

    Raises:
        NumericsError: An input, a label, a layer's output, the loss or a gradient was bad.
    """
    _require_supported(model)
    if id(model) in _channels:
        raise UsageError(f"model {model.name!r} is already guarded")
    rules = Rules(ranges, allow)
    folder = None if save_to is None else Path(save_to).absolute()
    channel = Channel()
    make_plain = model.make_train_function

    # Keras calls this before it trains, so the guard outlasts a compile.
    def make_guarded(force: bool = False) -> Any:
        if force or model.train_function is None:
            step = GuardedStep(model, rules, channel)
            with patch.object(model, "train_step", step.run), _without_xla(model):
                make_plain(force=True)
            train = model.train_function
            model.train_function = lambda iterator: run(train, step, iterator)
        return model.train_function

    def run(train: Any, step: GuardedStep, iterator: Any) -> Any:
        try:
            logs = train(iterator)
        except tf.errors.InvalidArgumentError:
            failure, channel.failure = channel.failure, None
            if failure is None:
                raise
            raise _explain(model, failure, rules, folder) from None
        if not step.traced:
            raise UsageError("the guard needs a make_train_function that runs train_step")
        return logs

    _channels[id(model)] = channel
    model.train_function = None  # Keras would reuse an unguarded trace
    try:
        with patch.object(model, "make_train_function", make_guarded):
            yield
    finally:
        model.train_function = None
        del _channels[id(model)]
    # What an optimizer makes of sound gradients shows in the next step, and the last has no next.
    if (steps := int(channel.steps)) and (fault := find_in_weights(model)):
        raise _error(fault, steps)


def replay(
    model: Any,
    path: str | os.PathLike[str],
    *,
    ranges: Ranges | None = None,
    allow: str | Iterable[str] = (),
) -> None:
    """Run one step on a saved batch, eagerly, and undo it. Raises NumericsError if it is bad."""
    _require_supported(model)
    if not model.compiled:
        raise UsageError("compile the model before replaying a batch")
    step, batch = saved.read(path)
    if fault := diagnose(model, batch, Rules(ranges, allow)):
        raise _error(fault, step, path=os.fspath(path))


def channel_of(model: Any) -> Channel | None:
    """The way to a guarded model's batches."""
    return _channels.get(id(model))


def _require_supported(model: Any) -> None:
    if keras.backend.backend() != "tensorflow":
        raise UsageError(f"the guard needs Keras on TensorFlow, not {keras.backend.backend()}")
    if not isinstance(model, keras.Model):
        raise UsageError(f"the guard needs a Keras 3 model, not {type(model).__name__}")
    strategy = model.distribute_strategy
    spans_machines = (
        tf.distribute.MultiWorkerMirroredStrategy,
        tf.distribute.ParameterServerStrategy,
        tf.distribute.TPUStrategy,
    )
    if isinstance(strategy, spans_machines):
        raise UsageError(f"the guard works on one machine, not under {type(strategy).__name__}")


@contextmanager
def _without_xla(model: Any) -> Iterator[None]:
    """The guarded step compiles its own inner part, and leaves the assertions outside."""
    before, model._jit_compile = model._jit_compile, False
    try:
        yield
    finally:
        model._jit_compile = before


def _explain(model: Any, failure: Failure, rules: Rules, folder: Path | None) -> NumericsError:
    """Nothing that goes wrong in here may hide the failure itself."""
    notes, path, fault = ["This step's update was not applied."], None, None
    if folder is not None:
        try:
            path = str(saved.save_batch(folder, failure.step, failure.batch))
            notes.append(f"Its batch is in {path}")
        except OSError as error:
            notes.append(f"Its batch could not be saved: {error}")
    try:
        fault = diagnose(model, failure.batch, rules)
    except Exception as error:  # the user's step may work only in a graph
        notes.append(f"The replay failed: {error!r}")
    return _error(fault or advice.not_reproduced(*failure.place), failure.step, notes, path)


def _error(
    fault: Fault, step: int, notes: Iterable[str] = (), path: str | None = None
) -> NumericsError:
    lines = [f"step {step}: {fault.seen}", f"why: {fault.cause}", f"fix: {fault.fix}", *notes]
    return NumericsError(
        "\n  ".join(lines),
        layer=fault.name,
        step=step,
        phase=fault.phase,
        rows=fault.rows,
        path=path,
    )
