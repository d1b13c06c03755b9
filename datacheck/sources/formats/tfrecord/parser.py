"""Parse records as Example or SequenceExample into a table with a cell per feature and record.

An Example is a SequenceExample with a context alone, so one parser reads both. It writes each
feature on a tape of 32-bit words: its slot, kind, steps and size, and then its values.
"""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from datacheck.arrays import Array
from datacheck.sources.block import BLOCK_BYTES
from datacheck.sources.formats.tfrecord.framing import Records
from datacheck.sources.formats.tfrecord.memory import entry_point, inlined, load32, load64
from datacheck.sources.formats.tfrecord.problems import MAX_FEATURES, PROBLEMS, TOO_MANY_FEATURES
from datacheck.sources.formats.tfrecord.signature import FOOTER, HEADER
from datacheck.sources.formats.tfrecord.wire import (
    FIELD_1,
    FIELD_2,
    GROUP_END,
    LAX,
    MALFORMED,
    NO_KIND,
    TAPE_FULL,
    UNKNOWN_FIELD,
    UNPAIRED,
    field,
    read_feature,
)
from datacheck.sources.source import Damage

MAX_DECODED_BYTES = 4 << 30

UNEVEN = -1  #: in place of a number of steps that differ in length
MIXED = 4  #: in place of the kind of steps that differ in it

_MAX_CELLS = 1 << 21
_BUCKET_BITS = 18
_PREFIX = 4  # words before a feature's values
_HASH_FACTOR = secrets.randbits(63) | 1  # unknown to the file, so its keys cannot all collide


@dataclass(frozen=True)
class Cells:
    """One feature in each record of a table."""

    name: bytes
    is_list: bool  #: a SequenceExample's feature list
    starts: Array  #: of its values on the tape; 0 where it is absent
    kinds: Array
    steps: Array
    sizes: Array  #: in words


@dataclass(frozen=True)
class Table:
    """Good until the next one is parsed."""

    data: Array
    tape: Array
    features: list[Cells]
    offsets: Array  #: of each record in the file
    problems: dict[int, Damage]  #: by row
    flaws: Array  #: for each record, the bits of what TensorFlow would not read as we do


