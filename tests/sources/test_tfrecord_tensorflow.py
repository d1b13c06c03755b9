"""The TFRecord reader against TensorFlow's own writer and parsers."""

import struct
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from datacheck import audit
from datacheck.sources.formats import tfrecord
from tests.reading import read_files
from tests.tfrecords import example, field, frame, varint, write

tf = pytest.importorskip("tensorflow")

UNKNOWN = st.sampled_from(
    [
        b"",
        b"",
        b"\x48\x96\x01",
        b"\x4d1234",
        b"\x4912345678",
        field(300, b"xy"),
        b"\x4b\x08\x01\x4c",
    ]
)


def message(parts):
    """Some of the parts, with unknown fields among them."""
    return st.lists(parts | UNKNOWN, max_size=4).map(b"".join)


def nested(number, strategy):
    return strategy.map(lambda payload: field(number, payload))


def numbers(encoded, unpacked_tag):
    packed = nested(1, st.lists(encoded, max_size=40).map(b"".join))
    return message(packed | encoded.map(lambda value: unpacked_tag + value))


FEATURES = message(
    nested(1, message(nested(1, st.text("ab", max_size=3).map(str.encode))))
    | nested(2, numbers(st.floats(width=32).map(struct.Struct("<f").pack), b"\x0d"))
    | nested(3, numbers(st.integers(-(2**63), 2**63 - 1).map(varint), b"\x08"))
)


def entries(names, values):
    keys = nested(1, st.sampled_from(names).map(str.encode))
    parts = st.tuples(keys, st.lists(nested(2, values), max_size=2))
    return nested(1, parts.flatmap(lambda p: st.permutations([p[0], *p[1]])).map(b"".join))


RECORDS = st.tuples(
    nested(1, entries(["a"], FEATURES)),
    message(
        nested(1, message(entries(["", "a", "é", "a long name 1", "b long name 1"], FEATURES)))
        | nested(2, message(entries(["list", "steps"], message(nested(1, FEATURES)))))
    ),
).map(b"".join)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("tensorflow") / "data.tfrecord"


@settings(deadline=None, max_examples=200)
@given(RECORDS)
def test_any_encoding_reads_as_protobuf_parses_it(path, payload):
    parsed = tf.train.SequenceExample.FromString(payload)
    expected = {name: [value] for name, value in parsed.context.feature.items()}
    expected |= {name: value.feature for name, value in parsed.feature_lists.feature_list.items()}
    kinds = {name: {s.WhichOneof("kind") for s in expected[name]} - {None} for name in expected}
    path.write_bytes(frame(payload))

    read = read_files(tfrecord, path)

    if any(len(found) > 1 for found in kinds.values()):
        assert "different kinds" in read.damage[0].problem
        return
    assert read.size == 1 and set(read.names) == set(expected)
    for name, steps in expected.items():
        values = [v for kind in kinds[name] for s in steps for v in getattr(s, kind).value]
        column = read[name]
        if column.missing is not None:
            assert not values
        elif kinds[name] == {"bytes_list"}:
            assert column.values.tobytes() == b"\x1f".join(values)
        else:
            np.testing.assert_array_equal(column.values.ravel(), values)


def listed(number, encoded, unpacked_tag):
    """A list that is all packed or all unpacked, as tf.io.parse_example needs."""
    values = st.lists(encoded, min_size=1, max_size=9)
    packed = nested(1, values.map(b"".join))
    return nested(number, packed | values.map(lambda v: unpacked_tag + unpacked_tag.join(v)))


def entry(name, feature):
    parts = feature.flatmap(lambda value: st.permutations([field(1, name), field(2, value)]))
    return nested(1, parts.map(b"".join))


ENTRIES = st.lists(
    entry(b"f", listed(2, st.floats(width=32).map(struct.Struct("<f").pack), b"\x0d"))
    | entry(b"i", listed(3, st.integers(-(2**63), 2**63 - 1).map(varint), b"\x08")),
    min_size=1,
    max_size=4,
).map(b"".join)


@settings(deadline=None, max_examples=50)
@given(st.lists(nested(1, ENTRIES), min_size=1, max_size=2), st.sampled_from([b"", b"\x48\x01"]))
def test_what_parse_example_takes_reads_as_it_does(path, examples, unknown):
    payload = unknown + b"".join(examples)
    spec = {"f": tf.io.RaggedFeature(tf.float32), "i": tf.io.RaggedFeature(tf.int64)}
    expected = tf.io.parse_example([payload], spec)
    path.write_bytes(frame(payload))

    read = read_files(tfrecord, path)

    assert not read.damage
    for name, ragged in expected.items():
        values = read[name].values.ravel() if name in read.names else []
        np.testing.assert_array_equal(values, ragged.values)


