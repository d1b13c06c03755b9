"""Tell a zero that stands for "not measured" from a zero that was counted."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from datacheck.arrays import Array
from datacheck.scan.cells.values import Values
from datacheck.scan.distributions.lanes import Lanes
from datacheck.scan.reference import Reference

_LEAST_ZEROS, _LEAST_OTHERS = 3, 50
#: With more zeros than this, zero is a usual value, as it is for a capital loss.
_MOST_ZEROS = 0.6
#: So many columns of one array with such zeros are padding, or a picture's background.
_MOST_COLUMNS = 12
_SIGNIFICANT = 4.5


def unmeasured(columns: Mapping[str, Values], draw: Reference) -> list[tuple[str, int]]:
    """The features and lanes whose zeros may mean missing.

    Alone, a column must keep well clear of zero. A skewed one looks just like an amount that is
    often nothing, so it counts only if its zeros fall in the same rows as those of a clear one.
    """
    lanes = Lanes.of(columns)
    zeros, lowest = lanes.records["zeros"], lanes.records["ends"][:, 0]
    others = lanes.count - zeros
    with np.errstate(all="ignore"):
        mean = lanes.mean * lanes.count / others
        deviation = np.sqrt(
            (lanes.records["squares"] + lanes.count * lanes.mean**2) / others - mean**2
        )
        is_apart = (
            (lanes.low == 0)
            & (zeros >= _LEAST_ZEROS)
            & (others >= _LEAST_OTHERS)
            & (zeros <= _MOST_ZEROS * lanes.count)
            & (lowest[:, 1] >= 4 * np.diff(lowest[:, 1:]).mean(axis=1))
        )
    per_feature = Counter(lanes.names[is_apart])
    is_apart[is_apart] = [per_feature[name] <= _MOST_COLUMNS for name in lanes.names[is_apart]]
    is_clear = is_apart & (mean >= 3.5 * deviation) & (lowest[:, 1] >= deviation) & (zeros < others)
    if not is_clear.any():
        return []
    spans = draw.layout.spans
    places = [spans[name].start for name in lanes.names[is_apart]] + lanes.indices[is_apart]
    is_zero = draw.matrix[:, places] == 0
    is_clear[is_apart] |= _coincide(is_zero, is_zero[:, is_clear[is_apart]].any(axis=1))
    return list(zip(lanes.names[is_clear], lanes.indices[is_clear].tolist(), strict=True))


def _coincide(is_zero: Array, is_unmeasured: Array) -> Array:
    share, rows = is_zero.mean(axis=0), is_unmeasured.sum()
    excess = is_zero[is_unmeasured].sum(axis=0) - share * rows
    is_significant = excess > _SIGNIFICANT * np.sqrt(rows * share * (1 - share))
    return np.asarray(is_significant & (excess >= 0.2 * rows))
