"""When each sample was taken. A model's calendar has no real dates, but its times have an order."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from datacheck.arrays import Array
from datacheck.sources.formats.grids.catalogue import Variable

#: A file's own time, in the Attribute Convention for Data Discovery and in common variants.
TIME_ATTRIBUTES = ("time_coverage_start", "valid_time", "start_time", "time", "datetime")

#: With cftime's name for each. Leap seconds are left out, as they are from NumPy's times.
_REAL_CALENDARS = {
    **dict.fromkeys(("", "standard", "gregorian", "utc", "tai"), "standard"),
    "proleptic_gregorian": "proleptic_gregorian",
    "julian": "julian",
}
_MODEL_CALENDARS = ("noleap", "365_day", "all_leap", "366_day", "360_day")
_UNITS = re.compile(r"\s*(\w+)\s+(?:since\s+|(?:after|from|ref|@)\s+(?=\d+-\d))(.*?)\s*", re.I)
#: cftime passes over a zone that has no sign, as in `12:00 5:30`.
_UNSIGNED_ZONE = re.compile(r"(:[\d.]+\s+)(?=[\d:]+$)")
#: Units that cftime does not know, as so many of one that it does. xarray writes nanoseconds.
_OTHER_UNITS = {"nanosecond": (1e-3, "microseconds"), "week": (7.0, "days")}
_FIRST_GREGORIAN_YEAR = datetime(1583, 1, 1)  # climatologies are often dated to year 1
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")


def holds_times(variable: Variable) -> bool:
    return variable.dtype.kind == "M" or bool(_UNITS.fullmatch(variable.text("units")))


def times_of(variable: Variable, start: int, stop: int) -> Array | None:
    """As datetime64 or, where there are no real dates, as timedelta64 from the calendar's 1970."""
    units, named = variable.text("units"), variable.text("calendar").strip().lower()
    calendar = named if named in _MODEL_CALENDARS else _REAL_CALENDARS.get(named)
    if units.lstrip().lower().startswith("month"):  # Only there have they a fixed length.
        calendar = "360_day"
    if "climatology" in variable.attrs or calendar is None:
        return None
    stored = np.ma.ravel(variable.read(0, start, stop))
    if stored.dtype.kind == "M":
        return np.asarray(stored, "datetime64[ms]")
    numbers = np.ma.filled(stored.astype(np.float64), np.nan)
    if not np.isfinite(numbers).any():
        return None
    first = numbers[np.isfinite(numbers)][0]
    try:
        elapsed, step = _elapsed_and_step(first, units, calendar)
    except (ValueError, OverflowError, TypeError):  # "years since", which have no fixed length
        return None
    if calendar not in _MODEL_CALENDARS and elapsed < _FIRST_GREGORIAN_YEAR - datetime(1970, 1, 1):
        return None
    with np.errstate(all="ignore"):
        milliseconds = np.rint((numbers - first) * step + elapsed / timedelta(milliseconds=1))
        return np.asarray(
            milliseconds.astype("m8[ms]" if calendar in _MODEL_CALENDARS else "M8[ms]")
        )


def _elapsed_and_step(number: float, units: str, calendar: str) -> tuple[timedelta, float]:
    """The time from 1970 that a number stands for, and the milliseconds in one of its units."""
    import cftime

    if not (found := _UNITS.fullmatch(units)):
        raise ValueError(units)
    per_unit, unit = _OTHER_UNITS.get(found[1].lower().removesuffix("s"), (1.0, found[1]))
    units = f"{unit} since " + _UNSIGNED_ZONE.sub(r"\1+", found[2])
    date, zero, one = cftime.num2date([number * per_unit, 0, 1], units, calendar)
    step = (one - zero) / timedelta(milliseconds=1) * per_unit
    if calendar in _MODEL_CALENDARS:
        return date - cftime.datetime(1970, 1, 1, calendar=calendar), step
    if calendar == "julian":
        date = date.change_calendar("standard")
    return datetime.fromisoformat(date.isoformat()) - datetime(1970, 1, 1), step


def time_in(attrs: Mapping[str, Any]) -> np.datetime64 | None:
    stamps = (parse_time(attrs[name]) for name in TIME_ATTRIBUTES if name in attrs)
    return next((stamp for stamp in stamps if stamp is not None), None)


def parse_time(text: Any) -> np.datetime64 | None:
    """From ISO 8601, or from KNMI's `26-AUG-2010;00:05:00.000`."""
    if not isinstance(text, str):
        return None
    if knmi := re.fullmatch(rf"(\d\d)-({'|'.join(_MONTHS)})-(\d{{4}});(.*)", text):
        text = f"{knmi[3]}-{_MONTHS.index(knmi[2]) + 1:02}-{knmi[1]}T{knmi[4]}"
    with suppress(ValueError, OverflowError):
        stamp = datetime.fromisoformat(text)
        return np.datetime64(
            stamp.astimezone(UTC).replace(tzinfo=None) if stamp.tzinfo else stamp, "ms"
        )
    return None
