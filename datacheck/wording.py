"""Numbers and names as messages write them."""

import re
from array import array
from collections.abc import Iterable

#: The second character of what GitHub Actions, Azure Pipelines or TeamCity would obey in a log.
_CI_COMMAND = re.compile(
    r"(?<=#)#(?=\w*\[)|(?<=:):(?=error|warning|notice|debug|echo|(?:end)?group"
    r"|(?:add|remove|set|save|stop|internal)-)",
    re.IGNORECASE,
)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def percent(count: float, total: float) -> str:
    """Never 0% for a few, nor 100% for nearly all."""
    share = 100 * count / total if total else 0
    if 0 < share < 0.01:
        return "under 0.01%"
    if 99 < share < 100:
        return "over 99%"
    return f"{share:.2g}%" if share < 10 else f"{share:.0f}%"


def part_of(count: int, total: int, noun: str) -> str:
    return f"{count:,} of {counted(total, noun)} ({percent(count, total)})"


def brief(value: float) -> str:
    """About four significant digits, and whole numbers in full."""
    return f"{value:.0f}" if 1e3 <= abs(value) < 1e7 else f"{value:.4g}"


def literal(value: float, dtype: str) -> str:
    """The shortest Python literal that equals the value in an array of this type."""
    if value.is_integer() and abs(value) < 1e7:
        return str(int(value))
    if dtype != "float32":
        return repr(value)
    spellings = (f"{value:.{digits}g}" for digits in range(1, 10))
    return next(text for text in spellings if array("f", [float(text)])[0] == value)


def size_of(count: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:.3g} TB"


def listed(names: Iterable[str], most: int = 4) -> str:
    words = list(names)
    if len(words) > most + 1:
        words[most:] = [f"{len(words) - most:,} more"]
    return " and ".join([", ".join(words[:-1]), words[-1]] if len(words) > 1 else words)


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def visible(text: str) -> str:
    """Control characters and lone surrogates are spelt out, as in a Python string."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def printable(text: str) -> str:
    """So that text from the data can drive neither a terminal nor the CI that reads the log.

    A Python string in the text keeps its value.
    """
    return _CI_COMMAND.sub(lambda found: f"\\x{ord(found[0]):x}", visible(text))
