from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from datacheck.sources import arrow


def convert(array):
    return arrow.block(pa.table({"a": array})).columns


def values(column):
    """A column as Python values, with None for what is missing or masked."""
    samples = [column.sample(index) for index in range(len(column))]
    cells = [bytes(cell).decode() if column.is_text else cell.tolist() for cell in samples]
    missing = np.zeros(len(column), bool) if column.missing is None else column.missing
    return [None if gone else cell for cell, gone in zip(cells, missing, strict=True)]


@pytest.mark.parametrize("start", [0, 1, 9])
@pytest.mark.parametrize(
    ("kind", "cells"),
    [
        (pa.int64(), [2**62 + 1, None, -3]),
        (pa.uint8(), [255, None, 0]),
        (pa.float16(), [0.5, None, 2.0]),
        (pa.bool_(), [True, None, False]),
        (pa.null(), [None, None, None]),
        (pa.date32(), [date(2020, 2, 29), None, date(1960, 1, 1)]),
        (pa.timestamp("us"), [datetime(2020, 1, 1, 3), None, datetime(1999, 1, 1)]),
        (pa.string(), ["é", None, "NA"]),
        (pa.large_string(), ["é", None, ""]),
        (pa.string_view(), ["longer than twelve bytes", None, "a"]),
        (pa.dictionary(pa.int8(), pa.string()), ["b", None, "a"]),
        (pa.list_(pa.int32()), [[1, None], None, []]),
        (pa.list_(pa.int32()), [[1, None], None, [3, 4]]),
        (pa.list_view(pa.int32()), [[1], None, [3, 4]]),
        (pa.list_(pa.float32(), 2), [[1, 2], None, [None, 4]]),
        (pa.large_list(pa.list_(pa.int8())), [[[1, 2], [3, 4]], None, [[5], [6], [7]]]),
    ],
    ids=str,
)
def test_values_and_nulls_survive_in_any_slice(kind, cells, start):
    assert values(convert(pa.array(cells * 5, kind)[start:])["a"]) == (cells * 5)[start:]


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (pa.array([Decimal("1.25")]), [1.25]),
        (pa.array([Decimal(2**60 + 1)]), [2**60 + 1]),
        (pa.array([timedelta(minutes=1.5)]), [90.0]),
        (pa.array([b"ab"], pa.binary(2)), ["ab"]),
        (pc.run_end_encode(pa.array([7, 7, None])), [7, 7, None]),
        (pa.array([["a", "", "b"], [], None, ["c"]]), ["a\x1f\x1fb", "", None, "c"]),
        (pa.array([[[1], [2, 3]], [[4]]]), [[1, 2, 3], [4]]),
        (
            pa.array([datetime(2020, 1, 1, 12, tzinfo=UTC)], pa.timestamp("s", "Asia/Tokyo")),
            [datetime(2020, 1, 1, 12)],
        ),
    ],
)
def test_other_types_become_numbers_times_or_text(array, expected):
    assert values(convert(array)["a"]) == expected


def test_numbers_are_not_copied():
    numbers = np.arange(5.0)
    column = convert(pa.array(numbers))["a"]
    assert np.shares_memory(column.values, numbers)
    assert column.tabular


def test_lists_of_one_length_are_a_tensor():
    tensor = np.arange(24).reshape(2, 3, 4)
    for array in (pa.array(tensor.tolist()), pa.FixedShapeTensorArray.from_numpy_ndarray(tensor)):
        column = convert(array)["a"]
        np.testing.assert_array_equal(column.values, tensor)
        assert not column.tabular


def test_structs_and_maps_get_dotted_names():
    kind = pa.struct({"n": pa.int8(), "m": pa.map_(pa.string(), pa.int8())})
    columns = convert(pa.array([{"n": 0, "m": []}, {"n": 1, "m": [("k", 2)]}, None], kind)[1:])
    assert {name: values(column) for name, column in columns.items()} == {
        "a.n": [1, None],
        "a.m.key": ["k", None],
        "a.m.value": [[2], None],
    }


def test_an_unknown_type_is_named():
    table = pa.table({"a": pa.array([(1, 2, 3)], pa.month_day_nano_interval()), "b": [1]})
    assert list(arrow.block(table).columns) == ["b"]
    assert "month_day_nano_interval" in arrow.passed_over(table.schema)["a"]


def test_repeated_names_never_collide():
    assert arrow.distinct(["a", "a", "a.1", 0, "0", "a"]) == ["a", "a.2", "a.1", "0", "0.1", "a.3"]
