"""What the TFRecord reader makes of sound files."""

import gzip
import io
import os
import pickle
import subprocess
import sys
import zlib

import numpy as np
import pytest
from PIL import Image

from datacheck.sources.block import BLOCK_BYTES
from datacheck.sources.file import File, Match
from datacheck.sources.formats import tfrecord
from datacheck.sources.formats.tfrecord import blocks
from tests.reading import read_files
from tests.tfrecords import entry, example, feature, field, frame, sequence_example, varint, write


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data.tfrecord"


def read_rows(path, rows):
    return read_files(tfrecord, write(path, rows))


def read_payloads(path, *payloads):
    path.write_bytes(b"".join(map(frame, payloads)))
    return read_files(tfrecord, path)


def samples(column):
    missing = np.zeros(len(column), bool) if column.missing is None else column.missing
    show = np.ndarray.tobytes if column.is_text else np.ndarray.tolist
    return [None if missing[i] else show(column.sample(i)) for i in range(len(column))]


def png(pixels):
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, "PNG")
    return stream.getvalue()


def tensor(values, code=1):
    shape = b"".join(field(2, b"\x08" + varint(size)) for size in values.shape)
    return bytes([8, code]) + field(2, shape) + field(4, values.tobytes())


def test_scalars_vectors_ragged_lists_and_text(path):
    read = read_rows(
        path,
        [
            {"f": 0.5, "i": -(2**63), "v": [1.0, 2.0], "r": [1], "s": "é", "w": ["a", "", "b"]},
            {"w": ["c"], "s": "", "r": [2, 3], "v": [np.inf, 4.0], "i": 2**53 + 1, "f": 1.5},
        ],
    )
    shapes = {name: read[name].shape for name in read.names}
    assert shapes == {"f": (), "i": (), "v": (2,), "r": (None,), "s": (), "w": ()}
    assert (read["f"].values.dtype, read["f"].tabular) == (np.float32, False)
    assert samples(read["i"]) == [-(2**63), 2**53 + 1]
    assert samples(read["v"]) == [[1, 2], [np.inf, 4]]
    assert samples(read["r"]) == [[1], [2, 3]]
    assert samples(read["s"]) == ["é".encode(), b""]
    assert samples(read["w"]) == [b"a\x1f\x1fb", b"c"]
    assert read.blocks[0].files == (str(path),)
    assert not read.damage and not read.source.passed_over


def test_what_counts_as_missing(path):
    read = read_rows(
        path,
        [
            {"scalar": 1.0, "vector": [1.0, 2.0], "ragged": [1.0, 2.0], "never": None},
            {"scalar": [], "vector": None, "ragged": []},
            {"scalar": None},
        ],
    )
    assert samples(read["scalar"]) == [1, None, None]
    assert samples(read["vector"]) == [[1, 2], None, None]
    assert samples(read["ragged"]) == [[1, 2], [], None]
    assert samples(read["never"]) == [None] * 3
    assert read["vector"].shape == (2,)


def test_a_rare_long_feature_is_not_padded(path):
    read = read_rows(path, [{"x": np.ones(100_000)}] + [{"y": 1}] * 10_000)
    assert read["x"].values.size == 100_000
    assert read["x"].missing.sum() == 10_000


def test_sequence_example(path):
    read = read_payloads(
        path,
        sequence_example(
            {"x": 1}, {"x": [[1.0, 2.0]], "fixed": [[1, 2]] * 3, "odd": [[1], [2, 3]]}
        ),
        sequence_example({"x": 2}, {"x": [[3.0, 4.0], [5.0, 6.0]], "fixed": [[3, 4]] * 3}),
    )
    assert samples(read["x"]) == [1, 2]
    assert samples(read["x (list)"]) == [[[1, 2]], [[3, 4], [5, 6]]]
    assert (read["x (list)"].shape, read["fixed"].shape) == ((None, 2), (3, 2))
    assert samples(read["odd"]) == [[1, 2, 3], None]


def test_the_last_of_a_repeated_key_wins(path):
    entries = entry("x", feature("old")) + entry("y", feature(1)) + entry("x", feature([2.0, 3.0]))
    read = read_payloads(path, field(1, entries))
    assert samples(read["x"]) == [[2, 3]]
    assert not read.damage


