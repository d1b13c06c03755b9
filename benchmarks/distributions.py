"""Catch and false-alarm rates of the checks on values and on their spread, on simulated data.

Run: python benchmarks/distributions.py [SEEDS]
"""

import sys
from collections import Counter

import numpy as np
import pandas as pd

from datacheck import audit

CHECKS = "split-mismatch,drift,value-scale,constant-values,fill-values,image-layout"
SIZES = ((400, 100), (3000, 1000), (1000, 12), (60, 30))


def pictures(rng, size):
    light = rng.normal(size=(size, 16, 16, 1)).cumsum(1).cumsum(2) * 5
    tint = rng.normal(0, 14, (size, 1, 1, 3)) + rng.normal(0, 4, (size, 16, 16, 3))
    return (np.array([132, 122, 108]) + light + tint).clip(0, 255).astype("u1")


def blobs(rng, size):
    rows, columns = np.ogrid[:14, :14]
    centres = rng.normal(7, 1, (2, size, 1, 1))
    glow = 4 - np.hypot(rows - centres[0], columns - centres[1])
    return (glow * rng.uniform(60, 120, glow.shape)).clip(0, 255).astype("u1")


def measurements(rng, size):
    return rng.normal([40, 170, 98_000, 0.004, 15], [12, 9, 900, 0.001, 7], (size, 5))


def census(rng, size):
    return pd.DataFrame(
        {
            "age": rng.integers(17, 90, size),
            "income": rng.lognormal(10, 1, size),
            "spent": rng.lognormal(4, 1, size) * (rng.random(size) < 0.6),
            "children": rng.poisson(1.2, size),
            "celsius": rng.normal(12, 6, size),
            "job": rng.choice([f"Job {number}" for number in range(12)], size),
            "label": rng.choice(["<=50K", ">50K"], size, p=[0.75, 0.25]),
        }
    )


def series(rng, size, memory, width=4):
    values = rng.normal(size=(size, width))
    for step in range(1, size):
        values[step] += memory * values[step - 1]
    return values


