"""Columns of text that were meant to be numbers, which no check on values can see into."""

import re
from collections.abc import Iterator

import numpy as np

from datacheck.arrays import Array
from datacheck.checks.advice import code, dividing
from datacheck.checks.advice.places import place
from datacheck.findings import Finding
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split
from datacheck.sources.block import Block, Column
from datacheck.wording import part_of

_WORD, _WHOLE, _FRACTION, _ELIDED, _NULL = range(5)
_PATTERNS = {
    _FRACTION: r"^\s*[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|inf)\s*$",
    _WHOLE: r"^\s*[-+]?\d+\s*$",
    _ELIDED: r"^\[[-+\d.e,\s\[\]naif]*\s\.\.\.[-+\d.e,\s\[\]naif]*\]$",
}
_ANY = re.compile("|".join(_PATTERNS.values()).encode())
_PROBES, _LONGEST, _MOST_WORDS, _MOST_CATEGORIES = 8, 4096, 5, 20


def suspects(block: Block) -> set[str]:
    """The columns of text whose first values mostly look like numbers."""

    def is_suspect(column: Column) -> bool:
        rows = np.flatnonzero(np.diff(column.bounds[:1024]))[:_PROBES].tolist()
        matches = [bool(_ANY.match(column.sample(row)[:_LONGEST].tobytes())) for row in rows]
        # Digits alone are identifiers or codes, and are spared a second read.
        return 2 * sum(matches) > len(matches) and bool((column.values - ord("0") > 9).any())

    texts = {name: each for name, each in block.columns.items() if each.is_text and each.tabular}
    return {name for name, column in texts.items() if is_suspect(column)}


def spelt_numbers(scan: Scan, split: Split, names: list[str]) -> Iterator[Finding]:
    def look(block: Block, _: Array) -> list[tuple[Array, set[bytes]]]:
        return [_sorted_out(block.columns.get(name), block.size) for name in names]

    counts = {name: split.features[name].categories.counts for name in names}
    names = [name for name, own in counts.items() if own is None or len(own) > _MOST_CATEGORIES]
    found = zip(*(each for _, each in split.revisit(look)), strict=True) if names else ()
    for name, parts in zip(names, found, strict=False):
        kinds = np.concatenate([kinds for kinds, _ in parts])
        words = sorted({word for _, own in parts for word in own})
        strays, whole, fractions, elided, _ = np.bincount(kinds, minlength=_NULL + 1).tolist()
        are_strays = len(words) <= _MOST_WORDS and 2 * strays <= whole + fractions
        if elided:
            yield _elided(split, name, np.flatnonzero(kinds == _ELIDED))
        elif are_strays and (strays or fractions):
            yield _retyped(scan, split, name, kinds, words)


def _sorted_out(column: Column | None, size: int) -> tuple[Array, set[bytes]]:
    """Each sample's kind, and a few of the words."""
    import pyarrow as pa
    import pyarrow.compute as pc

    from datacheck.sources import arrow

    if column is None or not column.is_text:
        return np.full(size, _NULL, np.int8), set()
    buffers = [pa.py_buffer(np.ascontiguousarray(each)) for each in (column.bounds, column.values)]
    text = pa.Array.from_buffers(pa.large_binary(), size, [None, *buffers])
    kinds = np.full(size, _WORD, np.int8)
    for kind, pattern in _PATTERNS.items():
        kinds[arrow.numbers(pc.match_substring_regex(text, pattern))] = kind
    if column.missing is not None:
        kinds[column.missing] = _NULL
    words = {column.sample(row).tobytes() for row in np.flatnonzero(kinds == _WORD).tolist()}
    return kinds, set(sorted(words)[: _MOST_WORDS + 1])


def _retyped(scan: Scan, split: Split, name: str, kinds: Array, words: list[bytes]) -> Finding:
    samples = np.flatnonzero(kinds == _WORD if words else kinds != _NULL)
    share, table = part_of(len(samples), split.size, "sample"), dividing.table(scan, split)
    if words:
        word = words[0][:60].decode(errors="replace")
        message = f"a column of numbers is text, as {share} hold a word such as {word!r}"
    else:
        message = f"{share} hold numbers that are written as text"
    if dividing.is_column(scan, split, name):
        fix = f"for name in {code.columns([name], '', table)}:\n"
        fix += f'    {table}[name] = pd.to_numeric({table}[name], errors="coerce")'
    else:
        own = dividing.own(scan, split, name)
        fix = f'{own} = pd.to_numeric({own}, errors="coerce")'
    return Finding(
        severity="error" if words and (kinds == _FRACTION).any() else "warning",
        split=split.name,
        feature=name,
        count=len(samples),
        total=split.size,
        samples=samples,
        message=message,
        where=place(split, samples[0]),
        cause="One word makes a loader read a whole column as text. It is then encoded as "
        "categories or dropped, and its values were not checked here.",
        fix="# Words become missing values: fill those, or drop their rows.\n"
        f"import pandas as pd\n{fix}",
    )


def _elided(split: Split, name: str, samples: Array) -> Finding:
    return Finding(
        severity="error",
        split=split.name,
        feature=name,
        count=len(samples),
        total=split.size,
        samples=samples,
        message=f"{part_of(len(samples), split.size, 'sample')} hold a printed array, with ... "
        "for most of its values",
        where=place(split, samples[0]),
        cause="A column of arrays was saved as text, and NumPy prints only the ends of a long one.",
        fix="# The values are lost. Save the table again from its source, with to_parquet.",
    )
