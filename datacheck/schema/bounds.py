"""Limits that fresh data from the same source will keep to."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from datacheck.arrays import Array

#: So many of the lowest and of the highest samples describe a tail.
DEPTH = 40
#: The chance that fresh data of the same size goes beyond one limit, were its tail Pareto's.
_RISK = 0.001
#: The least margin, as a share of the range. Real data has strays that no tail foretells.
_MARGIN = 3.0
#: In a column that is nearly constant, fewer other values than this foretell nothing.
_FEWEST = 20
#: A limit this many ranges away would say nothing.
_USELESS = 1e6
#: Where the values of fractions, percentages, pixels and amounts stop.
FLOORS, CEILINGS = (0.0, -1.0), (0.0, 1.0, 100.0, 255.0)
#: Values stop at one of those if the whole tail lies within this share of the range from it.
_CROWDED = 0.04


@dataclass(frozen=True)
class Tails:
    """The samples' own extremes: the cells of one image are no independent draws."""

    lowest: Array  #: negated, so that both are descending
    highest: Array
    size: int

    @classmethod
    def of(cls, lows: Array, highs: Array) -> Tails:
        return cls(_top(-lows), _top(highs), len(lows))

    @classmethod
    def merged(cls, parts: list[Tails]) -> Tails:
        lowest, highest = (
            _top(np.concatenate([np.empty(0), *(getattr(part, end) for part in parts)]))
            for end in ("lowest", "highest")
        )
        return cls(lowest, highest, sum(part.size for part in parts))

    def limits(self, is_whole: bool, features: int) -> tuple[float, float]:
        """Infinite where too little is known. `features` share the risk."""
        depth = min(DEPTH, self.size // 3)
        if depth < 3 or self.highest[0] == -self.lowest[0]:
            return -math.inf, math.inf
        # Few of a schema's tails are as heavy as feared, so the odds grow slower than their number.
        lowest, highest, odds = self.lowest[:depth], self.highest[:depth], features**0.5 / _RISK
        odds *= min(max(1, self.size / 300), 30)  # With many samples, more caution costs little.
        with np.errstate(all="ignore"):
            low = _limit(lowest, -highest, odds, is_whole, [-floor for floor in FLOORS])
            high = _limit(highest, -lowest, odds, is_whole, list(CEILINGS))
        return -low + 0.0, high + 0.0


def _top(values: Array) -> Array:
    if len(values) > DEPTH:
        values = np.partition(values, -DEPTH)[-DEPTH:]
    return np.sort(values)[::-1].astype(np.float64)


def _limit(top: Array, bottom: Array, odds: float, is_whole: bool, walls: list[float]) -> float:
    """The upper limit, from the highest values descending and the lowest ascending."""
    base = bottom[-1] if bottom[-1] < top[0] else bottom[0]
    reach = top[0] - base
    for wall in walls if len(top) == DEPTH else ():
        is_crowded = top[0] <= wall and wall - top[-1] + is_whole <= _CROWDED * reach
        if is_crowded and (not wall or reach <= 2 * wall):
            return wall
    # Hill's estimate of the tail's weight, and the Pareto law's predictive limit given its doubt.
    distances = top[top > base] - base
    if len(distances) < min(len(top), _FEWEST):
        return math.inf
    weight = np.log(distances / distances[-1]).sum() * _heaviness(top - bottom)
    margin = reach * np.expm1(weight * (odds ** (1 / (len(distances) - 1)) - 1)) + 2 * is_whole
    if not margin < _USELESS * reach or not math.isfinite(top[0] + margin + reach):
        return math.inf
    limit = _rounded_up(top[0] + max(margin, _MARGIN * reach), max(margin, reach), is_whole)
    return min(limit, 0.0) if top[0] + margin <= 0 else limit


def _heaviness(widths: Array) -> float:
    """Measured from the far end, a light tail looks too heavy and a heavy one too light.

    How fast the range narrows, as samples are taken off both ends, tells them apart. The numbers
    are tuned on simulated tails from the normal's to Cauchy's.
    """
    half = len(widths) // 2
    if widths[half] <= 0:
        return 1.6
    return float(np.clip(4 * np.log(widths[:half] / widths[half]).mean(), 0.5, 1.6))


def _rounded_up(value: float, margin: float, is_whole: bool) -> float:
    digits = -math.floor(math.log10(margin / 2))
    digits = min(digits, 0) if is_whole else digits
    step = 10.0**-digits
    return round(math.ceil(value / step) * step, digits)


def most_missing(share: float, size: int) -> float:
    """The largest share of gaps to expect, in twentieths."""
    spread = math.sqrt(2 * (share * (1 - share) + 1 / size) / size)
    return min(1.0, math.ceil(20 * (share + max(0.05, share / 2, 5 * spread))) / 20)
