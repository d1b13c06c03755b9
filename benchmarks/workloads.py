"""Simulated workloads, written once into a folder by the usual writers."""

import math
from pathlib import Path

import numpy as np


def patches(folder, scale=1):
    """20,000 + 5,000 records of two float[4096] and a label: stride-16 windows split at random."""
    rng = np.random.default_rng(0)
    corners = [(row, column) for row in range(0, 400, 16) for column in range(0, 400, 16)]

    def records():
        for _ in range(round(40 * scale)):
            infrared, lightning = _smooth(rng, 448), _smooth(rng, 448)
            for row, column in corners:
                window = np.s_[row : row + 64, column : column + 64]
                yield {
                    "ref": infrared[window].ravel(),
                    "ltg": lightning[window].ravel(),
                    "label": int(lightning[window].mean() > 0),
                }

    serialised = (_example(row).SerializeToString() for row in records())
    _write_records(folder, serialised, round(25_000 * scale), rng)


def records(folder, scale=1):
    """800,000 + 200,000 records of 20 floats and 2 strings."""
    rng, size = np.random.default_rng(0), round(1_000_000 * scale)

    def serialised():
        example = _example({f"f{at}": np.zeros(1) for at in range(20)} | {"city": b"", "kind": b""})
        features = example.features.feature
        floats = [features[f"f{at}"].float_list.value for at in range(20)]
        city, kind = (features[name].bytes_list.value for name in ("city", "kind"))
        words = rng.integers(1000, size=size).tolist(), rng.integers(12, size=size).tolist()
        for row, *numbers in zip(rng.standard_normal((size, 20), np.float32), *words, strict=True):
            for values, value in zip(floats, row.tolist(), strict=True):
                values[0] = value
            city[0], kind[0] = b"city-%d" % numbers[0], b"kind-%d" % numbers[1]
            yield example.SerializeToString()

    _write_records(folder, serialised(), size, rng)


def table(folder, scale=1):
    """2,000,000 + 500,000 rows of 20 floats, 5 integers and 5 strings; 1% of test is copied."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    rng, parts, writers = np.random.default_rng(0), math.ceil(scale), {}
    train, test = round(2e6 * scale / parts), round(5e5 * scale / parts)
    for _ in range(parts):
        columns = {f"f{index}": rng.standard_normal(train + test) for index in range(20)}
        for index, values in enumerate((2, 10, 100, 1000, 100_000)):
            columns[f"i{index}"] = rng.integers(values, size=train + test)
            words = pa.array([f"word-{number}" for number in range(values)])
            columns[f"s{index}"] = words.take(rng.integers(values, size=train + test))
        whole, rows = pa.table(columns), np.arange(train, train + test)
        copied = rng.choice(train, test // 100, replace=False)
        rows[rng.choice(test, test // 100, replace=False)] = copied
        for name, part in (("train", whole[:train]), ("test", whole.take(rows))):
            if name not in writers:
                writers[name] = pq.ParquetWriter(folder / f"{name}.parquet", whole.schema)
            writers[name].write_table(part)
    for writer in writers.values():
        writer.close()


def wide(folder, scale=1):
    """4,000 + 1,000 rows of 20,000 floats, and a label that depends on none of them."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    rng, names = np.random.default_rng(0), [f"f{index}" for index in range(round(20_000 * scale))]
    for name, size in (("train", 4000), ("test", 1000)):
        columns = [*rng.standard_normal((len(names), size)), rng.integers(2, size=size)]
        pq.write_table(pa.table(columns, [*names, "label"]), folder / f"{name}.parquet")


def arrays(folder, scale=1):
    """50,000 + 10,000 uint8 32x32x3; test has 200 exact and then 200 noisy copies."""
    for name, images in zip(("train", "test"), _images(scale), strict=True):
        np.save(folder / f"{name}.npy", images)


def images(folder, scale=1):
    """16,000 + 4,000 of those as PNG, in ten class folders."""
    from PIL import Image

    for name, found, size in zip(("train", "test"), _images(scale), (16_000, 4_000), strict=True):
        for index, image in enumerate(found[: round(size * scale)]):
            path = folder / name / f"class{int(image.mean() * 7) % 10}" / f"{index:06}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(path)


WORKLOADS = {make.__name__: make for make in (patches, records, table, wide, arrays, images)}


def made(name, root, scale=1):
    folder = Path(root) / f"{name}-{scale:g}"
    if not folder.exists():
        unfinished = folder.with_name(f"{folder.name}.part")
        unfinished.mkdir(parents=True, exist_ok=True)
        WORKLOADS[name](unfinished, scale)
        unfinished.rename(folder)
    return folder


def _smooth(rng, side, shape=()):
    """Noise whose power falls with frequency, as that of clouds and photographs does."""
    frequency = np.hypot(np.fft.fftfreq(side)[:, None], np.fft.rfftfreq(side))
    spectrum = np.fft.rfft2(rng.standard_normal((*shape, side, side), np.float32))
    field = np.fft.irfft2(spectrum / (frequency + 1 / side).astype(np.float32) ** 1.5)
    return (field / field.std()).astype(np.float32)


def _images(scale):
    rng, thousands = np.random.default_rng(0), round(60 * scale)
    fields = (_smooth(rng, 32, (1000, 3)).transpose(0, 2, 3, 1) for _ in range(thousands))
    found = np.concatenate([(128 + 45 * field).clip(0, 255).astype(np.uint8) for field in fields])
    train, test = np.split(found, [len(found) * 5 // 6])
    test[:200] = train[:200]
    test[200:400] = (train[200:400] + rng.normal(0, 5, test[200:400].shape)).round().clip(0, 255)
    return train, test


def _example(row):
    import tensorflow as tf

    example = tf.train.Example()
    for name, value in row.items():
        feature = example.features.feature[name]
        if isinstance(value, np.ndarray):
            feature.float_list.value.extend(value.tolist())
        else:
            values = feature.bytes_list if isinstance(value, bytes) else feature.int64_list
            values.value.append(value)
    return example


def _write_records(folder, records, size, rng):
    import tensorflow as tf

    paths = [folder / f"train-{shard}.tfrecord" for shard in range(4)] + [folder / "val-0.tfrecord"]
    writers = [tf.io.TFRecordWriter(str(path)) for path in paths]
    for record, shard in zip(records, (rng.permutation(size) % 5).tolist(), strict=True):
        writers[shard].write(record)
    for writer in writers:
        writer.close()
