"""What the TFRecord reader makes of broken files, and of files past its limits."""

import gzip
import tracemalloc
import zlib

import numpy as np
import pytest
from hypothesis import example as explicit_example
from hypothesis import given, settings
from hypothesis import strategies as st

from datacheck.sources.formats import tfrecord
from datacheck.sources.formats.tfrecord import blocks, parser
from tests.reading import read_files
from tests.tfrecords import example, frame, header, sequence_example, write

RECORDS = [frame(example({"x": x, "text": "abc"})) for x in range(10)]
SIZE = len(RECORDS[0])
CONTENT = b"".join(RECORDS)


@pytest.fixture(scope="module")
def read_bytes(tmp_path_factory):
    path = tmp_path_factory.mktemp("damage") / "data.tfrecord"

    def read(content, shard_bytes=1 << 30):
        path.write_bytes(content)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(blocks, "SHARD_BYTES", shard_bytes)
            return read_files(tfrecord, path)

    return read


def xs(read):
    return read["x"].values.tolist() if read.size else []


@pytest.mark.parametrize("record", [0, 4, 9])
def test_a_flipped_bit_anywhere_costs_one_record(read_bytes, record):
    for at in range(record * SIZE, (record + 1) * SIZE):
        content = bytearray(CONTENT)
        content[at] ^= 0x10
        read = read_bytes(content)
        assert xs(read) == [x for x in range(10) if x != record]
        [damage] = read.damage
        assert damage.at == f"byte {record * SIZE}" and damage.file.endswith("data.tfrecord")
        assert "checksum" in damage.problem


def test_damage_takes_the_place_of_the_record(read_bytes):
    read = read_bytes(b"".join([*RECORDS[:3], frame(b"\xff"), *RECORDS[3:]]))
    first, damage, last = read.source.shards[0]()
    assert (first.size, last.size, damage.at) == (3, 7, f"byte {3 * SIZE}")


def test_a_file_cut_anywhere(read_bytes):
    for kept in range(1, SIZE):
        read = read_bytes(CONTENT[: 3 * SIZE + kept])
        assert xs(read) == [0, 1, 2]
        [damage] = read.damage
        assert (damage.problem, damage.at) == ("the record is cut short", f"byte {3 * SIZE}")


def test_the_record_after_lost_bytes_is_found(read_bytes):
    read = read_bytes(CONTENT[: SIZE + 20] + CONTENT[2 * SIZE :])
    assert (xs(read), len(read.damage)) == ([0, *range(2, 10)], 1)


