"""What the guard and the watch add to a training step, beside enable_check_numerics.

    python benchmarks/guard.py [--rounds 11] [--xla] [--models cnn lstm] [--wall]

Each round fits every variant in turn on the same simulated batches. A ratio is the median, over
the rounds, of a variant's time divided by the bare model's in that round. Tracing is left out.
"""

import argparse
import statistics
import time
from contextlib import ExitStack

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from rich.console import Console
from rich.table import Table

from datacheck.training.hooks import guard
from datacheck.training.watch import Watch

BATCH = 64


def cnn():
    blocks = [
        layer
        for filters in (16, 32)
        for layer in (
            layers.Conv2D(filters, 3),
            layers.BatchNormalization(),
            layers.ReLU(),
            layers.MaxPooling2D(),
        )
    ]
    return [*blocks, layers.Flatten(), layers.Dropout(0.2), layers.Dense(1, "sigmoid")]


def lstm():
    return [layers.LSTM(64), layers.Dense(32, "relu"), layers.Dense(1, "sigmoid")]


# The layers, the shape of a sample, and the steps in a round.
MODELS = {"cnn": (cnn, (64, 64, 2), 5), "lstm": (lstm, (6, 800), 100)}


class OwnStep(keras.Sequential):
    """The guard cannot hold back the update of a step that it does not know, so it keeps a copy."""

    def train_step(self, data):
        return super().train_step(data)


class Stopwatch(keras.callbacks.Callback):
    def __init__(self, clock):
        super().__init__()
        self.clock = clock

    def on_epoch_begin(self, epoch, logs=None):
        self.started = self.clock()

    def on_epoch_end(self, epoch, logs=None):
        self.seconds = self.clock() - self.started


def measure(name, rounds, xla, clock):
    """Each variant's seconds for a step, in each round."""
    build, shape, steps = MODELS[name]
    x = np.random.default_rng(0).random((8 * BATCH, *shape), dtype=np.float32)
    y = (x.reshape(len(x), -1)[:, -1:] > 0.5).astype(np.float32)
    batches = tf.data.Dataset.from_tensor_slices((x - 0.5, y)).batch(BATCH).cache().repeat()

    def variant(kind=keras.Sequential, callbacks=()):
        keras.utils.set_random_seed(0)
        model = kind([keras.Input(shape), *build()])
        model.compile("adam", "binary_crossentropy", jit_compile=xla)
        return model, list(callbacks)

    def fit(model, callbacks, steps=steps):
        watch = Stopwatch(clock)
        model.fit(
            batches, steps_per_epoch=steps, shuffle=False, verbose=0, callbacks=[*callbacks, watch]
        )
        return watch.seconds / steps

    guarded = {
        "guard": (variant(), None),
        "guard with ranges": (variant(), {"x": (-1, 1), "y": (0, 1)}),
        "guard and watch": (variant(callbacks=[Watch()]), None),
        "guard on a custom train_step": (variant(OwnStep), None),
    }
    variants = {"bare": variant(), "bare again (the noise)": variant()}
    with ExitStack() as guards:
        for label, (pair, ranges) in guarded.items():
            guards.enter_context(guard(pair[0], ranges=ranges))
            variants[label] = pair
        for pair in variants.values():
            fit(*pair, steps=min(30, steps))
        if not xla:  # which cannot compile it
            variants["enable_check_numerics"] = variant()
            tf.debugging.enable_check_numerics()
            fit(*variants["enable_check_numerics"], steps=3)
            tf.debugging.disable_check_numerics()
        seconds = {label: [] for label in variants}
        order = np.random.default_rng(0)
        for _ in range(rounds):
            for label in order.permutation(list(variants)):
                seconds[label].append(fit(*variants[label]))
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--xla", action="store_true", help="compile with jit_compile=True")
    parser.add_argument("--wall", action="store_true", help="measure wall time, not CPU time")
    options = parser.parse_args()
    clock = time.perf_counter if options.wall else time.process_time

    table = Table("model", "variant", "ms a step", "times bare", box=None)
    for name in options.models:
        seconds = measure(name, options.rounds, options.xla, clock)
        for label, times in seconds.items():
            ratio = statistics.median(np.divide(times, seconds["bare"]))
            table.add_row(name, label, f"{1000 * statistics.median(times):.2f}", f"{ratio:.3f}")
    Console().print(table)


if __name__ == "__main__":
    main()
