"""Simulated sources with the habits of a trade: floors, caps, codes, templates and repeats."""

import numpy as np
import pandas as pd
from sklearn import datasets

from benchmarks.scoreboard.case import Source
from benchmarks.scoreboard.simulated import outcome, photos, tokens, tones
from tests.fields import smooth


def spectrograms(rng, size):
    """Decibels with a floor, which the silence after each clip lies on."""
    y = rng.integers(4, size=min(size, 1000))
    peak = -((np.arange(24) - 4 - 5 * y[:, None, None]) ** 2) / 8
    level = peak - 20 + rng.normal(0, 5, (len(y), 30, 24))
    is_sound = np.arange(30)[:, None] < rng.integers(12, 31, (len(y), 1, 1))
    return np.where(is_sound, level.clip(-80), rng.choice([-80, -100])).astype("f4"), y


def ct_slices(rng, size):
    """Hounsfield units: tissue near 40 in air at -1000."""
    y = rng.integers(2, size=min(size, 800))
    radius = np.hypot(*np.ogrid[-12:12, -12:12])
    tissue = 40 + 25 * y[:, None, None] + 60 * smooth(rng, len(y), 24, 24)
    tissue += 700 * (abs(radius - 5) < 0.6)
    air = (-1000 + rng.normal(0, 12, tissue.shape)).clip(-1024)
    return np.where(radius < rng.uniform(8, 11, (len(y), 1, 1)), tissue, air).astype("i2"), y


def loud_audio(rng, size):
    x, y = tones(rng, size)
    return (x * rng.uniform(0.5, 4.5, (len(y), 1))).clip(-32768, 32767).astype("i2"), y


def microscopy(rng, size):
    """16-bit counts, of which the brightest saturate."""
    y = rng.integers(2, size=min(size, 800))
    glow = np.exp(7 + 0.5 * y[:, None, None] + 1.2 * smooth(rng, len(y), 20, 20))
    return rng.poisson(glow).clip(max=65535).astype("u2"), y


def letterboxed(rng, size):
    x, y = photos(rng, size, 24, 24)
    x[:, :4] = x[:, -4:] = 114
    return x, y


def grey_as_colour(rng, size):
    x, y = photos(rng, size)
    return x[..., :1].repeat(3, axis=-1), y


def dna(rng, size):
    y, bases = rng.integers(2, size=min(size, 3000)), rng.integers(4, size=(min(size, 3000), 60))
    bases[y == 1, 20:26] = [3, 0, 3, 0, 0, 0]
    return np.eye(4, dtype="f4")[bases], y


def molecules(rng, size):
    """Binary fingerprints, in families that share a scaffold."""
    family = rng.integers(40, size=min(size, 3000))
    bits = (rng.random((40, 256)) < 0.1)[family] | (rng.random((len(family), 256)) < 0.04)
    return bits.astype("u1"), (family % 2) ^ (rng.random(len(family)) < 0.1)


def prompts(rng, size):
    """Tokens after a shared instruction, padded with the vocabulary's last number."""
    x, y = tokens(rng, size)
    instruction = np.broadcast_to(rng.integers(20_000, size=24), (size, 24))
    return np.column_stack([instruction, np.where(x, x, 50_256)]), y


def point_clouds(rng, size):
    y = rng.integers(3, size=min(size, 2000))
    return (rng.normal(size=(len(y), 64, 3)) * (1 + np.eye(3)[y, None])).astype("f4"), y


def messages(rng, size):
    y = rng.integers(3, size=size)
    events = np.array(["was shipped to", "was returned from", "is delayed near"])[y]
    numbers = rng.integers([10**5, 1], [10**6, 400], (size, 2))
    lines = zip(events, numbers, strict=True)
    return np.array([f"Order {order} {event} depot {at}." for event, (order, at) in lines]), y


def ratings(rng, size):
    users, films = max(size // 15, 10), max(size // 8, 15)
    user, film = np.divmod(rng.choice(users * films, size, replace=False), films)
    taste = rng.normal(size=users)[user] + rng.normal(size=films)[film] + rng.normal(size=size)
    return pd.DataFrame({"user": user, "film": film}), (3.5 + taste / 2).round().clip(1, 5)


def shop(rng, size):
    """Prices that end in nines, round credit limits, and western longitudes."""
    prices = [4.99, 9.99, 14.99, 19.99, 29.99, 49.99, 99.99, 149, 199, 299, 499, 999]
    table = pd.DataFrame(
        {
            "price": rng.choice(prices, size, p=np.arange(12, 0, -1) / 78),
            "limit": rng.choice([500, 1000, 2000, 5000, 10_000, 50_000], size),
            "balance": rng.normal(400, 700, size).clip(-500).round(2),
            "longitude": rng.uniform(-124, -70, size).round(2),
            "stamp": rng.integers(1.6e9, 1.7e9, size),
            "quantity": rng.geometric(0.6, size),
        }
    )
    return table, outcome(rng, np.log(table["price"].to_numpy()))


def claims(rng, size):
    """Mostly nothing, with a long tail, in the inputs and in the label."""
    x = rng.lognormal(6, 2, (size, 5)).round() * (rng.random((size, 5)) < 0.15)
    x = np.column_stack([x, rng.integers(18, 80, size), rng.random(size).round(2)])
    return x, rng.lognormal(7, 1.5, size).round() * (rng.random(size) < x[:, -1] / 2)


def curve(rng, size):
    x = rng.permutation(np.linspace(-3, 3, size))[:, None]
    return x, np.sin(x[:, 0]) + rng.normal(0, 0.2, size)


def moons(rng, size):
    return datasets.make_moons(size, noise=0.15, random_state=rng.integers(2**31))


def blobs(rng, size):
    return datasets.make_blobs(size, 8, centers=5, random_state=rng.integers(2**31))


def spectra(rng, size):
    """Smooth curves that three concentrations all but decide."""
    amounts, waves = rng.random((min(size, 2000), 3)), np.linspace(0, 1, 100)
    bands = np.exp(-(((waves - [[0.2], [0.5], [0.7]]) / 0.12) ** 2))
    return amounts @ bands + rng.normal(0, 0.002, (len(amounts), 100)), amounts[:, 1]


SOURCES = [
    Source("spectrograms", spectrograms, "array rich classes"),
    Source("CT slices", ct_slices, "array rich classes"),
    Source("clipped audio", loud_audio, "array sequences rich classes"),
    Source("microscopy", microscopy, "array rich classes"),
    Source("letterboxed photos", letterboxed, "array rich bytes photos classes"),
    Source("grey photos as RGB", grey_as_colour, "array rich bytes oblong classes"),
    Source("DNA", dna, "array rich classes"),
    Source("molecules", molecules, "array rich classes"),
    Source("prompts", prompts, "array rich classes", "constant-values"),
    Source("point clouds", point_clouds, "array smooth rich classes"),
    Source("templated messages", messages, "plain text classes"),
    Source("ratings", ratings, "plain number", "group-leakage"),
    Source("shop", shop, "rich classes"),
    Source("claims", claims, "array number", "duplicate-samples split-duplicates"),
    Source("a curve", curve, "plain array number"),
    Source("moons", moons, "plain array classes"),
    Source("blobs", blobs, "array rows smooth rich precise classes"),
    Source("spectra", spectra, "array smooth rich number"),
]
