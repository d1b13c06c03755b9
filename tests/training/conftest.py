import gc

import pytest

tf = pytest.importorskip("tensorflow")
keras = pytest.importorskip("keras")

# For MirroredStrategy. TensorFlow accepts this only before its first operation, so it is done
# while tests are collected.
tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)


@pytest.fixture(scope="session")
def mirrored():
    """One for all tests: two of them in a process would clash over their collective keys."""
    return tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])


@pytest.fixture(autouse=True)
def fresh_keras(tmp_path, monkeypatch):
    """An empty working folder, a fixed seed and the default precision."""
    monkeypatch.chdir(tmp_path)
    keras.utils.set_random_seed(0)
    yield
    keras.mixed_precision.set_global_policy("float32")
    gc.freeze()  # TensorFlow can take a minute to destroy the graphs of past tests.
