import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pandera.pandas as pa
import pandera.polars as pa_polars
import pytest
from hypothesis import HealthCheck, find, given, settings
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample

import datacheck.schema
from datacheck import UsageError, audit, radar
from datacheck.testing import strategies

SEEDED = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
DTYPES = st.sampled_from(["f2", "f4", "f8", "u1", "i1", "u2", "i2", "i8"])


def some(strategy, condition):
    return find(strategy, condition, settings=settings(SEEDED, max_examples=2000))


def drawn(strategy):
    seen = []
    SEEDED(given(strategy)(lambda value: seen.append(value)))()
    return seen


@SEEDED
@given(DTYPES.flatmap(lambda dtype: strategies.masked_arrays(dtype=dtype)))
def test_a_mask_hides_the_fill_value_and_nothing_sound(array):
    hidden = array.data[np.ma.getmaskarray(array)]

    np.testing.assert_array_equal(hidden, np.full(len(hidden), array.fill_value))
    assert (abs(array.compressed()) <= 100).all()


def test_masks_are_absent_partial_and_whole():
    arrays = strategies.masked_arrays((3,))

    assert some(arrays, lambda array: array.mask is np.ma.nomask).count() == 3
    assert some(arrays, lambda array: array.count() == 2).mask.sum() == 1
    assert some(arrays, lambda array: not array.count()).data.tolist() == [-9999] * 3


@SEEDED
@given(DTYPES.flatmap(lambda dtype: strategies.dirty_arrays(dtype=dtype)))
def test_a_dirty_array_has_dirt(array):
    assert not (abs(array.astype(float)) <= 100).all()


def test_dirt_that_the_type_cannot_hold_is_refused():
    with pytest.raises(UsageError, match="uint8 holds none"):
        some(strategies.dirty_arrays(dtype="u1", dirt=[np.nan]), np.any)


@pytest.mark.parametrize("phantom", [True, False])
def test_radar_frames_have_false_echo_when_asked(phantom):
    stacks = drawn(strategies.radar_frames(240, max_frames=1, phantom=phantom))

    areas = [4 * radar.phantom_mask(each, (120, 120), km_per_pixel=2).sum() for each in stacks]

    assert {(each.shape, each.dtype.name) for each in stacks} == {((1, 240, 240), "uint8")}
    # Beside a storm, weak echo may be taken for its fringe.
    assert np.median(areas) > 2000 if phantom else max(areas) < 2000
    assert 5 < max(each.max() for each in stacks) <= 14


def test_tables_keep_to_a_schema():
    schema = pa.DataFrameSchema(
        {
            "id": pa.Column(int, pa.Check.ge(0), unique=True),
            "rain": pa.Column("float32", pa.Check.in_range(0.1, 9.9), nullable=True),
            "wind": pa.Column(float, [pa.Check.gt(0), pa.Check.notin([1])]),
            "sky": pa.Column(str, pa.Check.isin(["clear", "grey"])),
            "station": pa.Column(str, pa.Check.str_matches("CAS[A-Z]{2}")),
            "note": pa.Column(str, [pa.Check.str_startswith("n"), pa.Check.str_length(3, 5)]),
            "at": pa.Column("datetime64[s]"),
            "heavy": pa.Column(bool),
        },
        pa.Check(lambda table: ~table["heavy"] | (table["sky"] == "grey")),
    )

    rows = pd.concat(map(schema.validate, drawn(strategies.datasets(schema, max_size=3))))

    assert rows["station"].nunique() > 1


def test_gaps_and_the_ends_of_a_range_are_drawn():
    rain = pa.Column("float32", pa.Check.in_range(0.7, 9.9), nullable=True)
    tables = strategies.datasets(pa.DataFrameSchema({"rain": rain}))

    assert len(some(tables, lambda table: table["rain"].isna().any())) == 1
    assert some(tables, lambda table: table["rain"].min() < 0.71)["rain"].astype(float).min() >= 0.7


def test_tables_from_a_polars_model():
    class Reading(pa_polars.DataFrameModel):
        level: int = pa_polars.Field(gt=0, le=14)

    levels = pd.concat(drawn(strategies.datasets(Reading)))["level"]

    assert 1 == levels.min() < levels.max() <= 14


def test_tensors_from_an_inferred_file(rng, tmp_path):
    images = rng.integers(256, size=(200, 4, 4, 3), dtype="u1")
    datacheck.schema.infer((images, rng.integers(3, size=200))).write(file := tmp_path / "s.yaml")

    sets = drawn(strategies.datasets(file, min_size=2))

    assert {(each["x"].shape[1:], each["x"].dtype.name) for each in sets} == {((4, 4, 3), "uint8")}
    assert set(np.concatenate([each["y"] for each in sets])) == {0, 1, 2}
    assert audit(sets[-1], schema=file).checks["schema"].status == "passed"


def test_a_schema_of_patterns_is_refused():
    with pytest.raises(UsageError, match="names its columns"):
        strategies.datasets(pa.DataFrameSchema({"f.*": pa.Column(float, regex=True)}))


def test_the_example_shrinks_both_mistakes_and_finds_none_in_their_fixes(capsys):
    example = runpy.run_path(Path(__file__).parents[2] / "examples/shrinking.py", None, "__main__")

    assert capsys.readouterr().out.splitlines() == [
        "np.nan_to_num: [--] reaches the model as [-9999.]",
        "a swap by hand: [[0], [1]] becomes [[1], [1]]",
    ]
    with pytest.raises(NoSuchExample):
        example["smallest_leak"](example["fill_under_the_mask"])
    with pytest.raises(NoSuchExample):
        example["smallest_loss"](example["shuffle_by_index"])
