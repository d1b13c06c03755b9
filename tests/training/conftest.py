import gc

import pytest

pytest.importorskip("tensorflow")
keras = pytest.importorskip("keras")


@pytest.fixture(autouse=True)
def fresh_keras(tmp_path, monkeypatch):
    """An empty working folder, a fixed seed and the default precision."""
    monkeypatch.chdir(tmp_path)
    keras.utils.set_random_seed(0)
    yield
    keras.mixed_precision.set_global_policy("float32")
    gc.freeze()  # TensorFlow can take a minute to destroy the graphs of past tests.