def test_twenty_thousand_features(path):
    read = read_rows(path, [{f"column number {i}": i for i in range(20_000)}] * 2)
    assert [read[f"column number {i}"].values[1] for i in range(20_000)] == list(range(20_000))


def test_a_record_larger_than_a_block(path):
    large = np.arange(2 * BLOCK_BYTES, dtype=np.float32)
    read = read_rows(path, [{"x": [1.0]}, {"x": large}, {"x": [2.0]}])
    assert (read.size, read.damage) == (3, [])
    assert np.array_equal(read["x"].sample(1), large)


def test_images_are_decoded_and_a_broken_one_is_damage(path):
    small, large = np.full((2, 3, 3), 7, np.uint8), np.full((4, 4), 9, np.uint8)
    rows = [{"image": png(small), "y": 0}, {"image": png(small)[:-20], "y": 1}]
    read = read_rows(path, [*rows, {"image": png(large), "y": 2}, {"y": 3}])
    assert samples(read["image"]) == [small.tolist(), large[..., None].tolist(), None]
    assert samples(read["y"]) == [0, 2, 3]
    [damage] = read.damage
    assert damage.at == f"byte {len(frame(example(rows[0])))}"
    assert "feature image cannot be decoded" in damage.problem


def test_blocks_of_decoded_images_stay_small(path):
    blank = png(np.zeros((1024, 1024), np.uint8))
    read = read_rows(path, [{"image": blank, "y": y} for y in range(20)])
    assert max(block.columns["image"].values.nbytes for block in read.blocks) <= BLOCK_BYTES
    assert samples(read["y"]) == list(range(20))


def test_several_images_in_a_record_are_stacked(path):
    frames = [png(np.full((2, 2), level, np.uint8)) for level in range(3)]
    assert read_rows(path, [{"video": frames}])["video"].shape == (3, 2, 2, 1)


def test_serialised_tensors_are_decoded(path):
    values = np.array([[1, np.nan, 3]], np.float32)
    others = [tensor(values.astype(np.float64), code=2), tensor(values)[:-1]]
    read = read_rows(path, [{"x": x} for x in [tensor(values)] * 3 + others])
    assert np.array_equal(read["x"].values, [values] * 3, equal_nan=True)
    assert "float64 here but float32 elsewhere" in read.damage[0].problem
    assert "11 bytes do not make a tensor of shape (1, 3)" in read.damage[1].problem


def test_raw_bytes_are_kept_as_text_and_named(path):
    raw = np.arange(8, dtype=np.float32).tobytes()
    read = read_rows(path, [{"raw": raw, "latin": "café au lait".encode("latin-1")}])
    assert samples(read["raw"]) == [raw]
    [(name, reason)] = read.blocks[0].passed_over.items()
    assert name == "feature raw" and "not decoded" in reason


@pytest.mark.parametrize(
    ("compress", "name"),
    [
        (bytes, "TFRecord"),
        (gzip.compress, "TFRecord (gzip)"),
        (zlib.compress, "TFRecord (zlib)"),
        (lambda b: gzip.compress(b[:99]) + gzip.compress(b[99:]) + bytes(9), "TFRecord (gzip)"),
    ],
)
def test_compression_is_recognised_from_content(tmp_path, compress, name):
    path = write(tmp_path / "no extension", [{"x": x} for x in range(20)])
    path.write_bytes(compress(path.read_bytes()))
    assert tfrecord.match(File.at(path)) == Match.CONTENT
    read = read_files(tfrecord, path)
    assert (read.source.format, samples(read["x"]), read.damage) == (name, list(range(20)), [])


