import numpy as np
import pandas as pd
import pandera.pandas as pa
import pytest

import datacheck
from datacheck.schema import infer
from datacheck.schema.bounds import Tails
from tests.findings import errors, mended, only

LOW, HIGH = "greater_than_or_equal_to", "less_than_or_equal_to"


def broken(data, schema):
    report = datacheck.audit(data, schema=schema, select="schema")
    return {finding.feature: finding.count for finding in errors(report)}


def test_plain_pandera_takes_the_file_and_fresh_data_passes(weather, written):
    weather["gusts"] = weather["gusts"].mask(weather.index % 10 == 0)
    weather["day"] = weather["day"].astype("M8[ns]")
    inferred = infer(weather[:300])
    plain = pa.DataFrameSchema.from_yaml(file := written(inferred))

    plain.validate(weather[300:])

    assert plain.metadata == {"datacheck": {"version": 1}}
    assert inferred.columns["sky"]["isin"] == ["clear", "cloud", "fog"]
    assert errors(datacheck.audit(weather[300:], schema=file)) == []
    changed = weather.assign(
        heat=weather["heat"] + 273, rain=-weather["rain"], sky="Fog", gusts=weather["gusts"][:300]
    )
    assert set(broken(changed, file)) == {"heat", "rain", "sky", "gusts"}


@pytest.mark.parametrize("size", [30, 1000])
@pytest.mark.parametrize("law", ["normal", "lognormal", "standard_cauchy", "random"])
def test_limits_hold_99_times_in_100(rng, law, size):
    failures = 0
    for seen, fresh in getattr(rng, law)(size=(400, 2, size)):
        low, high = Tails.of(seen, seen).limits(False, 1)
        failures += fresh.min() < low or fresh.max() > high

    assert failures <= 4


def test_faults_are_left_out_and_named(rng, written):
    x = rng.random((300, 8, 8), "float32")
    faulty = np.ma.array(x.copy())
    faulty[3, 0, 0], faulty[4, 0, 0], faulty[5, :2], faulty[6, 0, 0] = np.nan, np.inf, -9999, 500
    faulty[6, 0, 0] = np.ma.masked

    inferred = infer(faulty)

    assert inferred.columns == {
        "x": {"dtype": "float32", "shape": [8, 8], "nullable": False, LOW: 0, HIGH: 1}
    }
    for note in ("the placeholder -9999", "1 NaN cell", "1 infinite value", "1 masked cell"):
        assert f"# - x: {note}\n" in str(inferred)
    assert datacheck.schema.valid_rows(faulty, written(inferred)).sum() == 296
    assert broken(x * 255, written(inferred)) == broken(x.reshape(300, 64), written(inferred))


def test_a_wide_range_does_not_let_a_placeholder_in(rng, written):
    frame = pd.DataFrame({"amount": rng.lognormal(8, 2, 40), "label": rng.integers(2, size=40)})
    frame.loc[:3, "amount"], frame.loc[9, "amount"], frame.loc[20, "label"] = -9999, np.inf, np.nan

    valid = datacheck.schema.valid_rows(frame, written(infer(frame)))

    assert np.flatnonzero(~valid).tolist() == [0, 1, 2, 3, 9, 20]


def test_a_split_on_another_scale_is_not_learnt(rng):
    x = rng.integers(256, size=(400, 8, 8, 3)).astype("float32")

    inferred = infer(x[:300] / 255, x[300:])

    assert inferred.columns["x"][HIGH] == 1
    assert inferred.left_out[0].startswith("val/x")


def test_categories_are_as_firm_as_the_evidence():
    def sky(rarest):
        return infer(pd.DataFrame({"sky": ["a", "b"] * 99 + ["c"] * rarest})).columns["sky"]

    assert sky(30)["isin"] == ["a", "b", "c"]
    assert sky(5)["isin"]["raise_warning"]
    assert "isin" not in sky(1)


def test_counters_and_times_get_no_range(rng):
    frame = pd.DataFrame({"id": range(200), "year": rng.integers(2000, 2020, 200)})

    columns = infer(frame.assign(heat=rng.normal(size=200))).columns

    assert [name for name in columns if HIGH in columns[name]] == ["heat"]


def test_the_schema_does_not_depend_on_the_files(weather, tmp_path):
    for start in (0, 200, 400):
        weather[start : start + 200].to_parquet(tmp_path / f"{start}.parquet", index=False)

    assert str(infer(tmp_path)) == str(infer(weather))


def test_text_from_the_data_stays_text(rng, written):
    words = ["no", "1e3", "a: b", "*x", "'\"", "\x1b[31m", "a\nstrict: true", "é\u2028b", "~", "<<"]
    frame = pd.DataFrame({word: rng.permutation(words * 30) for word in words})
    frame[name := "x\ncoerce: true #"] = np.where(frame.index < 9, -9999, rng.random(300))
    text = str(infer(frame))
    plain = pa.DataFrameSchema.from_yaml(file := written(text))

    assert text.replace("\n", "").isprintable()
    assert list(plain.columns) == [*words, name] and not plain.coerce
    finding = only(datacheck.audit(frame, schema=file), "schema")
    assert len(plain.validate(mended(finding, df=frame)["df"])) == 291


def test_real_placeholders_are_the_only_breaches(real_data, written):
    inferred = infer(real_data / "air_quality")

    assert sum(broken(real_data / "air_quality", written(inferred)).values()) == 16_701


def test_real_records_pass_the_schema_of_others(real_data, written):
    inferred = infer(real_data / "tfrecord_taxi/train")

    assert inferred.columns["company"]["nullable"]
    assert broken(real_data / "tfrecord_taxi/eval", written(inferred)) == {}
