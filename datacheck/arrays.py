"""The array type, and the one way in which hot loops are compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[Function], Function]:
    """Compile a function with numba, cached on disk and free of the GIL.

    numba compiles once for each dtype, layout and writability that it meets, and the first run
    after installing pays for each. Callers therefore hand a kernel one kind of array.
    A kernel makes no arrays, and is handed its room instead: numba's reference counting would
    be compiled, and its array library imported, in every run.
    """
    from datacheck.compiling import compiled

    return partial(compiled, **options)


def frozen(array: Array) -> Array:
    """A read-only view: a kernel cannot write to it, and is compiled once for it."""
    view = array.view()
    view.setflags(write=False)
    return view
