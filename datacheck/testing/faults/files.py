"""Damage to a file's content. Bytes go in and come out, so no file is touched."""

from datacheck.testing.faults.picking import Seed, chosen


def truncated(content: bytes, *, rng: Seed = 0) -> bytes:
    """A download or a writer that stopped in the second half."""
    return content[: _late_place(len(content), rng)]


def corrupted(content: bytes, *, rng: Seed = 0) -> bytes:
    """One byte of the second half, with its bits flipped."""
    at = _late_place(len(content), rng)
    return content[:at] + bytes([content[at] ^ 0xFF]) + content[at + 1 :]


def extra_field(content: bytes, delimiter: bytes = b",", *, rng: Seed = 0) -> bytes:
    """A CSV row with a delimiter that was not quoted."""
    lines = content.splitlines()
    lines[_late_place(len(lines), rng)] += delimiter + b"7"
    return b"\n".join([*lines, b""])


def _late_place(size: int, rng: Seed) -> int:
    return size // 2 + int(chosen(size - size // 2, 0, rng)[0])
