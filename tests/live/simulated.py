"""Simulated data for loaders, and what the tests ask of a report."""

import numpy as np

N, COPIES = 320, 10


def images(count=N, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 4, count)
    x = rng.random((count, 8, 8, 3), np.float32) * 0.8 + 0.05 * y[:, None, None, None]
    return x.astype(np.float32), y


def held_out(is_leaky=False):
    x, y = images(100, seed=1)
    if is_leaky:
        x[:COPIES], y[:COPIES] = (each[:COPIES] for each in images())
    return x, y


def by_class():
    x, y = images(1280)
    order = np.argsort(y, kind="stable")
    return x[order], y[order]


def sentences(count, seed):
    rng = np.random.default_rng(seed)
    return [rng.integers(1, 5000, rng.integers(8, 60)) for _ in range(count)]


def status(report, check="split-duplicates"):
    return report.checks[check].status


def said(report):
    assert report.is_complete, report.checks
    return [f"{each.check}: {each.message}" for each in report.findings]
