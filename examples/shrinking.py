"""Hypothesis finds the smallest input on which each of two common lines goes wrong.

python examples/shrinking.py
"""

import numpy as np
from hypothesis import find, settings

from datacheck.testing import strategies

SEEDED = settings(derandomize=True, database=None)


def fill_with_nan_to_num(grid):
    return np.nan_to_num(grid)


def fill_under_the_mask(grid):
    return np.nan_to_num(np.ma.filled(grid, 0))


def lets_a_masked_cell_through(fill, grid):
    seen_by_the_model = np.asarray(fill(grid))
    return (seen_by_the_model[np.ma.getmaskarray(grid)] != 0).any()


def shuffle_by_hand(rows, rng):
    for i in range(len(rows)):
        j = rng.integers(i, len(rows))
        kept = rows[i]
        rows[i] = rows[j]
        rows[j] = kept
    return rows


def shuffle_by_index(rows, rng):
    return rows[rng.permutation(len(rows))]


def loses_a_row(shuffle, rows):
    shuffled = shuffle(rows.copy(), np.random.default_rng(0))
    return sorted(shuffled.tolist()) != sorted(rows.tolist())


def smallest_leak(fill):
    grids = strategies.masked_arrays()
    return find(grids, lambda grid: lets_a_masked_cell_through(fill, grid), settings=SEEDED)


def smallest_loss(shuffle):
    tables = strategies.distinct_rows()
    return find(tables, lambda rows: loses_a_row(shuffle, rows), settings=SEEDED)


if __name__ == "__main__":
    grid = smallest_leak(fill_with_nan_to_num)
    print(f"np.nan_to_num: {grid} reaches the model as {np.asarray(fill_with_nan_to_num(grid))}")
    rows = smallest_loss(shuffle_by_hand)
    after = shuffle_by_hand(rows.copy(), np.random.default_rng(0))
    print(f"a swap by hand: {rows.tolist()} becomes {after.tolist()}")
