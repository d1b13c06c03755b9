"""What a text says beyond the others. One from a template is long, yet may recur by chance."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import log2

import numpy as np

from datacheck.arrays import Array
from datacheck.scan.exact.chance import BITS_PER_LETTER
from datacheck.scan.exact.repeats import Repeats
from datacheck.scan.runner import Scan
from datacheck.sources.block import Block

#: Scripts without spaces go by the character.
_WORD = re.compile(r"[^\W\d\u2e80-\uffff]+|\d+|\S")
_MOST_PRICED, _MOST_LETTERS, _LONGEST = 64, 300_000, 4096


def repriced(scan: Scan, chosen: Array) -> Repeats:
    """The scan's repeats, with the richest chosen ones priced by their words, and no others."""
    repeats, plan = scan.repeats, scan.plan
    names = [name for name, trait in plan.traits.items() if trait.kind == "text"]
    names = [name for name in names if plan.is_compared(name) and name not in scan.identifiers]
    if not names:
        return repeats
    entries = np.flatnonzero(chosen)
    entries = np.sort(entries[np.argsort(-repeats.bits[entries], kind="stable")[:_MOST_PRICED]])
    bits = np.zeros(len(repeats.bits))
    bits[entries] = repeats.bits[entries]
    drawn = _read(scan, names, np.sort(scan.training.reference.samples))
    for others, texts in zip(drawn, _read(scan, names, repeats.samples[entries]), strict=True):
        # A category was priced by how often it occurs, and not by its length.
        if 2 * len(distinct := set(others)) >= len(others):
            counts = _counts(sorted(distinct - set(texts)))
            bits[entries] -= [_excess(text, counts) for text in texts]
    return replace(repeats, bits=bits)


def _read(scan: Scan, names: list[str], samples: Array) -> list[tuple[bytes, ...]]:
    """For each feature, these samples' texts."""
    parts = scan.revisit(partial(_texts, names), samples)
    return list(zip(*(row for _, rows in parts for row in rows), strict=True))


def _texts(names: list[str], block: Block, samples: Array) -> list[list[bytes]]:
    columns = [block.columns.get(name) for name in names]
    return [
        [b"" if each is None else each.sample(at)[:_LONGEST].tobytes() for each in columns]
        for at in samples.tolist()
    ]


def _phrases(text: bytes) -> Iterator[tuple[str, str, str]]:
    words = ["", "", *_WORD.findall(text.decode(errors="replace"))]
    return zip(words, words[1:], words[2:], strict=False)


def _counts(texts: list[bytes]) -> Counter[tuple[str | None, ...]]:
    """Of each word after its last two, one and none. None stands for any word."""
    counts: Counter[tuple[str | None, ...]] = Counter()
    for text in texts[:: sum(map(len, texts)) // _MOST_LETTERS + 1]:
        for first, second, word in _phrases(text):
            for last in (word, None):
                counts.update([(first, second, last), (second, last), (last,)])
    return counts


def _excess(text: bytes, counts: Counter[tuple[str | None, ...]]) -> float:
    """By how many bits the text's length overstates it."""
    bits = 0.0
    for phrase in _phrases(text):
        seen = [phrase[start:] for start in range(3) if phrase[start:] in counts]
        word = phrase[-1]
        spelt = len(word.encode()) * (log2(10) if word.isdigit() else BITS_PER_LETTER)
        prices = (log2((counts[(*each[:-1], None)] + 1) / counts[each]) for each in seen)
        bits += min(prices, default=max(spelt, log2(counts[None,] + 1)))
    return max(0, len(text) * BITS_PER_LETTER - bits)
