import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import datacheck
from datacheck import Finding, UsageError
from datacheck.checks import split_duplicates


@pytest.fixture
def splits(rng):
    """Training has a gap, placeholders, copies of its own rows, and rows of val and test."""
    rows = pd.DataFrame({name: rng.normal(size=400).round(6) for name in "abc"})
    rows["label"] = rng.integers(0, 2, 400)
    rows.loc[[5, 305], "a"] = np.nan
    rows.loc[10:19, "b"] = -9999
    splits = {
        "train": rows.iloc[[*range(300), 30, 31, 32, 310, 311, 360]],
        "val": rows.iloc[[*range(300, 350), 370]],
        "test": rows[350:],
    }
    Path("in").mkdir()
    for name, split in splits.items():
        split.to_csv(f"in/{name}.csv", index=False)
    return {name: split.reset_index(drop=True) for name, split in splits.items()}


def copy_of(split):
    return pd.read_csv(f"out/{split}.csv")


def is_untouched(split):
    return Path(f"out/{split}.csv").read_bytes() == Path(f"in/{split}.csv").read_bytes()


@pytest.mark.parametrize(
    ("repair", "dropped"),
    [
        ("drop_leaks", [303, 304, 305]),
        ("drop_duplicates", [300, 301, 302]),
        ("drop_bad", [5, *range(10, 20)]),
    ],
)
def test_only_what_was_asked_is_done(splits, repair, dropped):
    written = datacheck.clean("in", out="out", **{repair: True})

    assert copy_of("train").equals(splits["train"].drop(dropped).reset_index(drop=True))
    said = [change.split() for change in written.changes if " from train " in change]
    assert sum(int(words[1]) for words in said) == len(dropped)
    assert (is_untouched("val"), is_untouched("test")) == (repair != "drop_bad", True)
    assert not written.report.passed


def test_a_leak_between_evaluation_splits_is_told_and_left(splits):
    written = datacheck.clean("in", out="out", drop_leaks=True, shuffle=True)

    assert is_untouched("val")
    assert is_untouched("test")
    assert any(change.startswith("kept 1 sample of val") for change in written.changes)
    [leak] = [each for each in written.report.findings if each.check == "split-duplicates"]
    assert list(leak.partners) == ["val"]


def test_the_partners_of_any_finding_are_dropped(splits, monkeypatch):
    words = {"count": 1, "total": 1, "message": "", "cause": "", "fix": ""}
    leak = Finding(severity="warning", split="test", partners={"train": np.arange(100)}, **words)
    monkeypatch.setattr(split_duplicates, "judge", lambda scan: [leak])

    datacheck.clean("in", out="out", drop_leaks=True, select="split-duplicates")

    assert copy_of("train").equals(splits["train"][100:].reset_index(drop=True))


def test_a_statistic_is_of_the_training_samples_that_stay(splits):
    datacheck.clean("in", out="out", fill="mean", drop_leaks=True, drop_duplicates=True)

    kept = splits["train"][:300].replace(-9999, np.nan)
    assert copy_of("val").a[5] == pytest.approx(kept.a.mean())
    assert copy_of("train").b[10] == pytest.approx(kept.b.mean())


def test_a_label_is_never_made_up_and_a_sound_copy_stands_in(splits):
    splits["train"].astype({"label": "Int64"}).pipe(
        lambda rows: rows.assign(label=rows.label.mask(rows.index == 30))
    ).to_csv("in/train.csv", index=False)

    datacheck.clean("in", out="out", fill=0, drop_bad=True, drop_duplicates=True)

    assert len(copy_of("train")) == 303
    assert copy_of("train").a.eq(splits["train"].a[30]).sum() == 1


def test_what_is_waived_or_nullable_is_left(splits):
    waiver = {"check": "fill-values", "reason": "It is a real reading."}

    written = datacheck.clean("in", out="out", fill=0, drop_bad=True, nullable="a", waive=[waiver])

    assert written.changes == ["changed nothing"]
    assert is_untouched("train")


def test_the_command_says_what_changed_and_audits_the_copy(splits, command):
    given = ["--train", "in/train.csv", "--test", "in/test.csv", "--fill", "a=0", "--drop-leaks"]

    status, out, err = command("clean", *given, "--out", "half", "--format", "json")
    assert (status, json.loads(out)["passed"]) == (1, False)
    assert "filled 1 cell of a with 0" in err

    more = ["--fill", "median", "--drop-duplicates", "--samples", "left.csv"]
    status, out, _ = command("clean", *given, *more, "--out", "out")
    assert status == 0
    assert "dropped 1 sample from train for leaking into test (split-duplicates)" in out
    assert "error" not in set(pd.read_csv("left.csv").severity)


def test_the_table_of_samples_lets_users_filter_for_themselves(splits, command):
    assert command("audit", "in", "--samples", "faults.parquet")[0] == 1

    faults = pd.read_parquet("faults.parquet")
    placeholders = faults.query("check == 'fill-values'")
    assert placeholders.record.tolist() == list(range(10, 20))
    assert set(placeholders.file) == {"in/train.csv"}
    leaks = faults.query("check == 'split-duplicates' and split == 'train'")
    assert (sorted(leaks["sample"]), set(leaks.leaks_into)) == ([303, 304, 305], {"val", "test"})
    assert "is not overwritten" in command("audit", "in", "--samples", "in/val.csv")[2]


@pytest.mark.parametrize(
    ("paths", "options", "complaint"),
    [
        ("in", {}, "say what to repair"),
        ("in", {"placeholders": 0}, "what to do with the placeholders"),
        ("in", {"fill": {"aa": 0}}, "unknown feature 'aa'"),
        ("in", {"remove_phantom_rain": True}, "station"),
        ("in/train.csv", {"drop_leaks": True}, "an evaluation split"),
        (["in/val.csv", "in/test.csv"], {"drop_leaks": True}, "dropped from training"),
        ("in/test.csv", {"shuffle": True}, "no training split"),
        (np.zeros((3, 2)), {"shuffle": True}, "only files"),
    ],
)
def test_what_cannot_be_done_is_refused(splits, paths, options, complaint):
    with pytest.raises(UsageError, match=complaint):
        datacheck.clean(paths, out="out", **options)
    assert not Path("out").exists()


def test_damaged_data_is_not_copied(splits):
    with Path("in/val.csv").open("a") as file:
        file.write("1,2\n")
    with pytest.raises(UsageError, match="damaged data is not copied"):
        datacheck.clean("in", out="out", shuffle=True)


@pytest.mark.parametrize(("options", "left"), [({}, 300), ({"group": "patient"}, 60)])
def test_only_a_declared_group_is_dropped_as_a_leak(tmp_path, rng, options, left):
    patients = np.r_[np.arange(300) % 50, np.arange(100) % 40]
    df = pd.DataFrame({"a": rng.random(400), "patient": patients})
    (tmp_path / "in").mkdir()
    df[:300].to_csv(tmp_path / "in" / "train.csv", index=False)
    df[300:].to_csv(tmp_path / "in" / "test.csv", index=False)

    written = datacheck.clean(tmp_path / "in", out=tmp_path / "out", drop_leaks=True, **options)

    assert written.sizes["train"] == left
    assert ("no --group" in written.changes[0]) == (not options)
