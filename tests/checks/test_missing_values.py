import numpy as np
import pandas as pd
import pytest

from datacheck import audit
from tests import tfrecords
from tests.findings import found, mended, only


@pytest.fixture
def df(rng):
    table = pd.DataFrame(rng.normal(size=(60, 3)), columns=["age", "height", "weight"])
    return table.assign(job=rng.choice(["cook", "clerk"], 60), label=rng.integers(2, size=60) * 1.0)


@pytest.mark.parametrize(
    ("column", "gap", "severity"),
    [
        ("age", np.nan, "error"),
        ("label", np.nan, "error"),
        ("job", None, "warning"),
        ("job", " ?", "warning"),
        ("job", "NA", "warning"),
    ],
)
def test_severity_and_fix(df, column, gap, severity):
    df.loc[[5, 17], column] = gap

    finding = only(audit(df), "missing-values")

    assert (finding.severity, finding.feature, finding.samples.tolist()) == (
        severity,
        column,
        [5, 17],
    )
    assert audit(mended(finding, df=df)["df"]).findings == []


def test_nullable_settles_an_input_but_not_a_label(df):
    df.loc[5, ["age", "label"]] = np.nan

    assert only(audit(df, nullable=["age", "label"]), "missing-values").feature == "label"


def test_features_that_some_records_lack(tmp_path, rng):
    rows = [{"a": [float(value)], "b": [int(value * 1e6)]} for value in rng.normal(size=30)]
    tfrecords.write(tmp_path / "0.tfrecord", [{"a": row["a"]} for row in rows[:10]])
    tfrecords.write(tmp_path / "1.tfrecord", rows[10:])

    finding = only(audit(tmp_path), "missing-values")

    assert (finding.severity, finding.feature) == ("warning", "b")
    assert finding.samples.tolist() == list(range(10))


def test_an_input_that_one_split_lacks(df):
    report = audit(df[:40], test=df[40:].drop(columns=["age", "label"]))

    assert [(each.split, each.feature) for each in found(report, "missing-values")] == [
        ("test", "age")
    ]
