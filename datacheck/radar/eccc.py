"""Environment Canada's radar GIFs: from colours to levels, and from file names to times."""

# pathlib cannot glob an absolute pattern, and raises on some names.
# ruff: noqa: PTH111, PTH112, PTH113, PTH207

import glob
import io
import os
import re
from collections.abc import Iterable
from itertools import product
from pathlib import Path

import numpy as np

from datacheck.arrays import Array
from datacheck.errors import UsageError

STATION = (239, 240)
SIDE = 480  #: of the map; the legend stands to its right
WIDTH = 580

#: Levels 1 to 14, as 0xRRGGBB.
COLOURS = (
    *(0x99CCFF, 0x0099FF, 0x00FF66, 0x00CC00, 0x009900, 0x006600, 0xFFFF33),
    *(0xFFCC00, 0xFF9900, 0xFF6600, 0xFF0000, 0xFF0299, 0x9933CC, 0x660099),
)
#: The dual-polarisation product draws level 12 in a slightly different pink.
LEVEL_OF = {colour: level for level, colour in enumerate(COLOURS, 1)} | {0xFF0099: 12}

_SIZE = WIDTH.to_bytes(2, "little") + SIDE.to_bytes(2, "little")
_SIGNATURES = (b"GIF87a" + _SIZE, b"GIF89a" + _SIZE)
_PALETTE_START = 13
_WEB_COLOURS = {int.from_bytes(rgb) for rgb in product(range(0, 256, 51), repeat=3)}
_MANY_WEB_COLOURS = 32  #: a frame's own palette has about 20
_BORDER = 11  #: the map's border is drawn in the red of this level
#: 202407111248, 20240711T1248Z and 2024_07_11_12_48, with or without seconds.
_TIME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[_-]?(\d\d)[_-]?(\d\d)[T_-]?(\d\d)[_-]?(\d\d)(?:[_-]?(\d\d))?(?!\d)"
)

Location = str | os.PathLike[str]


class BadFrame(UsageError):
    """A file holds no usable frame. The message is a clause that does not name the file."""


class OtherPicture(BadFrame):
    """The file is a sound GIF, but not a radar frame."""


def read(path: Location | Iterable[Location]) -> tuple[Array, Array]:
    """Read a file, a folder and all below it, a glob, or a list of these in its own order.

    Returns uint8 levels shaped (frames, 480, 480), where 0 is no echo and 1 to 14 is rain, and the
    UTC time in each file's name, or NaT. The files of a folder or glob are sorted by path.
    """
    places = path if isinstance(path, Iterable) and not isinstance(path, str) else [path]
    files = [file for place in places for file in _files_at(place)]
    if not files:
        raise UsageError("no radar files were given")
    levels = np.empty((len(files), SIDE, SIDE), np.uint8)
    for index, file in enumerate(files):
        try:
            levels[index] = decode(file)
        except BadFrame as problem:
            raise UsageError(f"{file}: {problem}") from None
    return levels, np.array([time_of(file) for file in files])


def is_frame(file: Path, head: bytes) -> bool:
    """Whether a file is a frame. Its first bytes nearly always tell, even if the rest is lost."""
    if not head.startswith(_SIGNATURES) or len(head) <= _PALETTE_START:
        return False
    colours = _colours(head[_PALETTE_START:][: 3 * (2 << (head[10] & 7))])
    if not _has_legend(colours):
        return False
    if len(_WEB_COLOURS.intersection(colours)) < _MANY_WEB_COLOURS:
        return True
    # The standard web palette holds the whole legend too, so only the picture can tell.
    try:
        decode(file)
    except BadFrame:
        return False
    return True


def decode(file: Path, *, insist: bool = False) -> Array:
    """One frame's levels. With `insist`, it may be cropped to the map, or lack its border."""
    from PIL import Image

    try:
        content = file.read_bytes()
    except OSError as error:
        raise BadFrame(f"it cannot be opened ({error.strerror})") from None
    try:
        with Image.open(io.BytesIO(content), formats=["GIF"]) as image:
            width, height = image.size
            fits = height == SIDE and width in (SIDE, WIDTH)
            if fits:
                # A GIF of greys opens without a palette, and then shows no echo.
                indices, palette = image.tobytes(), bytes(image.getpalette() or ())
                animated = getattr(image, "is_animated", False)
    except Exception:  # Pillow has many ways to fail on a damaged file
        raise BadFrame("it is not a complete, valid GIF") from None
    if not fits:
        raise OtherPicture(f"it is {width}x{height}, and a radar frame is {WIDTH}x{SIDE}")
    if animated:
        raise OtherPicture("it is an animation, and a radar file holds one frame")
    # The palette's order changes from file to file, so each needs a table of its own.
    colours = _colours(palette)
    table = bytes(LEVEL_OF.get(colour, 0) for colour in colours).ljust(256, b"\0")
    levels = np.frombuffer(indices.translate(table), np.uint8).reshape(height, width)[:, :SIDE]
    # The top left corner is left out, because a flag covers it.
    bordered = (levels[0, SIDE // 2 :] == _BORDER).all()
    if not (insist or (bordered and _has_legend(colours))):
        raise OtherPicture("it lacks the border or the colours of an Environment Canada radar map")
    # A GIF has no checksum, but a wrong byte nearly always shifts or recolours what follows it.
    if bordered and not ((levels[-1] == _BORDER) & (levels[:, -1] == _BORDER)).all():
        raise BadFrame("its picture is garbled: the map's border is broken")
    return np.pad(levels[1:-1, 1:-1], 1)


def time_of(file: Path) -> np.datetime64:
    """The time in a file's name, or NaT."""
    if found := _TIME.search(file.name):
        try:
            return np.datetime64("{}-{}-{}T{}:{}:{}".format(*found.groups("00")), "s")
        except ValueError:  # digits, but not a date
            pass
    return np.datetime64("NaT", "s")


def _colours(palette: bytes) -> list[int]:
    triples = np.frombuffer(palette, np.uint8, len(palette) // 3 * 3).reshape(-1, 3)
    colours: list[int] = (triples @ (1 << 16, 1 << 8, 1)).tolist()
    return colours


def _has_legend(colours: list[int]) -> bool:
    return len({LEVEL_OF[colour] for colour in LEVEL_OF.keys() & colours}) == len(COLOURS)


def _files_at(place: object) -> list[Path]:
    if not isinstance(place, str | os.PathLike) or place == "":
        raise UsageError(f"radar frames are read from a path, not from {place!r:.40}")
    name = os.path.expanduser(place)
    if os.path.isfile(name):
        return [Path(name)]
    found = [name] if os.path.isdir(name) else glob.glob(name, recursive=True)
    if not found:
        raise UsageError(f"{place}: no such file or folder")
    # glob leaves out hidden files, such as the "._" twins that macOS makes.
    for folder in list(filter(os.path.isdir, found)):
        found += glob.glob(f"{glob.escape(folder)}/**", recursive=True)
    gifs = {
        Path(each) for each in found if each.lower().endswith(".gif") and not os.path.isdir(each)
    }
    if not gifs:
        raise UsageError(f"{place}: no .gif files there")
    return sorted(gifs)
