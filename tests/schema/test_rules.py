import subprocess
import sys

import cloudpickle
import numpy as np
import pandas as pd
import pandera.pandas as pa
import pandera.polars as pp
import pandera.xarray as px
import polars as pl
import pytest
import xarray as xr
from pandera.config import config_context

import datacheck
from datacheck.auditing import scan_and_report
from datacheck.checks import Skipped, catalogue
from datacheck.options import Options
from datacheck.scan.split import Split
from tests.findings import errors, found, mended, only


def audited(data, schema, **options):
    return datacheck.audit(data, schema=schema, select="schema", **options)


def broken(data, schema, **options):
    findings = found(audited(data, schema, **options), "schema")
    rows = {finding.feature: finding.samples.tolist() for finding in findings}
    assert len(rows) == len(findings)
    return rows


def table(**columns):
    return pa.DataFrameSchema(columns)


def in_files(frame, folder, pieces=3, kind="parquet"):
    (folder := folder / f"{kind}{pieces}").mkdir()
    for number, rows in enumerate(np.array_split(np.arange(len(frame)), pieces)):
        getattr(frame.iloc[rows], f"to_{kind}")(folder / f"{number}.{kind}", index=False)
    return folder


class Weather(pa.DataFrameModel):
    heat: float = pa.Field(ge=-40, le=60)
    gusts: int = pa.Field(gt=0)
    sky: pd.CategoricalDtype = pa.Field(dtype_kwargs={"categories": ["clear", "cloud", "fog"]})
    is_wet: bool
    day: pd.Timestamp = pa.Field(ge=pd.Timestamp("2020-01-01"), unique=True)

    @pa.dataframe_check(error="heavy rain implies rain")
    def heavy_implies_wet(cls, frame):
        return ~frame["is_heavy"] | frame["is_wet"]


@pytest.fixture
def spoilt(weather):
    weather.loc[[3, 450], "heat"] = 75.5
    weather.loc[599, "sky"] = "frog"
    weather.loc[210, ["is_heavy", "is_wet"]] = True, False
    weather.loc[500, "day"] = weather["day"][1]
    return weather


