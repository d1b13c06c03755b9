"""The gate's share of one epoch of two batch-normalised CNNs on simulated 64x64x2 arrays.

python benchmarks/gate.py [SAMPLES]
"""

import sys
from time import perf_counter, process_time
from types import SimpleNamespace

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


def strided_cnn() -> keras.Model:
    """The convolutions of the lightning example, which are kept small so that it runs quickly."""
    model = keras.Sequential([keras.Input((64, 64, 2))])
    for filters in (8, 16, 16, 16):
        model.add(layers.Conv2D(filters, 3, 2, "same", use_bias=False))
        model.add(layers.BatchNormalization())
        model.add(layers.ReLU())
    for layer in (layers.Flatten(), layers.Dense(16, "relu"), layers.Dense(1, "sigmoid")):
        model.add(layer)
    model.compile("adam", "binary_crossentropy")
    return model


def now() -> np.ndarray:
    return np.array([perf_counter(), process_time()])


def gate_seconds(model: keras.Model, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """From the call until Keras's own `fit` would start: wall, CPU, and the audit's wall."""
    model.fit = lambda **_: SimpleNamespace()
    start = now()
    report = datacheck.fit(model, x, y, batch_size=64, validation_split=0.2).audit
    return np.append(now() - start, report.seconds)


def epoch_seconds(model: keras.Model, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Of plain `fit`'s second epoch, which has no tracing in it."""
    marks = []
    clock = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: marks.append(now()))
    model.fit(x, y, 64, epochs=2, validation_split=0.2, verbose=0, callbacks=[clock])
    return marks[1] - marks[0]


def main(samples: int = 10_000) -> None:
    rng = np.random.default_rng(0)
    x = rng.standard_normal((samples, 64, 64, 2), dtype=np.float32)
    y = (x[:, 24:40, 24:40, 1].mean(axis=(1, 2)) > 0).astype(int)
    print(f"first call in the process: {gate_seconds(cnn(), x, y)[0]:.2f} s")
    for build in (cnn, strided_cnn):
        gate = np.median([gate_seconds(build(), x, y) for _ in range(3)], axis=0)
        epoch = epoch_seconds(build(), x, y)
        wall, cpu = gate[:2] / epoch
        print(
            f"{build.__name__}: {gate[0]:.2f} s beside an epoch of {epoch[0]:.2f} s, "
            f"or {wall:.1%} ({cpu:.1%} of its CPU time); {gate[2]:.2f} s of that is the audit"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
