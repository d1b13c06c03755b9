"""Faults in which samples there are, and in their order."""

import numpy as np

from datacheck.arrays import Array
from datacheck.errors import unknown
from datacheck.testing.faults.picking import Data, Seed, chosen, length, take

_LOOPS = ("forward", "backward", "anywhere")


def aliased_swap(data: Data, loop: str = "forward", *, rng: Seed = 0) -> Data:
    """A shuffle that swaps rows through a view.

    Row `i` trades with a later row (`forward`), an earlier one, as in `random.shuffle`
    (`backward`), or any row (`anywhere`).
    """
    if loop not in _LOOPS:
        raise unknown("loop", loop, _LOOPS)
    size, rng = length(data), np.random.default_rng(rng)
    rows = np.arange(size)[:, None]
    for i in reversed(range(size)) if loop == "backward" else range(size):
        j = rng.integers(i if loop == "forward" else 0, i + 1 if loop == "backward" else size)
        rows[i], rows[j] = rows[j], rows[i]
    return take(data, rows[:, 0])


def duplicated(data: Data, *, share: float = 0.05, rng: Seed = 0) -> Data:
    """Some samples once more at the end, as when two exports overlap."""
    size = length(data)
    return take(data, np.concatenate([np.arange(size), chosen(size, share, rng)]))


def sorted_by(data: Data, key: Array) -> Data:
    """In the order of a class or a scene, as files are listed."""
    length((data, key))
    return take(data, np.argsort(np.asarray(key), kind="stable"))


def missing_frames(data: Data, *, share: float = 0.01, rng: Seed = 0) -> Data:
    """A series without some of its steps. The first and the last stay."""
    size = length(data)
    return take(data, np.delete(np.arange(size), 1 + chosen(size - 2, share, rng)))


def shuffled_labels(y: Data, *, rng: Seed = 0) -> Data:
    """Labels that were shuffled apart from their inputs."""
    return take(y, np.random.default_rng(rng).permutation(length(y)))


def offset_labels(y: Data, rows: int = 1) -> Data:
    """Labels that slipped, as when one file's header is read as a row."""
    return take(y, np.roll(np.arange(length(y)), rows))
