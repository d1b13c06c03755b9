"""One module per format: read a file's records as they are stored, patch some, and write them.

Records travel as Arrow tables, whatever they hold, so one shuffle serves every format.
"""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

from datacheck.errors import UsageError
from datacheck.options import Options
from datacheck.repair.writers.part import Part
from datacheck.sources.source import Source

#: By how the source's format begins.
_MODULES = {
    "Parquet": "tables",
    "Arrow IPC": "tables",
    "CSV": "csv",
    "Excel": "csv",
    "JSON Lines": "jsonl",
    "TFRecord": "tfrecord",
    "images": "pictures",
    "Environment Canada": "pictures",
}
_READ_ONLY = ("Zarr", "SciPy sparse")


def parts_of(source: Source, sizes: Mapping[Path, int], options: Options) -> list[Part]:
    """In reading order. `sizes` has the number of samples that the scan found in each file."""
    named = (module for start, module in _MODULES.items() if source.format.startswith(start))
    has_arrays = source.stored and not source.format.startswith(_READ_ONLY)
    module = "arrays" if has_arrays else next(named, None)
    if module is None:
        raise UsageError(f"datacheck reads {source.format}, but cannot write it")
    parts: list[Part] = import_module(f"{__name__}.{module}").parts(source, sizes, options)
    return parts
