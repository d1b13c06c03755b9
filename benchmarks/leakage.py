"""Catch rate and false-alarm rate of the checks on labels, groups, times and scalers.

    python benchmarks/leakage.py [SEEDS] [WORD]

All data is simulated. Each case runs at several sizes, and WORD picks cases by name.
"""

import sys
from collections import Counter

import numpy as np
import pandas as pd

import datacheck
from datacheck.checks import catalogue

CHECKS = (
    *("group-leakage", "time-leakage", "target-leakage", "preprocessing-leakage"),
    *("misaligned-labels", "class-balance"),
)


def linear(rng, size, width=10, signal=1.5):
    x = rng.normal(size=(size, width))
    score = signal * x[:, :4].sum(axis=1) / 2 + rng.logistic(size=size)
    return x, (score > 0).astype(int)


def classes(rng, size, count=5, width=20):
    y = rng.integers(count, size=size)
    return rng.normal(size=(count, width))[y] * 0.7 + rng.normal(size=(size, width)), y


def rare(rng, size):
    y = (rng.random(size) < max(0.002, 40 / size)).astype(int)
    return rng.normal(size=(size, 8)) + y[:, None] * 0.8, y


def regression(rng, size):
    x = rng.lognormal(size=(size, 6))
    return x, np.log(x[:, 0] * x[:, 1]) + rng.normal(size=size)


def counts(rng, size):
    x = rng.normal(size=(size, 5))
    return x, rng.poisson(np.exp(0.6 * x[:, 0]))


def xor(rng, size):
    x = rng.normal(size=(size, 8))
    return x, ((x[:, 2] * x[:, 5] > 0) ^ (rng.random(size) < 0.1)).astype(int)


def textures(rng, size):
    y, x = rng.integers(2, size=min(size, 1500)), rng.normal(size=(min(size, 1500), 24, 24, 1))
    return np.where(y[:, None, None, None], x, (x + np.roll(x, 1, 1)) / 2**0.5), y


def tones(rng, size):
    y, noise = rng.integers(3, size=min(size, 1500)), rng.normal(size=(min(size, 1500), 400))
    return np.sin(np.outer(0.2 + 0.1 * y, np.arange(400)) + 9 * noise[:, :1]) + 0.3 * noise, y


def tokens(rng, size):
    y, x = rng.integers(2, size=size), rng.integers(5000, size=(size, 24))
    x[np.arange(size), rng.integers(24, size=size)] = 700 * rng.integers(1, 4, size) + 31 * y
    return x, y


def categories(rng, size):
    x = rng.integers(3, size=(size, 4))
    return x, (x.sum(axis=1) + rng.normal(0, 1.5, size) > 4).astype(int)


def coded(code):
    def make(rng, size):
        x, y = classes(rng, size)
        return x, code(rng, x, y)

    return make


def softened(rng, x, y):
    weights = np.exp(3 * np.eye(5)[y] + rng.normal(size=(len(y), 5)))
    return weights / weights.sum(axis=1, keepdims=True)


TASKS = {
    "linear": linear,
    "wide": lambda rng, size: linear(rng, min(size, 2000), 1000, 2.5),
    "classes": classes,
    "many classes": lambda rng, size: classes(rng, size, 40),
    **{each.__name__: each for each in (rare, regression, counts, xor, textures, tones, tokens)},
    "categories": categories,
    "text labels": coded(lambda rng, x, y: np.array(list("abcde"))[y]),
    "one-hot": coded(lambda rng, x, y: np.eye(5)[y]),
    "soft": coded(softened),
    "multi-hot": coded(lambda rng, x, y: (x[:, :6] + rng.normal(size=(len(x), 6)) > 1) * 1),
}


def cut(*arrays, **options):
    at = len(arrays[0]) * 4 // 5
    parts = [tuple(each[rows] for each in arrays) for rows in (slice(at), slice(at, None))]
    return [part if len(part) > 1 else part[0] for part in parts], options


def table(rng, size, **columns):
    x, y = linear(rng, size)
    rows = pd.DataFrame(x).add_prefix("f").assign(city=rng.choice(list("abc"), size), label=y)
    return rows.assign(**columns)


def lagged(rng, size, is_shuffled=False, lags=1):
    walk = rng.normal(size=size + lags).cumsum()
    x = np.column_stack([*(walk[k : k + size] for k in range(lags)), rng.normal(size=(size, 3))])
    order = rng.permutation(size) if is_shuffled else np.arange(size)
    return cut(x[order], walk[lags:][order])