class Parser:
    def __init__(self) -> None:
        self._tape = np.empty(BLOCK_BYTES // 2, np.int32)
        self._buckets = np.empty(1 << _BUCKET_BITS, np.int32)
        self._keys = np.empty((MAX_FEATURES, 3), np.int64)

    def tables(self, records: Records) -> Iterator[Table]:
        data, bounds = records.data, records.bounds
        while len(bounds) > 1:
            ends, flaws = np.empty((2, len(bounds) - 1), np.int64)
            self._buckets.fill(-1)
            rows, slots = _parse(
                data, bounds, self._tape, ends, flaws, self._buckets, self._keys, _HASH_FACTOR
            )
            if ends[0] == TAPE_FULL and self._tape.nbytes < MAX_DECODED_BYTES:
                self._tape = np.empty(min(4 * len(self._tape), MAX_DECODED_BYTES // 4), np.int32)
                continue
            ends = ends[:rows]
            cells = np.zeros((slots, _PREFIX, rows), np.int32)
            _tabulate(self._tape, ends, cells)
            features = [
                Cells(data[start:stop].tobytes(), section == FIELD_2, *cells[slot])
                for slot, (start, stop, section) in enumerate(self._keys[:slots].tolist())
            ]
            problems = {row: PROBLEMS[ends[row]] for row in np.flatnonzero(ends < 0).tolist()}
            offsets = records.offset + bounds[:rows]
            yield Table(data, self._tape, features, offsets, problems, flaws[:rows])
            bounds = bounds[rows:]


@inlined
def _word(data: Array, start: int, stop: int) -> int:
    """Up to 8 bytes before `stop`. A record's header precedes `start`, so they can be read."""
    word: int = load64(data, stop - 8)
    return word if stop - start >= 8 else word >> 8 * (8 - stop + start)


@inlined
def _bucket(
    data: Array, start: int, stop: int, section: int, buckets: Array, keys: Array, factor: int
) -> int:
    """Where the hash table has this key's slot, or would have it."""
    bucket, at = stop - start, stop
    while at > start:
        bucket = (bucket ^ bucket >> 32 ^ _word(data, start, at)) * factor
        at -= 8
    bucket >>= 64 - _BUCKET_BITS
    while True:
        bucket = (bucket + 1) & ((1 << _BUCKET_BITS) - 1)
        slot = buckets[bucket]
        if slot < 0:
            return bucket
        shift, at = keys[slot, 0] - start, stop
        if keys[slot, 1] == stop + shift and keys[slot, 2] == section:
            while at > start and _word(data, start, at) == _word(data, start + shift, at + shift):
                at -= 8
            if at <= start:
                return bucket


@inlined
def _read_entry(
    data: Array, at: int, end: int, is_list: bool, tape: Array, head: int
) -> tuple[int, int, int, int]:
    """Write a map's entry at `head`. Return the tape's new top, where the key lies, and flaws."""
    key = key_end = at
    base = top = head + _PREFIX
    if top > len(tape):
        return TAPE_FULL, key, key_end, 0
    kind, steps, width = NO_KIND, 0, 0
    list_at = list_end = at
    flaws = names = values = 0
    while at < end or list_at < list_end:
        if list_at < list_end:
            tag, start, stop = field(data, list_at, list_end)
            list_at, is_feature = stop, tag == FIELD_1
            flaws |= UNKNOWN_FIELD * (tag != FIELD_1)
        else:
            tag, start, stop = field(data, at, end)
            at, is_feature = stop, tag == FIELD_2 and not is_list
            if tag == FIELD_1:
                key, key_end, names = start, stop, names + 1
                flaws |= LAX * (values > 0)
            elif tag == FIELD_2:
                values += 1
                if is_list:
                    list_at, list_end = start, stop
            else:
                flaws |= UNKNOWN_FIELD
        if tag == MALFORMED:
            return MALFORMED, key, key_end, 0
        if is_feature:
            # A list's features are steps. Those of a plain entry are pieces of one.
            step = top if is_list else base
            known = NO_KIND if is_list else kind
            top, found, more = read_feature(data, start, stop, tape, step, top, known)
            flaws |= more
            if top < 0:
                return top, key, key_end, 0
            if is_list:
                if found != kind and found != NO_KIND and kind != NO_KIND:
                    found = MIXED
                is_even = steps == 0 or (steps > 0 and top - step == width)
                steps, width = steps + 1 if is_even else UNEVEN, top - step
            if found != NO_KIND:
                kind = found
    tape[head + 1], tape[head + 2], tape[head + 3] = kind, steps, top - base
    return top, key, key_end, flaws | UNPAIRED * (names * values != 1)


@entry_point
def _parse(
    data: Array,
    bounds: Array,
    tape: Array,
    ends: Array,
    flaws: Array,
    buckets: Array,
    keys: Array,
    factor: int,
) -> tuple[int, int]:
    """Parse as many records as fit, and at least one. Return their count and that of the keys.

    `ends` gets the top of the tape after each record, or the code of its problem.
    """
    row = slots = kept = 0
    while row < len(ends):
        at, end = bounds[row] + HEADER, bounds[row + 1] - FOOTER
        top, slots_before, has_other_fields = kept, slots, False
        found, has_lists = 0, False
        while at < end and top >= 0:
            section, entry, at = field(data, at, end)
            if section != FIELD_1 and section != FIELD_2:
                top, has_other_fields = MALFORMED if section == MALFORMED else top, True
                found |= UNKNOWN_FIELD * (section & 7 == GROUP_END)
                continue
            is_list = section == FIELD_2
            has_lists |= is_list
            while entry < at and top >= 0:
                tag, start, entry = field(data, entry, at)
                if tag != FIELD_1:
                    top, has_other_fields = MALFORMED if tag == MALFORMED else top, True
                    found |= UNKNOWN_FIELD
                    continue
                head = top
                top, key, key_end, more = _read_entry(data, start, entry, is_list, tape, head)
                found |= more
                if top < 0:
                    break
                bucket = _bucket(data, key, key_end, section, buckets, keys, factor)
                if buckets[bucket] < 0:
                    if slots == len(keys):
                        top = TOO_MANY_FEATURES
                        break
                    keys[slots, 0], keys[slots, 1], keys[slots, 2] = key, key_end, section
                    buckets[bucket] = slots
                    slots += 1
                tape[head] = buckets[bucket]
        if top == kept and has_other_fields:  # It parses, but as some other message.
            top = MALFORMED
        ends[row], flaws[row] = top, found if has_lists else found & ~LAX
        if top < MALFORMED or slots * (row + 1) > _MAX_CELLS:
            return max(row, 1), slots_before  # Out of room: the record starts the next table.
        row += 1
        if top >= 0:
            kept = top
    return row, slots


@entry_point
def _tabulate(tape: Array, ends: Array, cells: Array) -> None:
    """Index the tape by feature and record. Of a key that is repeated, the last stays."""
    at = row = 0
    while row < len(ends):
        while at < ends[row]:
            slot, size = load32(tape, 4 * at), load32(tape, 4 * at + 12)
            cells[slot, 0, row] = at + _PREFIX
            cells[slot, 1, row] = load32(tape, 4 * at + 4)
            cells[slot, 2, row] = load32(tape, 4 * at + 8)
            cells[slot, 3, row] = size
            at += _PREFIX + size
        row += 1
