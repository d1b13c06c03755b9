"""Listen to the calls that Keras makes to layers, losses and optimizers.

The hooks sit on Keras's classes, because a step may use layers that do not exist until it runs and
optimizers that the model does not hold. They are there only while a step is traced or replayed,
and they speak only to the thread that asked, so no model ever carries one.
"""

import functools
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

import keras

# Called with the object, its real method (bound), and that method's arguments.
Listener = Callable[..., Any]

_thread = threading.local()
_lock = threading.Lock()
_patches = ExitStack()
_users = 0


@contextmanager
def intercept(
    *, layer: Listener, loss: Listener | None = None, update: Listener | None = None
) -> Iterator[None]:
    """Route this thread's calls through the listeners."""
    global _users
    with _lock:
        if not _users:
            _install()
        _users += 1
    outer = getattr(_thread, "listeners", {})
    _thread.listeners = {"layer": layer, "loss": loss, "update": update}
    try:
        yield
    finally:
        _thread.listeners = outer
        with _lock:
            _users -= 1
            if not _users:
                _patches.close()


def _install() -> None:
    # A layer reaches Operation.__call__ once it is built, and so do the keras.ops in a Functional.
    _hook(keras.Operation, "__call__", "layer")
    _hook(keras.losses.Loss, "__call__", "loss")
    _hook(keras.optimizers.Optimizer, "apply", "update")
    for optimizer in set(_subclasses(keras.optimizers.Optimizer)):
        if "apply" in vars(optimizer):
            _hook(optimizer, "apply", "update")


def _hook(owner: type, name: str, event: str) -> None:
    method = getattr(owner, name)

    @functools.wraps(method)
    def hooked(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        listener = getattr(_thread, "listeners", {}).get(event)
        if listener is None:
            return method(self, *args, **kwargs)
        return listener(self, functools.partial(method, self), *args, **kwargs)

    _patches.enter_context(patch.object(owner, name, hooked))


def _subclasses(base: type) -> Iterator[type]:
    subclasses: list[type] = base.__subclasses__()
    for subclass in subclasses:
        yield subclass
        yield from _subclasses(subclass)
