"""Find the data bugs that silently ruin ML training."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from datacheck.errors import AuditFailed, DatacheckError, NumericsError, UsageError

if TYPE_CHECKING:
    from datacheck import radar, schema
    from datacheck.auditing import audit
    from datacheck.findings import Finding
    from datacheck.repair import clean, split
    from datacheck.report import Report
    from datacheck.training.gate import fit
    from datacheck.training.hooks import guard
    from datacheck.training.pipeline import train

__version__ = "0.1.0"
__all__ = [
    "AuditFailed",
    "DatacheckError",
    "Finding",
    "NumericsError",
    "Report",
    "UsageError",
    "audit",
    "clean",
    "fit",
    "guard",
    "radar",
    "schema",
    "split",
    "train",
]

#: Imported on first use, so that `--help` needs no NumPy and an audit no TensorFlow.
_HOMES = {
    "audit": "auditing",
    "Finding": "findings",
    "Report": "report",
    "clean": "repair",
    "split": "repair",
    "fit": "training.gate",
    "guard": "training.hooks",
    "train": "training.pipeline",
}


def __getattr__(name: str) -> Any:
    if name in ("radar", "schema"):
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
