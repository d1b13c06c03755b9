from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import datacheck
from datacheck import UsageError


@pytest.fixture
def data(rng):
    size = 600
    data = pd.DataFrame({name: rng.normal(size=size) for name in "abc"})
    data["patient"] = rng.integers(0, 40, size)
    data["when"] = pd.date_range("2024-01-01", periods=size, freq="h")
    data["label"] = (np.arange(size) < 60).astype(int)
    data.to_parquet("d.parquet")
    return data


def parts(out="out", **options):
    written = datacheck.split("d.parquet", out=out, **options)
    found = [pd.read_parquet(Path(out, split)) for split in written.sizes]
    assert [len(part) for part in found] == list(written.sizes.values())
    return found


def test_a_rare_class_is_in_every_split_in_proportion(data):
    assert [part.label.sum() for part in parts(val=0.2, test=50)] == [43, 12, 5]


def test_the_seed_decides_and_the_threads_do_not(data, small_buckets):
    one, again, other = (
        parts(f"out{seed}{workers}", seed=seed, workers=workers)[0].a.tolist()
        for seed, workers in [(1, 1), (1, 4), (2, 4)]
    )
    assert one == again
    assert set(one) != set(other)


@pytest.mark.parametrize("by", [None, "stratified"])
def test_a_group_stays_on_one_side(data, by):
    found = parts(group="patient", by=by)
    assert sum(part.patient.nunique() for part in found) == 40
    assert sum(map(len, found)) == 600


@pytest.mark.parametrize("gap", ["6h", 6])
def test_a_split_by_time_leaves_the_gap(data, gap):
    data.sample(frac=1, random_state=0).to_parquet("d.parquet")
    train, val, test = parts(time="when", gap=gap)
    steps = [val.when.min() - train.when.max(), test.when.min() - val.when.max()]
    assert steps == [pd.Timedelta("7h")] * 2


def test_duplicates_stay_on_one_side(data):
    pd.concat([data, data[:300]], ignore_index=True).to_parquet("d.parquet")
    found = parts()
    assert (sum(part.a.nunique() for part in found), sum(map(len, found))) == (600, 900)


def test_what_is_vetoed_is_in_no_split(data):
    found = pd.concat(parts(group="patient", veto=["7", "sample:0-9"]))
    assert set(found.a) == set(data[10:].query("patient != 7").a)


def test_the_shuffle_is_full_across_shards(small_buckets):
    Path("in").mkdir()
    for shard, rows in enumerate(np.arange(4000).reshape(4, -1)):
        pd.DataFrame({"row": rows}).to_parquet(f"in/part-{shard}.parquet")

    datacheck.split("in", out="out", val=0, test=0)

    rows = pd.read_parquet("out/train").row.to_numpy()
    assert sorted(rows) == list(range(4000))
    # Each tenth of the output draws alike on each tenth of the input: 40 rows, give or take 6.
    counts = np.histogram2d(rows, np.arange(4000))[0]
    assert abs(counts - 40).max() < 24
    assert abs(np.corrcoef(rows[1:], rows[:-1])[0, 1]) < 0.06


def test_a_file_is_not_named_for_rows_that_it_no_longer_holds(data):
    Path("in").mkdir()
    data[:300].to_csv("in/red_train.csv", index=False)
    data[300:].to_csv("in/white_train.csv", index=False)

    datacheck.split("in", out="out", test=0)

    assert sorted(file.relative_to("out").as_posix() for file in Path("out").glob("*/*")) == [
        "train/train-mixed-00000.csv",
        "train/train-mixed-00001.csv",
        "val/red_val.csv",
        "val/white_val.csv",
    ]


def test_rows_stay_in_their_folder(data):
    for label, rows in data.groupby("label"):
        Path(f"in/{label}").mkdir(parents=True)
        rows.to_parquet(f"in/{label}/part-0.parquet")

    written = datacheck.split("in", out="out")

    assert set(pd.read_parquet("out/train/1/part-0.parquet").label) == {1}
    assert "shuffled training within each of 2 parts that cannot exchange rows" in written.changes


def test_the_command_overrides_the_config(data, command):
    config = '[data]\npaths = "d.parquet"\n[split]\nval = 30\ntest = 40\nshuffle = false'
    Path("datacheck.toml").write_text(config)

    status, out, _ = command("split", "--out", "my out", "--test", "0.25")

    assert status == 0
    assert "(train 420, val 30, test 150)" in out
    assert "datacheck audit 'my out'" in out
    assert pd.read_parquet("my out/train").when.is_monotonic_increasing


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"val": 1.5}, "a fraction below 1 or a number of samples"),
        ({"val": 600}, "leave none to train on"),
        ({"sead": 1}, "did you mean 'seed'"),
        ({"validation_split": 0.2}, "give the share as val"),
    ],
)
def test_bad_options_are_refused(data, options, complaint):
    with pytest.raises(UsageError, match=complaint):
        datacheck.split("d.parquet", out="out", **options)
    assert not Path("out").exists()
