import numpy as np
import pandas as pd
import pytest
from PIL import Image

from datacheck import UsageError, audit
from datacheck.sources.splits import split_of
from tests.findings import only


def sizes(report):
    return {name: split.samples for name, split in report.splits.items()}


@pytest.fixture
def write(tmp_path, rng):
    def table(name, rows):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc")).to_csv(path, index=False)
        return path

    return table


@pytest.mark.parametrize(
    ("name", "split"),
    [
        ("x_train", "train"),
        ("Xtest", "test"),
        ("trainImages", "train"),
        ("eval-0001", "val"),
        ("HOLDOUT.CSV", "test"),
    ]
    + [(name, None) for name in ("latest", "contest", "values", "DEVICE", "train_test")],
)
def test_split_names(name, split):
    assert split_of(name)[0] == split


def test_splits_from_names_and_strays_beside_them(tmp_path, write):
    (
        write("train/a.csv", 5),
        write("train/test_of_time.csv", 6),
        write("dev.csv", 7),
        write("notes.csv", 8),
    )
    (tmp_path / "README.md").write_text("# About\n\nSome data.\n")
    (tmp_path / ".DS_Store").write_bytes(b"\0")

    report = audit(tmp_path)

    assert sizes(report) == {"train": 11, "val": 7}
    assert {path.rpartition("/")[2] for path in report.passed_over} == {
        "notes.csv",
        "README.md",
        ".DS_Store",
    }


def test_names_above_the_path_do_not_count(write):
    assert sizes(audit(write("test/wine/red.csv", 5).parent)) == {"data": 5}


def test_nothing_is_passed_over_without_a_training_split(write):
    write("set/std_dev.csv", 5)

    assert sum(sizes(audit(write("set/mean.csv", 6).parent)).values()) == 11


def test_globs_lists_and_odd_names(tmp_path, write):
    paths = [write("all/é [1] x/part-1.csv", 5), write("all/é [1] x/part-2.csv", 6)]

    assert sizes(audit(paths)) == sizes(audit(paths[0].parent)) == {"data": 11}
    assert sizes(audit(tmp_path / "all" / "*" / "part-2*")) == {"data": 6}


def test_named_splits_override_names(write):
    assert sizes(audit(write("test.csv", 5), write("train.csv", 6))) == {"train": 5, "val": 6}


def test_array_names(tmp_path, rng):
    arrays = {
        "x_train": rng.normal(size=(9, 4)),
        "y_train": np.arange(9),
        "x_test": rng.normal(size=(3, 4)),
        "y_test": np.arange(3),
    }
    np.savez(tmp_path / "set.npz", **arrays)

    for report in (audit(arrays), audit(tmp_path / "set.npz")):
        assert (sizes(report), report.label) == ({"train": 9, "test": 3}, "y")


def test_a_table_beside_images_is_a_stray(tmp_path, write, rng):
    for index in range(10):
        (folder := tmp_path / "photos" / "ab"[index % 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(256, size=(8, 8), dtype="u1")).save(folder / f"{index}.png")
    stray = write("photos/index.csv", 500)

    report = audit(tmp_path / "photos")

    assert (sizes(report), report.label, list(report.passed_over)) == (
        {"data": 10},
        "label",
        [str(stray)],
    )


def test_two_formats_of_the_same_table_are_both_read(write):
    path = write("set/a.csv", 5)
    (pd.read_csv(path) * 2).to_parquet(path.with_name("b.parquet"))

    assert sizes(audit(path.parent)) == {"data": 10}


@pytest.mark.parametrize(("size", "fraction", "cut"), [(90, 0.3, 62), (100, 0.2, 80)])
def test_validation_split_rounds_as_keras_does(rng, size, fraction, cut):
    assert sizes(audit(rng.normal(size=(size, 3)), validation_split=fraction)) == {
        "train": cut,
        "val": size - cut,
    }


def test_the_cut_keeps_record_numbers(tmp_path, rng):
    x = rng.normal(size=(100, 3))
    x[85, 1] = np.nan
    np.save(tmp_path / "x.npy", x)

    finding = only(audit(tmp_path / "x.npy", validation_split=0.2), "non-finite")

    assert (finding.split, finding.samples.tolist()) == ("val", [5])
    assert finding.where.endswith("record 85, cell [1]")


def test_a_table_and_its_label_apart(rng):
    inputs = pd.DataFrame(rng.normal(size=(40, 2)), columns=["x", "y"])

    report = audit((inputs, pd.Series(np.arange(40) % 2, name="won")))

    assert {name: each.role for name, each in report.splits["data"].features.items()} == {
        "x": "input",
        "y": "input",
        "label": "label",
    }


@pytest.mark.parametrize("data", [3, object(), (1, 2, 3, 4)])
def test_what_is_not_data_is_refused(data):
    with pytest.raises(UsageError):
        audit(data)
