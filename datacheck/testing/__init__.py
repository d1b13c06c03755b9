"""For tests: the pytest plugin, its assertions, Hypothesis strategies and fault injectors.

pytest imports this in every run, so `faults` and `strategies` are imported on first use.
"""

from importlib import import_module
from types import ModuleType

__all__ = ["faults", "strategies"]


def __getattr__(name: str) -> ModuleType:
    if name in __all__:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
