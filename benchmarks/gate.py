"""The gate's share of one epoch of a small batch-normalised CNN on simulated 64x64x2 arrays.

python benchmarks/gate.py [SAMPLES]
"""

import sys
from time import perf_counter, process_time

import keras
import numpy as np
from keras import layers

import datacheck


def cnn() -> keras.Model:
    model = keras.Sequential([keras.Input((64, 64, 2))])
    for filters in (16, 32):
        model.add(layers.Conv2D(filters, 3, padding="same"))
        model.add(layers.BatchNormalization())
        model.add(layers.ReLU())
        model.add(layers.MaxPool2D())
    model.add(layers.GlobalAveragePooling2D())
    model.add(layers.Dense(1, "sigmoid"))
    model.compile("adam", "binary_crossentropy")
    return model


def now() -> np.ndarray:
    return np.array([perf_counter(), process_time()])


def gate_seconds(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """From the call until Keras's own `fit` would start."""
    model = cnn()
    model.fit = lambda **_: None
    start = now()
    datacheck.fit(model, x, y, batch_size=64, validation_split=0.2)
    return now() - start


def epoch_seconds(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Of plain `fit`'s second epoch, which has no tracing in it."""
    marks = []
    clock = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: marks.append(now()))
    cnn().fit(x, y, 64, epochs=2, validation_split=0.2, verbose=0, callbacks=[clock])
    return marks[1] - marks[0]


def main(samples: int = 10_000) -> None:
    rng = np.random.default_rng(0)
    x = rng.standard_normal((samples, 64, 64, 2), dtype=np.float32)
    y = rng.integers(0, 2, samples)
    gates = {"first in the process": gate_seconds(x, y), "again": gate_seconds(x, y)}
    epoch = epoch_seconds(x, y)
    print(f"{samples:,} samples; one epoch takes {epoch[0]:.2f} s ({epoch[1]:.2f} s of CPU)")
    for name, gate in gates.items():
        wall, cpu = gate / epoch
        print(f"gate, {name}: {gate[0]:.2f} s, {wall:.1%} of an epoch ({cpu:.1%} of its CPU time)")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
