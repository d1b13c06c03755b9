"""The times of a block's samples, for the checks that need them."""

import re

import numpy as np

from datacheck.arrays import Array
from datacheck.checks import Skipped
from datacheck.scan.cells.feature import hashes_of
from datacheck.scan.reference import numbers_of
from datacheck.sources.block import Block, Column

_ZONE = re.compile(rb"(.{10}[T ][\d:.]+) ?([+-])(\d\d):?(\d\d)?")


def times_in(block: Block, name: str | None) -> Array | None:
    """From the named feature or, with no name, from the frames' files. NaN where there is none."""
    if name is not None:
        column = block.columns.get(name)
    else:
        column = None if block.times is None else Column(_dated(block.times))
    if column is None or column.shape not in ((), (1,)):
        return None
    return numbers_of(_parsed(column) if column.is_text else column).reshape(-1)


def _dated(times: Array) -> Array:
    """Only order and steps matter here, so a model's calendar may pass for the real one."""
    return times + np.datetime64(0, "ms") if times.dtype.kind == "m" else times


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
        minutes = np.zeros(len(texts), "timedelta64[m]")
        # NumPy reads a zone's offset only with a warning.
        for at in np.flatnonzero(np.isin(letters[:, 11:], list(b"+-")).any(axis=1)).tolist():
            if zoned := _ZONE.fullmatch(texts[at]):
                texts[at], sign, hours, more = zoned.groups(b"0")
                minutes[at] = int(sign + hours) * 60 + int(sign + more)
        return Column(np.array(texts, "datetime64[us]") - minutes)
    except ValueError:
        raise Skipped("the times are text that is not ISO 8601", required=True) from None
