"""Live loaders, faulty and sound. They need TensorFlow, and some of them torch."""

from dataclasses import replace
from importlib.util import find_spec

import numpy as np

from benchmarks.scoreboard.case import Recipe, cut, error, warning
from benchmarks.scoreboard.values import image_folder
from datacheck.testing import faults
from datacheck.testing.faults import loaders

SIZES = (300, 1000)


def faulty(inject, **options):
    def build(d):
        made = inject(d.x, d.y)
        return [*(made if isinstance(made, tuple) else [made]), options]

    return build


def slices(data):
    import tensorflow as tf

    return tf.data.Dataset.from_tensor_slices(data)


def sound(train=lambda rows: rows.batch(32), val=lambda rows: rows.batch(32)):
    def build(d):
        first, second, _ = cut(d.data)
        return [train(slices(first).shuffle(d.size)), val(slices(second))]

    return build


def augmented(is_leaky):
    def build(d):
        from keras import layers

        data = d.x.astype("f4"), d.y
        train, val = faults.leaked_copies(data, rng=d.rng) if is_leaky else cut(data)[:2]
        layer = d.pick(layers.RandomFlip, lambda: layers.RandomRotation(0.1))()
        batches = slices(train).shuffle(d.size).batch(32)
        return [batches.map(lambda x, y: (layer(x, training=True), y)), slices(val).batch(32)]

    return build


def split_once(d):
    rows = slices(d.data).shuffle(d.size, seed=1, reshuffle_each_iteration=False)
    return [rows.skip(d.size // 5).shuffle(d.size).batch(32), rows.take(d.size // 5).batch(32)]


def generator(d):
    def batches():
        for rows in np.array_split(d.rng.permutation(d.size), d.size // 32):
            yield d.x[rows], d.y[rows]

    return batches


def torch_loaders(d):
    from torch.utils.data import DataLoader

    train, val = (list(zip(*part, strict=True)) for part in cut(d.data)[:2])
    return [DataLoader(train, 32, shuffle=True, num_workers=d.pick(0, 2)), DataLoader(val, 32)]


ARRAYS = "array rich classes"
_RECIPES = [
    error("unstable-split", "shuffle before take", ARRAYS, faulty(loaders.shuffle_before_split)),
    error(
        "unstable-split",
        "subsets with two seeds",
        "photos",
        lambda d: list(loaders.subsets_with_two_seeds(image_folder(d))),
    ),
    error("loader-order", "shuffled apart and zipped", ARRAYS, faulty(loaders.shuffled_apart)),
    warning("loader-order", "shuffle after batch", ARRAYS, faulty(loaders.shuffle_after_batch)),
    warning("loader-order", "cache after shuffle", ARRAYS, faulty(loaders.cache_after_shuffle)),
    warning("loader-order", "the same order each epoch", ARRAYS, faulty(loaders.same_order)),
    error("loader-order", "a buffer beyond memory", "photos", faulty(loaders.huge_buffer, steps=8)),
    warning("loader-order", "a transform in place", ARRAYS, faulty(loaders.in_place_transform)),
    error("correlated-batches", "a buffer of one batch", ARRAYS, faulty(loaders.small_buffer)),
    error("split-duplicates", "copies under augmentation", "photos", augmented(True)),
    Recipe(
        "a sound pipeline",
        sound(lambda rows: rows.batch(32, drop_remainder=True).prefetch(2)),
        ARRAYS,
    ),
    Recipe(
        "validation that is only reordered",
        sound(val=lambda rows: rows.shuffle(999).batch(32)),
        ARRAYS,
    ),
    Recipe("an endless pipeline", sound(lambda rows: rows.repeat().batch(32)), ARRAYS),
    Recipe("shuffled once, then split", split_once, ARRAYS),
    Recipe("random augmentation", augmented(False), "photos"),
    Recipe("a generator", generator, ARRAYS),
]
if find_spec("torch"):
    _RECIPES += [
        warning("duplicate-samples", "once per worker", ARRAYS, faulty(loaders.once_per_worker)),
        Recipe("torch loaders", torch_loaders, ARRAYS),
    ]
RECIPES = [replace(recipe, is_live=True, sizes=SIZES) for recipe in _RECIPES]
