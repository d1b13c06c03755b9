"""The gate, the guard and the watch under MirroredStrategy. test_replicas.py runs these."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

import datacheck
from datacheck.training.watch import Watch
from tests.training.test_gate_seeds import arrays, plain, regularised, trained
from tests.training.test_guard_modes import assert_guarded
from tests.training.test_watch import classifier, data, watch

tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)


@pytest.fixture(scope="module")
def mirrored():
    """One for all tests: two of them in a process would clash over their collective keys."""
    return tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])


def test_healthy_steps_match_a_bare_run_and_bad_steps_change_nothing(mirrored):
    assert_guarded("graph", mirrored)


def test_the_weights_are_those_of_plain_fit(mirrored):
    def gated(model, **arguments):
        history = datacheck.fit(model, **arguments)
        assert history.audit.checks["output-loss-mismatch"].status == "passed"
        return history

    def ending_unknown():
        return keras.Sequential([regularised(), layers.LeakyReLU()])

    np.testing.assert_equal(
        *(trained(fit, ending_unknown, arrays, mirrored) for fit in (gated, plain))
    )


def test_the_watch_sees_whole_batches(mirrored):
    with mirrored.scope():
        dead = layers.Dense(4, "relu", bias_initializer=keras.initializers.Constant(-50))
        model = classifier(layers.BatchNormalization(), dead)

    said = watch(model, *data(1280), batch_size=128, epochs=3, watcher=Watch(statistics=True))

    assert said["dead-units"].layer == dead.name
