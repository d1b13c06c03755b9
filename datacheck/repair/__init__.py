"""Prepare, split, shuffle and clean data. The input is never written to."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from datacheck.repair.cleaning import clean
    from datacheck.repair.splitting import split
    from datacheck.repair.staging import Staged, stage

__all__ = ["Staged", "clean", "split", "stage"]

#: Imported on first use, as `--help` reads `settings` and must not wait for NumPy.
_HOMES = {"clean": "cleaning", "split": "splitting", "stage": "staging", "Staged": "staging"}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
