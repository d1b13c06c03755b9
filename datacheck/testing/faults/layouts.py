"""Cells in the wrong places. Images are (samples, height, width), with any channels last."""

import numpy as np

from datacheck.arrays import Array
from datacheck.errors import UsageError


def reshaped_channels(images: Array) -> Array:
    """Channels-first images made channels-last by `reshape`, where `transpose` was meant."""
    if images.ndim != 4 or images.shape[-1] < 2:
        raise UsageError(f"images must have two channels or more, last, not shape {images.shape}")
    return np.moveaxis(images, -1, 1).reshape(images.shape)


def concatenated_channels(*channels: Array) -> Array:
    """Flat images joined end to end and reshaped to channels, where `np.stack` was meant."""
    return reshaped_channels(np.stack(channels, axis=-1))


def swapped_sides(images: Array) -> Array:
    """Flat images reshaped to (width, height), the order in which Pillow and OpenCV give sizes."""
    if images.ndim < 3 or images.shape[1] == images.shape[2]:
        raise UsageError(f"images must be higher or wider than square, not {images.shape}")
    return images.reshape(images.swapaxes(1, 2).shape).copy()


def swapped_columns(x: Array, first: int = 0, second: int = -1) -> Array:
    """Two columns or channels in each other's place. By default, RGB becomes BGR."""
    order = np.arange(x.shape[-1])
    order[[first, second]] = order[[second, first]]
    return x[..., order]
