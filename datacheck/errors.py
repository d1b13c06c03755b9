"""The exceptions that datacheck raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class DatacheckError(Exception):
    """The base of them all."""


class UsageError(DatacheckError, ValueError):
    """The work could not be done as asked. The message is one line that names the cause."""


def unknown(what: str, name: str, known: Iterable[str]) -> UsageError:
    """The error for a name that does not exist, with the names that may have been meant."""
    names = list(known)
    if close := get_close_matches(name, names, n=1):
        return UsageError(f"unknown {what} {name!r}; did you mean {close[0]!r}?")
    listed = ", ".join(names[:12]) + (", ..." if len(names) > 12 else "")
    return UsageError(f"unknown {what} {name!r}; choose from {listed}")