def grouped(rng, size):
    return rng.normal(size=(size, 5)) + rng.normal(0, 2, (size // 20 + 1, 5)).repeat(20, 0)[:size]


def seasons(rng, size):
    phase = np.arange(size) / rng.uniform(0.03, 0.4) / size + rng.uniform(0, 6)
    return np.column_stack(
        [np.sin(phase), np.cos(phase), 12 * np.sin(phase) + 285 + rng.normal(size=size)]
    )


CLEAN = {
    "normal": lambda rng, n: rng.normal(size=(n, 20)),
    "wide": lambda rng, n: rng.normal(size=(n, 300)),
    "physical units": measurements,
    "fields in pascals": lambda rng, n: (
        rng.normal(1e5, 300, (n, 1, 1)) + rng.normal(0, 50, (n, 8, 8))
    ),
    "humidity fields": lambda rng, n: rng.gamma(4, 3e-4, (n, 8, 8)),
    "raw table": census,
    "uint8 pictures": pictures,
    "0-1 pictures": lambda rng, n: pictures(rng, n) / 255,
    "blank borders": blobs,
    "flat blank borders": lambda rng, n: blobs(rng, n).reshape(n, -1) / 255 - 0.5,
    "heavy tails": lambda rng, n: rng.pareto(0.7, (n, 10)),
    "Cauchy": lambda rng, n: rng.standard_cauchy((n, 10)),
    "sparse counts": lambda rng, n: rng.poisson(0.05, (n, 30)) * rng.integers(1, 900, (n, 30)),
    "one-hot": lambda rng, n: np.eye(40)[rng.geometric(0.2, n).clip(0, 39)],
    "few categories": lambda rng, n: rng.geometric(0.6, (n, 4)),
    "padded tokens": lambda rng, n: (
        rng.integers(1, 5000, (n, 30)) * (np.arange(30) < rng.integers(5, 31, (n, 1)))
    ),
    "rain": lambda rng, n: (
        (rng.normal(size=(n, 8, 8)) + series(rng, n, 0.95, 1)[..., None] / 3).clip(0) ** 2
    ),
    "short memory": lambda rng, n: series(rng, n, 0.8),
    "long memory": lambda rng, n: series(rng, n, 0.99),
    "random walk": lambda rng, n: series(rng, n, 1),
    "prices": lambda rng, n: 100 * np.exp(series(rng, n, 1) * 0.05),
    "growth": lambda rng, n: np.exp(
        np.linspace(0, rng.uniform(1, 20, 3), n) + rng.normal(0, 0.1, (n, 3))
    ),
    "seasons": seasons,
    "groups": grouped,
}


def with_column(x, column, change):
    x = x.astype(float)
    x[..., column] = change(x[..., column])
    return x


def standard(x, by):
    return (x - by.mean(0)) / by.std(0)


def normal(rng, size):
    return rng.normal(size=(size, 8))


#: By name: the check, the clean data, and what goes wrong with its two splits.
FAULTS = {
    "0-1 against 0-255": ("split-mismatch", pictures, lambda a, b: (a / 255, b)),
    "0-1 against -1 to 1": ("split-mismatch", pictures, lambda a, b: (a / 255, b / 127.5 - 1)),
    "flat 0-255 against 0-1": (
        "split-mismatch",
        blobs,
        lambda a, b: (a.reshape(len(a), -1), b.reshape(len(b), -1) / 255),
    ),
    "normalised against 0-1": (
        "split-mismatch",
        pictures,
        lambda a, b: ((a / 255 - 0.45) / 0.225, b / 255),
    ),
    "BGR": ("split-mismatch", pictures, lambda a, b: (a, b[..., ::-1])),
    "channels first": ("split-mismatch", pictures, lambda a, b: (a, np.moveaxis(b, -1, 1))),
    "no scaler": ("split-mismatch", measurements, lambda a, b: (standard(a, a), b)),
    "other units": (
        "split-mismatch",
        measurements,
        lambda a, b: (a, with_column(b, 1, lambda v: v / 100)),
    ),
    "all times 255": ("split-mismatch", normal, lambda a, b: (a, b * 255)),
    "one times 47": (
        "split-mismatch",
        normal,
        lambda a, b: (a, with_column(b, 1, lambda v: v * 47)),
    ),
    "columns swapped": ("split-mismatch", measurements, lambda a, b: (a, b[:, [1, 0, 2, 3, 4]])),
    "kelvin": ("split-mismatch", census, lambda a, b: (a, b.assign(celsius=b.celsius + 273.15))),
    "thousands": ("split-mismatch", census, lambda a, b: (a, b.assign(income=b.income / 1000))),
    "a full stop": ("split-mismatch", census, lambda a, b: (a, b.assign(label=b.label + "."))),
    "lower case": ("split-mismatch", census, lambda a, b: (a, b.assign(job=b.job.str.lower()))),
    "one shifted by 1": ("drift", normal, lambda a, b: (a, with_column(b, 2, lambda v: v + 1))),
    "all shifted by 5": ("drift", normal, lambda a, b: (a, b + 5)),
    "spread times 3": ("drift", normal, lambda a, b: (a, b * 3)),
    "darker": ("drift", pictures, lambda a, b: (a, (b * 0.7).astype("u1"))),
    "fewer jobs": (
        "drift",
        census,
        lambda a, b: (a, b.assign(job=b.job.where(b.age < 50, "Job 1"))),
    ),
    "divided twice": ("value-scale", pictures, lambda a, b: (a / 255 / 255, b / 255 / 255)),
    "half divided": (
        "value-scale",
        pictures,
        lambda a, b: [np.concatenate([x[::2], x[1::2] / 255]) for x in (a, b)],
    ),
    "one left raw": (
        "value-scale",
        normal,
        lambda a, b: [with_column(x, 3, lambda v: 5e4 + 1e4 * v) for x in (a, b)],
    ),
    "dead column": (
        "constant-values",
        measurements,
        lambda a, b: [with_column(x, 2, np.zeros_like) for x in (a, b)],
    ),
    "dead channel": (
        "constant-values",
        pictures,
        lambda a, b: [with_column(x, 2, np.zeros_like) for x in (a, b)],
    ),
    "zero for missing": (
        "fill-values",
        measurements,
        lambda a, b: [with_column(x, 1, lambda v: v * (np.arange(len(v)) % 9 > 0)) for x in (a, b)],
    ),
}


def findings(make, seed, sizes, spoil=lambda *splits: splits):
    data = make(np.random.default_rng(seed), sum(sizes))
    report = audit(*spoil(data[: sizes[0]], data[sizes[0] :]), select=CHECKS, workers=1)
    if crashed := [each.reason for each in report.checks.values() if each.status == "crashed"]:
        raise RuntimeError(crashed)
    return {(each.check, each.severity) for each in report.findings}


def main(seeds):
    print(f"Runs with a finding, of {seeds} seeds at each of the sizes {SIZES}")
    for name, make in CLEAN.items():
        runs = [findings(make, seed, sizes) for sizes in SIZES for seed in range(seeds)]
        kinds = Counter(each for run in runs for each in run)
        print(f"{name:24} {sum(map(bool, runs)):3}  {dict(kinds) or ''}")
    print("\nRuns caught by the right check, at each size")
    for name, (check, make, spoil) in FAULTS.items():
        runs = [[findings(make, seed, sizes, spoil) for seed in range(seeds)] for sizes in SIZES]
        caught = [sum(check in dict(run) for run in each) for each in runs]
        others = Counter(e[0] for each in runs for run in each for e in run if e[0] != check)
        print(f"{name:24} {caught}  {dict(others) or ''}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10)
