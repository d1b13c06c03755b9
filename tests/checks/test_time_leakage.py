import numpy as np
import pandas as pd
import pytest
import xarray as xr

from datacheck import audit, split
from tests.fields import smooth
from tests.findings import found, mended, only

CHECK = "time-leakage"
SPELLINGS = {
    "dates": lambda hours: pd.Timestamp("2024") + pd.to_timedelta(hours, "h"),
    "text": lambda hours: (np.datetime64("2024-01-01T00:00") + 60 * np.array(hours)).astype(str),
    "numbers": np.array,
}


def readings(rng, hours, spell=SPELLINGS["dates"]):
    rows = pd.DataFrame(rng.normal(size=(len(hours), 2)), columns=["u", "v"])
    return rows.assign(t=spell(hours))


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_an_overlap_is_an_error_and_the_fix_passes(rng, spell):
    train, val = readings(rng, range(100), spell), readings(rng, range(90, 120), spell)

    finding = only(audit(train, val, time="t"), CHECK)

    assert (finding.severity, finding.samples.tolist()) == ("error", list(range(10)))
    assert finding.partners["train"].tolist() == list(range(90, 100))
    assert audit(mended(finding, train=train, val=val)["train"], val, time="t").findings == []


def test_a_random_split_is_made_anew(rng):
    rows = readings(rng, rng.permutation(200))

    finding = only(audit(rows[:150], test=rows[150:], time="t"), CHECK)

    fixed = mended(finding, train=rows[:150], test=rows[150:])
    assert (len(fixed["train"]), len(fixed["test"])) == (150, 50)
    assert audit(fixed["train"], test=fixed["test"], time="t").passed


@pytest.mark.parametrize(
    ("val", "severities"),
    [
        (range(200, 220), []),
        (range(250, 270), []),
        (range(199, 220), ["warning"]),
        (range(20), ["warning"]),
        (range(100, 200), ["error"]),
    ],
    ids=["next", "after a gap", "one shared moment", "before", "the same"],
)
def test_where_evaluation_lies(rng, val, severities):
    report = audit(readings(rng, range(100, 200)), readings(rng, val), time="t")

    assert [each.severity for each in found(report, CHECK)] == severities


def test_val_and_test_may_share_the_future(rng):
    hours = range(100), range(100, 140, 2), range(101, 140, 2)

    assert found(audit(*(readings(rng, each) for each in hours), time="t"), CHECK) == []


def test_undeclared_dates_count_only_if_neighbours_are_alike(rng):
    hours = rng.permutation(600)
    idle = readings(rng, hours)
    series = idle.assign(label=np.sin(hours / 9) + rng.normal(0, 0.2, 600))

    assert found(audit(idle[:480], idle[480:]), CHECK) == []
    finding = only(audit(series[:480], series[480:]), CHECK)
    assert (finding.severity, "--time" in finding.cause) == ("warning", True)


def frames(rng, memory=0.9, calendar="standard", start="2020-01-01"):
    """Hourly fields with a daily cycle, each of which keeps some of the last."""
    fields = smooth(rng, 240, 16, 16)
    for at in range(1, 240):
        fields[at] += memory * fields[at - 1]
    fields += 3 * fields.std() * np.sin(np.arange(240) * np.pi / 12)[:, None, None]
    times = xr.date_range(start, periods=240, freq="h", calendar=calendar)
    return xr.DataArray(fields, {"time": times}, ("time", "lat", "lon"), name="t2m")


@pytest.mark.parametrize("calendar", ["standard", "360_day"])
def test_frames_split_at_random_need_no_option_and_the_fix_passes(rng, tmp_path, calendar):
    field, is_val = frames(rng, calendar=calendar), rng.random(240) < 0.2
    for folder, names in {"given": ("train", "val"), "pooled": "ab"}.items():
        (tmp_path / folder).mkdir()
        for name, part in zip(names, (field[~is_val], field[is_val]), strict=True):
            part.to_netcdf(tmp_path / folder / f"{name}.nc")

    finding = only(audit(tmp_path / "given"), CHECK)

    assert finding.severity == "error" and "split FOLDER --by time --gap 6" in finding.fix
    split(tmp_path / "pooled", by="time", gap=6, out=tmp_path / "out")
    assert audit(tmp_path / "out").passed


def test_frames_are_an_error_only_if_neighbours_show_one_scene(rng):
    def severities(train, val):
        return [each.severity for each in audit(train, val, select=CHECK).findings]

    field, fresh, hours = frames(rng), frames(rng, memory=0), np.arange(240)
    is_val, is_val_day = hours % 5 == 2, hours // 24 % 5 == 2

    assert severities(field[~is_val], field[is_val]) == ["error"]
    assert severities(fresh[~is_val], fresh[is_val]) == ["warning"]
    assert severities(field, frames(rng, start="2020-01-01T00:10")) == ["warning"]
    assert severities(field, frames(rng)) == ["warning"]
    assert severities(field[~is_val_day], field[is_val_day]) == []


def test_a_split_without_the_declared_time_is_no_pass(rng):
    train, val = readings(rng, range(50)), readings(rng, range(9)).drop(columns="t")

    assert audit(train, val, time="t").checks[CHECK].is_unfinished


def test_thousands_of_times_that_cannot_be_read(rng):
    times = pd.date_range("2020", periods=3000, freq="h").strftime("%d/%m/%Y %H:%M")

    report = audit({"x": rng.random(3000), "t": list(times)}, time="t", validation_split=0.2)

    assert not report.passed
    assert "not ISO 8601" in report.checks["time-leakage"].reason


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("zone", "early"), [("+05:30", 5), ("+0200", 2), ("-03", 0), ("Z", 0)])
def test_zone_offsets_count_and_print_no_warning(rng, zone, early):
    def zoned(zone):
        return lambda hours: np.char.add(SPELLINGS["text"](hours), zone)

    train = readings(rng, range(100), zoned("+00:00"))
    val = readings(rng, range(100, 130), zoned(zone))

    assert sum(each.count for each in found(audit(train, val, time="t"), CHECK)) == early
