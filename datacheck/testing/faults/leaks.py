"""Leaks. Those between splits take all of the data, and return training's and evaluation's."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from datacheck.arrays import Array
from datacheck.errors import UsageError
from datacheck.testing.faults.picking import Data, Seed, chosen, cut, length, take


def random_split(data: Data, *, held_out: float = 0.2, rng: Seed = 0) -> tuple[Data, Data]:
    """A split by sample, which leaks if samples come in groups or follow each other in time."""
    train, test = cut(np.random.default_rng(rng).permutation(length(data)), held_out)
    return take(data, train), take(data, test)


def leaked_copies(
    data: Data,
    change: Callable[[Array], Array] | None = None,
    *,
    share: float = 0.05,
    held_out: float = 0.2,
    rng: Seed = 0,
) -> tuple[Data, Data]:
    """The tail is held out, and `share` of it is replaced by samples of training.

    `change` makes near-copies of them. The data must then be an array or `(x, y)`.
    """
    rng = np.random.default_rng(rng)
    train, test = cut(np.arange(length(data)), held_out)
    places = chosen(len(test), share, rng)
    test[places] = rng.choice(train, len(places), replace=len(places) > len(train))
    leaky = take(data, test)
    if change:
        x, *rest = leaky if isinstance(leaky, tuple) else (leaky,)
        if not isinstance(x, np.ndarray):
            raise UsageError(f"only an array's copies can be changed, not a {type(x).__name__}'s")
        changed = change(x[places])
        x = x.astype(np.result_type(x, changed))
        x[places] = changed
        leaky = (x, *rest) if isinstance(leaky, tuple) else x
    return take(data, train), leaky


def overlapping_windows(
    whole: Array, shape: int | tuple[int, ...], stride: int = 1, *, rng: Seed = 0
) -> tuple[Array, Array]:
    """Windows of a series, or patches of a scene, that were cut first and split at random after.

    `shape` runs over the leading axes of `whole`.
    """
    sides = (shape,) if isinstance(shape, int) else shape
    axes = tuple(range(len(sides)))
    if not 0 < stride < min(sides) or np.less(whole.shape[: len(sides)], sides).any():
        raise UsageError(f"windows of {shape} at stride {stride} do not overlap in {whole.shape}")
    views = sliding_window_view(whole, sides, axes)[(np.s_[::stride],) * len(sides)]
    views = np.moveaxis(views, range(-len(sides), 0), range(len(sides), 2 * len(sides)))
    return random_split(views.reshape(-1, *views.shape[len(sides) :]), rng=rng)


def scaled_before_split(
    x: Array, *, to_range: bool = False, held_out: float = 0.2
) -> tuple[Array, Array]:
    """Columns or channels standardised, or brought to 0-1, before the tail is held out."""
    x = np.asarray(x, float)
    axes = tuple(range(max(1, x.ndim - 1)))
    origin, unit = (x.min(axes), np.ptp(x, axes)) if to_range else (x.mean(axes), x.std(axes))
    return cut((x - origin) / np.where(unit, unit, 1), held_out)


def leaked_label(x: Array, y: Array, noise: float = 0, *, rng: Seed = 0) -> Array:
    """Rows with the label left in as a last column, with noise of this share of its deviation."""
    blur = np.random.default_rng(rng).normal(size=np.shape(y)) * noise * np.std(y)
    return np.column_stack([x, y + blur if noise else y])
