"""What the guard and the watch add to a training step, beside enable_check_numerics.

    python -m benchmarks.guard [--seconds 20] [--xla] [--models cnn lstm dense]

Each round gives every variant one step, in random order, so that all meet the same state of the
machine. A ratio is the median, over the rounds, of a variant's time divided by the bare model's,
with a 95% interval. Only the compiled step and the watch are timed, not the rest of Keras's loop.
"""

import argparse
import itertools
import time
from contextlib import ExitStack

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from rich.console import Console
from rich.table import Table

from benchmarks.gate import now
from datacheck.training.hooks import guard
from datacheck.training.watch import Watch

BATCH = 64
LABELS = {"y": (0, 1)}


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


def dense():
    return [layers.Dense(64, "relu"), layers.Dense(64, "relu"), layers.Dense(1, "sigmoid")]


# The layers, the shape of a simulated sample, and the steps to warm up: TensorFlow takes some 100
# to learn which operations are too small to hand to another thread, which matters in a short step.
MODELS = {"cnn": (cnn, (64, 64, 2), 2), "lstm": (lstm, (6, 800), 100), "dense": (dense, (30,), 100)}


class OwnStep(keras.Sequential):
    """The guard does not know what this step does after its update."""

    def train_step(self, data):
        return super().train_step(data)


def steps_of(name, xla, guards):
    """For each variant, a traced function that takes one training step."""
    build, shape, warm_up = MODELS[name]
    x = np.random.default_rng(0).random((8, BATCH, *shape), dtype=np.float32)
    y = (x.reshape(8, BATCH, -1)[..., -1:] > 0.5).astype(np.float32)
    batches = tf.data.Dataset.from_tensor_slices((x - 0.5, y)).repeat()

    def variant(ranges=None, kind=keras.Sequential, watch=None):
        keras.utils.set_random_seed(0)
        model = kind([keras.Input(shape), *build()])
        model.compile("adam", "binary_crossentropy", jit_compile=xla)
        if ranges is not None:
            guards.enter_context(guard(model, ranges=ranges))
        callbacks = [watch] if watch else []
        model.fit(batches, steps_per_epoch=warm_up, shuffle=False, verbose=0, callbacks=callbacks)
        iterator, numbers = iter(batches), itertools.count(warm_up)

        def step():
            logs = model.train_function(iterator)
            logs = {key: float(value) for key, value in logs.items()}
            if watch:
                watch.on_train_batch_end(next(numbers), logs)

        return step

    steps = {
        "bare": variant(),
        "bare again (the noise)": variant(),
        "guard": variant({}),
        "as in datacheck.fit": variant(LABELS, watch=Watch()),
        "with input ranges": variant({"x": (-1, 1), **LABELS}),
        "on a custom train_step": variant({}, OwnStep),
    }
    if not xla:  # which cannot compile it
        tf.debugging.enable_check_numerics()
        steps["enable_check_numerics"] = variant()
        tf.debugging.disable_check_numerics()
    return steps


def measure(steps, seconds):
    """Each variant's wall and CPU seconds, in each round."""
    times = {label: [] for label in steps}
    order, end = np.random.default_rng(0), time.monotonic() + seconds
    while time.monotonic() < end:
        for label in order.permutation(list(steps)):
            start = now()
            steps[label]()
            times[label].append(now() - start)
    return {label: np.array(own) for label, own in times.items()}


def median_with_interval(values):
    medians = np.median(np.random.default_rng(0).choice(values, (1000, len(values))), axis=1)
    low, high = np.percentile(medians, (2.5, 97.5))
    return f"{np.median(values):.3f} ({low:.2f}-{high:.2f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=20, help="to measure each model for")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--xla", action="store_true", help="compile with jit_compile=True")
    options = parser.parse_args()

    for name in options.models:
        with ExitStack() as guards:
            steps = steps_of(name, options.xla, guards)
            times = measure(steps, options.seconds)
        title = f"{name}, {len(times['bare'])} rounds"
        table = Table(title, "wall ms", "wall, times bare", "CPU, times bare", box=None)
        for label, own in times.items():
            ratios = map(median_with_interval, (own / times["bare"]).T)
            table.add_row(label, f"{1000 * np.median(own[:, 0]):.2f}", *ratios)
        Console().print(table)


if __name__ == "__main__":
    main()
