"""What a careful engineer writes for TFRecords: statistics and exact row hashes, nothing else."""

import hashlib
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf


def summarise(files):
    first = tf.train.Example.FromString(next(iter(tf.data.TFRecordDataset(files))).numpy())
    spec = {}
    for name, feature in sorted(first.features.feature.items()):
        kind = feature.WhichOneof("kind")
        dtype = {"float_list": tf.float32, "int64_list": tf.int64, "bytes_list": tf.string}[kind]
        spec[name] = tf.io.FixedLenFeature([len(getattr(feature, kind).value)], dtype)
    batches = (
        tf.data.TFRecordDataset(files, num_parallel_reads=tf.data.AUTOTUNE)
        .batch(1024)
        .map(lambda records: tf.io.parse_example(records, spec), tf.data.AUTOTUNE)
        .prefetch(tf.data.AUTOTUNE)
    )
    hashes, statistics = [], []
    for batch in batches.as_numpy_iterator():
        numbers = [batch[name] for name in spec if spec[name].dtype == tf.float32]
        statistics += [(np.isfinite(x).all(), x.min(), x.max(), x.mean(), x.var()) for x in numbers]
        hashes += [hashlib.sha1(row).digest() for row in np.concatenate(numbers, axis=1)]
    return hashes


train, val = (
    summarise(sorted(map(str, Path(sys.argv[1]).glob(f"{split}-*")))) for split in ("train", "val")
)
seen = set(train)
print(len(train) - len(seen), "repeated,", sum(row in seen for row in val), "leaked")
