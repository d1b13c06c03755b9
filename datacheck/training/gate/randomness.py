"""The global random streams, which the gate must leave as plain `fit` would find them."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from tensorflow.python.eager import context


class RandomState:
    """Python's, NumPy's, and the stream from which TensorFlow seeds each new operation."""

    def __init__(self) -> None:
        streams = [random, getattr(context.context(), "_rng", None)]
        self._states = [(stream, stream.getstate()) for stream in streams if stream]
        self._numpy = np.random.get_state()  # noqa: NPY002

    def restore(self) -> None:
        for stream, state in self._states:
            stream.setstate(state)
        np.random.set_state(self._numpy)  # noqa: NPY002


@contextmanager
def undisturbed() -> Iterator[None]:
    state = RandomState()
    try:
        yield
    finally:
        state.restore()
