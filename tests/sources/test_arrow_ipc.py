import pyarrow as pa
import pytest

from datacheck.sources.file import File, Match
from datacheck.sources.formats import arrow_ipc
from tests.reading import read_files
from tests.sources.test_arrow import values

WORDS = [f"word{number}" for number in range(300)]


def write(path, new):
    table = pa.table({"a": WORDS})
    with new(path, table.schema) as writer:
        writer.write_table(table, max_chunksize=100)
    return path


@pytest.mark.parametrize("new", [pa.ipc.new_file, pa.ipc.new_stream])
def test_files_and_streams(tmp_path, monkeypatch, new):
    monkeypatch.setattr(arrow_ipc, "SHARD_BYTES", 1)
    path = write(tmp_path / "data", new)
    assert arrow_ipc.match(File.at(path)) == Match.CONTENT
    got = read_files(arrow_ipc, path)
    assert (values(got["a"]), got.damage) == (WORDS, [])


@pytest.mark.parametrize(("new", "left"), [(pa.ipc.new_file, 0), (pa.ipc.new_stream, 200)])
def test_a_cut_file_is_damage(tmp_path, new, left):
    path = write(tmp_path / "data", new)
    path.write_bytes(path.read_bytes()[:-500])
    got = read_files(arrow_ipc, path)
    assert (got.size, len(got.damage)) == (left, 1)


def test_an_offset_out_of_bounds_costs_its_batch(tmp_path):
    path = write(tmp_path / "data", pa.ipc.new_file)
    path.write_bytes(path.read_bytes().replace(b"\x05\0\0\0\x0a\0\0\0", b"\x05\0\0\0\x0a\0\0\x7f"))
    got = read_files(arrow_ipc, path)
    assert (values(got["a"]), got.damage[0].at) == (WORDS[100:], "record batch 0")
