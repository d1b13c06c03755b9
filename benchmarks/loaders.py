"""The audit of a live loader, and its two passes alone, against iterating the loader twice.

python benchmarks/loaders.py
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from time import process_time
from typing import Any

import numpy as np
import tensorflow as tf

import datacheck
from datacheck.options import Options
from datacheck.sources.live import open_live

#: Simulated data: the samples' number, shape and type, and the batch size.
CASES = [
    (40_000, (20,), "float32", 8),
    (200_000, (20,), "float32", 1024),
    (20_000, (32, 32, 3), "uint8", 32),
    (8_000, (64, 64, 3), "float32", 256),
]


def generator(x: np.ndarray, y: np.ndarray, size: int) -> Iterator[Any]:
    order = np.random.default_rng().permutation(len(x))
    for start in range(0, len(x), size):
        rows = order[start : start + size]
        yield x[rows], y[rows]


def loaders(x: np.ndarray, y: np.ndarray, size: int) -> Iterator[tuple[str, Callable[[], Any]]]:
    yield "generator", partial(generator, x, y, size)
    dataset = tf.data.Dataset.from_tensor_slices((x, y)).shuffle(len(x)).batch(size)
    yield "tf.data", lambda: dataset
    with suppress(ImportError):
        import torch
        from torch.utils.data import DataLoader, TensorDataset

        samples = TensorDataset(torch.from_numpy(x), torch.from_numpy(y))
        yield "torch", lambda: DataLoader(samples, size, shuffle=True)


def twice(build: Callable[[], Iterable[Any]]) -> None:
    for _ in range(2):
        for _ in build():
            pass


def cpu(function: Callable[..., Any], *arguments: Any) -> float:
    start = process_time()
    function(*arguments)
    return process_time() - start


def main() -> None:
    rng = np.random.default_rng(0)
    print("| Samples | Batch | Loader | Iterating twice | The audit's passes | Whole audit |")
    print("|---" * 6 + "|")
    for count, shape, dtype, size in CASES:
        x = rng.random((count, *shape), np.float32)
        x, y = (x * 256 if dtype == "uint8" else x).astype(dtype), rng.integers(0, 10, count)
        datacheck.audit(partial(generator, x, y, size))  # Imports and compiles.
        for name, build in loaders(x, y, size):
            plain, passes = cpu(twice, build), cpu(open_live, build, Options())
            audit = cpu(datacheck.audit, build)
            print(
                f"| {count:,} of {'×'.join(map(str, shape))} {dtype} | {size:,} | {name} "
                f"| {plain:.2f} s | {passes:.2f} s | {audit:.2f} s |",
                flush=True,
            )


if __name__ == "__main__":
    main()
