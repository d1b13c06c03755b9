"""Faulty loaders of `(x, y)`. Each imports TensorFlow or torch only when it is called."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from datacheck.arrays import Array
from datacheck.errors import UsageError

BATCH = 32


def shuffle_before_split(x: Array, y: Array) -> tuple[Any, Any]:
    """Training and validation, cut by `skip` and `take` from a new order in each pass."""
    shuffled, held_out = _slices((x, y)).shuffle(len(x)), len(x) // 5
    return shuffled.skip(held_out).batch(BATCH), shuffled.take(held_out).batch(BATCH)


def subsets_with_two_seeds(folder: Path, size: tuple[int, int] = (32, 32)) -> tuple[Any, ...]:
    """Training and validation from a folder of classes, each cut from an order of its own."""
    import tensorflow as tf

    return tuple(
        tf.keras.utils.image_dataset_from_directory(
            folder, image_size=size, validation_split=0.2, subset=subset, seed=seed, verbose=False
        )
        for seed, subset in enumerate(["training", "validation"], 1)
    )


def shuffled_apart(x: Array, y: Array) -> Any:
    import tensorflow as tf

    parts = tuple(_slices(part).shuffle(len(x)) for part in (x, y))
    return tf.data.Dataset.zip(parts).batch(BATCH)


def shuffle_after_batch(x: Array, y: Array) -> Any:
    return _slices((x, y)).batch(BATCH).shuffle(len(x))


def cache_after_shuffle(x: Array, y: Array) -> Any:
    return _slices((x, y)).shuffle(len(x)).cache().batch(BATCH)


def same_order(x: Array, y: Array) -> Any:
    return _slices((x, y)).shuffle(len(x), reshuffle_each_iteration=False).batch(BATCH)


def small_buffer(x: Array, y: Array) -> Any:
    """Samples in class order, through a buffer of one batch."""
    order = np.argsort(y, kind="stable")
    return _slices((x[order], y[order])).shuffle(BATCH).batch(BATCH)


def huge_buffer(x: Array, y: Array) -> Any:
    """An endless stream into a buffer of a terabyte or more. Only audit it, with `steps`."""
    if x[0].nbytes < 1000:
        raise UsageError("samples must have 1,000 bytes, or the audit might fill the buffer")
    return _slices((x, y)).repeat().shuffle(10**9).batch(BATCH)


def once_per_worker(x: Array, y: Array, workers: int = 2) -> Any:
    """A torch loader whose workers each yield every sample. They must start by forking."""
    from torch.utils.data import DataLoader, IterableDataset

    class Stream(IterableDataset):  # type: ignore[misc]
        def __iter__(self) -> Iterator[tuple[Array, Array]]:
            return ((x[row], y[row]) for row in np.random.default_rng().permutation(len(x)))

    return DataLoader(Stream(), BATCH, num_workers=workers)


def in_place_transform(x: Array, y: Array) -> Callable[[], Iterator[tuple[Array, Array]]]:
    """A generator function that scales its batches, and with them the array that they view."""
    source, rng = x.astype(np.float32), np.random.default_rng(0)

    def batches() -> Iterator[tuple[Array, Array]]:
        for start in rng.permutation(range(0, len(x), BATCH)):
            batch = source[start : start + BATCH]
            batch /= 255
            yield batch, y[start : start + BATCH]

    return batches


def _slices(arrays: Any) -> Any:
    import tensorflow as tf

    return tf.data.Dataset.from_tensor_slices(arrays)
