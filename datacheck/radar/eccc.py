"""Environment Canada's radar GIFs: from colours to levels, and from file names to times."""

import glob
import io
import os
import re
from collections.abc import Iterable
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


def is_frame(head: bytes) -> bool:
    """Whether a file that starts so is a GIF of the right size, with the legend's 14 colours."""
    if not head.startswith(_SIGNATURES) or len(head) <= _PALETTE_START:
        return False
    colours = 2 << (head[10] & 7)
    return _has_legend(_palette_levels(head[_PALETTE_START : _PALETTE_START + 3 * colours]))


def decode(file: Path, *, insist: bool = False) -> Array:
    """One frame's levels. With `insist`, it may lack its legend, as a cropped or edited one does."""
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
    table = _palette_levels(palette)
    if not (insist or _has_legend(table)):
        raise OtherPicture("it lacks the colours of Environment Canada's radar legend")
    picture = np.frombuffer(indices.translate(table), np.uint8).reshape(height, width)
    # The map's border is drawn in the red of level 11.
    return np.pad(picture[1:-1, 1 : SIDE - 1], 1)


def time_of(file: Path) -> np.datetime64:
    """The time in a file's name, or NaT."""
    if found := _TIME.search(file.name):
        try:
            return np.datetime64("{}-{}-{}T{}:{}:{}".format(*found.groups("00")), "s")
        except ValueError:  # digits, but not a date
            pass
    return np.datetime64("NaT", "s")


def _palette_levels(palette: bytes) -> bytes:
    """The level of each of the 256 palette indices."""
    colours = (int.from_bytes(palette[at : at + 3]) for at in range(0, len(palette) - 2, 3))
    return bytes(LEVEL_OF.get(colour, 0) for colour in colours).ljust(256, b"\0")


def _has_legend(table: bytes) -> bool:
    return len(set(table) - {0}) == len(COLOURS)


def _files_at(place: object) -> list[Path]:
    if not isinstance(place, str | os.PathLike) or place == "":
        raise UsageError(f"radar frames are read from a path, not from {place!r:.40}")
    path = Path(os.path.expanduser(place))  # noqa: PTH111 (pathlib's raises for an unknown user)
    if os.path.isfile(path):  # noqa: PTH113 (pathlib's raises for a name that is too long)
        return [path]
    pattern = glob.escape(str(path)) if os.path.isdir(path) else str(path)  # noqa: PTH112
    roots = glob.glob(pattern, recursive=True)  # noqa: PTH207 (pathlib's must be relative)
    if not roots:
        raise UsageError(f"{place}: no such file or folder")
    # glob leaves out hidden files, such as the "._" twins that macOS makes.
    below = [
        name for root in roots for name in glob.glob(f"{glob.escape(root)}/**", recursive=True)
    ]  # noqa: PTH207
    files = {Path(name) for name in roots + below if name.lower().endswith(".gif")}
    if not (gifs := sorted(file for file in files if not file.is_dir())):
        raise UsageError(f"{place}: no .gif files there")
    return gifs
