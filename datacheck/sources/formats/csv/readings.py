"""The ways in which a column of text can be read, and the choice among them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from datacheck.sources import arrow
from datacheck.sources.block import MISSING_SPELLINGS

TRUE, FALSE = ["true", "True", "TRUE"], ["false", "False", "FALSE"]
TIME = pa.timestamp("us")
MISSING = arrow.strings(MISSING_SPELLINGS)

MINUS = "\u2212"
GROUPING = {".": "[,'\u2019 \u00a0\u202f]", ",": "[.'\u2019 \u00a0\u202f]"}
INTEGER = {
    mark: rf"[-+{MINUS}]?(?:\d+|[1-9]\d?\d?(?:{group}\d\d\d)+)" for mark, group in GROUPING.items()
}
NOT_FINITE = "[-+]?(?i:inf|infinity|nan)"
NUMBER = {
    mark: rf"(?:{whole}(?:[{mark}]\d*)?|[-+]?[{mark}]\d+)(?:[eE][-+]?\d+)?|{NOT_FINITE}"
    for mark, whole in INTEGER.items()
}
ZONE = r" ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?)"
ISO = rf"\d{{4}}-\d\d-\d\d(?:[T ]\d\d(?::\d\d(?::\d\d(?:\.\d+)?)?)?(?:{ZONE})?)?"
DATES = (
    *("%Y/%m/%d", "%Y.%m.%d", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y"),
    *("%d/%m/%y", "%m/%d/%y", "%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%b %d %Y"),
)
CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
DIRECTIVES = {
    **dict.fromkeys(("%m", "%H", "%I", "%M", "%S"), r"\d\d?"),
    **{".": r"\.", "%Y": r"\d{4}", "%y": r"\d\d", "%d": r"(?P<day>\d\d?)"},
    **{"%b": "[A-Za-z]{3,9}", "%p": "[AaPp][Mm]"},
}


@dataclass(frozen=True)
class Reading:
    name: str
    noun: str  #: completes "'x' is not ..."
    type: pa.DataType
    #: From trimmed text. What does not fit becomes null.
    convert: Callable[[pa.Array], pa.Array] = field(compare=False)


def _matching(text: pa.Array, pattern: str) -> pa.Array:
    return _where(pc.match_substring_regex(text, f"^(?:{pattern})$"), text)


def _where(condition: pa.Array, array: pa.Array) -> pa.Array:
    return pc.if_else(condition, array, pa.nulls(len(array), array.type))


def _cast(text: pa.Array, kind: pa.DataType) -> pa.Array:
    """Arrow refuses a whole array for one bad value, so halve it until that value is alone."""
    try:
        return text.cast(kind)
    except pa.ArrowInvalid:
        if len(text) == 1:
            return pa.nulls(1, kind)
        half = len(text) // 2
        return pa.concat_arrays([_cast(text[:half], kind), _cast(text[half:], kind)])


def _plain(text: pa.Array, pattern: str, mark: str) -> pa.Array:
    bare = pc.replace_substring_regex(_matching(text, pattern), rf"^\+|{GROUPING[mark]}", "")
    return pc.replace_substring(pc.replace_substring(bare, MINUS, "-"), mark, ".")


def _integers(mark: str, text: pa.Array) -> pa.Array:
    digits = _plain(text, INTEGER[mark], mark)
    return _cast(
        _matching(digits, r"-?(?:\d{1,18}|[0-8]\d{18}|9[01]\d{17}|92[0-2]\d{16})"), pa.int64()
    )


def _floats(mark: str, text: pa.Array) -> pa.Array:
    return _cast(_plain(text, NUMBER[mark], mark), pa.float64())


def _booleans(text: pa.Array) -> pa.Array:
    return _matching(text, "|".join(TRUE + FALSE)).cast(pa.bool_())


def _iso_times(text: pa.Array) -> pa.Array:
    """Arrow takes times only if all or none have a zone, so each is given one."""
    text = _matching(text, ISO)
    for pattern, replacement in (
        (r"^(.{10})$", r"\1T00"),
        (r"(\.\d{6})\d+", r"\1"),
        (r" ?(?:UTC|Z)$", ""),
        (r" ([-+])", r"\1"),
        (r"^(.{11}[\d:.]+)$", r"\1Z"),
    ):
        text = pc.replace_substring_regex(text, pattern, replacement)
    return _cast(text, pa.timestamp("us", "UTC")).cast(TIME)


def _spelt_times(spelling: str, text: pa.Array) -> pa.Array:
    pattern = spelling
    for directive, digits in DIRECTIVES.items():
        pattern = pattern.replace(directive, digits)
    days = pc.extract_regex(text, f"^{pattern}$").flatten()[0].cast(pa.int64())
    if days.null_count == len(days):
        return pa.nulls(len(text), TIME)
    times = pc.strptime(text, spelling, "us", error_is_null=True)
    return _where(pc.equal(pc.day(times), days), times)  # Arrow rolls 31 April over into May.


INTEGERS = {m: Reading(f"int{m}", "a number", pa.int64(), partial(_integers, m)) for m in ".,"}
FLOATS = {m: Reading(f"float{m}", "a number", pa.float64(), partial(_floats, m)) for m in ".,"}
#: Identifiers too long for an integer stay text, which keeps every digit.
DIGITS = Reading("digits", "a number", pa.string(), partial(_matching, pattern=r"-?\d+"))
BOOLEANS = Reading("bool", "true or false", pa.bool_(), _booleans)
ISO_TIMES = Reading("iso", "a date", TIME, _iso_times)
SPELT_TIMES = [
    Reading(date + clock, "a date", TIME, partial(_spelt_times, date + clock))
    for date in DATES
    for clock in CLOCKS
]


def readings(decimal: str) -> list[Reading]:
    """All but the spelt times, in order of preference."""
    other = "," if decimal == "." else "."
    numbers = [INTEGERS[decimal], DIGITS, FLOATS[decimal], INTEGERS[other], FLOATS[other]]
    return [*numbers, BOOLEANS, ISO_TIMES]


def native_readings(kind: pa.DataType, decimal: str) -> list[Reading]:
    """Those that agree with a type that Arrow's parser chose."""
    if pa.types.is_integer(kind):
        return readings(decimal)[:5]
    if pa.types.is_floating(kind):
        return [FLOATS[decimal]]
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return [ISO_TIMES]
    return [BOOLEANS] if pa.types.is_boolean(kind) else []


def vocabulary(text: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The different values, trimmed and null where missing, and each row's index among them."""
    coded = text.dictionary_encode()
    words = pc.utf8_trim_whitespace(coded.dictionary)
    return _where(pc.invert(pc.is_in(words, MISSING)), words), coded.indices