@pytest.mark.parametrize("compress", [gzip.compress, zlib.compress])
def test_a_compressed_stream_cut_anywhere(read_bytes, compress):
    content = compress(CONTENT)
    for kept in range(1, len(content)):
        readable = zlib.decompressobj(47).decompress(content[:kept])
        read = read_bytes(content[:kept])
        assert xs(read) == list(range(len(readable) // SIZE))
        assert len(read.damage) == 1


@pytest.mark.parametrize("compress", [gzip.compress, zlib.compress])
def test_all_before_a_wrong_stream_checksum_is_read(read_bytes, compress):
    values = np.random.default_rng(0).random((100, 300), np.float32)
    content = bytearray(compress(b"".join(frame(example({"x": x})) for x in values)))
    content[-2] ^= 1
    read = read_bytes(content)
    assert np.array_equal(read["x"].values, values)
    [damage] = read.damage
    assert damage.problem.endswith("stream is corrupt") and "after decompression" in damage.at


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("length", "problem"), [(2**31 - 1, "cut short"), (2**31, "limit"), (2**64 - 1, "length")]
)
def test_a_huge_length_allocates_nothing(read_bytes, compress, length, problem):
    read_bytes(CONTENT)
    tracemalloc.start()
    read = read_bytes(compress(header(length) + CONTENT))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert xs(read) == list(range(10))
    assert problem in read.damage[0].problem
    assert peak < 100 << 20


@pytest.mark.parametrize("payload", [b"plain text", b"\x08\x01", b"\x0a\x05\x0a"])
def test_a_record_that_is_no_example(read_bytes, payload):
    read = read_bytes(frame(payload) + CONTENT)
    assert xs(read) == list(range(10))
    assert "not a tf.train.Example" in read.damage[0].problem


def test_the_rarer_kind_of_a_feature_is_damage(read_bytes):
    read = read_bytes(frame(example({"x": 0.5})) + CONTENT)
    [damage] = read.damage
    assert damage.problem == "feature x is a float_list here but an int64_list elsewhere"
    assert (damage.at, xs(read)) == ("byte 0", list(range(10)))


def test_a_change_of_kind_between_later_files(tmp_path):
    rows = [{"x": 1}, {"late": 1}, {"late": 1.0}]
    paths = [write(tmp_path / f"{i}.tfrecord", [row]) for i, row in enumerate(rows)]
    [damage] = read_files(tfrecord, *paths).damage
    assert damage.file == str(paths[2])


def test_steps_of_different_kinds(read_bytes):
    [damage] = read_bytes(frame(sequence_example({}, {"x": [1, 0.5]}))).damage
    assert "different kinds" in damage.problem


def test_many_bad_records_do_not_shatter_the_block(read_bytes):
    read = read_bytes((RECORDS[0] * 2 + frame(example({"x": "one"}))) * 1000)
    [block], [damage] = read.blocks, read.damage
    assert (block.size, damage.records, damage.at) == (2000, 1000, f"byte {2 * SIZE}")


def test_too_many_features(read_bytes):
    wide = dict.fromkeys(map(str, range(parser.MAX_FEATURES + 1)))
    read = read_bytes(frame(example(wide)) + CONTENT)
    assert "more features than the limit of 100,000" in read.damage[0].problem
    assert (xs(read), read.names) == (list(range(10)), ["text", "x"])


def test_a_record_that_decodes_past_the_limit(read_bytes, monkeypatch):
    monkeypatch.setattr(parser, "BLOCK_BYTES", 1 << 10)
    monkeypatch.setattr(parser, "MAX_DECODED_BYTES", 1 << 14)
    read = read_bytes(RECORDS[0] + frame(example({"x": [0] * 5000})) + RECORDS[1])
    [damage] = read.damage
    assert "limit" in damage.problem and xs(read) == [0, 1]


def test_an_empty_file_is_named(read_bytes):
    read = read_bytes(b"")
    assert (read.size, list(read.source.passed_over.values())) == (0, ["it is empty"])


def test_a_file_that_shrinks_or_vanishes(tmp_path):
    path = tmp_path / "data.tfrecord"
    path.write_bytes(CONTENT)
    [shard] = read_files(tfrecord, path).source.shards
    path.write_bytes(CONTENT[:SIZE])
    assert "changed" in list(shard())[-1].problem
    path.unlink()
    assert "cannot be read" in next(shard()).problem


edits = st.lists(
    st.tuples(st.integers(0, len(CONTENT)), st.integers(0, 60), st.binary(max_size=20)), max_size=4
)


def edited(content, changes):
    content = bytearray(content)
    for at, removed, inserted in changes:
        at %= len(content) + 1
        content[at : at + removed] = inserted
    return bytes(content)


@settings(deadline=None)
@given(edits, st.integers(20, 300))
@explicit_example([(6 * SIZE + 12, 1, b"")], 20)
@explicit_example([(6 * SIZE + 12, 1, b""), (7 * SIZE + 11, 1, b"")], 20)
def test_shards_agree_on_any_broken_file(read_bytes, changes, shard_bytes):
    content = edited(CONTENT, changes)
    whole, cut = read_bytes(content), read_bytes(content, shard_bytes)
    assert (xs(cut), cut.damage) == (xs(whole), whole.damage)
    assert xs(whole) == [x for x in range(10) if RECORDS[x] in content]
    assert whole.damage or len(content) == whole.size * SIZE


@settings(deadline=None)
@given(edits)
def test_a_broken_gzip_stream_never_passes(read_bytes, changes):
    read = read_bytes(edited(gzip.compress(CONTENT, mtime=0), changes))
    assert read.damage or read.source.passed_over or xs(read) == list(range(10))


@settings(deadline=None)
@given(st.lists(st.binary(max_size=40) | edits, min_size=1, max_size=10))
def test_any_payload_is_a_sample_or_damage(read_bytes, recipes):
    sound = sequence_example({"a": [1, -1], "b": 0.5, "c": "text"}, {"d": [[1.0], [2.0]]})
    payloads = [
        recipe if isinstance(recipe, bytes) else edited(sound, recipe) for recipe in recipes
    ]
    read = read_bytes(b"".join(map(frame, payloads)))
    assert read.size + len(read.damage) == len(payloads)
    assert all(len(c) == block.size for block in read.blocks for c in block.columns.values())
