"""The exceptions that datacheck raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any


class DatacheckError(Exception):
    """The base of them all."""


class UsageError(DatacheckError, ValueError):
    """The work could not be done as asked. The message is one line that names the cause."""


class AuditFailed(DatacheckError):
    """The data did not pass. `report` is the whole report."""

    def __init__(self, report: Any) -> None:
        super().__init__(report)
        self.report = report

    def __str__(self) -> str:
        blocking = [each for each in self.report.findings if each.blocks(self.report.strict)]
        lines = [f"  {each.check}, {each.subject}: {each.message}" for each in blocking[:10]]
        return "\n".join([f"the audit {self.report.verdict}", *lines])


def unknown(what: str, name: str, known: Iterable[str]) -> UsageError:
    """The error for a name that does not exist, with the names that may have been meant."""
    names = list(known)
    if close := get_close_matches(name, names, n=1):
        return UsageError(f"unknown {what} {name!r}; did you mean {close[0]!r}?")
    listed = ", ".join(names[:12]) + (", ..." if len(names) > 12 else "")
    return UsageError(f"unknown {what} {name!r}; choose from {listed}")


class NumericsError(DatacheckError):
    """A training step met a value that is not finite, or is outside its declared range.

    Attributes:
        layer: The name of what held the first bad value: a layer, an input, a label or a loss.
        step: How many guarded steps had been completed, so the first step is 0.
        phase: "input", "label", "sample_weight", "forward", "loss", "backward" or "weights".
        rows: The rows of the batch that held bad values, where they are known.
        path: The file that holds the batch, if it was saved.
    """

    def __init__(
        self,
        message: str,
        *,
        layer: str = "",
        step: int = 0,
        phase: str = "",
        rows: tuple[int, ...] = (),
        path: str | None = None,
    ) -> None:
        super().__init__(message)
        self.layer = layer
        self.step = step
        self.phase = phase
        self.rows = rows
        self.path = path
