"""The lines that built a pipeline. TensorFlow keeps none, so they are noted as it is built."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

import tensorflow as tf

from datacheck.sources.live.code import is_users, place

#: For each dataset, the function that the user called, and where.
SITES: WeakKeyDictionary[Any, tuple[str, str]] = WeakKeyDictionary()


@contextmanager
def noting_sites() -> Iterator[None]:
    original = tf.data.Dataset.__init__

    def noted(dataset: Any, *arguments: Any, **keywords: Any) -> None:
        original(dataset, *arguments, **keywords)
        frame, called = inspect.currentframe(), ""
        while frame and not is_users(frame.f_code.co_filename):
            called = frame.f_code.co_name
            frame = frame.f_back
        if frame:
            SITES[dataset] = called, place(frame.f_code.co_filename, frame.f_lineno)

    tf.data.Dataset.__init__ = noted
    try:
        yield
    finally:
        tf.data.Dataset.__init__ = original
