"""Batches of any amount of data, in bounded memory."""

from collections.abc import Iterable, Iterator

import numpy as np

from datacheck.arrays import Array

#: Arrays that hold the same samples: each input, then the labels, then the samples' weights.
Rows = list[Array]


def batched(parts: Iterable[Rows], size: int) -> Iterator[Rows]:
    """Only the last batch may be smaller."""
    held: list[Rows] = []
    count = 0
    for part in parts:
        start, length = 0, len(part[0])
        while start < length:
            stop = min(length, start + size - count)
            held.append([array[start:stop] for array in part])
            count, start = count + stop - start, stop
            if count == size:
                yield _joined(held)
                held, count = [], 0
    if held:
        yield _joined(held)


def shuffled(
    parts: Iterable[Rows], buffer: int, step: int, rng: np.random.Generator
) -> Iterator[Rows]:
    """Through a buffer, as in tf.data: each sample that arrives takes the place of a random one."""
    pool: Rows = []
    filled = 0
    for part in parts:
        pool = pool or [np.empty((buffer, *array.shape[1:]), array.dtype) for array in part]
        room = min(buffer - filled, len(part[0]))
        for held, array in zip(pool, part, strict=True):
            held[filled : filled + room] = array[:room]
        filled += room
        for arrivals in batched([[array[room:] for array in part]], min(step, buffer)):
            places = rng.choice(buffer, len(arrivals[0]), replace=False)
            yield [held[places] for held in pool]
            for held, array in zip(pool, arrivals, strict=True):
                held[places] = array
    order = rng.permutation(filled)
    for start in range(0, filled, step):
        yield [held[order[start : start + step]] for held in pool]


def _joined(parts: list[Rows]) -> Rows:
    if len(parts) == 1:
        return parts[0]
    return [np.concatenate(arrays) for arrays in zip(*parts, strict=True)]
