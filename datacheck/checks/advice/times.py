"""The times of a block's samples, for the checks that need them."""

import numpy as np

from datacheck.arrays import Array
from datacheck.checks import Skipped
from datacheck.scan.feature import hashes_of
from datacheck.scan.reference import numbers_of
from datacheck.sources.block import Block, Column


def times_in(block: Block, name: str | None) -> Array | None:
    """From the named feature or, with no name, from the frames' files. NaN where there is none."""
    if name is not None:
        column = block.columns.get(name)
    else:
        column = None if block.times is None else Column(block.times)
    if column is None or column.shape not in ((), (1,)):
        return None
    return numbers_of(_parsed(column) if column.is_text else column).reshape(-1)


def _parsed(text: Column) -> Column:
    """Text that no reader took for times may still be ISO 8601."""
    lengths = np.diff(text.bounds)
    letters = np.zeros((len(text), max(1, lengths.max())), np.uint8)
    letters[np.arange(letters.shape[1]) < lengths[:, None]] = text.values
    letters[hashes_of(text) == 0] = 0
    letters[letters == ord("Z")] = 0
    try:
        # From a list: NumPy's cast of a long array of text crashes the process on a bad date.
        texts = letters.view(f"S{letters.shape[1]}")[:, 0].tolist()
        return Column(np.array(texts, "datetime64[us]"))
    except ValueError:
        raise Skipped("the times are text that is not ISO 8601", required=True) from None