ONE, TWO, OTHER = struct.pack("<f", 1), struct.pack("<f", 2), b"\x48\x01"
NAME, LIST = field(1, b"f"), field(2, field(1, ONE))
FEATURE_LAYOUTS = [
    *(b"", LIST, 2 * LIST, field(3, b"") + LIST, OTHER, OTHER + LIST, LIST + OTHER),
    b"\x92\x00" + LIST[1:],
    *(
        field(2, first + second)
        for first in (b"", field(1, ONE), b"\x0d" + ONE, OTHER)
        for second in (field(1, TWO), b"\x0d" + TWO, OTHER)
    ),
]


def maps_of(value):
    """Ways to store one value under one name."""
    value = field(2, value)
    pairs = [value + NAME, NAME, NAME + NAME + value, NAME + value + value, NAME + value + OTHER]
    return [*(field(1, each) for each in pairs), field(1, NAME + value) + OTHER]


def layouts(is_sequence):
    number, step = (2, lambda feature: field(1, feature)) if is_sequence else (1, bytes)
    values = [step(feature) for feature in FEATURE_LAYOUTS] + [step(LIST) + OTHER]
    maps = [field(1, NAME + field(2, value)) for value in values] + maps_of(step(LIST))
    plain, context = field(number, maps[1]), field(1, field(1, field(1, b"g") + field(2, LIST)))
    records = [field(number, each) for each in maps]
    records += [plain + OTHER, plain + b"\x4b\x4c", bytes([plain[0] | 128, 0]) + plain[1:]]
    return [(is_sequence, context + record) for record in records]


def is_read_rightly(record, is_sequence):
    message, spec = tf.train.SequenceExample.FromString(record), tf.io.VarLenFeature(tf.float32)
    steps = message.feature_lists.feature_list["f"].feature
    expected = [v for f in [*steps, message.context.feature["f"]] for v in f.float_list.value]
    try:
        if is_sequence:
            parsed = tf.io.parse_sequence_example([record], None, {"f": spec})[1]
        else:
            parsed = tf.io.parse_example([record], {"f": spec})
    except tf.errors.InvalidArgumentError:
        return False
    return list(parsed["f"].values.numpy()) == expected


def test_just_what_tensorflow_refuses_or_misreads_is_reported_and_the_fix_mends_it(path):
    for is_sequence, record in layouts(False) + layouts(True):
        path.write_bytes(frame(record))

        damage = read_files(tfrecord, path).damage

        assert is_read_rightly(record, is_sequence) == (not damage), record
        if damage:
            written = []
            names = {"tf": tf, "record": record, "writer": SimpleNamespace(write=written.append)}
            exec(damage[0].fix.split("\n", 1)[1], names)
            path.write_bytes(frame(*written))
            assert is_read_rightly(*written, is_sequence) and not read_files(tfrecord, path).damage


def test_records_that_tensorflow_refuses_are_counted_and_still_audited(path):
    records = [example({"x": x}) for x in (1.5, np.nan, 2.5)]
    path.write_bytes(b"".join(frame(each + field(1, OTHER)) for each in records))

    counts = {finding.check: finding.count for finding in audit(path).findings}

    assert counts == {"unreadable-data": 3, "non-finite": 1}


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
def test_files_read_as_tf_data_parses_them(path, compression):
    rng = np.random.default_rng(0)
    with tf.io.TFRecordWriter(str(path), compression) as writer:
        for x in range(500):
            row = {"x": rng.normal(size=5), "r": rng.integers(-(2**62), 2**62, x % 4), "s": str(x)}
            writer.write(tf.train.Example.FromString(example(row)).SerializeToString())
    [batch] = tf.data.TFRecordDataset(str(path), compression).batch(500)
    spec = {"x": tf.io.FixedLenFeature([5], tf.float32), "r": tf.io.RaggedFeature(tf.int64)}
    expected = tf.io.parse_example(batch, spec | {"s": tf.io.FixedLenFeature([], tf.string)})

    read = read_files(tfrecord, path)

    assert not read.damage
    assert np.array_equal(read["x"].values, expected["x"])
    assert np.array_equal(read["r"].values, expected["r"].values)
    assert np.array_equal(read["r"].offsets, expected["r"].row_splits)
    assert [read["s"].sample(i).tobytes() for i in range(500)] == list(expected["s"].numpy())


@pytest.mark.parametrize("shape", [(), (1,), (200, 3), (2, 0), (2,) * 7])
def test_serialize_tensor(path, shape):
    dtypes = ["float16", "bfloat16", "float32", "float64", "bool", "complex64"]
    dtypes += [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
    values = np.random.default_rng(0).integers(100, size=shape)
    tensors = {dtype: tf.cast(values, dtype) for dtype in dtypes}
    write(path, [{name: tf.io.serialize_tensor(t).numpy() for name, t in tensors.items()}])

    read = read_files(tfrecord, path)

    for name, tensor in tensors.items():
        expected = np.asarray(tensor.numpy())
        if name == "complex64":
            expected = np.stack([expected.real, expected.imag], axis=-1)
        assert read[name].values.dtype == ("float32" if name == "bfloat16" else expected.dtype)
        assert np.array_equal(read[name].sample(0), expected)
