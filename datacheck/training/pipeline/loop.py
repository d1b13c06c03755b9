"""Train one model under the guard, with a checkpoint after each epoch."""

from __future__ import annotations

import itertools
import math
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from datacheck.errors import NumericsError, UsageError
from datacheck.training.hooks import guard
from datacheck.training.pipeline.checkpoint import Checkpoint
from datacheck.training.pipeline.display import Display
from datacheck.training.pipeline.feed import Feed
from datacheck.training.pipeline.settings import Settings
from datacheck.training.pipeline.stream import Rows
from datacheck.training.watch import Watch


def fit(
    model: Any,
    feed: Feed,
    settings: Settings,
    checkpoint: Checkpoint,
    save: Callable[[], None],
    folder: Path,
    display: Display,
) -> list[str]:
    """Carry on from the checkpoint, and end on its best weights. Returns what the watch said."""
    model.optimizer.build(model.trainable_variables)
    if checkpoint.history:
        _restore(_state(model), checkpoint.latest)
    board = folder / "tensorboard" / model.optimizer.name.lower() if settings.tensorboard else None
    watch = Watch(statistics=settings.layer_statistics, tensorboard=board)
    if not checkpoint.is_done(settings.epochs, settings.patience):
        first, failures = len(checkpoint.history), list[Exception]()

        def epochs() -> Iterator[Rows]:
            return itertools.chain.from_iterable(map(feed.epoch, range(first, settings.epochs)))

        gapped = [each.key for each in feed.features if each.kind == "numbers" and each.has_gaps]
        try:
            with (
                guard(model, ranges=feed.ranges, allow=gapped, save_to=folder / "bad-batches"),
                display.progress(feed.steps("train")) as advance,
            ):
                model.fit(
                    _dataset(feed, epochs, failures),
                    steps_per_epoch=feed.steps("train"),
                    validation_data=_dataset(feed, lambda: feed.in_order("val"), failures),
                    validation_steps=feed.steps("val"),
                    initial_epoch=first,
                    epochs=settings.epochs,
                    callbacks=[watch, _Keeper(checkpoint, save, settings, display, advance)],
                    shuffle=False,
                    verbose=0,
                )
        except tf.errors.OpError:
            if failures:
                raise failures[0] from None
            raise
    model.set_weights(checkpoint.best)
    return [str(notice) for notice in watch.notices]


def _dataset(feed: Feed, batches: Callable[[], Iterator[Rows]], failures: list[Exception]) -> Any:
    def generate() -> Iterator[Any]:
        try:
            yield from map(feed.for_keras, batches())
        except Exception as error:  # TensorFlow would keep only its text.
            failures.append(error)
            raise

    def specification(array: Any) -> Any:
        dtype = tf.string if array.dtype == object else array.dtype
        return tf.TensorSpec((None, *array.shape[1:]), dtype)

    signature = tf.nest.map_structure(specification, feed.for_keras(next(feed.in_order("val"))))
    return tf.data.Dataset.from_generator(generate, output_signature=signature).prefetch(2)


def _state(model: Any) -> list[Any]:
    return [*model.variables, *model.optimizer.variables]


def _restore(variables: list[Any], values: list[Any]) -> None:
    if [tuple(each.shape) for each in variables] != [each.shape for each in values]:
        raise UsageError("the model's layers have changed, so its checkpoint does not fit")
    for variable, value in zip(variables, values, strict=True):
        variable.assign(value)


class _Keeper(keras.callbacks.Callback):  # type: ignore[misc]
    """Keeps the history, the best weights and the checkpoint, and stops early."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        save: Callable[[], None],
        settings: Settings,
        display: Display,
        advance: Callable[[int], None],
    ) -> None:
        super().__init__()
        self._checkpoint, self._save, self._settings = checkpoint, save, settings
        self._display, self._advance = display, advance

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._began = time.perf_counter()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._advance(batch + 1)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        checkpoint, settings = self._checkpoint, self._settings
        if not math.isfinite(logs["val_loss"]):
            raise NumericsError(
                f"epoch {epoch + 1}: the validation loss is {logs['val_loss']}\n"
                "  why: The validation split holds a bad value, or the weights have blown up.",
                layer="val_loss",
                step=int(self.model.optimizer.iterations),
                phase="loss",
            )
        row = {"epoch": epoch + 1, "loss": float(logs["loss"]), "val_loss": float(logs["val_loss"])}
        row["seconds"] = round(time.perf_counter() - self._began, 3)
        checkpoint.history.append(row)
        checkpoint.latest = [variable.numpy() for variable in _state(self.model)]
        if checkpoint.best_epoch is row:
            checkpoint.best = self.model.get_weights()
        self._save()
        self._display.epoch(row, checkpoint.best_epoch is row)
        self.model.stop_training = checkpoint.is_done(settings.epochs, settings.patience)
