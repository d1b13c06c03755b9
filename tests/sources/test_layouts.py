"""Folders and objects as people have them, with no options."""

import h5py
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


SIDES = np.array(["train", "Validation", "train", "test", "train"] * 60)


@pytest.mark.parametrize("name", ["all.csv", "all.parquet", None])
def test_a_column_gives_the_splits(tmp_path, table, name, monkeypatch):
    monkeypatch.setattr(parser, "PIECE_BYTES", 1)
    table.iloc[[3, 298]] = table.iloc[[0, 2]].values
    table.loc[291, "a"] = np.inf
    rows = table.assign(subset=SIDES)

    report = audit(saved(tmp_path, {name: rows}) if name else rows)

    assert [facts.samples for facts in report.splits.values()] == [180, 60, 60]
    assert sorted(outcome(report)) == [("non-finite", "val", 1), ("split-duplicates", "test", 2)]
    assert not name or "record 291" in only(report, "non-finite").where


def test_a_column_that_gives_no_splits_or_not_alone(tmp_path, table):
    travel = table.assign(mode=np.where(SIDES == "train", "train", "bus"))
    stale = saved(tmp_path / "a", {"train.csv": table.assign(split=SIDES), "test.csv": table[:9]})
    folds = table.assign(first=SIDES, second=np.roll(SIDES, 1))

    assert list(audit(travel).splits) == ["data"]
    assert audit(stale).splits["train"].samples == 300
    with pytest.raises(UsageError, match="--drop all but one"):
        audit(folds)
    assert len(audit(folds, drop="first").splits) == 3


def test_rows_of_no_split_are_audited_and_a_lost_row_is_reported_once(tmp_path, table):
    text = table.assign(split=[*SIDES[:-9], *["later"] * 9]).to_csv(index=False).splitlines()
    text[1] = "1,2"

    report = audit(saved(tmp_path, {"all.csv": "\n".join(text)}), select="unreadable-data")

    assert [facts.samples for facts in report.splits.values()] == [174, 9, 58, 58]
    assert outcome(report) == [("unreadable-data", "train", 1)]


def arrays(path, *unnamed, **named):
    if path.suffix == ".npz":
        np.savez(path, *unnamed, **named)
    elif path.suffix == ".h5":
        with h5py.File(path, "w") as file:
            file.update(named)
    else:
        saved(path, {f"{name}.npy": array for name, array in named.items()})
    return path


def sheets(path, **tables):
    with pd.ExcelWriter(path) as workbook:
        for name, table in tables.items():
            table.to_excel(workbook, sheet_name=name, index=False)
    return path


ROWS = {"train_idx": np.arange(280), "test_idx": np.arange(275, 300)}
FROM_ONE = {name: rows + 1 for name, rows in ROWS.items()}
IN_ONE_PLACE = {
    "pairs": lambda at, t, x, y: arrays(at / "a.npz", x[:280], y[:280], x[275:], y[275:]),
    "inputs first": lambda at, t, x, y: arrays(at / "a.npz", x[:280], x[275:], y[:280], y[275:]),
    "sheets": lambda at, t, x, y: sheets(at / "a.xlsx", Test=t[275:], about=t[:2], Train=t[:280]),
    "indices": lambda at, t, x, y: arrays(at / "a.npz", x=x, y=y, **ROWS),
    "indices from 1": lambda at, t, x, y: arrays(at / "a.h5", x=x, y=y, **FROM_ONE),
    "files of indices": lambda at, t, x, y: arrays(at / "a", x=x, y=y, **ROWS),
    "archive of indices": lambda at, t, x, y: [
        arrays(at / "a.npz", x=x, y=y),
        arrays(at / "splits.npz", **ROWS),
    ],
    "column": lambda at, t, x, y: saved(
        at / "a", {"a.csv": pd.concat([t[:280].assign(set="train"), t[275:].assign(set="test")])}
    ),
}


@pytest.mark.parametrize("save", IN_ONE_PLACE.values(), ids=IN_ONE_PLACE)
def test_splits_in_one_place_are_compared_and_not_copied(tmp_path, table, save):
    path = save(tmp_path, table, table[[*"abcd"]].values, table.label.values)

    report = audit(path)

    assert report.label and outcome(report) == [("split-duplicates", "test", 5)]
    with pytest.raises(UsageError, match="cannot be copied: save"):
        clean(path, out=tmp_path / "out", drop_leaks=True)
    with pytest.raises(UsageError, match="cannot be copied: save"):
        split(path, out=tmp_path / "out")


def test_indices_in_memory_and_out_of_range(table):
    x, y = table[[*"abcd"]].values, table.label.values

    assert outcome(audit({"x": x, "y": y, **ROWS})) == [("split-duplicates", "test", 5)]
    with pytest.raises(UsageError, match="test_idx names row 290"):
        audit({"x": x[:290], "y": y[:290], **ROWS})


@pytest.mark.parametrize("names", ["train/{}.csv", "train/{}-0.parquet", "train/{}/rows.csv"])
def test_splits_side_by_side_in_a_folder_that_names_one(tmp_path, table, names):
    saved(tmp_path / "a", {names.format("train"): table[:200], names.format("val"): table[195:]})

    assert outcome(audit(tmp_path / "a/train")) == [("split-duplicates", "val", 5)]
    copy = clean(tmp_path / "a", out=tmp_path / "out", drop_leaks=True)
    assert copy.report.passed and copy.sizes == {"train": 195, "val": 105}


def test_a_lone_name_does_not_overrule_its_folder(tmp_path, table):
    saved(tmp_path, {"train/train.csv": table[:200], "test/train.csv": table[195:]})

    assert outcome(audit(tmp_path)) == [("split-duplicates", "test", 5)]


@pytest.mark.parametrize("stored", [np.array, np.atleast_2d, lambda y: np.eye(2)[y].T])
def test_samples_on_the_last_axis(tmp_path, rng, stored):
    x, y = rng.normal(size=(6, 5, 106)), np.arange(106) % 2
    x[..., -1], y[-1] = x[..., 1], y[1]
    # As many test samples as the first axis is long.
    named = {"x_train": x[..., :100], "x_test": x[..., 100:]}
    path = arrays(tmp_path / "a.h5", **named, y_train=stored(y[:100]), y_test=stored(y[100:]))

    assert outcome(audit(path)) == [("split-duplicates", "test", 1)]
    copy = clean(path, out=tmp_path / "out", drop_leaks=True)
    assert copy.report.findings == [] and sum(copy.sizes.values()) == 105
    assert split(arrays(tmp_path / "b.h5", x=x, y=stored(y)), out=tmp_path / "parts")
    assert sum(facts.samples for facts in audit(tmp_path / "parts").splits.values()) == 106


@pytest.mark.parametrize(("x", "y"), [((100, 9), (93, 9)), ((100, 9), (93,)), ((9, 100), (1, 93))])
def test_lost_labels_are_an_error_on_either_axis(tmp_path, rng, x, y):
    report = audit(arrays(tmp_path / "a.h5", x=rng.normal(size=x), y=rng.normal(size=y)))

    assert only(report, "unreadable-data").count == 7


def test_where_either_axis_may_hold_the_samples_the_option_is_named(tmp_path, rng):
    path = arrays(tmp_path / "a.h5", x=rng.normal(size=(40, 30)), y=rng.normal(size=30))

    assert "--sample-dim 1" in only(audit(path), "unreadable-data").fix
    report = audit(path, sample_dim=1)
    assert (report.passed, report.label, report.splits["data"].samples) == (True, "y", 30)
