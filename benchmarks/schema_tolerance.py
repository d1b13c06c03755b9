"""How often fresh clean data passes an inferred schema, and how often a planted fault does.

python benchmarks/schema_tolerance.py [TRIALS]

Each simulated column is an independent trial, judged as the only column of its schema, which gets
the narrowest limits. Halves of real data sets run if DATACHECK_REAL_DATA is set.
"""

import os
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import datacheck
from datacheck.schema import columns

WORDS = np.array([f"word{number}" for number in range(1000)])


def _words(rng, size, weights):
    return WORDS[rng.choice(len(weights), size, p=weights / weights.sum())]


SOURCES = {
    "normal": lambda rng, size: rng.normal(size=size),
    "normal, near zero": lambda rng, size: rng.normal(rng.uniform(2, 5), size=size),
    "uniform": lambda rng, size: rng.random(size),
    "exponential": lambda rng, size: rng.exponential(size=size),
    "lognormal, sigma 2": lambda rng, size: rng.lognormal(0, 2, size),
    "Student, 3": lambda rng, size: rng.standard_t(3, size),
    "Cauchy": lambda rng, size: rng.standard_cauchy(size),
    "Pareto, 1.1": lambda rng, size: rng.pareto(1.1, size),
    "Poisson": lambda rng, size: rng.poisson(10 ** rng.uniform(-2, 2), size),
    "rain, 95% dry": lambda rng, size: rng.gamma(0.5, 4, size) * (rng.random(size) < 0.05),
    "with gaps": lambda rng, size: np.where(
        rng.random(size) < rng.uniform(0.1, 0.6), np.nan, rng.normal(size=size)
    ),
    "5 even categories": lambda rng, size: _words(rng, size, np.ones(5)),
    "Zipf categories": lambda rng, size: _words(rng, size, np.arange(1.0, 201) ** -2),
    "halving categories": lambda rng, size: _words(rng, size, 0.5 ** np.arange(30)),
}
#: Samples to infer from, and fresh ones.
SIZES = ((30, 30), (300, 300), (3000, 3000), (300, 3000), (30_000, 30_000))
REAL = {
    "adult/adult-train.csv": {"header": None, "skipinitialspace": True},
    "wine_quality/winequality-red.csv": {"header": None},
    "wine_quality/winequality-white.csv": {"header": None},
    "pima/pima-indians-diabetes.csv": {"header": None},
    "air_quality/AirQualityUCI.csv": {
        "sep": ";",
        "decimal": ",",
        "na_values": ["-200", "-200,0"],
        "usecols": range(2, 15),
        "nrows": 9357,
    },
    "controls/iris.csv": {"header": None, "skiprows": 1},
    "controls/digits.csv.gz": {"header": None},
}


def broken(seen, *fresh):
    """For each fresh data set, the features that break the schema of `seen`."""
    with TemporaryDirectory() as folder:
        datacheck.schema.infer(seen).write(file := Path(folder, "schema.yaml"))
        reports = [datacheck.audit(each, schema=file, select="schema") for each in fresh]
    assert all(report.is_complete for report in reports)
    return [{f.feature for f in report.findings if f.severity == "error"} for report in reports]


def simulated(trials):
    rng, rules = np.random.default_rng(1), columns.Evidence.rules
    columns.Evidence.rules = lambda self, _: rules(self, 1)
    rows = {}
    for name, draw in SOURCES.items():
        for seen, fresh in SIZES:
            drawn = {f"c{trial}": draw(rng, seen + fresh) for trial in range(trials)}
            table = pd.DataFrame(drawn)
            [failed] = broken(table[:seen], table[seen:])
            rows.setdefault(name, {})[f"{seen} > {fresh}"] = len(failed)
    columns.Evidence.rules = rules
    print(f"Simulated columns that fail, of {trials}", pd.DataFrame(rows).T, sep="\n")


def tables(trials):
    rng, results = np.random.default_rng(2), {}
    for size in (100, 1000, 10_000):
        results[size] = counts = Counter(failed=0)
        for _ in range(trials):
            table = pd.DataFrame({name: draw(rng, 2 * size) for name, draw in SOURCES.items()})
            seen, fresh = table[:size], table[size:]
            counts["failed"] += bool(broken(seen, fresh)[0])
        numbers = fresh.select_dtypes("number")
        for factor in (10, 1000):
            [caught] = broken(seen, fresh.assign(**numbers * factor))
            counts[f"x{factor} caught, of {numbers.shape[1]} columns"] = len(caught)
    print(f"\nSimulated tables with one column of each kind, of {trials}")
    print(pd.DataFrame(results).T.to_string())


def tensors(trials):
    rng, failed = np.random.default_rng(3), 0
    for _ in range(trials):
        # One storm's cells are alike, so there are far fewer independent draws than cells.
        storms = rng.lognormal(size=(200, 1, 1)) * rng.gamma(2, size=(200, 16, 16))
        fields = rng.normal(size=(200, 1, 1)) + rng.normal(size=(200, 16, 16)).cumsum(1) / 9
        halves = ({"storm": storms[at], "field": fields[at]} for at in (np.s_[:100], np.s_[100:]))
        failed += bool(broken(*halves)[0])
    print(f"\nSimulated tensors that fail: {failed} of {trials}")


def real(folder, trials):
    rng = np.random.default_rng(4)
    print(f"\nRandom halves that fail, of {trials}")
    for name, arguments in REAL.items():
        table = pd.read_csv(folder / name, **arguments)
        orders = (rng.permutation(len(table)) for _ in range(trials))
        found = [broken(table.iloc[order[::2]], table.iloc[order[1::2]])[0] for order in orders]
        blamed = Counter(feature for each in found for feature in each)
        print(f"  {name}: {sum(map(bool, found))}", dict(blamed) or "", flush=True)


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 100
    simulated(count)
    tables(count)
    tensors(count)
    if home := os.environ.get("DATACHECK_REAL_DATA"):
        real(Path(home), count)
