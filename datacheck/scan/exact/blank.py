"""Samples so plain that they recur with no copying: clear sky, fixed clutter, rows of padding."""

from math import sqrt

import numpy as np

from datacheck.arrays import Array

_PICTURE_CELLS = 32
_FEW_VALUES = 3
#: The outline of one blob crosses each row of a square picture about twice.
_OUTLINES = 2.5


def changes(rows: Array, channels: int = 1) -> Array:
    """How many cells of each row differ from the one before, in the same channel."""
    return np.asarray(np.count_nonzero(rows[:, channels:] != rows[:, :-channels], axis=1))


def distinct(rows: Array) -> Array:
    return changes(np.sort(rows, axis=1)) + 1


def plain_limit(reference: Array, channels: int = 1) -> float:
    """The most changes that a nearly blank row of this width has."""
    cells = reference.shape[1]
    if cells < _PICTURE_CELLS:
        return 0 if cells >= 3 * channels else -1
    limit = _OUTLINES * sqrt(cells * channels)
    # Where all samples have few values, as one-hot rows do, that is no sign of blankness.
    if len(reference) > 1 and distinct(reference[:64].reshape(1, -1))[0] <= _FEW_VALUES:
        return min(limit, float(np.median(changes(reference, channels))) / 2)
    return limit


def nearly_blank(rows: Array, limit: float, channels: int = 1) -> Array:
    blank = changes(rows, channels) <= limit
    blank[blank] = distinct(rows[blank]) <= _FEW_VALUES * channels
    return blank
