import random

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from sklearn.model_selection import train_test_split

RNG = np.random.default_rng(0)
X = RNG.normal(size=(100, 4)).astype("f4")
Y = (X[:, 0] > 0).astype("f4")
ORDER = RNG.permutation(100)
TABLE = pd.DataFrame({"a": X[:, 0], "word": [f"w{i}" for i in range(100)]})
Failed = pytest.fail.Exception


@pytest.mark.parametrize(
    ("function", "data"),
    [
        (RNG.shuffle, X),
        (lambda x: np.split(x[ORDER], [70, 90]), X),
        (lambda x, y: (x[ORDER], y[ORDER]), (X, Y)),
        (lambda data, at=80: ([p[:at] for p in data], [p[at:] for p in data]), (X, Y)),
        (lambda x, y: {"train": (x[:50], y[:50]), "val": (x[50:], y[50:])}, (X, Y)),
        (train_test_split, (X, Y)),
        (lambda x, y: train_test_split(x, y, test_size=0.5), (X, Y)),
        (train_test_split, (TABLE, pd.Series(Y))),
        (lambda table: table.sample(frac=1)[["word", "a"]], TABLE),
        (lambda data: {name: each[ORDER] for name, each in data.items()}, {"x": X, "y": Y}),
        (random.shuffle, list(X)),
        (random.shuffle, list(zip(X, Y, strict=True))),
        (lambda texts: [texts[30:], texts[:30]], TABLE["word"].tolist()),
        (lambda x: x[ORDER], np.ma.masked_greater(X, 1)),
        (lambda data: tf.data.Dataset.from_tensor_slices(data).shuffle(100).batch(8), (X, Y)),
        (lambda x: (x, x[:0]), X),
    ],
)
def test_sound_shuffles_and_splits(datacheck, function, data):
    datacheck.assert_preserves_samples(function, data)


@pytest.mark.parametrize(
    ("function", "data", "message"),
    [
        (random.Random(0).shuffle, X, r"lost (\d+) and doubled \1 of 100 samples\n.*\nA swap"),
        (lambda x: (x[:79], x[80:]), X, r"lost 1 of 100 samples\nSample 79 "),
        (lambda x: (x[:80], x[78:]), X, "doubled 2 of 100"),
        (lambda x, y: (x[ORDER], y), (X, Y), f"unpaired {(Y[ORDER] != Y).sum()} of 100"),
        (lambda x: x / 2, X, "changed 100 of 100"),
        (np.asarray, np.ma.masked_greater(X, 1), f"changed {(X > 1).any(axis=1).sum()} of"),
        (lambda x, y: (x[:90], y), (X, Y), "90 and 100 samples, which are not splits"),
        (lambda x, y: x, (X, Y), "not splits of the 2 features"),
        (lambda x: x, X[:0], "must hold some samples"),
    ],
)
def test_faulty_shuffles_and_splits(datacheck, function, data, message):
    copy = X.copy()

    with pytest.raises(Failed, match=message):
        datacheck.assert_preserves_samples(function, data)

    assert (copy == X).all()


def model_of(*layers, loss="binary_crossentropy", rate=0.01):
    keras.utils.set_random_seed(0)
    model = keras.Sequential(layers)
    model.compile(keras.optimizers.Adam(rate), loss)
    return model


def dense(units, activation=None, **more):
    return keras.layers.Dense(units, activation, **more)


@pytest.mark.parametrize(
    "data",
    [(X[np.argsort(Y)], np.sort(Y)), tf.data.Dataset.from_tensor_slices((X, Y)).batch(8).repeat()],
)
def test_a_sound_model_trains_and_is_left_as_it_was(datacheck, data):
    model = model_of(dense(16, "relu"), keras.layers.BatchNormalization(), dense(1, "sigmoid"))
    model.build((None, 4))
    before = model.get_weights()

    datacheck.assert_trains(model, data)

    assert all(map(np.array_equal, before, model.get_weights()))
    assert model.optimizer.iterations == 0


def test_a_model_that_cannot_learn(datacheck):
    with pytest.raises(Failed, match=r"did not fit one batch: in 30 steps"):
        datacheck.assert_trains(model_of(dense(1, "softmax")), (X, Y), steps=30)


def test_a_model_that_learns_only_its_bias(datacheck):
    blind = dense(4, kernel_initializer="zeros", trainable=False)
    model = model_of(blind, dense(1), loss="mse", rate=1.0)

    with pytest.raises(Failed, match="hardly depends on the inputs"):
        datacheck.assert_trains(model, (X, 10 + Y), steps=60)


def test_the_guard_is_on(datacheck):
    model = model_of(keras.layers.Lambda(keras.ops.log, name="logs"), dense(1, "sigmoid"))

    with pytest.raises(Failed, match=r"step 0: .*logs"):
        datacheck.assert_trains(model, (X, Y))
