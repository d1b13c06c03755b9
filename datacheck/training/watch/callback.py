"""The callback that decides when to look, and says each thing once."""

import functools
import math
import os
from collections.abc import Iterable
from importlib.util import find_spec
from typing import Any

import keras
import tensorflow as tf
from rich.console import Console

from datacheck.errors import UsageError
from datacheck.training.hooks.batch import unpack
from datacheck.training.hooks.install import channel_of
from datacheck.training.hooks.tensors import cells
from datacheck.training.watch import probe, symptoms
from datacheck.training.watch.look import Look
from datacheck.training.watch.statistics import LayerStatistics, Surveyor
from datacheck.training.watch.symptoms import Notice, Stretch

# Looks come at the start, then at this step and each doubling of it, up to the longest gap.
SECOND_LOOK = 20
LONGEST_GAP = 2000
# Before this step, a slow start cannot be told from a stuck loss.
PATIENCE = 150


class Watch(keras.callbacks.Callback):  # type: ignore[misc]
    """Says on stderr, once each, when outputs collapse, units die, the loss is stuck, one batch
    keeps arriving, or weights are badly unbalanced. It sees batches through the guard.

    Args:
        statistics: Print each layer's statistics after each epoch.
        tensorboard: A folder for histograms of each layer's output and weights after each epoch.

    Attributes:
        notices: What it has said.
        layer_statistics: The latest statistics, if either option asked for them.
    """

    def __init__(
        self, *, statistics: bool = False, tensorboard: str | os.PathLike[str] | None = None
    ) -> None:
        super().__init__()
        if tensorboard is not None and find_spec("tensorboard") is None:
            raise UsageError("histograms need TensorBoard: pip install tensorboard")
        self.notices: list[Notice] = []
        self.layer_statistics: LayerStatistics | None = None
        self._print_statistics = statistics
        self._tensorboard = tensorboard
        self._watched: Any = None
        self._console = Console(stderr=True, highlight=False)

    def on_train_begin(self, logs: Any = None) -> None:
        channel = channel_of(self.model)
        if channel is None:
            raise UsageError(
                "Watch gets its batches from the guard: fit inside `with guard(model)`"
            )
        self._channel = channel
        if self._watched is not self.model:
            self._start()
        if self._compiled_loss is not self.model._compile_loss:
            self._trace_anew()
        channel.take()

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._epoch += 1
        self._epoch_steps, self._epoch_loss = 0, 0.0
        self._sample = None
        if self._look is not None or self._surveyor is not None:
            self._request()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._count(batch + 1, logs or {})
        for seen in self._channel.take():
            if self._surveyor is not None:
                self._sample = seen
            if self._look is not None and not self._look.done:
                self._look.add(seen, self._epoch)
        if self._look is not None and self._look.done:
            self._judge(self._look)
        if self._look is None and self._step >= self._next_look:
            self._open_look()
        if self._look is not None:
            self._request()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if self._surveyor is not None and self._sample is not None:
            x = unpack(self._sample)[0] if self._can_call else None
            self.layer_statistics = self._surveyor.measure(x, epoch)
            if self._print_statistics:
                self._console.print(f"\nLayers after epoch {epoch + 1}", self.layer_statistics)

    def on_train_end(self, logs: Any = None) -> None:
        self._channel.request(0)
        self._sample = None
        if self._surveyor is not None:
            self._surveyor.close()

    def _start(self) -> None:
        """A later fit of the same model carries on; another model starts afresh."""
        model = self._watched = self.model
        self.notices = []
        self._step = self._epoch = 0
        self._stretches: list[Stretch] = []
        self._loss_sum = 0.0
        self._next_look = SECOND_LOOK
        self._last_look: Look | None = None
        wanted = self._print_statistics or self._tensorboard is not None
        self._surveyor = Surveyor(model, self._tensorboard) if wanted else None
        self._trace_anew()
        self._look: Look | None = self._new_look()

    def _trace_anew(self) -> None:
        self._compiled_loss = self.model._compile_loss
        read = functools.partial(probe.read, self.model)
        self._can_call = probe.can_call(self.model)
        self._probe = tf.function(read, autograph=False, reduce_retracing=True)

    def _new_look(self) -> Look:
        return Look(self._read, compare_losses=symptoms.is_flat(self._stretches))

    def _read(self, batch: Any) -> probe.Reading | None:
        try:
            return self._probe(batch) if self._can_call else None
        except Exception as error:  # a custom step need not pass its batch to call()
            self._can_call = False
            self._say([symptoms.not_watched(self._step, error)])
            return None

    def _request(self) -> None:
        self._channel.request(self.model.steps_per_execution)

    def _count(self, epoch_steps: int, logs: dict[str, Any]) -> None:
        """Keras logs the epoch's running mean, so the steps' own losses are its differences."""
        epoch_steps = min(epoch_steps, self.params.get("steps") or epoch_steps)
        epoch_loss = epoch_steps * float(logs.get("loss", math.nan))
        self._step += epoch_steps - self._epoch_steps
        self._loss_sum += epoch_loss - self._epoch_loss
        self._epoch_steps, self._epoch_loss = epoch_steps, epoch_loss

    def _open_look(self) -> None:
        steps = self._step - (self._stretches[-1].end if self._stretches else 0)
        rate = getattr(self.model.optimizer, "learning_rate", math.nan)
        self._stretches.append(Stretch(self._step, self._loss_sum / steps, float(cells(rate))))
        self._loss_sum = 0.0
        self._next_look = self._step + min(self._step, LONGEST_GAP)
        self._look = self._new_look()

    def _judge(self, look: Look) -> None:
        before, self._last_look, self._look = self._last_look, look, None
        self._say(symptoms.repeated_batch(self._step, look))
        self._say(symptoms.unbalanced_weights(self._step, self.model))
        if before is not None:
            self._say(symptoms.dead_units(self._step, before, look))
            self._say(symptoms.collapsed_outputs(self._step, before, look))
            if self._step >= PATIENCE:
                self._say(symptoms.stuck_loss(self._stretches, before, look))

    def _say(self, notices: Iterable[Notice]) -> None:
        for notice in notices:
            if all(notice.kind != said.kind for said in self.notices):
                self.notices.append(notice)
                # The new line leaves Keras's progress bar whole.
                self._console.print(f"\n{notice}", markup=False, soft_wrap=True)
