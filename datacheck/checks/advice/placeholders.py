"""Tell a placeholder from a real extreme, by judging it against the data without it."""

import math
import re
from collections.abc import Collection
from itertools import product

import numpy as np

from datacheck.arrays import Array
from datacheck.findings import Severity
from datacheck.scan.cells.values import EXTREMES

_NETCDF_FILL = 9.969209968386869e36
_FLOAT_LIMITS = (3.4028234663852886e38, 1.7976931348623157e308)
#: No-data codes sit at a type's limit, or just inside it.
_TYPE_LIMITS = (2**15 - 1, 2**16 - 1, 2**31 - 1, 2**32 - 1, 2**63 - 1, 2**64 - 1)
_REPEATED = 3
#: 0, -1 and their like are real values far more often than not.
_LEAST = 50
#: So many distinct other values show what the ordinary range is.
_VARIED = 5


def placeholders(extremes: dict[float, int], proven: Collection[float]) -> dict[float, Severity]:
    """Among a lane's extreme values and their counts. `proven` ones need only lie outermost."""
    values = list(extremes)
    suspect = [value in proven or _is_suspect(value, extremes[value]) for value in values]
    most_low = min([*suspect, False].index(False), EXTREMES - 1)
    most_high = min([*suspect[::-1], False].index(False), EXTREMES - 1)
    best: dict[float, Severity] = {}
    for low, high in product(range(most_low + 1), range(most_high + 1)):
        if not 0 < low + high <= len(values):
            continue
        rest = values[low : len(values) - high]
        found: dict[float, Severity] = {}
        for value in values[:low] + values[len(values) - high :]:
            severity = "error" if value in proven else _severity(value, extremes[value], rest)
            if severity:
                found[value] = severity
        if len(found) == low + high and _weight(found) > _weight(best):
            best = found
    return best


def may_be_placeholders(values: Array, counts: Array) -> Array:
    """A quick screen of lanes' outermost values, which lets every suspect through."""
    sizes = np.abs(values)
    is_nines = np.isin(np.floor(sizes), 10.0 ** np.arange(2, 16) - 1)
    is_limit = (sizes > _TYPE_LIMITS[0] - EXTREMES) & (sizes == np.floor(sizes))
    return np.asarray((sizes >= _LEAST) & ((counts >= _REPEATED) | is_nines | is_limit))


def origin(value: float) -> str | None:
    """Who writes this value, where that is known."""
    if math.isclose(value, 1e20, rel_tol=1e-6):
        return "NumPy's default fill for a masked array, and many climate files'"
    if math.isclose(abs(value), _NETCDF_FILL, rel_tol=1e-5):
        return "netCDF's fill for cells that were never written"
    if any(math.isclose(abs(value), limit, rel_tol=1e-5) for limit in _FLOAT_LIMITS):
        return "the largest float, which np.nan_to_num puts in place of infinity"
    return None


def _weight(found: dict[float, Severity]) -> tuple[int, int]:
    return list(found.values()).count("error"), len(found)


def _is_suspect(value: float, count: int) -> bool:
    if abs(value) < _LEAST:
        return False
    return count >= _REPEATED or _is_huge(value) or _is_nines(value) or _is_type_limit(value)


def _severity(value: float, count: int, rest: list[float]) -> Severity | None:
    is_classic = value < 0 and (_is_nines(value) or _is_type_limit(value))
    if not rest:
        return "error" if origin(value) or (is_classic and value <= -999) else None
    inward = rest if value < rest[0] else rest[::-1]
    gap, span = abs(value - inward[0]), rest[-1] - rest[0]
    # A heavy tail has wide steps between its own extremes, so a gap there means less.
    tail = abs(inward[0] - inward[: min(6, (len(rest) + 1) // 2 + 1)][-1])
    is_repeated, is_varied = count >= _REPEATED, len(rest) >= _VARIED
    is_apart = gap >= 10 * span or (gap >= 2 * span and gap >= 10 * tail)

    if _is_huge(value):
        return "error" if gap >= 1000 * max(abs(rest[0]), abs(rest[-1])) else None
    if is_classic and (rest[0] >= 0 or gap >= span):
        return "error"
    if _is_type_limit(value) and gap >= span and (is_repeated or is_apart):
        return "error" if len(rest) > 1 else "warning"  # 0 and 65535 may be a binary image.
    if _is_nines(value) and value > 99 and is_apart and len(rest) >= 3:
        return "error" if gap >= 20 * tail else "warning"  # A long tail may run up to a cap.
    if (_is_nines(value) or _is_type_limit(value)) and is_repeated and len(rest) >= 3:
        return "warning" if gap >= max((10 if value == 99 else 0.5) * span, 2 * tail) else None
    if not (is_repeated and is_varied):
        return None
    if gap >= 1e5 * span or (_is_round(value) and (gap >= 1000 * span or (value < 0 and is_apart))):
        return "error"
    if _is_round(value) and value < 0 <= rest[0] and gap >= span:
        return "warning"
    return "warning" if gap >= (10 if _is_round(value) or value == 255 else 30) * span else None


def _is_huge(value: float) -> bool:
    return bool(origin(value)) or (
        abs(value) >= 1e15 and (_is_round(value) or _is_type_limit(value))
    )


def _is_nines(value: float) -> bool:
    """-9999, 999.9, -99.99, and the well loggers' -999.25."""
    digits = f"{value:.7g}" if abs(value) < 1e7 else f"{value:.0f}"
    return bool(re.fullmatch(r"-?9{2,}(\.9+)?|-999\.25", digits))


def _is_type_limit(value: float) -> bool:
    return value.is_integer() and any(
        -1 <= limit - abs(value) < EXTREMES for limit in map(float, _TYPE_LIMITS)
    )


def _is_round(value: float) -> bool:
    return abs(value) >= 100 and math.isclose(value, float(f"{value:.2g}"), rel_tol=1e-6)
