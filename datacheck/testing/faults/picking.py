"""Choose where a fault goes, and take samples from data of any kind."""

from typing import Any

import numpy as np

from datacheck.arrays import Array
from datacheck.errors import UsageError

Seed = int | np.random.Generator
#: An array, a pandas table, or a tuple or dict of these with one length.
Data = Any


def chosen(total: int, share: float, rng: Seed) -> Array:
    """Sorted places, and at least one: an injector that planted nothing would prove nothing."""
    if not 0 <= share <= 1:
        raise UsageError(f"share must be from 0 to 1, not {share!r}")
    if total < 1:
        raise UsageError("there is too little data to plant this fault in")
    count = max(1, round(share * total))
    return np.sort(np.random.default_rng(rng).choice(total, count, replace=False))


def length(data: Data) -> int:
    if not isinstance(data, tuple | dict):
        return len(data)
    lengths = set(map(length, data.values() if isinstance(data, dict) else data))
    if len(lengths) != 1:
        raise UsageError(f"the data's parts must have one length, not {sorted(lengths)}")
    return lengths.pop()


def take(data: Data, rows: Array) -> Data:
    if isinstance(data, tuple):
        return tuple(take(part, rows) for part in data)
    if isinstance(data, dict):
        return {name: take(part, rows) for name, part in data.items()}
    if hasattr(data, "iloc"):
        return data.iloc[rows].reset_index(drop=True)
    return np.asanyarray(data)[rows]


def cut(rows: Array, held_out: float) -> tuple[Array, Array]:
    """Training's rows, and the tail that is held out."""
    at = round(len(rows) * (1 - held_out))
    if not 0 < at < len(rows):
        raise UsageError(f"holding out {held_out!r} of {len(rows)} samples leaves a split empty")
    return rows[:at], rows[at:]
