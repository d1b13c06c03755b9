"""Decode an encoded image to an array of (height, width, channels)."""

from __future__ import annotations

import re
import struct
import threading
import zlib
from importlib import import_module
from io import BytesIO
from typing import TYPE_CHECKING

import numpy as np

from datacheck.arrays import Array

if TYPE_CHECKING:
    from PIL.Image import Image

#: 16,384 by 16,384: 1 GiB at four bytes each.
MAX_PIXELS = 1 << 28

#: Each group is named as Pillow names its plugin.
_SIGNATURES = re.compile(
    rb"(?P<Png>\x89PNG\r\n\x1a\n)"
    rb"|(?P<Jpeg>\xff\xd8\xff[\xc0-\xff])"
    rb"|(?P<Gif>GIF8[79]a)"
    rb"|(?P<Bmp>BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0)"
    rb"|(?P<Tiff>II[*+]\0|MM\0[*+])"
    rb"|(?P<WebP>RIFF.{4}WEBP)",
    re.S,
)
_MODES_KEPT = frozenset({"L", "LA", "RGB", "RGBA", "I", "F", "I;16", "I;16B", "I;16L", "I;16N"})

#: By the last five bytes of a PNG's header: 8 bits deep, no palette and not interlaced.
_PLAIN_PNG_MODES = {
    bytes([8, colour, 0, 0, 0]): mode
    for colour, mode in {0: "L", 2: "RGB", 4: "LA", 6: "RGBA"}.items()
}


def format_of(head: bytes | memoryview) -> str | None:
    found = _SIGNATURES.match(head)
    return found and found.lastgroup


def decode(encoded: bytes | memoryview) -> Array:
    """The pixels at their stored depth. Raises ValueError, with a clause that says what is wrong.

    Grey has one channel, alpha is kept, and palettes and CMYK become RGB. An animation gives its
    first frame, as it does in training. The pages of a TIFF lie one below the other.
    """
    name = format_of(encoded)
    if name is None:
        raise ValueError("it is not a PNG, JPEG, GIF, BMP, TIFF or WebP image")
    try:
        pixels = _plain_png(memoryview(encoded)) if name == "Png" else None
        return _by_plugin(name, encoded) if pixels is None else pixels
    except _TooLargeError:
        raise
    except Exception as error:  # On bad bytes Pillow raises a dozen kinds, from KeyError on.
        raise ValueError(f"the {name.upper()} image is broken or unsupported ({error})") from error


class _TooLargeError(ValueError):
    pass


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise _TooLargeError(
            f"the image has {width:,} × {height:,} pixels, over the limit of {MAX_PIXELS:,}"
        )


def _plain_png(png: memoryview) -> Array | None:
    """Verify the checksums, which Pillow does not. Decode the common kinds without its plugin.

    For a small image, the plugin's Python takes longer than the decoding.
    """
    at, kind, compressed = 8, b"", []
    while kind != b"IEND":
        size, kind = struct.unpack_from(">I4s", png, at) if at + 8 <= len(png) else (0, b"")
        end = at + 8 + size
        if end + 4 > len(png):
            raise ValueError("cut short")
        # Decoders skip a broken chunk that is optional, as a lower-case initial marks it.
        if kind < b"a" and zlib.crc32(png[at + 4 : end]) != int.from_bytes(png[end : end + 4]):
            raise ValueError(f"wrong checksum at byte {at:,}")
        if kind == b"IDAT":
            compressed.append(png[at + 8 : end])
        at = end + 4
    kind, width, height, layout = struct.unpack_from(">4sII5s", png, 12)
    if kind != b"IHDR" or layout not in _PLAIN_PNG_MODES or not width * height:
        return None
    _check_size(width, height)
    mode = _PLAIN_PNG_MODES[layout]
    pillow = import_module("PIL.Image")
    image = pillow.frombytes(mode, (width, height), b"".join(compressed), "zip", mode)
    return np.frombuffer(image.tobytes(), np.uint8).reshape(height, width, len(mode))


def _by_plugin(name: str, encoded: bytes | memoryview) -> Array:
    opener = getattr(import_module(f"PIL.{name}ImagePlugin"), f"{name}ImageFile")
    with _strict_pillow, opener(BytesIO(encoded)) as image:
        layout = image.size, image.mode
        _check_size(*image.size)
        pages = [_to_array(image)]
        for page in range(1, image.n_frames if name == "Tiff" else 1):
            image.seek(page)
            if (image.size, image.mode) == layout:  # The others are previews.
                _check_size(image.width, image.height * (len(pages) + 1))
                pages.append(_to_array(image))
    return pages[0] if len(pages) == 1 else np.concatenate(pages)


def _to_array(image: Image) -> Array:
    if image.mode == "1":
        image = image.convert("L")
    elif image.mode not in _MODES_KEPT:
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    pixels = np.atleast_3d(np.asarray(image))
    return pixels.astype(pixels.dtype.newbyteorder("="), copy=False)


class _StrictPillow:
    """Override Pillow's global settings while any thread decodes.

    Training scripts often set LOAD_TRUNCATED_IMAGES, which would hide damage from the audit.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._other: tuple[bool, int | None] = (False, MAX_PIXELS)

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            if self._users == 1:
                self._swap()

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._swap()

    def _swap(self) -> None:
        from PIL import Image, ImageFile

        current = ImageFile.LOAD_TRUNCATED_IMAGES, Image.MAX_IMAGE_PIXELS
        ImageFile.LOAD_TRUNCATED_IMAGES, Image.MAX_IMAGE_PIXELS = self._other
        self._other = current


_strict_pillow = _StrictPillow()
