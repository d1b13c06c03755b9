"""Folders and objects as people have them, with no options."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from datacheck import UsageError, audit, clean, split
from datacheck.sources.formats.csv import parser
from tests.findings import only


@pytest.fixture
def table(rng):
    x = pd.DataFrame(rng.normal(size=(300, 4)), columns=[*"abcd"])
    return x.assign(label=(x.a + x.b > 0).astype(int))


def saved(folder, files):
    for name, data in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(data, str):
            path.write_text(data)
        elif name.endswith((".npy", ".npz")):
            (np.save if name.endswith(".npy") else np.savez)(path, data)
        elif name.endswith(".json"):
            data.to_json(path, orient="records", indent=1)
        else:
            (data.to_parquet if name.endswith(".parquet") else data.to_csv)(path, index=False)
    return folder


def outcome(report):
    return [(each.check, each.split, each.count) for each in report.findings]


PAIRS = {
    "csv": lambda x, y: {"X_{}.csv": x, "y_{}.csv": y},
    "nameless": lambda x, y: {"X_{}.csv": x, "y_{}.csv": y.rename(None)},
    "indexed": lambda x, y: {
        "X_{}.csv": pd.DataFrame(x.values).to_csv(),
        "y_{}.csv": y.rename(None).to_csv(),
    },
    "keyed": lambda x, y: {
        "{}.parquet": x.reset_index(names="id"),
        "{}_labels.parquet": y.rename_axis("id").reset_index(),
    },
    "mixed": lambda x, y: {"{}/features.npy": x.values, "{}/labels.csv": y},
    "npz": lambda x, y: {"{}-imgs.npz": x.values, "{}-labels.npz": y.values},
}


def paired(folder, pair, **splits):
    for name, (x, y) in splits.items():
        saved(folder, {file.format(name): data for file, data in pair(x, y).items()})
    return folder


@pytest.mark.parametrize("pair", PAIRS.values(), ids=PAIRS)
def test_labels_in_a_file_of_their_own(tmp_path, table, pair):
    x, y = table[[*"abcd"]], table.label
    leaky = paired(tmp_path / "a", pair, train=(x[:200], y[:200]), test=(x[195:], y[195:]))
    short = paired(tmp_path / "b", pair, train=(x, y[:-7]))

    report = audit(leaky)

    assert report.label and outcome(report) == [("split-duplicates", "test", 5)]
    assert outcome(audit(short)) == [("unreadable-data", "train", 7)]


def test_labels_stay_in_step_over_shards_and_lost_rows(tmp_path, table, monkeypatch):
    monkeypatch.setattr(parser, "PIECE_BYTES", 1)
    monkeypatch.setattr("datacheck.sources.arrow.COLUMN_BYTES", 8 << 10)
    rows = pd.concat([table] * 8, ignore_index=True)
    text = rows[[*"abcd"]].to_csv(index=False).splitlines()
    text[4] = "1,2"
    saved(tmp_path, {"X.csv": "\n".join(text), "y.csv": rows.label, "z/whole.csv": rows.drop(3)})

    report = audit([tmp_path / "X.csv", tmp_path / "y.csv"])

    assert report.splits["data"].digest == audit(tmp_path / "z").splits["data"].digest


def test_labels_in_another_order_are_not_joined_and_joined_ones_not_copied(tmp_path, table):
    keyed = table.reset_index(names="id")
    x, y = keyed.drop(columns="label"), keyed[["id", "label"]]

    report = audit(saved(tmp_path / "a", {"X.csv": x, "y.csv": y[::-1]}))

    assert report.label is None and "in their order" in report.passed_over[f"{tmp_path}/a/y.csv"]
    with pytest.raises(UsageError, match="save both as one table"):
        split(saved(tmp_path / "b", {"X.csv": x, "y.csv": y}), out=tmp_path / "out")


def test_archives_of_one_array_are_split_together(tmp_path, table):
    saved(tmp_path / "a", {"imgs.npz": table[[*"abcd"]], "labels.npz": table.label})

    split(tmp_path / "a", out=tmp_path / "out")

    assert audit(tmp_path / "out").findings == []


@pytest.mark.parametrize("suffix", ["csv.zip", "csv.bz2", "csv.xz", "json"])
def test_other_ways_to_save_a_table(tmp_path, table, suffix):
    saved(tmp_path, {f"train.{suffix}": table[:200], f"test.{suffix}": table[195:]})
    assert outcome(audit(tmp_path)) == [("split-duplicates", "test", 5)]

    path = tmp_path / f"test.{suffix}"
    path.write_bytes(path.read_bytes()[:-200])
    assert only(audit(tmp_path, select="unreadable-data"), "unreadable-data").split == "test"


@pytest.mark.parametrize(
    ("name", "content", "passes"),
    [
        ("test.pkl", "\0", False),
        ("val/.keep", "", False),
        ("test.csv", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", False),
        ("test.csv", "<!DOCTYPE html>\n<html>\n<body>Not found</body></html>\n", False),
        ("test.py", "import this", True),
        ("test/test_model.py", "import this", True),
        ("test_results.json", "{}", True),
    ],
)
def test_a_split_that_was_not_read_is_no_pass(tmp_path, table, name, content, passes):
    report = audit(saved(tmp_path, {"train.csv": table, name: content}))

    assert [each.check for each in report.findings] == ([] if passes else ["unreadable-data"])


def test_folds_are_audited_one_at_a_time(tmp_path, table):
    for fold in range(2):
        is_val = table.index % 2 == fold
        saved(tmp_path / f"fold{fold}", {"train.csv": table[~is_val], "val.csv": table[is_val]})

    with pytest.raises(UsageError, match="one fold at a time"):
        audit(tmp_path)
    assert audit(tmp_path / "fold0").passed


def test_parts_share_a_header_and_a_data_dictionary_is_no_part(tmp_path, table):
    notes = pd.DataFrame({"column": [*table], "meaning": "a reading"})
    rest = table[200:].to_csv(index=False, header=False)

    report = audit(saved(tmp_path / "a", {"0.csv": table[:200], "1.csv": rest, "about.csv": notes}))

    assert (report.findings, report.splits["data"].samples) == ([], 300)
    assert list(report.passed_over) == [f"{tmp_path}/a/about.csv"]


def test_arrays_that_repeat_their_file_s_split(tmp_path, table):
    for name, rows in {"train": table[:200], "test": table[195:]}.items():
        arrays = {f"{name}_set_x": rows[[*"abcd"]], f"{name}_set_y": rows.label, "classes": [0, 1]}
        np.savez(tmp_path / f"{name}.npz", **arrays)

    assert outcome(audit(tmp_path)) == [("split-duplicates", "test", 5)]


def test_pairs_in_memory_keep_their_label(table):
    x, y = table[[*"abcd"]].values, table.label.values
    train, test = (x[:200], y[:200]), (x[195:], y[195:])
    bunch = {"data": train[0], "target": train[1], "DESCR": "", "frame": None}

    for report in (
        audit((train, test)),
        audit({"train": train, "test": test}),
        audit(bunch, test=list(test)),
        audit(table[:200], test=test),
        audit(train, test=table[195:]),
    ):
        assert report.label in report.splits["test"].features
        assert outcome(report) == [("split-duplicates", "test", 5)]


def pictures(folder, rng, image, mask, splits=(("train", range(24)), ("val", range(22, 30)))):
    images = rng.integers(256, size=(30, 16, 16, 3), dtype=np.uint8)
    for name, numbers in splits:
        for at, number in enumerate(numbers):
            marked = (images[number, ..., 0] > 200).astype(np.uint8) * 255
            for pattern, cells in ((image, images[number]), (mask, marked)):
                (path := folder / pattern.format(name, at)).parent.mkdir(
                    parents=True, exist_ok=True
                )
                Image.fromarray(cells).save(path)
    return folder


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("{}/images/{}.png", "{}/masks/{}.png"),
        ("images/{}/{}.bmp", "annotations/{}/{}.png"),
        ("{}/a{}.png", "{}_masks/a{}_mask.png"),
        ("{}/img/city/{}_photo.png", "{}/gt/city/{}_manual.png"),
    ],
)
def test_masks_are_the_labels_of_their_images(tmp_path, rng, image, mask):
    report = audit(pictures(tmp_path, rng, image, mask))

    assert (report.label, report.splits["train"].samples) == ("mask", 24)
    assert outcome(report) == [("split-duplicates", "val", 2)]


def test_an_image_without_its_mask_is_an_error_and_pairs_are_not_copied(tmp_path, rng):
    data = pictures(tmp_path / "a", rng, "{}/images/{}.png", "{}/masks/{}.png")
    with pytest.raises(UsageError, match="with their masks"):
        clean(data, out=tmp_path / "out", drop_leaks=True)
    (data / "train/masks/3.png").rename(data / "train/masks/other.png")

    report = audit(data)

    assert "no mask" in only(report, "unreadable-data").message
    assert list(report.passed_over) == [f"{data}/train/masks/other.png"]


@pytest.mark.parametrize("classes", [("cat", "dog"), ("no_mask", "mask"), ("x", "y")])
def test_classes_that_are_numbered_alike_stay_classes(tmp_path, rng, classes):
    report = audit(pictures(tmp_path, rng, *(f"{{}}/{name}/{{}}.png" for name in classes)))

    assert (report.label, report.splits["train"].samples) == ("label", 48)
