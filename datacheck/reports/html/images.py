"""Arrays as PNG images inside the page."""

import io
from base64 import b64encode

import numpy as np
from PIL import Image

from datacheck.arrays import Array
from datacheck.reports.html.markup import Child, Html, tag

FAULT = (240, 50, 80)
_SIDE = 512
_NIGHT = (18, 24, 38)
#: Pale blue for drizzle, through green and yellow, to white for the strongest echo.
_ECHO = np.array([(110, 170, 235), (40, 200, 150), (250, 225, 60), (255, 150, 40), (255, 255, 255)])


def image(pixels: Array, about: str, *overlays: Child, side: int = 256) -> Html:
    """Of (rows, columns, 3). A sliver is stretched, so that it can be seen."""
    rows, columns, _ = pixels.shape
    file = io.BytesIO()
    picture = Image.fromarray(pixels.astype(np.uint8))
    picture.thumbnail((side, side))
    picture.save(file, "PNG")
    source = f"data:image/png;base64,{b64encode(file.getvalue()).decode()}"
    ratio = min(max(columns / rows, 1 / 3), 6)
    style = f"aspect-ratio:{ratio:.3f};max-width:calc(var(--side) * {min(ratio, 2):.3f})"
    return tag("div.image", tag("img", src=source, alt=about), overlays, style=style)


def shaded(plane: Array) -> Array:
    """Grey or colour pixels. A cell with no finite value has the fault's colour."""
    is_finite, halved = np.isfinite(np.atleast_3d(plane)), np.atleast_3d(plane) / 2
    finite = halved[is_finite] if is_finite.any() else np.zeros(1)
    # A few wild values must not black out the rest, but a sparse frame has little else.
    low, high = np.quantile(finite, [0.002, 0.998])
    if low == high:
        low, high = finite.min(), finite.max()
    shades = (halved.clip(low, high) - low) / (high - low or 1)
    return np.where(is_finite.all(axis=2, keepdims=True), 255 * shades, FAULT)


def plane_of(cells: Array) -> Array:
    """The two longest axes, with colour if three channels stand beside them."""
    cells = np.ma.filled(cells.astype(float), np.nan)
    grid = np.sort(np.argsort(cells.shape, kind="stable")[-2:])
    cells = np.moveaxis(cells, tuple(grid), (0, 1))
    cells = cells[:: -(-cells.shape[0] // _SIDE), :: -(-cells.shape[1] // _SIDE)]
    is_colour = cells.shape[2:] == (3,)
    return cells if is_colour else cells.reshape(*cells.shape[:2], -1)[..., 0]


def echo(levels: Array, highest: float) -> Array:
    strength = (levels.astype(float) - 1) / max(highest - 1, 8) * (len(_ECHO) - 1)
    colours = np.stack([np.interp(strength, range(len(_ECHO)), each) for each in _ECHO.T], axis=-1)
    return np.where((levels > 0)[..., None], colours, _NIGHT)


def marked(pixels: Array, shares: Array) -> Array:
    """A tile with a single bad cell is still plain to see."""
    strength = np.where(shares > 0, 0.65 + 0.35 * shares, 0)[..., None]
    return np.asarray(pixels * (1 - strength) + np.multiply(FAULT, strength))
