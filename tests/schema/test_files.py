import json
from pathlib import Path

import pandera.pandas as pa
import pandera.polars as pp
import pandera.xarray as px
import pytest
from pandera.io import polars_io, xarray_io

import datacheck
from datacheck import UsageError


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("colums: {heat: {}}", "did you mean 'columns'"),
        ("columns: {heat: {less_then: 3}}", "in 'heat', unknown key 'less_then'; did you mean"),
        ("columns: {heat: {checks: {les_than: 3}}}", "did you mean 'less_than'"),
        ("columns: {heat: {lt: {max_value: 3, raise_warnin: true}}}", "'raise_warning'"),
        ("columns: {heat: {lt: 3, checks: {gt: 0}}}", "pandera ignores lt"),
        ("columns: {heat: {lt: 3, lt: 90}}", "repeats the key 'lt'"),
        ("columns: {heat: {nullable: 'no'}}", "true or false"),
        ("columns: {heat: {dtype: flaot64}}", "flaot64"),
        ("columns: {heat: {dtype: float64, lt: 1e6}}", "needs a number"),
        ("columns: {heat: {less_than: 1e-3}}", "needs a number"),
        ("columns: {heat: {max_missing: 20}}", "share from 0 to 1"),
        ("columns: {heat: {shape: 3}}", "shape must be a list"),
        ("columns: {'(': {regex: true}}", "no regular expression"),
        ("columns: {heat: {checks: [{options: {check_name: __init__}}]}}", "unknown check"),
        ("checks: [{value: 1, options: {check_name: lt, _check_fn: 1}}]", "unknown key"),
        ("columns: !!python/object/apply:builtins.dict []", "python/object"),
        ("{schema_type: dataset, data_vars: {heat: {shape: [3]}}}", "unknown key 'shape'"),
        ("metadata: {datacheck: {version: 2}}", "reads version 1, not 2"),
        ("columns: {}", "nothing to check"),
        ("", "must be a mapping"),
        ("columns: [", "schema.yaml: while parsing"),
    ],
)
def test_a_slip_in_the_file_is_an_error(weather, written, text, words):
    with pytest.raises(UsageError, match=words):
        datacheck.audit(weather, schema=written(text))


@pytest.mark.parametrize("schema", ["absent.yaml", {"heat": float}, 3, False])
def test_what_is_no_schema_is_an_error(weather, schema):
    with pytest.raises(UsageError, match="schema"):
        datacheck.audit(weather, schema=schema)


@pytest.mark.parametrize("minimal", [True, False])
def test_files_that_pandera_wrote_are_read(weather, written, minimal):
    warm = pa.Check.in_range(-50, 99)
    texts = [
        pa.infer_schema(weather).to_yaml(minimal=minimal),
        polars_io.to_yaml(pp.DataFrameSchema({"heat": pp.Column(float, warm)}), minimal=minimal),
        xarray_io.to_yaml(px.DatasetSchema({"heat": px.DataVar(checks=warm)}), minimal=minimal),
    ]
    hot = weather.assign(heat=weather["heat"].mask(weather.index == 4, 100))

    for text in texts:
        assert datacheck.audit(weather, schema=written(text), select="schema").passed
        [finding] = datacheck.audit(hot, schema=written(text), select="schema").findings
        assert finding.samples.tolist() == [4]


def test_the_commands(command, weather):
    weather.to_csv("old.csv", index=False)
    weather.assign(heat=weather["heat"] + 273).to_csv("new.csv", index=False)

    status, out, _ = command("schema", "old.csv", "--out", "my schema.yaml")

    assert status == 0 and "--schema 'my schema.yaml'" in out
    assert command("schema", "old.csv")[1] == Path("my schema.yaml").read_text()
    assert command("schema", "new.csv", "--out", "my schema.yaml")[0] == 2
    assert command("audit", "old.csv", "--schema", "my schema.yaml")[0] == 0
    status, out, _ = command("audit", "new.csv", "--schema", "my schema.yaml", "--format", "json")
    assert (status, json.loads(out)["checks"]["schema"]["status"]) == (1, "failed")


def test_a_config_names_a_model_beside_it(command, weather):
    (home := Path("home")).mkdir()
    weather.to_parquet(home / "data.parquet")
    (home / "limits.py").write_text(
        "import pandera.pandas as pa\n"
        "class Cold(pa.DataFrameModel):\n    heat: float = pa.Field(le=20)\n"
    )
    (home / "c.toml").write_text('[data]\npaths = "data.parquet"\nschema = "limits.py:Cold"')

    status, out, _ = command("audit", "--config", home / "c.toml")

    assert status == 1 and "less_than_or_equal_to(20)" in out
