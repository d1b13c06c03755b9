"""Hypothesis strategies for the data that breaks preprocessing. Each shrinks to a small case."""

from importlib.util import find_spec

if not find_spec("hypothesis"):
    raise ModuleNotFoundError("the strategies need Hypothesis: install the extra `testing`")

from datacheck.testing.strategies.arrays import (
    PLACEHOLDERS,
    dirty_arrays,
    distinct_rows,
    masked_arrays,
    radar_frames,
)
from datacheck.testing.strategies.schemas import datasets

__all__ = [
    "PLACEHOLDERS",
    "datasets",
    "dirty_arrays",
    "distinct_rows",
    "masked_arrays",
    "radar_frames",
]