def scaled(rng, size, fitted, scale):
    x, y = linear(rng, size)
    return cut(scale(3 * x + 5, 3 * x[: size * 4 // 5 if fitted == "train" else size] + 5), y)


def standard(x, seen):
    return ((x - seen.mean(axis=0)) / seen.std(axis=0)).astype("f4")


def ranged(x, seen):
    return (x - seen.min(axis=0)) / np.ptp(seen, axis=0)


def hours(size):
    return pd.date_range("2020", periods=size, freq="h")


def unnamed_groups(rng, size):
    rows, member = table(rng, size // 5), rng.integers(size // 5, size=size)
    rows = rows.iloc[member].assign(k=member)
    rows.iloc[:, :10] += rng.normal(0, 0.5, (size, 10))
    return cut(rows)


def in_class_order(rng, size):
    x, y = classes(rng, size)
    return [(x[y.argsort()], np.sort(y))], {"validation_split": 0.3}


def cases():
    """The name, the check that must speak or None, and a maker of splits and options."""
    for name, task in TASKS.items():
        yield name, None, lambda r, n, task=task: cut(*task(r, n))
        for fault, move in (("permuted", np.random.Generator.permutation), ("offset", None)):

            def broken(rng, size, task=task, move=move):
                x, y = task(rng, size)
                return cut(x, move(rng, y) if move else np.roll(y, 1, axis=0))

            yield f"{name}, {fault}", "misaligned-labels", broken
    yield "weak signal", None, lambda r, n: cut(*linear(r, n, signal=min(0.7, 20 / n**0.5)))
    yield "lagged target", None, lagged
    yield "lagged targets, shuffled", None, lambda r, n: lagged(r, n, True, 3)
    yield "lagged target, shuffled", None, lambda r, n: lagged(r, n, True)
    yield "row ids", None, lambda r, n: cut(table(r, n, id=np.arange(n) % (n * 4 // 5)))
    yield "groups apart", None, lambda r, n: cut(table(r, n, patient=np.arange(n) // 5))
    yield "time order", None, lambda r, n: cut(table(r, n, t=hours(n)), time="t")
    yield "idle dates", None, lambda r, n: cut(table(r, n, born=r.permutation(hours(n))))
    for scale in (standard, ranged):
        for fitted, check in (("train", None), ("all", "preprocessing-leakage")):
            make = lambda r, n, fitted=fitted, scale=scale: scaled(r, n, fitted, scale)  # noqa: E731
            yield f"{scale.__name__} on {fitted}", check, make
    for group in (None, "patient"):
        make = lambda r, n, g=group: cut(table(r, n, patient=r.integers(n // 5, size=n)), group=g)  # noqa: E731
        yield f"shared groups, {group=}", "group-leakage", make
    yield "shared groups, unnamed", "group-leakage", unnamed_groups
    yield "idle codes", None, lambda r, n: cut(table(r, n, k=r.integers(n // 5, size=n)))
    yield "mixed times", "time-leakage", lambda r, n: cut(table(r, n, t=r.random(n)), time="t")
    yield "class order", "class-balance", in_class_order
    leaks = {
        "copy": lambda rng, y: y,
        "renamed": lambda rng, y: y.map({0: "stayed", 1: "left"}),
        "noisy": lambda rng, y: y + rng.normal(0, 0.15, len(y)),
        "flipped": lambda rng, y: y ^ (rng.random(len(y)) < 0.015),
        "gaps": lambda rng, y: np.where(y, rng.random(len(y)), np.nan),
    }
    for name, leak in leaks.items():
        make = lambda r, n, f=leak: cut(table(r, n, leak=lambda t: f(r, t["label"])))  # noqa: E731
        yield f"leak, {name}", "target-leakage", make


def main(seeds="3", word=""):
    others = [name for name in catalogue() if name not in CHECKS]
    tally = Counter()
    for name, check, make in (case for case in cases() if word in case[0]):
        for size in (500, 2500, 20_000):
            for seed in range(int(seeds)):
                splits, options = make(np.random.default_rng([seed, size]), size)
                report = datacheck.audit(*splits, ignore=others, **options)
                assert report.is_complete, (name, report.checks)
                heard = {(each.check, each.severity) for each in report.findings}
                is_right = check in dict(heard) if check else not heard
                tally["faults" if check else "clean", is_right] += 1
                if not is_right:
                    print(f"{name}, {size} samples, seed {seed}: {sorted(heard) or 'missed'}")
    for kind, verb in (("faults", "caught"), ("clean", "silent")):
        print(f"{kind}: {tally[kind, True]} of {tally[kind, True] + tally[kind, False]} {verb}")


if __name__ == "__main__":
    main(*sys.argv[1:])
