import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from PIL import Image

from datacheck.options import Options
from datacheck.sources.objects import tables
from tests.reading import Gathered
from tests.sources.test_arrow import values

DATA = {"n": [1, None, 3], "s": ["a", "b", None]}


def read(data, **options):
    assert tables.accepts(data)
    return Gathered(tables.read(data, Options(**options)))


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame(DATA).convert_dtypes(),
        pd.DataFrame(DATA, dtype=object),
        pd.DataFrame(DATA).astype("category"),
        pl.DataFrame(DATA),
        pl.DataFrame(DATA).cast({"s": pl.Categorical}),
        pl.LazyFrame(DATA),
        pa.table(DATA),
        pa.record_batch(DATA),
    ],
)
def test_every_library_gives_the_same_columns(table):
    got = read(table)
    assert {name: values(got[name]) for name in got.names} == DATA


@pytest.mark.parametrize("make", [pd.Series, pl.Series, pa.array, lambda v: pa.chunked_array([v])])
def test_a_series_is_one_column(make):
    assert values(read(make([1, 2]))["x"]) == [1, 2]


def test_other_objects_are_left_alone():
    assert not tables.accepts(np.zeros(3))


def test_a_large_frame_is_cut_without_loss():
    got = read(pd.DataFrame({"a": np.arange(1_500_000)}))
    assert len(got.source.shards) > 1
    np.testing.assert_array_equal(got["a"].values, np.arange(1_500_000))


def test_the_index_is_a_feature_only_when_given_a_role():
    frame = pd.DataFrame({"a": [1, 2]}, index=pd.Index([7, 8], name="patient"))
    assert read(frame).names == ["a"]
    assert "patient" in read(frame).source.passed_over
    assert values(read(frame, group="patient")["patient"]) == [7, 8]


def test_a_datetime_index_gives_times_in_utc():
    index = pd.date_range("2020-01-01 09:00", periods=2, tz="Asia/Tokyo")
    [block] = read(pd.DataFrame({"a": [1, 2]}, index=index)).blocks
    assert block.times[0] == np.datetime64("2020-01-01T00:00")


def test_names_become_distinct_text():
    assert read(pd.DataFrame([[1, 2, 3]], columns=[0, "a", "a"])).names == ["0", "a", "a.1"]


def test_awkward_pandas_columns():
    frame = pd.DataFrame(
        {
            "mixed": [1, "two", None],
            "huge": [2**70, 1, None],
            "complex": [1 + 2j, 0, 0],
            "swapped": np.array([1, 2, 3], ">i4"),
            "sparse": pd.arrays.SparseArray([0, 0, 5]),
            "words": [["a", "b"], [], None],
            "opaque": [object()] * 3,
        }
    )
    got = read(frame)
    assert {name: values(got[name]) for name in got.names} == {
        "mixed": ["1", "two", None],
        "huge": [str(2**70), "1", None],
        "complex": [[1, 2], [0, 0], [0, 0]],
        "swapped": [1, 2, 3],
        "sparse": [0, 0, 5],
        "words": ["a\x1fb", "", None],
    }
    assert list(got.source.passed_over) == ["opaque"]


def test_cells_that_are_images_give_their_pixels():
    assert read(pd.DataFrame({"image": [Image.new("L", (2, 3))] * 2}))["image"].shape == (3, 2)


def test_cells_that_are_arrays_keep_their_masks_and_nan():
    masked = np.ma.masked_equal([[1.0, -999.0], [np.nan, 4.0]], -999)
    column = read(pd.DataFrame({"image": [masked, None, np.ones((2, 2))]}))["image"]
    assert column.shape == (2, 2)
    assert column.missing.tolist() == [False, True, False]
    assert column.values[column.mask].tolist() == [-999]
    assert np.isnan(column.values).sum() == 1
