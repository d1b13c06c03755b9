"""numba's compiler, with a cache that loads quickly and a word to the user when it is cold."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core import caching, event
from numba.core.types.misc import unliteral

COMPILING = "datacheck: compiling for this machine, which takes a few seconds the first time"


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True} | options
    dispatcher: Any = numba.njit(_nrt=False, **options)(function)
    # A kernel would otherwise be compiled again for each constant that another passes it.
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: template([*map(unliteral, args)], kws)
    with suppress(RuntimeError):  # No folder can be written to, so every run compiles.
        dispatcher._cache = _Cache(function)
    return dispatcher


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba's own first imports all that compiling needs, a third of a small audit's time."""
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


class _Announcer(event.Listener):  # type: ignore[misc]
    has_spoken = False

    def on_start(self, started: Any) -> None:
        if not self.has_spoken and started.data["dispatcher"].__module__.startswith("datacheck."):
            self.has_spoken = True
            print(COMPILING, file=sys.stderr, flush=True)

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
