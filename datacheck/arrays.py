"""The array type, and the one way in which hot loops are compiled."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

from numpy.typing import NDArray

COMPILING = "datacheck: compiling for this machine, which takes a few seconds the first time"

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[Function], Function]:
    """Compile a function with numba, cached on disk and free of the GIL.

    numba compiles once for each dtype, layout and writability that it meets, and the first run
    after installing pays for each. Callers therefore hand a kernel one kind of array.
    """
    import numba

    _announce_compiling()

    def compiled(function: Function) -> Function:
        dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
        with suppress(RuntimeError):  # No folder can be written to, so every run compiles.
            dispatcher.enable_caching()
        return cast(Function, dispatcher)

    return compiled


@cache
def _announce_compiling() -> None:
    """Say why the first run is slow, once it is."""
    from numba.core import event

    class Announcer(event.Listener):  # type: ignore[misc]
        has_spoken = False

        def on_start(self, started: Any) -> None:
            if not self.has_spoken and started.data["dispatcher"].__module__.startswith(
                "datacheck."
            ):
                self.has_spoken = True
                print(COMPILING, file=sys.stderr, flush=True)

        def on_end(self, _: Any) -> None:
            pass

    event.register("numba:compile", Announcer())


def frozen(array: Array) -> Array:
    """A read-only view: a kernel cannot write to it, and is compiled once for it."""
    view = array.view()
    view.flags.writeable = False
    return view
