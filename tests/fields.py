"""Simulated images."""

import numpy as np


def smooth(rng, count, height, width, reach=3.0):
    """Fields of unit deviation, in which cells within about `reach` of each other are alike."""
    shape = (2 * height, 2 * width)
    waves = np.fft.fftfreq(shape[0])[:, None] ** 2 + np.fft.rfftfreq(shape[1]) ** 2
    spectrum = np.fft.rfft2(rng.normal(size=(count, *shape))) / (1 + waves * (6 * reach) ** 2)
    fields = np.fft.irfft2(spectrum, shape)[:, :height, :width]
    return fields / fields.std()


def photographs(rng, count, height=32, width=32):
    """Channels-last uint8, with a warm cast, and channels that share most of their detail."""
    light = smooth(rng, count, height, width)[..., None]
    tint = np.stack([smooth(rng, count, height, width, 8) for _ in range(3)], axis=-1)
    return (np.array([135, 120, 100]) + 45 * light + 15 * tint).clip(0, 255).astype("u1")