def test_a_length_that_looks_like_gzip(path):
    payload = example({"x": "a" * (0x088B1F - 23)})
    assert frame(payload).startswith(b"\x1f\x8b\x08")
    assert read_payloads(path, payload).size == 1


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("table.csv.gz", gzip.compress(b"a,b\n1,2\n" * 9, mtime=0), Match.NONE),
        ("part-00000-of-00002", b"a,b\n1,2\n", Match.NONE),
        ("train.tfrecord.idx", b"0 120\n", Match.NONE),
        ("events.out.tfevents.1.host", frame(b"\x09" + bytes(8)), Match.NONE),
        ("train-00000-of-00002", bytes(40), Match.NAME),
        ("TRAIN.TFRECORDS", b"", Match.NAME),
        ("train.tfrecord-00001-of-00002.gz", b"junk", Match.NAME),
    ],
)
def test_match(tmp_path, name, content, expected):
    (tmp_path / name).write_bytes(content)
    assert tfrecord.match(File.at(tmp_path / name)) == expected


@pytest.mark.parametrize("shard_bytes", [37, 500, 4001])
def test_shards_give_the_stream_of_the_whole_file(path, monkeypatch, shard_bytes):
    nested = frame(example({"x": -1})) * 9
    rows = [{"x": x, "file": nested} | ({"late": 1.0} if x > 25 else {}) for x in range(30)]
    monkeypatch.setattr(blocks, "SHARD_BYTES", shard_bytes)
    read = read_rows(path, rows)
    assert len(read.blocks) > 2
    assert (samples(read["x"]), read.damage) == (list(range(30)), [])
    assert samples(read["late"]).count(1) == 4


def test_a_shard_survives_pickling(path):
    [shard] = read_rows(path, [{"x": 1}]).source.shards
    [block] = pickle.loads(pickle.dumps(shard))()
    assert samples(block.columns["x"]) == [1]


def test_matching_loads_no_heavy_library():
    code = """
import sys, datacheck.sources.formats.tfrecord, datacheck.sources.formats.images
assert not {"numba", "PIL", "isal", "tensorflow", "google.protobuf"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_checksum_on_a_cpu_without_the_instruction(tmp_path):
    code = """
import numpy as np
from datacheck.sources.formats.tfrecord import checksum, framing
from tests.tfrecords import frame
assert not checksum._has_instruction()
data = np.frombuffer(b"".join(frame(np.random.bytes(n)) for n in range(50)), np.uint8).copy()
data[-5] ^= 1
assert framing._frame(data, len(data), np.empty(99, np.int64)) == (49, 49)
"""
    env = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", code], check=True, env=env)


def read_real(real_data, pattern):
    paths = sorted(real_data.glob(pattern))
    assert {tfrecord.match(File.at(path)) for path in paths} == {Match.CONTENT}
    read = read_files(tfrecord, *paths)
    assert not read.damage and not read.source.passed_over
    return read


def count_missing(read):
    counts = {name: samples(read[name]).count(None) for name in read.names}
    return {name: count for name, count in counts.items() if count}


@pytest.mark.parametrize(
    ("split", "size", "missing"),
    [
        ("train", 9853, [3361, 2757, 319, 305, 305, 9852, 3]),
        ("eval", 5066, [1779, 1465, 183, 173, 173, 5066, 3]),
    ],
)
def test_taxi(real_data, split, size, missing):
    read = read_real(real_data, f"tfrecord_taxi/{split}/*")
    dropoff = ["census_tract", "community_area", "latitude", "longitude"]
    names = ["company", *(f"dropoff_{x}" for x in dropoff), "pickup_census_tract", "trip_seconds"]
    assert (read.size, len(read.names)) == (size, 18)
    assert count_missing(read) == dict(zip(names, missing, strict=True))


@pytest.mark.parametrize(("split", "size"), [("train", 10_500), ("eval", 4500)])
def test_sequence(real_data, split, size):
    read = read_real(real_data, f"tfrecord_sequence/{split}/*")
    assert (read.size, count_missing(read)) == (size, {"f": size // 10, "i": size // 10})
    assert read["s"].is_text


def test_mnist(real_data):
    images = read_real(real_data, "tfrecord_mnist/*")["image_floats"].values
    assert (images.shape, images.min(), images.max()) == ((1000, 784), -0.5, 0.5)


def test_cifar10(real_data):
    images = read_real(real_data, "tfrecord_cifar10/*")["image"].values
    assert (images.shape, images.dtype) == ((256, 32, 32, 3), np.uint8)
    assert len(np.unique(images, axis=0)) == 256
