"""Draw GIFs in the manner of Environment Canada's."""

import numpy as np
from PIL import Image

from datacheck.radar.eccc import COLOURS

LAND = 0x999966


def every_level():
    levels = np.zeros((480, 480), np.uint8)
    levels[1:-1, 1:-1] = np.random.default_rng(0).integers(0, 15, (478, 478))
    return levels


def save_frame(path, levels, *, seed=0, pink=0xFF0299):
    picture = np.zeros((480, 580), np.uint8)
    picture[:, :480] = np.pad(levels[1:-1, 1:-1], 1, constant_values=11)
    picture[100:114, 520:530] = np.arange(1, 15)[:, None]
    index_of = np.random.default_rng(seed).permutation(15).astype(np.uint8)
    colours = [LAND, *COLOURS[:11], pink, *COLOURS[12:]]
    image = Image.fromarray(index_of[picture])
    image.putpalette(b"".join(colours[level].to_bytes(3) for level in np.argsort(index_of)))
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, "GIF")
    return path


def save_photo(path, size=(580, 480)):
    """An ordinary picture in the web palette, which holds all of the legend's colours."""
    pixels = np.random.default_rng(0).integers(0, 256, (*size[::-1], 3), np.uint8)
    Image.fromarray(pixels).convert("P").save(path)
    return path
