import numpy as np
import pandas as pd
import pytest

from datacheck import audit
from tests.findings import found, mended, only


@pytest.fixture
def df(rng):
    times = pd.date_range("2020-01-01", periods=200, freq="10min")
    return pd.DataFrame(rng.normal(size=(200, 3))).assign(at=times)


@pytest.mark.parametrize(
    "spell", [lambda times: times, lambda times: times.dt.strftime("%Y-%m-%dT%H:%M:%SZ")]
)
def test_missing_steps_are_counted(df, spell):
    df = df.drop([50, 51, 52, 120])

    finding = only(audit(df.assign(at=spell(df["at"])), time="at"), "time-gaps")

    assert (finding.severity, finding.count, finding.samples.tolist()) == ("warning", 4, [50, 117])
    assert (
        finding.message == "4 steps of 10 minutes missing, in 2 gaps; the longest gap is 40 minutes"
    )
    assert list(map(len, mended(finding, times=df["at"].to_numpy())["runs"])) == [50, 67, 79]


def test_gaps_that_splitting_leaves_are_meant(df):
    shuffled = df.sample(frac=1, random_state=0)

    assert found(audit(df[:100], df[130:], time="at"), "time-gaps") == []
    assert found(audit(shuffled[:150], shuffled[150:], time="at"), "time-gaps") == []


def test_each_group_is_a_series(df):
    both = pd.concat([df.assign(site="a"), df.drop(9).assign(site="b")])

    assert only(audit(both, time="at", group="site"), "time-gaps").samples.tolist() == [209]


def test_months_are_regular_and_events_are_not(df, rng):
    months = df.assign(at=pd.date_range("2000-01-01", periods=200, freq="MS"))
    events = df.assign(at=np.cumsum(rng.exponential(size=200)))

    assert audit(months, time="at").checks["time-gaps"].status == "passed"
    assert found(audit(months, time="at"), "time-gaps") == []
    assert audit(events, time="at").checks["time-gaps"].status == "skipped"


def test_a_time_that_is_none_is_no_pass(df):
    assert not audit(df.assign(at="soon"), time="at").passed
