"""Changes that make a copy differ from its original, so that no hash of the bytes finds it."""

from collections.abc import Callable
from io import BytesIO

import numpy as np
from PIL import Image

from datacheck.arrays import Array
from datacheck.errors import UsageError, unknown
from datacheck.testing.faults.picking import Seed

_SPELLINGS: dict[str, Callable[[str], str]] = {
    "case": str.swapcase,
    "spaces": lambda text: " " + text.replace(" ", "  "),
    "stop": lambda text: text + ".",
}


def jittered(x: Array, strength: float = 0.02, *, rng: Seed = 0) -> Array:
    """With noise of this share of each column's or channel's deviation, in the same type."""
    x = np.asarray(x)
    deviation = x.std(axis=tuple(range(max(1, x.ndim - 1))), dtype=float)
    if len(x) == 1 and x.ndim <= 2:  # One row has no deviation to go by.
        deviation = np.abs(x, dtype=float)
    noisy = x + np.random.default_rng(rng).normal(size=x.shape) * strength * deviation
    if x.dtype.kind in "iu":
        noisy = noisy.round().clip(np.iinfo(x.dtype).min, np.iinfo(x.dtype).max)
    return np.asarray(noisy, x.dtype)


def reencoded(images: Array, quality: int = 75, scale: float = 1) -> Array:
    """uint8 images after a trip through JPEG, at `scale` times their size."""
    if images.dtype != np.uint8 or images.ndim < 3 or images.shape[3:] not in ((), (3,)):
        raise UsageError(f"images must be uint8, grey or RGB, not {images.dtype} {images.shape}")
    result = np.empty_like(images)
    for index, image in enumerate(map(Image.fromarray, images)):
        stored = image.resize((round(image.width * scale), round(image.height * scale)))
        stored.save(file := BytesIO(), "JPEG", quality=quality)
        result[index] = Image.open(file).resize(image.size)
    return result


def respelt(texts: Array, how: str = "stop") -> Array:
    """Texts in another `case`, with more `spaces`, or with a full `stop`."""
    if how not in _SPELLINGS:
        raise unknown("spelling", how, _SPELLINGS)
    return np.array([_SPELLINGS[how](str(text)) for text in texts], str)
