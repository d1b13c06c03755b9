import io
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

import datacheck
from datacheck.options import Options
from datacheck.sources.file import File, Match
from datacheck.sources.formats import parquet
from tests.reading import Gathered, read_files
from tests.sources.test_arrow import values


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "rows [é].bin"
    plain = {"compression": "none", "use_dictionary": False, "write_page_checksum": True}
    pq.write_table(pa.table({"a": np.arange(300)}), path, row_group_size=100, **plain)
    return path


def test_shards_follow_row_groups_and_can_be_pickled(path, monkeypatch):
    monkeypatch.setattr(parquet, "SHARD_BYTES", 1)
    assert parquet.match(File.at(path)) == Match.CONTENT
    got = read_files(parquet, path)
    assert values(got["a"]) == list(range(300))
    [block] = pickle.loads(pickle.dumps(got.source.shards[2]))()
    assert (block.columns["a"].values[0], block.files) == (200, (str(path),))


def test_a_changed_value_costs_only_its_row_group(path):
    stored = path.read_bytes()
    path.write_bytes(stored.replace(np.int64(150).tobytes(), np.int64(151).tobytes()))
    got = read_files(parquet, path)
    [damage] = got.damage
    assert (damage.records, got.size) == (100, 200)
    assert "row group 1" in damage.problem
    assert damage.at == "row 100"
    assert "checksum" in damage.problem


@pytest.mark.parametrize("keep", [0, 3, 1000])
def test_a_cut_file_is_damage_and_the_others_are_read(path, tmp_path, keep):
    cut = tmp_path / "cut.parquet"
    cut.write_bytes(path.read_bytes()[:keep])
    assert parquet.match(File.at(cut)) >= Match.NAME
    got = read_files(parquet, cut, path)
    assert ([damage.file for damage in got.damage], got.size) == ([str(cut)], 300)


def test_any_byte_of_the_footer_may_be_wrong(path):
    pq.write_table(pa.table({"a": [1, 2], "b": [["x"], []]}), path, store_schema=False)
    stored = path.read_bytes()
    footer = int.from_bytes(stored[-8:-4], "little") + 8
    for at in range(len(stored) - footer, len(stored)):
        for flip in (0x10, 0x03):
            path.write_bytes(stored[:at] + bytes([stored[at] ^ flip]) + stored[at + 1 :])
            got = read_files(parquet, path)
            assert got.damage or got.size == 2, at


def test_partition_folders_add_columns(path):
    folders = [("year=2020", "city=S%C3%A3o"), (f"year={parquet.NULL_PARTITION}", "city=7")]
    [source] = parquet.read([File.at(path, names) for names in folders], Options())
    got = Gathered(source)
    assert values(got["year"]) == [2020] * 300 + [None] * 300
    assert values(got["city"]) == ["São"] * 300 + ["7"] * 300


def test_a_column_without_values_takes_its_type_from_other_files(path, tmp_path):
    pq.write_table(pa.table({"a": [None]}), path)
    pq.write_table(pa.table({"a": ["word"]}), tmp_path / "other.parquet")
    column = read_files(parquet, path, tmp_path / "other.parquet")["a"]
    assert (column.kind, values(column)) == ("text", [None, "word"])


def test_encoded_images_are_decoded(path):
    image, encoded = np.arange(24, dtype=np.uint8).reshape(2, 4, 3), io.BytesIO()
    Image.fromarray(image).save(encoded, "PNG")
    png = encoded.getvalue()
    cells = [{"bytes": data, "path": "a.png"} for data in (png, None, png, png[:40])]
    pq.write_table(pa.table({"image": cells, "label": [0, 1, 2, 3]}), path, row_group_size=2)
    got = read_files(parquet, path)
    assert values(got["image"]) == [image.tolist(), None, image.tolist(), None]
    assert values(got["label"]) == [0, 1, 2, 3]
    assert [(damage.at, damage.records) for damage in got.damage] == [("row 3", 0)]
    assert list(got.source.passed_over) == ["image.path"]


def test_a_saved_index_is_not_a_feature(path):
    times = pd.to_datetime(["2020-01-01", "2020-03-05"])
    pd.DataFrame({"a": [1, 2]}, index=times).to_parquet(path)
    got = read_files(parquet, path)
    assert got.names == ["a"]
    np.testing.assert_array_equal(got.blocks[0].times, times.values)


@pytest.mark.parametrize(
    ("name", "rows", "nulls", "nans"),
    [
        ("alltypes_dictionary", 2, 0, 0),
        ("alltypes_plain", 8, 0, 0),
        ("byte_stream_split.zstd", 300, 0, 0),
        ("datapage_v2.snappy", 5, 3, 0),
        ("fixed_length_decimal", 24, 0, 0),
        ("float16_nonzeros_and_nans", 8, 1, 1),
        ("int32_with_null_pages", 1000, 275, 0),
        ("list_columns", 3, 1, 0),
        ("nan_in_stats", 2, 0, 1),
        ("nested_lists.snappy", 3, 0, 0),
        ("nullable.impala", 7, 11, 0),
        ("nulls.snappy", 8, 0, 0),
        ("single_nan", 1, 1, 0),
    ],
)
def test_conformance_files(real_data, name, rows, nulls, nans):
    path = real_data / "parquet_conformance" / f"{name}.parquet"
    got = read_files(parquet, path)
    assert (got.size, got.damage, got.source.passed_over) == (rows, [], {})
    assert sum(cell != cell for name in got.names for cell in values(got[name])) == nans
    findings = datacheck.audit(path, select=["missing-values"]).findings
    stored = pq.read_schema(path).names
    assert sum(each.count for each in findings if each.feature in stored) == nulls + nans


@pytest.mark.parametrize("group_size", [1, 4])
def test_a_null_struct_is_one_gap_and_a_null_field_another(path, group_size):
    users = [{"age": 30, "town": "Ely"}, None, {"age": None, "town": None}, None]
    pq.write_table(pa.table({"user": users, "n": range(4)}), path, row_group_size=group_size)

    def gaps(**options):
        report = datacheck.audit(path, select=["missing-values"], **options)
        return {each.feature: (each.severity, each.samples.tolist()) for each in report.findings}

    assert gaps() == {
        "user": ("error", [1, 3]),
        "user.age": ("error", [2]),
        "user.town": ("warning", [2]),
    }
    assert gaps(nullable=["user.age"]) == {
        "user": ("warning", [1, 3]),
        "user.town": ("warning", [2]),
    }
    assert gaps(nullable=["user"]) == {}
