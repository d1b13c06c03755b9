"""Recognise a TFRecord file from its first bytes, without loading any compiled code."""

import zlib

#: A record is its length (8 bytes), that length's checksum (4), its payload and its checksum (4).
HEADER = 12
FOOTER = 4

CRC32C_POLYNOMIAL = 0x82F63B78
CRC_MASK = 0xA282EAD8
WINDOW_BITS = {"gzip": 31, "zlib": 15}


def starts_with_record(head: bytes) -> bool:
    compression = compression_of(head)
    return _is_header(_inflate_header(head, compression) if compression else head)


def compression_of(head: bytes) -> str | None:
    # A plain file can open with either magic number, since it opens with a length.
    if _is_header(head):
        return None
    if head.startswith(b"\x1f\x8b\x08"):
        return "gzip"
    has_zlib_magic = len(head) > 1 and head[0] & 0x8F == 8 and (head[0] << 8 | head[1]) % 31 == 0
    return "zlib" if has_zlib_magic and _inflate_header(head, "zlib") else None


def shift_byte(crc: int) -> int:
    """Advance a CRC-32C over one byte, which was already mixed into its low bits."""
    for _ in range(8):
        crc = crc >> 1 ^ (CRC32C_POLYNOMIAL if crc & 1 else 0)
    return crc


def _is_header(head: bytes) -> bool:
    if len(head) < HEADER or head[5:8] != b"\0\0\0":
        return False
    crc = 0xFFFFFFFF
    for byte in head[:8]:
        crc = shift_byte(crc ^ byte)
    crc ^= 0xFFFFFFFF
    return ((crc >> 15 | crc << 17) + CRC_MASK) & 0xFFFFFFFF == int.from_bytes(head[8:12], "little")


def _inflate_header(head: bytes, compression: str) -> bytes:
    try:
        return zlib.decompressobj(WINDOW_BITS[compression]).decompress(head, HEADER)
    except zlib.error:
        return b""
