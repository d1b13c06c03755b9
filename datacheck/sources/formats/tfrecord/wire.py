"""The protocol buffer wire format, and the `Feature` message, for kernels."""

from datacheck.arrays import Array
from datacheck.sources.formats.tfrecord.memory import copy, inlined, load8, subroutine

#: A tag is a field's number times 8, plus its wire type.
VARINT, FIXED64, DELIMITED, GROUP_START, GROUP_END, FIXED32 = range(6)
FIELD_1, FIELD_2, FIELD_3 = (number << 3 | DELIMITED for number in (1, 2, 3))

#: A feature's kind is the number of its field.
NO_KIND, BYTES, FLOATS, INTEGERS = range(4)

#: Returned in place of a tag or of a position on the tape.
MALFORMED, TAPE_FULL = -1, -2

#: Bits for what protocol buffers allow, and TensorFlow's own parsers refuse or misread. LAX is
#: what `parse_example` takes, but `parse_sequence_example` does not.
LAX, UNKNOWN_FIELD, UNPAIRED, IN_PIECES = 1, 2, 4, 8


@inlined
def _varint(data: Array, at: int, end: int) -> tuple[int, int]:
    """The value and the offset after it, which is past `end` if the varint is malformed."""
    value = shift = 0
    while at < end and shift < 70:
        byte = load8(data, at)
        value |= (byte & 127) << shift
        at += 1
        if byte < 128:
            return value, at
        shift += 7
    return 0, end + 1


@subroutine
def _any_field(data: Array, at: int, end: int) -> tuple[int, int, int]:
    groups = 0
    while True:
        tag, start = _varint(data, at, end)
        wire_type, size, is_padded = tag & 7, 0, (tag < 128) & (start > at + 1)
        if wire_type == DELIMITED:
            size, start = _varint(data, start, end)
        elif wire_type == VARINT:
            size = _varint(data, start, end)[1] - start
        elif wire_type == FIXED32:
            size = 4
        elif wire_type == FIXED64:
            size = 8
        else:
            groups += 1 if wire_type == GROUP_START else -1
        if tag < 8 or tag >> 32 or wire_type > FIXED32 or groups < 0:
            return MALFORMED, end, end
        if size < 0 or size > end - start:
            return MALFORMED, end, end
        at = start + size
        if groups == 0:  # TensorFlow knows neither groups nor padded tags.
            return GROUP_END if is_padded else tag, start, at


@inlined
def field(data: Array, at: int, end: int) -> tuple[int, int, int]:
    """The tag of the field at `at`, and where its payload starts and stops."""
    # A record's footer follows `end`, so the second byte is there to be read.
    tag, size = load8(data, at), load8(data, at + 1)
    if tag & 0x87 == DELIMITED and tag >= 8 and size < 128 and at + 2 + size <= end:
        return tag, at + 2, at + 2 + size
    return _any_field(data, at, end)


@inlined
def read_feature(
    data: Array, at: int, end: int, tape: Array, base: int, top: int, kind: int
) -> tuple[int, int, int]:
    """Merge a `Feature` into the one of `kind` at `tape[base:top]`. Return top, kind and flaws.

    A float takes one 32-bit word, an integer two, and a string two: its offset and its length.
    """
    flaws, has_list = 0, False
    while at < end:
        tag, item, at = field(data, at, end)
        if tag == MALFORMED:
            return MALFORMED, kind, 0
        if tag != FIELD_1 and tag != FIELD_2 and tag != FIELD_3:
            flaws |= LAX if has_list else UNKNOWN_FIELD
            continue
        flaws |= IN_PIECES * has_list
        has_list, has_numbers, is_packed = True, False, False
        if tag >> 3 != kind:
            kind, top = tag >> 3, base
        while item < at:
            tag, start, item = field(data, item, at)
            size = item - start
            if tag == MALFORMED:
                return MALFORMED, kind, 0
            # The payload of an unpacked number is that of a packed list of one.
            if kind == FLOATS and (tag == FIELD_1 or tag == 8 | FIXED32):
                if size & 3:
                    return MALFORMED, kind, 0
                if top + (size >> 2) > len(tape):
                    return TAPE_FULL, kind, 0
                if size == 4:  # A constant size compiles to one move, not to a call.
                    copy(tape, 4 * top, data, start, 4)
                else:
                    copy(tape, 4 * top, data, start, size)
                top += size >> 2
            elif kind == INTEGERS and (tag == FIELD_1 or tag == 8 | VARINT):
                while start < item:
                    value, start = _varint(data, start, item)
                    if start > item:
                        return MALFORMED, kind, 0
                    if top + 2 > len(tape):
                        return TAPE_FULL, kind, 0
                    tape[top], tape[top + 1] = value, value >> 32
                    top += 2
            elif kind == BYTES and tag == FIELD_1:
                if top + 2 > len(tape):
                    return TAPE_FULL, kind, 0
                tape[top], tape[top + 1] = start, size
                top += 2
                continue
            else:  # TensorFlow looks no further than a packed run.
                flaws |= LAX if is_packed else UNKNOWN_FIELD
                continue
            is_packed |= tag == FIELD_1
            flaws |= IN_PIECES * (has_numbers & is_packed)
            has_numbers = True
    return top, kind, flaws
