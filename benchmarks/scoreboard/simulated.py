"""Simulated sources, and series in their own order."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from sklearn import datasets

from benchmarks.scoreboard.case import Source
from tests.fields import smooth

JOBS = ["Clerk", "Sales", "Craft repair", "Teacher", "Driver", "Nurse", "Farmer", "Armed forces"]


def outcome(rng, score, strength=2.0):
    score = (score - score.mean()) / score.std()
    return (strength * score + rng.logistic(size=len(score)) > 0).astype(int)


def linear(rng, size, width=10, strength=2.0):
    x = rng.normal(size=(size, width))
    return x, outcome(rng, x[:, :4].sum(axis=1), strength)


def classification(rng, size):
    shape = {"n_informative": 6, "n_classes": 4, "n_clusters_per_class": 1}
    return datasets.make_classification(size, 20, random_state=rng.integers(2**31), **shape)


def friedman(rng, size):
    return datasets.make_friedman1(size, noise=1, random_state=rng.integers(2**31))


def weather(rng, size):
    x = rng.normal([62, 170, 98_000, 0.004, 15, 288], [9, 9, 900, 0.001, 7, 6], (size, 6))
    return x.astype("f4"), outcome(rng, x[:, 0] / 9 - x[:, 2] / 900)


def embeddings(rng, size, count=12):
    y = rng.integers(count, size=min(size, 3000))
    x = rng.normal(size=(count, 128))[y] * 0.6 + rng.normal(size=(len(y), 128))
    return (x / np.linalg.norm(x, axis=1, keepdims=True)).astype("f4"), y


def amounts(rng, size):
    x = rng.lognormal([3, 8, 0, 5, 1, 10], [1, 2, 0.5, 1.5, 1, 1], (size, 6))
    return x, np.log(x[:, 0] * x[:, 1]) + rng.normal(size=size)


def heavy_tails(rng, size):
    x = np.column_stack([rng.standard_cauchy((size, 4)), rng.pareto(0.8, (size, 4))])
    return x, outcome(rng, np.arctan(x[:, 0]) + np.log1p(x[:, 5]))


def fraud(rng, size):
    y = (rng.random(size) < max(0.005, 25 / size)).astype(int)
    return rng.normal(size=(size, 12)) + 1.2 * y[:, None], y


def xor(rng, size):
    x = rng.uniform(-1, 1, (size, 6))
    return x, ((x[:, 2] * x[:, 5] > 0) ^ (rng.random(size) < 0.05)).astype(int)


def word_counts(rng, size):
    y, rates = rng.integers(3, size=size), rng.gamma(0.5, 4, (3, 120)) / np.arange(5, 125) ** 0.7
    return rng.poisson(rates[y] * rng.lognormal(0, 0.5, (size, 1))), y


def survey(rng, size):
    x = rng.integers(1, [3, 6, 4, 6], (size, 4))
    return x, outcome(rng, x.sum(axis=1))


def one_hot(rng, size):
    codes = rng.geometric(0.25, (3, size)).clip(max=15) - 1
    x = np.column_stack([*np.eye(15)[codes], rng.normal(size=(size, 2))])
    return x, outcome(rng, (codes[0] < 2) + x[:, -1])


def tokens(rng, size):
    y, x = rng.integers(2, size=size), rng.zipf(1.2, (size, 40)) % 20_000 + 1
    x[:, :8] = np.where(rng.random((size, 8)) < 0.25, 50 + y[:, None], x[:, :8])
    return x * (np.arange(40) < rng.integers(12, 41, (size, 1))), y


def reviews(rng, size):
    letters = np.array(list("etaoinshrdlucmfwyp"))
    words = ["".join(rng.choice(letters, rng.integers(2, 9))) for _ in range(2000)]
    x, y = tokens(rng, size)
    return np.array([" ".join(words[k % 2000] for k in row if k).capitalize() for row in x]), y


def tones(rng, size):
    y = rng.integers(3, size=min(size, 2000))
    pitch = rng.normal(0.2 + 0.15 * y, 0.02)[:, None]
    wave = np.sin(pitch * np.arange(400) + rng.uniform(0, 7, (len(y), 1)))
    return (6000 * wave + rng.normal(0, 1500, wave.shape)).astype("i2"), y


def gestures(rng, size):
    y = rng.integers(4, size=min(size, 3000))
    x = lfilter([1], [1, -0.8], rng.normal(size=(len(y), 50, 3)), axis=1)
    return (x + rng.normal(0, 2, (4, 1, 3))[y] + [0, 0, 9.8]).astype("f4"), y


def photos(rng, size, height=20, width=28):
    y = rng.integers(4, size=min(size, 1500))
    light = smooth(rng, len(y), height, width)[..., None]
    tint = rng.normal(0, 12, (4, 1, 1, 3))[y] + rng.normal(0, 12, (len(y), 1, 1, 3))
    grain = rng.normal(0, 4, (len(y), height, width, 3))
    return (np.array([135, 120, 100]) + 50 * light + tint + grain).clip(0, 255).astype("u1"), y


def scenes(rng, size):
    count = min(size, 1000)
    cloud, ground = (smooth(rng, count, 16, 24) for _ in range(2))
    x = np.stack([265 + 14 * cloud, 240 + 5 * cloud + 3 * ground], axis=-1).astype("f4")
    return x, outcome(rng, cloud.mean(axis=(1, 2)))


def customers(rng, size):
    table = pd.DataFrame(
        {
            "age": rng.integers(18, 90, size),
            "income": rng.lognormal(10.5, 0.6, size).round(2),
            "spent": (rng.lognormal(4, 1, size) * (rng.random(size) < 0.6)).round(2),
            "children": rng.poisson(1.2, size),
            "height": rng.normal(170, 9, size).round(1),
            "score": rng.beta(5, 2, size),
            "job": rng.choice(JOBS, size, p=np.arange(8, 0, -1) / 36),
            "is_member": rng.random(size) < 0.3,
        }
    )
    return table, outcome(rng, (table.age / 20 + np.log(table.income)).to_numpy())


SOURCES = [
    Source("linear", linear, "array rows smooth rich precise classes"),
    Source("wide", lambda r, n: linear(r, min(n, 1500), 300, 3), "array smooth rich classes"),
    Source("make_classification", classification, "array rows smooth rich precise classes"),
    Source("Friedman", friedman, "array rows smooth rich precise number"),
    Source("physical units", weather, "array rows smooth rich classes units"),
    Source("embeddings", embeddings, "array smooth rich classes"),
    Source("amounts", amounts, "array rows rich precise number"),
    Source("heavy tails", heavy_tails, "array rich classes"),
    Source("rare class", fraud, "array rows smooth rich"),
    Source("XOR", xor, "array rows smooth rich precise classes"),
    Source("zero-heavy counts", word_counts, "plain array classes"),
    Source("few small categories", survey, "array classes"),
    Source("one-hot columns", one_hot, "plain array classes"),
    Source("padded tokens", tokens, "array rich classes"),
    Source("reviews", reviews, "text rich classes"),
    Source("audio", tones, "sequences array rich classes"),
    Source("gestures", gestures, "sequences array smooth rich classes"),
    Source("saturated photos", photos, "array rich bytes photos oblong classes"),
    Source("satellite scenes", scenes, "array smooth rich channels oblong classes"),
    Source("customers", customers, "table rich classes"),
]


def remembering(rng, size, memory, width=4):
    return lfilter([1], [1, -memory], rng.normal(size=(size, width)), axis=0)


def seasons(rng, size):
    phase = np.arange(size) / rng.uniform(0.03, 0.3) / size + rng.uniform(0, 6)
    heat = 285 + 12 * np.sin(phase) + remembering(rng, size, 0.9, 1)[:, 0]
    return np.column_stack([np.sin(phase), np.cos(phase), heat])


def growth(rng, size):
    trend = np.linspace(0, rng.uniform(1, 14, 3), size)
    return rng.uniform(1, 100, 3) * np.exp(trend + rng.normal(0, 0.1, (size, 3)))


def demand(rng, size):
    day = 1.2 + np.sin(np.arange(size) * np.pi / 12)[:, None]
    return rng.poisson(60 * day * np.exp(0.05 * remembering(rng, size, 0.95, 2)))


#: By name: the series, and the checks that have something true to say of its future.
SERIES = {
    "short memory": (lambda r, n: remembering(r, n, 0.8), ""),
    "long memory": (lambda r, n: remembering(r, n, 0.99), ""),
    "prices": (lambda r, n: (100 * np.exp(0.02 * remembering(r, n, 1))).round(2), "drift"),
    "seasons": (seasons, "drift"),
    "growth": (growth, "drift"),
    "a sine wave": (
        lambda r, n: (
            np.sin(np.arange(n) * r.uniform(0.05, 0.3))[:, None] + r.normal(0, 0.05, (n, 1))
        ),
        "",
    ),
    "a thermostat": (lambda r, n: (21 + remembering(r, n, 0.97, 2) / 4).round(1), ""),
    "hourly demand": (demand, ""),
    "rain gauges": (lambda r, n: (remembering(r, n, 0.7) - 0.3).clip(0).round(1) ** 2, ""),
}


def visits(rng, size, each=8, spread=1.0):
    """A table in which each patient has several rows, in the patients' order."""
    patient = np.sort(rng.integers(max(5, size // each), size=size))
    x = rng.normal(0, spread, (patient.max() + 1, 6))[patient] + rng.normal(0, 0.5, (size, 6))
    table = pd.DataFrame(x).add_prefix("lab_")
    return table.assign(patient_id=patient + 1000, label=outcome(rng, x[:, 0] + x[:, 1]))


def readings(rng, size):
    """An hourly table in time order."""
    x = remembering(rng, size, 0.9)
    table = pd.DataFrame(x, columns=["wind", "heat", "damp", "glare"])
    times = pd.date_range("2021-03-01", periods=size, freq="h")
    return table.assign(time=times, label=x[:, 0] - x[:, 1] + rng.normal(0, 2, size))
