"""The guard under each way that Keras can run a step."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from datacheck.errors import NumericsError
from datacheck.training.hooks import guard, load_batch

MODES = {
    "graph": {},
    "eager": {"run_eagerly": True},
    "xla": {"jit_compile": True},
    "several-steps": {"steps_per_execution": 4},
    "xla-several-steps": {"jit_compile": True, "steps_per_execution": 4},
    "float16": {},
}
BATCH = 8


def build(mode, strategy):
    """Its root is NaN for a negative first feature, after the statistics have been updated."""
    keras.utils.set_random_seed(1)
    if mode == "float16":
        keras.mixed_precision.set_global_policy("mixed_float16")
    with strategy.scope():
        x = keras.Input((4,))
        hidden = layers.Dropout(0.3)(layers.BatchNormalization()(layers.Dense(6)(x)))
        root = layers.Lambda(lambda x: keras.ops.sqrt(x[:, :1]), name="root")(x)
        hidden = layers.Dense(5, activation="relu")(layers.Concatenate()([hidden, root]))
        model = keras.Model(x, layers.Dense(1, dtype="float32")(hidden))
        model.compile(keras.optimizers.AdamW(0.01), "mse", **MODES[mode])
    return model


def data(steps):
    rng = np.random.default_rng(0)
    x = rng.uniform(0.1, 1, (8 * BATCH, 4)).astype("float32")[: steps * BATCH]
    return x, x.sum(axis=1, keepdims=True)


def fit(model, x, y):
    return model.fit(x, y, batch_size=BATCH, shuffle=False, verbose=0).history


def state(model):
    """Every weight, statistic, seed and optimizer slot, on every replica."""
    local = model.distribute_strategy.experimental_local_results
    variables = model.variables + model.optimizer.variables
    return np.concatenate([np.ravel(copy) for each in variables for copy in local(each.value)])


def assert_alike(model, bare):
    """To the bit, except that XLA may fuse and so round a checked step differently."""
    np.testing.assert_allclose(state(model), state(bare), rtol=1e-5 if model.jit_compile else 0)


@pytest.mark.parametrize("mode", MODES)
def test_healthy_steps_match_a_bare_run_and_bad_steps_change_nothing(mode):
    assert_guarded(mode, tf.distribute.get_strategy())


def assert_guarded(mode, strategy):
    bare, model = build(mode, strategy), build(mode, strategy)
    x, y = data(8)
    fit(bare, x[: 5 * BATCH], y[: 5 * BATCH])
    x[5 * BATCH + 6, 0] = -1

    with guard(model):
        with pytest.raises(NumericsError) as caught:
            fit(model, x, y)
        error = caught.value
        assert (error.step, error.phase, error.layer, error.rows) == (5, "forward", "root", (6,))
        assert_alike(model, bare)
        before = state(model)
        np.testing.assert_array_equal(load_batch(error.path)[0], x[5 * BATCH : 6 * BATCH])

        with pytest.raises(NumericsError, match="step 5"):
            fit(model, -x, y)
        x[[1, 7], 2] = np.nan
        with pytest.raises(NumericsError) as caught:
            fit(model, x, y)
        error = caught.value
        assert (error.step, error.phase, error.layer, error.rows) == (5, "input", "x", (1, 7))
        np.testing.assert_array_equal(state(model), before)

        assert fit(model, *data(8))["loss"] == pytest.approx(fit(bare, *data(8))["loss"])
        assert_alike(model, bare)


def steep_model(**options):
    """Finite all the way forward, but the root of 0 has an infinite slope."""
    model = keras.Sequential(
        [
            keras.Input((4,)),
            layers.Dense(3, use_bias=False),
            layers.Lambda(lambda x: keras.ops.sqrt(x * x), name="length"),
            layers.Dense(1, dtype="float32"),
        ]
    )
    model.compile("adam", "mse", **options)
    return model


@pytest.mark.parametrize("xla", [False, True])
def test_a_gradient_is_traced_to_a_layer_without_weights(xla):
    model = steep_model(jit_compile=xla)
    x, y = data(3)
    x[2 * BATCH + 3] = 0

    with pytest.raises(NumericsError) as caught, guard(model):
        fit(model, x, y)

    error = caught.value
    assert (error.step, error.phase, error.layer, error.rows) == (2, "backward", "length", (3,))
    assert int(model.optimizer.iterations) == 2


def test_loss_scale_overflow_passes_but_a_lasting_nan_gradient_does_not():
    keras.mixed_precision.set_global_policy("mixed_float16")
    model = steep_model()
    x, y = data(8)

    with guard(model):
        fit(model, x, 2 * y)
        assert 0 < int(model.optimizer.iterations) < 8, "some steps should have overflowed"

        before = model.get_weights()
        x[::BATCH] = 0
        with pytest.raises(NumericsError) as caught:
            model.fit(x, y, batch_size=BATCH, epochs=4, shuffle=False, verbose=0)

    assert (caught.value.phase, caught.value.layer) == ("backward", "length")
    np.testing.assert_equal(model.get_weights(), before)


def test_float16_overflow_in_a_layer_is_caught_at_once():
    keras.mixed_precision.set_global_policy("mixed_float16")
    model = keras.Sequential([layers.Dense(2, kernel_initializer="ones", name="wide")])
    model.compile("sgd", "mse")

    with pytest.raises(NumericsError, match="float16 overflows") as caught, guard(model):
        model.train_on_batch(np.full((2, 4), 30_000.0), np.zeros((2, 2)))

    assert (caught.value.step, caught.value.layer) == (0, "wide")


@pytest.mark.parametrize("swallower", ["relu", "frozen-relu", "max-pool"])
def test_a_nan_that_a_later_layer_swallows_is_still_caught(swallower):
    """oneDNN's fused ReLU and max pooling both give finite outputs, and so a finite loss."""
    hide = layers.Conv2D(2, 2, activation="relu", trainable=swallower == "relu")
    if swallower == "max-pool":
        hide = layers.MaxPooling2D()
    log = layers.Lambda(keras.ops.log, name="log")
    model = keras.Sequential([keras.Input((2, 2, 1)), log, hide, layers.Flatten(), layers.Dense(1)])
    model.compile("sgd", "mse")
    x, y = data(1)
    x[4, 1] = -1

    with pytest.raises(NumericsError) as caught, guard(model):
        fit(model, x.reshape(-1, 2, 2, 1), y)

    assert (caught.value.layer, caught.value.rows) == ("log", (4,))


def test_a_nan_made_and_swallowed_inside_one_fused_layer_is_named():
    model = keras.Sequential(
        [keras.Input((4,)), layers.Dense(3, activation="relu", name="fused"), layers.Dense(1)]
    )
    model.compile("sgd", "mse")
    x, y = data(1)
    x[2, 0] = np.nan

    with pytest.raises(NumericsError) as caught, guard(model, allow="x"):
        fit(model, x, y)

    assert (caught.value.layer, caught.value.rows) == ("fused", (2,))
    assert all(np.isfinite(weight).all() for weight in model.get_weights())
