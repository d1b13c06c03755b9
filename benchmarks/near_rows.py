"""The share of jittered copies that near-duplicates finds, by the size of a simulated table.

    python -m benchmarks.near_rows [--rows 5000 1000000] [--columns 20]

The columns are standard normal, and a fifth of the rows are for validation. In the last column of
the output, each of 100 copies has eight sources in training, as after oversampling.
"""

import argparse

import numpy as np

from benchmarks.near_duplicates import flagged

JITTERS = (0.01, 0.05, 0.1, 0.15, 0.2)
#: Copies in validation, and rows in training that each is close to.
PLANTINGS = ((1, 1), (10, 1), (100, 1), (1000, 1), (100, 8))


def recall(rows, columns, jitter, copies, sources):
    rng = np.random.default_rng([copies, sources])
    train, val = np.split(rng.standard_normal((rows, columns), np.float32), [rows * 4 // 5])
    originals = train[:copies].copy()
    val[:copies] = originals + rng.normal(0, jitter, originals.shape)
    more = np.tile(originals, (sources - 1, 1))
    train[copies : copies * sources] = more + rng.normal(0, jitter, more.shape)
    found, _ = flagged(train, val)
    others = len(found - set(range(copies)))
    return f"{(len(found) - others) / copies:.0%}" + (f" +{others}" if others else "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[5000, 100_000, 1_000_000])
    parser.add_argument("--columns", type=int, default=20)
    arguments = parser.parse_args()
    for rows in arguments.rows:
        heads = (f"{copies} x {sources}" for copies, sources in PLANTINGS)
        print(f"{f'{rows:,} rows':<16}", *(f"{head:>9}" for head in heads))
        for jitter in JITTERS:
            cells = [recall(rows, arguments.columns, jitter, *each) for each in PLANTINGS]
            print(f"jitter {jitter:<9}", *(f"{cell:>9}" for cell in cells), flush=True)


if __name__ == "__main__":
    main()