def test_without_a_schema_pandera_and_pandas_stay_unimported():
    code = (
        "import sys, numpy, datacheck; report = datacheck.audit(numpy.arange(9.0));"
        "print(report.checks['schema'].status, {'pandera', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "skipped set()\n"


def test_sound_data_passes_and_the_ranges_are_told(weather):
    report = audited(weather, Weather)

    assert (report.checks["schema"].status, report.findings) == ("passed", [])
    assert report.ranges == {"heat": (-40, 60), "gusts": (0, None)}


@pytest.mark.parametrize(("kind", "pieces"), [("parquet", 1), ("parquet", 3), ("csv", 4)])
def test_the_rows_do_not_depend_on_files_or_format(spoilt, tmp_path, kind, pieces):
    rows = broken(in_files(spoilt, tmp_path, pieces, kind), Weather)

    assert rows == {"heat": [3, 450], "sky": [599], "day": [1, 500], None: [210]}


def test_the_fix_passes_the_whole_audit(spoilt):
    finding = found(datacheck.audit(spoilt, schema=Weather), "schema")[0]
    assert "2 of 600 samples" in finding.message
    assert finding.message.endswith("less_than_or_equal_to(60); the first has 75.5")

    kept = mended(finding, df=spoilt, schema=Weather)["df"]

    assert len(kept) == 594
    assert errors(datacheck.audit(kept, schema=Weather)) == []


def test_rules_can_go_to_another_process(spoilt, monkeypatch):
    revisit = Split.revisit
    monkeypatch.setattr(
        Split,
        "revisit",
        lambda self, look: revisit(self, cloudpickle.loads(cloudpickle.dumps(look))),
    )
    assert broken(spoilt, Weather)["heat"] == [3, 450]


@pytest.mark.parametrize(
    "check",
    [
        pa.Check.ne(20),
        pa.Check.notin([19, 21]),
        pa.Check.isin([*range(19), *range(20, 99)]),
        pa.Check.in_range(10, 30, include_min=False),
        pa.Check.lt(28, n_failure_cases=1),
        pa.Check.ge(0, ignore_na=False),
        pa.Check(lambda gusts: gusts != 20, element_wise=True),
        pa.Check(lambda gusts: gusts < gusts.quantile(0.9), name="less_than"),
    ],
    ids=str,
)
def test_the_rows_are_those_of_pandera_on_the_whole_table(weather, tmp_path, check):
    weather["gusts"] = weather["gusts"].mask(weather.index % 97 == 5)
    passed = check(weather["gusts"]).check_output

    rows = broken(in_files(weather, tmp_path), table(gusts=pa.Column(checks=check, nullable=True)))

    assert rows == {"gusts": passed.index[~passed].tolist()}


def test_a_mean_is_of_the_whole_column(tmp_path):
    files = in_files(pd.DataFrame({"level": np.linspace(-1, 1, 90)}), tmp_path)

    def near(mean):
        return table(level=pa.Column(checks=pa.Check(lambda s: abs(s.mean() - mean) < 0.1)))

    assert broken(files, near(0)) == {}
    assert broken(files, near(0.7)) == {"level": []}


def test_past_the_memory_limit_whole_columns_are_refused(spoilt):
    warns = pa.Column(checks=pa.Check.le(60, raise_warning=True))
    schema = table(heat=warns, gusts=pa.Column(unique=True))

    report = datacheck.audit(spoilt, schema=schema, memory_limit="1kB")

    assert not report.passed and not report.is_complete
    assert "unique on gusts" in report.checks["schema"].reason
    assert "--memory-limit" in report.checks["schema"].reason
    assert [(f.severity, f.count) for f in report.findings if f.check == "schema"] == [
        ("warning", 2)
    ]
    by_row = pa.Check(lambda row: row["is_wet"] or not row["is_heavy"], element_wise=True)
    assert broken(spoilt, pa.DataFrameSchema(checks=by_row), memory_limit="1kB") == {None: [210]}


@pytest.mark.parametrize("element_wise", [True, False])
def test_a_rule_that_raises_is_no_pass(weather, element_wise):
    schema = table(heat=pa.Column(checks=pa.Check(lambda _: {}["wind"], element_wise=element_wise)))

    report = datacheck.audit(weather, schema=schema)

    assert not report.passed
    assert "KeyError: 'wind'" in report.checks["schema"].reason


@pytest.mark.parametrize(
    ("dtype", "values", "rows"),
    [
        (int, [1, 2.0, 2.5, np.inf], [2, 3]),
        ("uint8", [1, 256, -1, 255], [1, 2]),
        ("float32", [1, 1e39, 2, 3], [1]),
        (bool, [0, 1, 2, 1], [2]),
        (float, list("1234"), [0, 1, 2, 3]),
        (str, [1, 2, 3, 4], [0, 1, 2, 3]),
        ("datetime64[ns]", [1, 2, 3, 4], [0, 1, 2, 3]),
        (float, [1, 2, 3, 4], None),
        ("timedelta64[ns]", pd.to_timedelta([1, 2, 3, 4], "h"), None),
    ],
)
def test_types_are_judged_by_value(dtype, values, rows):
    assert broken(pd.DataFrame({"v": values}), table(v=pa.Column(dtype))).get("v") == rows


def test_coerced_text_is_checked_as_numbers():
    schema = table(v=pa.Column(int, pa.Check.le(5), coerce=True))

    findings = audited(pd.DataFrame({"v": ["1", "two", "30"]}), schema).findings

    assert [finding.samples.tolist() for finding in findings] == [[1], [2]]


def test_a_nullable_column_settles_missing_values_up_to_its_share(weather):
    weather.loc[:59, "heat"] = np.nan

    def heat(**arguments):
        return datacheck.audit(weather, schema=table(heat=pa.Column(float, **arguments)))

    assert errors(heat(nullable=True, metadata={"max_missing": 0.1})) == []
    assert [f.check for f in errors(heat(nullable=True, metadata={"max_missing": 0.09}))] == [
        "schema"
    ]
    assert {f.check: f.count for f in errors(heat())} == {"missing-values": 60, "schema": 60}


def test_a_listed_category_is_no_gap():
    schema = table(land=pa.Column(str, pa.Check.isin(["NA", "EU"])))

    assert broken(pd.DataFrame({"land": ["NA", "EU", "?", None]}), schema) == {"land": [2, 3]}


def test_a_forbidden_word_is_no_gap():
    schema = table(land=pa.Column(str, pa.Check.notin(["?"]), nullable=True))

    assert broken(pd.DataFrame({"land": ["NA", "EU", "?", None]}), schema) == {"land": [2]}


def test_the_share_of_gaps_holds_beside_a_default(written):
    schema = written("columns: {a: {default: 0.0}, b: {nullable: true, max_missing: 0.3}}")
    gapped = [1, None, None, 4]

    assert broken(pd.DataFrame({"a": gapped, "b": gapped}), schema) == {"b": [1, 2]}


def test_the_columns_themselves(weather):
    columns = {"wind": pa.Column(), "hail": pa.Column(required=False)}
    columns |= {"is_.*": pa.Column(bool, regex=True), "heat": pa.Column(checks=pa.Check.le(0))}
    schema = pa.DataFrameSchema(columns, strict=True, ordered=True)

    assert set(broken(weather, schema, drop="day")) == {
        "wind",
        "rain",
        "gusts",
        "sky",
        "heat",
        None,
    }


def test_a_dropped_column_is_still_held_to_its_rules(spoilt):
    assert broken(spoilt, Weather, drop="heat")["heat"] == [3, 450]


def test_columns_that_are_unique_together():
    frame = pd.DataFrame({"a": [1, 1, 2, 1], "b": list("xyxx")})

    assert broken(frame, pa.DataFrameSchema(unique=["a", "b"])) == {None: [0, 3]}


@pytest.mark.parametrize(
    "check",
    [pa.Check(lambda cell: len(cell) > 1, element_wise=True), pa.Check(lambda s: s.map(len) > 1)],
)
def test_a_users_own_check_sees_a_list_whole(check):
    frame = pd.DataFrame({"path": [[1, 2], [3], [4, 5, 6]]})

    assert broken(frame, table(path=pa.Column(checks=check))) == {"path": [1]}


def test_data_that_cannot_be_read_again_is_no_pass(spoilt):
    scan, _ = scan_and_report({None: spoilt}, Options(schema=Weather, select=("non-finite",)), [])
    scan.training.shards = []

    with pytest.raises(Skipped, match="second read") as skipped:
        list(catalogue()["schema"].judge(scan))
    assert skipped.value.required


def test_an_index_is_checked_and_given_to_checks(weather, tmp_path):
    ordered = pa.Check(lambda frame: frame.index.is_monotonic_increasing)
    index = pa.Index("datetime64[ns]", name="day", unique=True, coerce=True)
    schema = pa.DataFrameSchema(index=index, checks=ordered)
    assert broken(weather.set_index("day"), schema) == {}

    weather.loc[9, "day"] = weather["day"][2]

    assert broken(weather.set_index("day"), schema) == {"day": [2, 9], None: []}
    assert broken(in_files(weather, tmp_path), pa.DataFrameSchema(index=index)) == {"day": [2, 9]}


def test_parsers_run_first_and_nothing_turns_validation_off(weather):
    weather.loc[4, "sky"], weather.loc[8, "sky"] = "FOG", "frog"
    sky = pa.Column(
        str, pa.Check.isin(["clear", "cloud", "fog"]), parsers=pa.Parser(lambda s: s.str.lower())
    )

    with config_context(validation_enabled=False):
        assert broken(weather, pa.DataFrameSchema({"sky": sky}, drop_invalid_rows=True)) == {
            "sky": [8]
        }


def test_a_polars_model_checks_the_values_of_a_lazy_frame(spoilt):
    class Model(pp.DataFrameModel):
        heat: pl.Float32 = pp.Field(le=60)
        sky: pl.Enum(["clear", "cloud", "fog"])
        day: pl.Datetime
        gusts: pl.Int16

        @pp.check("gusts")
        def is_calm(cls, data):
            return data.lazyframe.select(pl.col(data.key).mean() < 5)

        @pp.dataframe_check
        def heavy_implies_wet(cls, data):
            return data.lazyframe.select(~pl.col("is_heavy") | pl.col("is_wet"))

    rows = broken(pl.from_pandas(spoilt).lazy(), Model)

    assert rows == {"heat": [3, 450], "sky": [599], "gusts": [], None: [210]}


def test_tensors_name_the_sample_and_cell_and_the_fix_passes(rng, written):
    x, y = rng.random((80, 6, 5), "float32"), rng.integers(2, size=80)
    x[7, 2, 3] = x[7, 4, 4] = x[30, 0, 0] = 1.5
    schema = written("columns: {x: {dtype: float32, shape: [6, null], le: 1}, y: {isin: [0, 1]}}")

    finding = only(datacheck.audit((x, y), schema=schema), "schema")
    kept = mended(finding, x=x, y=y)

    assert (finding.samples.tolist(), finding.where) == ([7, 30], "data sample 7, cell [2, 3]")
    assert errors(datacheck.audit((kept["x"], kept["y"]), schema=schema)) == []
    assert broken({"x": [x[0], x[1].T, x[2, :, :2]], "y": y[:3]}, schema) == {"x": [1]}
    assert broken((np.ma.masked_greater(x, 1), y), schema) == {"x": [7, 30]}


@pytest.mark.parametrize("files", [0, 1, 2])
def test_an_xarray_schema(rng, tmp_path, files):
    rain, dims = rng.random((5, 4, 20)), ("lat", "lon", "time")
    rain[1, 2, 13] = -1
    data = xr.Dataset(
        {"rain": (dims, rain, {"units": "mm"}), "heavy": (dims, rain / 2)},
        {"lat": np.arange(5.0), "time": pd.date_range("2020", periods=20)},
    )
    data["heavy"][0, 0, 17] = 9
    for number in range(files):
        part = data.isel(time=slice(20 // files * number, 20 // files * (number + 1)))
        part.to_netcdf(tmp_path / f"{number}.nc")

    def schema(units):
        return px.DatasetSchema(
            {
                "rain": px.DataVar(
                    dtype=float, dims=dims, checks=px.Check.ge(0), attrs={"units": units}
                )
            },
            coords={"lat": px.Coordinate(checks=px.Check.le(90))},
            checks=px.Check(lambda ds: ds["heavy"] <= abs(ds["rain"])),
        )

    given = tmp_path if files else data
    assert broken(given, schema("mm")) == {"rain": [13], None: [17]}
    assert any("'inch'" in finding.message for finding in audited(given, schema("inch")).findings)


def test_a_schema_of_one_array_applies_to_the_only_input(rng):
    x = rng.random((9, 4))
    x[5, 1] = np.nan

    def schema(width):
        return px.DataArraySchema(
            dims=("row", "band"), sizes={"band": width}, checks=px.Check.ge(0)
        )

    assert broken(x, schema(4)) == {"x": [5]}
    assert broken(x[:5], schema(3)) == {None: []}
    assert broken(pd.Series([1, -1]), pa.SeriesSchema(int, pa.Check.ge(0))) == {"x": [1]}


def test_value_checks_in_a_users_own_schema(weather):
    weather.loc[[5, 9], "heat"] = -9999
    weather.loc[7, "rain"] = np.inf
    fills, finite = datacheck.schema.check("fill-values"), datacheck.schema.check("non-finite")

    for library, data in ((pa, weather), (pp, pl.from_pandas(weather))):
        columns = {name: library.Column(float, [fills, finite]) for name in ("heat", "rain")}
        with pytest.raises(pa.errors.SchemaErrors) as failure:
            library.DataFrameSchema(columns).validate(data, lazy=True)
        assert sorted(failure.value.failure_cases["index"]) == [5, 7, 9]
        library.DataFrameSchema(columns).validate(data[10:])

    grid = xr.DataArray(weather["heat"].to_numpy().reshape(60, 10))
    px.DataArraySchema(checks=fills).validate(grid[1:])
    with pytest.raises(pa.errors.SchemaError, match="fill-values"):
        px.DataArraySchema(checks=fills).validate(grid)
    assert not datacheck.schema.check("constant-values")(weather.assign(rain=1.0)).check_passed
    with pytest.raises(datacheck.UsageError, match="did you mean 'non-finite'"):
        datacheck.schema.check("nonfinite")
