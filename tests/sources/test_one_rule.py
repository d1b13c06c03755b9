"""A small split is read as the large one is."""

import pickle

import h5py
import numpy as np
import pandas as pd
import pytest

from datacheck.options import Options
from datacheck.sources.block import Column
from datacheck.sources.dataset import Dataset


def opened(path, **options):
    """For each split, its number of samples and the kind and shape of each feature."""
    dataset, found = Dataset.open({None: path}, Options(**options)), {}
    for split in dataset.splits:
        blocks = [block for shard in dataset.shards(split) for block in shard()]
        columns = {n: Column.concat([b.columns[n] for b in blocks]) for n in blocks[0].columns}
        shapes = {name: c.shape if c.kind == "number" else c.kind for name, c in columns.items()}
        found[split] = sum(block.size for block in blocks), shapes
    return found


def sizes(path, **features):
    found = opened(path)
    assert all(shapes == features for _, shapes in found.values()), found
    return [size for size, _ in found.values()]


@pytest.mark.parametrize(
    ("train", "val", "shape", "expected"),
    [
        ([(200, 24)] * 7, [(28, 24)] * 4 + [(29, 24)] * 3, (24,), [1400, 199]),
        ([(200, 24)] * 7, [(28, 24)] * 7, (24,), [1400, 196]),
        ([(16, 16)] * 9, [(16, 16)], (16, 16), [9, 1]),
        ([(50, 3)] * 40, [(50, 3)] * 4, (50, 3), [40, 4]),
        ([(12,)] * 40, [(12,)] * 3, (12,), [40, 3]),
        ([(90, 16, 16)], [(16, 16)], (16, 16), [90, 1]),
        ([(16, 16)] * 40, [(3, 16, 16)] * 2, (16, 16), [40, 6]),
    ],
)
def test_npy_files(tmp_path, train, val, shape, expected):
    for split, shapes in {"train": train, "val": val}.items():
        for number, each in enumerate(shapes):
            np.save(tmp_path / f"{split}-{number}.npy", np.ones(each))
    assert sizes(tmp_path, x=shape) == expected


def test_class_folders_with_one_file_each(tmp_path):
    for split, count in {"train": 5, "val": 1}.items():
        for name in ("cat", "dog"):
            (folder := tmp_path / split / name).mkdir(parents=True)
            for number in range(count):
                np.save(folder / f"{number}.npy", np.ones((30, 4)))
    assert sizes(tmp_path, x=(30, 4), label="text") == [10, 2]


@pytest.mark.parametrize("counts", [(40, 4, 1), (10, 3, 2)])
@pytest.mark.parametrize("stem", ["arr", "sample"])
def test_numbered_arrays_in_archives(tmp_path, counts, stem):
    for split, count in zip(("train", "val", "test"), counts, strict=True):
        np.savez(tmp_path / split, **{f"{stem}_{n}": np.ones((16, 16)) for n in range(count)})
    found = opened(tmp_path)
    assert [size for size, _ in found.values()] == list(counts)
    assert len({str(shapes) for _, shapes in found.values()}) == 1


@pytest.mark.parametrize("name", ["{split}/{n}", "{split}/scan_{n}/x", "x_{split}_{n}"])
def test_splits_inside_one_file(tmp_path, name):
    with h5py.File(tmp_path / "all.h5", "w") as file:
        for split, count in {"train": 20, "val": 2, "test": 1}.items():
            for n in range(count):
                file[name.format(split=split, n=n)] = np.ones((16, 16))
    assert sizes(tmp_path, x=(16, 16)) == [20, 2, 1]


def test_real_differences_are_kept(tmp_path):
    np.savez(tmp_path / "train", **{f"band{n}": np.ones((50, 8, 8)) for n in range(4)})
    np.savez(tmp_path / "val", **{f"band{n}": np.ones((10, 8, 8)) for n in range(3)})
    np.savez(tmp_path / "test", **{f"band{n}": np.ones((10, 64)) for n in range(4)})
    found = opened(tmp_path)
    assert [(size, len(shapes)) for size, shapes in found.values()] == [(50, 4), (10, 3), (10, 4)]


def test_a_columns_type(tmp_path):
    rows = [f"{day:02}/03/2020,{['0', '1', '2', '3+', '4+'][day % 5]}" for day in range(1, 31)]
    (tmp_path / "train.csv").write_text("\n".join(["day,children", *rows]))
    (tmp_path / "val.csv").write_text("day,children\n01/04/2020,0\n02/04/2020,2\n")
    assert sizes(tmp_path, day="time", children="text") == [30, 2]
    (tmp_path / "val.csv").write_text("day,children\n" + "01/04/2020,0\n" * 100)
    assert opened(tmp_path)["val"][1]["children"] == ()


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.jsonl", "a.xlsx"])
def test_a_shard_travels_without_its_rows(tmp_path, rng, name):
    table, path = pd.DataFrame({"a": rng.integers(10**6, size=2000)}), tmp_path / name
    if name.endswith("jsonl"):
        table.to_json(path, orient="records", lines=True)
    else:
        (table.to_excel if name.endswith("xlsx") else table.to_csv)(path, index=False)
    [shard] = Dataset.open({None: path}, Options()).shards("data")
    sent = pickle.dumps(shard)
    assert len(sent) < 3000
    [block] = pickle.loads(sent)()
    assert block.columns["a"].values.tolist() == table["a"].tolist()
