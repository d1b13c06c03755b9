"""Hash text, find the spellings of "missing", and count categories."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from datacheck.arrays import Array, frozen, kernel
from datacheck.scan.cells.samples import PROFILE, mix
from datacheck.sources.block import MISSING_SPELLINGS, Column

#: With more distinct values than this, text is not counted by category.
MOST_CATEGORIES = 256
_SLOTS = 8 * MOST_CATEGORIES
_LONGEST_MISSING = max(map(len, MISSING_SPELLINGS)) + 1


@dataclass
class Categories:
    counts: dict[bytes, int] | None = field(default_factory=dict)  #: None once there are too many

    def add(self, column: Column, hashes: Array, missing: Array) -> None:
        if self.counts is None:
            return
        examples, counts = np.zeros(_SLOTS, np.int64), np.zeros(_SLOTS, np.int64)
        if not _count(hashes, missing, examples, counts):
            self.counts = None
            return
        slots, bounds, text = counts.nonzero()[0], column.bounds, column.values.data
        spans = bounds[examples[slots]].tolist(), bounds[examples[slots] + 1].tolist()
        found = zip(*spans, counts[slots].tolist(), strict=True)
        self.merge(Categories({bytes(text[start:stop]): count for start, stop, count in found}))

    def merge(self, other: Categories) -> None:
        if self.counts is not None and other.counts is not None:
            for value, count in other.counts.items():
                self.counts[value] = self.counts.get(value, 0) + count
        if self.counts is None or other.counts is None or len(self.counts) > MOST_CATEGORIES:
            self.counts = None


def hash_text(column: Column) -> tuple[Array, Array]:
    """Each sample's hash, and whether it is missing or spelt as missing."""
    hashes, missing = _hashes(column, _missing_hashes())
    return hashes, missing if column.missing is None else missing | column.missing


def _hashes(column: Column, missing_hashes: Array) -> tuple[Array, Array]:
    hashes, missing = np.empty(len(column), np.uint64), np.zeros(len(column), bool)
    text, bounds = np.ascontiguousarray(column.values), np.ascontiguousarray(column.bounds)
    _hash_strings(frozen(text), frozen(bounds), missing_hashes, hashes, missing)
    return hashes, missing


@cache
def _missing_hashes() -> Array:
    """A table in which each spelling's hash stands at the slot that its low bits name."""
    spellings = [padded for word in MISSING_SPELLINGS for padded in (word, f" {word}", f"{word} ")]
    hashes, _ = _hashes(Column.text([word.encode() for word in spellings]), np.ones(1, np.uint64))
    hashes, size = np.array(list(set(hashes.tolist())), np.uint64), 1024
    while len(set((hashes % size).tolist())) < len(hashes):
        size *= 2
    table = np.ones(size, np.uint64)
    table[hashes % size] = hashes
    return table


@intrinsic  # type: ignore[untyped-decorator]
def _word_at(_: Any, text: Any, index: Any) -> Any:
    """Eight bytes at any alignment, which numba has no spelling for."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(64).as_pointer())
        return builder.load(address, align=1)

    return types.uint64(text, types.int64), emit


@kernel()
def _hash_strings(text: Array, bounds: Array, table: Array, hashes: Array, missing: Array) -> None:
    for sample in range(len(hashes)):
        at, stop = bounds[sample], bounds[sample + 1]
        length = stop - at
        hashed, tail = mix(np.uint64(length + 1)), np.uint64(0)
        while stop - at >= 8:
            hashed = mix(hashed ^ _word_at(text, at))
            at += 8
        if at + 8 <= len(text):
            tail = _word_at(text, at) & np.uint64((1 << 8 * (stop - at)) - 1)
        else:
            for i in range(stop - at):
                tail |= np.uint64(text[at + i]) << np.uint64(8 * i)
        hashes[sample] = hashed = mix(hashed ^ tail)
        if length <= _LONGEST_MISSING:
            missing[sample] = table[hashed & np.uint64(len(table) - 1)] == hashed


@kernel()
def _count(hashes: Array, missing: Array, examples: Array, counts: Array) -> bool:
    distinct = 0
    for sample in range(len(hashes)):
        if missing[sample]:
            continue
        slot = np.int64(hashes[sample]) & (_SLOTS - 1)
        while counts[slot] and hashes[examples[slot]] != hashes[sample]:
            slot = (slot + 1) & (_SLOTS - 1)
        if not counts[slot]:
            examples[slot], distinct = sample, distinct + 1
            if distinct > MOST_CATEGORIES:
                return False
        counts[slot] += 1
    return True


@kernel()
def profile_text(hashes: Array, profile: Array) -> None:
    """Give each category a random sign in each number of the profile."""
    for slot in range(PROFILE):
        numbers = profile[slot]
        for i in range(len(hashes)):
            numbers[i] += np.float32(1 if (hashes[i] >> np.uint64(slot)) & np.uint64(1) else -1)
