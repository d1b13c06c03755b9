"""A seeded run through the gate gives the very weights that plain `fit` gives."""

import random

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

import datacheck

rng = np.random.default_rng(0)
X = rng.normal(size=(96, 4))
Y = rng.integers(0, 2, 96)

pytestmark = pytest.mark.filterwarnings("ignore:`shuffle=True` was passed")


def regularised(*first):
    return keras.Sequential(
        [*first, layers.Dense(6), layers.BatchNormalization(), layers.Dropout(0.3), layers.Dense(1)]
    )


def built():
    return regularised(keras.Input((4,)))


class Late(keras.Model):
    """Makes its layers when first called, and ends in a way that has to be run to be judged."""

    def build(self, shape):
        self.inner = regularised()

    def call(self, x, training=False):
        noise = keras.random.normal(keras.ops.shape(x)) * tf.random.normal(tf.shape(x))
        logits = self.inner(x + noise, training=training)
        return logits * tf.abs(logits)


class Eager(Late):
    def call(self, x, training=False):
        return self.inner(x * float(np.abs(x.numpy()).max()), training=training)


def arrays():
    return {"x": X, "y": Y, "validation_split": 0.25, "class_weight": {0: 1.0, 1: 2.0}}


def augmented():
    data = tf.data.Dataset.from_tensor_slices((X + np.random.rand(), Y))  # noqa: NPY002
    return (
        data.shuffle(96).batch(16).map(lambda x, y: (x + tf.random.normal((4,), dtype=x.dtype), y))
    )


def drawn():
    for _ in range(12):
        yield np.random.randn(16, 4), np.random.randint(0, 2, 16)  # noqa: NPY002


def trained(fit, build, arguments, strategy=None, **compiling):
    keras.utils.set_random_seed(7)
    with (strategy or tf.distribute.get_strategy()).scope():
        model = build()
        model.compile("sgd", keras.losses.BinaryCrossentropy(from_logits=True), **compiling)
    history = fit(model, epochs=2, verbose=0, **arguments())
    return model.get_weights(), history.history, random.random(), np.random.rand()  # noqa: NPY002


def plain(model, x, **arguments):
    return model.fit(x() if callable(x) else x, **arguments)


@pytest.mark.parametrize(
    ("build", "arguments"),
    [
        (built, arrays),
        (Late, arrays),
        (Late, lambda: {"x": augmented}),
        (regularised, lambda: {"x": drawn, "steps_per_epoch": 6}),
        (built, lambda: {"x": drawn(), "steps_per_epoch": 6}),
    ],
    ids=["built", "late layers", "function", "generator function", "one-shot"],
)
def test_the_weights_are_those_of_plain_fit(build, arguments):
    gated, expected = (trained(fit, build, arguments) for fit in (datacheck.fit, plain))
    np.testing.assert_equal(gated, expected)


def test_a_model_that_only_runs_eagerly():
    runs = [trained(fit, Eager, arrays, run_eagerly=True) for fit in (datacheck.fit, plain)]
    np.testing.assert_equal(*runs)
