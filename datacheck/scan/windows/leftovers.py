"""Look again at the samples that gave no overlap, in a split that is known to leak.

Ten anchors may all lie outside an overlap, and a sparse sample may have none.
"""

from functools import partial
from math import log2

import numpy as np

from datacheck.arrays import Array
from datacheck.scan.runner import Scan
from datacheck.scan.windows.anchors import anchors
from datacheck.scan.windows.candidates import candidates
from datacheck.scan.windows.grid import Grid
from datacheck.scan.windows.overlaps import Overlaps
from datacheck.scan.windows.strides import at_strides, is_among
from datacheck.scan.work.joins import Keyed
from datacheck.sources.block import Block

#: With fewer pairs, or a smaller share of the split left, another read would add little.
_LEAST_PAIRS, _LEAST_LEFT = 3, 0.01
#: The leftovers are held in memory, this many at a time.
_AT_ONCE = 100_000
#: Chance gives a sample a partner at one shift less than once in 2**6 times.
_SPARE_BITS = 6


def completed(scan: Scan, found: Overlaps, span: range) -> Overlaps:
    left = np.setdiff1d(np.arange(span.start, span.stop), found.pairs[:, 1])
    if len(found.pairs) < _LEAST_PAIRS or len(left) < _LEAST_LEFT * len(span):
        return found
    earlier = np.arange(span.start)
    for some in np.array_split(left, len(left) // _AT_ONCE + 1):
        regular = at_strides(scan, found, earlier, some)
        found = regular or _by_more_anchors(scan, found, earlier, some)
    return found


def _by_more_anchors(scan: Scan, found: Overlaps, earlier: Array, left: Array) -> Overlaps:
    late = Keyed.concat(scan.revisit(partial(anchors, found.stored, is_closer=True), left))
    if not len(late.keys):
        return found
    early = scan.revisit(partial(_anchors_among, np.unique(late.keys), found.stored), earlier)
    suspects = candidates(Keyed.concat([*early, (0, late)]).recurring(), scan.starts)
    suspects = suspects[suspects["samples"][:, 1] >= left[0]]
    more = Overlaps.among(scan, suspects, found.stored, found.is_even)
    if not more or (found.is_even and more.grid != found.grid):
        return found
    more = more.only(more.bits >= log2(len(earlier)) + _SPARE_BITS)
    return found.plus(more.pairs, more.shifts, more.shares, more.bits)


def _anchors_among(keys: Array, stored: Grid, block: Block, places: Array) -> Keyed:
    rows = anchors(stored, block, places, is_closer=True)
    return rows.take(np.flatnonzero(is_among(rows.keys, keys)))
