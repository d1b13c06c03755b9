"""Text with its case, spaces and punctuation taken away."""

import re
import unicodedata
from functools import cache

import numpy as np

from datacheck.arrays import Array, frozen, kernel
from datacheck.scan.cells.samples import mix
from datacheck.sources.block import Column

_ASCII, _PLANE = 128, 1 << 16
_PRIME = np.uint64(0x9E3779B97F4A7C15)
#: Where punctuation is meaning: 1.5 and 15, -5 and 5, a+b and a*b.
_FORMULA = re.compile(r"(?:-\s*)?\d+(?:[.:]\d+)*|[+*/<=>^|]")
_PUNCTUATION = re.compile(r"[^\w\s]")


def letter_hashes(column: Column) -> Array:
    """A hash of each text's letters and digits; zero if it has none."""
    text, bounds = np.ascontiguousarray(column.values), np.ascontiguousarray(column.bounds)
    hashes = np.empty(len(column), np.uint64)
    folded = _folded(_ASCII if text.max(initial=0) < _ASCII else _PLANE)
    _hash_letters(frozen(text), frozen(bounds), folded, hashes)
    return hashes if column.missing is None else hashes * ~column.missing


def letters(text: str) -> str:
    return "".join(filter(_is_kept, text.casefold()))


def is_respelt(one: str, other: str) -> bool:
    """Whether the texts differ in nothing that changes what they say."""
    if one == other or letters(one) != letters(other):
        return one == other
    # In a formula or a code of one word, every character counts.
    if (one + other).isascii() and len(one.split()) == len(other.split()) == 1:
        return one.strip().isalpha() or one.strip() == other.strip()
    if _formulas(one) == _formulas(other):
        return True
    bare, full = sorted((one, other), key=lambda text: len(_PUNCTUATION.findall(text)))
    return not _PUNCTUATION.search(bare) and bool(_PUNCTUATION.search(_FORMULA.sub("", full)))


def _formulas(text: str) -> list[str]:
    return ["".join(each.split()) for each in _FORMULA.findall(text)]


def _is_kept(character: str) -> bool:
    return character.isalnum() or unicodedata.category(character) in ("Mn", "Mc", "So")


@cache
def _folded(size: int) -> Array:
    """For each code point, that of its small letter, or zero if it is passed over."""
    characters = map(chr, range(size))
    return np.array([ord(each.casefold()[0]) * _is_kept(each) for each in characters], np.uint64)


@kernel()
def _hash_letters(text: Array, bounds: Array, folded: Array, hashes: Array) -> None:
    for sample in range(len(hashes)):
        at, stop, hashed = bounds[sample], bounds[sample + 1], np.uint64(0)
        while at < stop:
            point = np.int64(text[at])
            at += 1
            if point >= 0xC0:
                point &= 0x1F if point < 0xE0 else 0x0F
                while at < stop and text[at] & 0xC0 == 0x80:
                    point = (point << 6 | text[at] & 0x3F) & 0x1FFFFF
                    at += 1
            letter = folded[point] if point < len(folded) else np.uint64(point)
            if letter:
                hashed = (hashed ^ hashed >> np.uint64(29) ^ letter) * _PRIME
        hashes[sample] = mix(hashed)
