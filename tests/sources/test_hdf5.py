import subprocess
import sys

import h5py
import numpy as np
import pytest

from datacheck.options import Options
from datacheck.sources.file import File, Match
from datacheck.sources.formats import grids
from tests.reading import Gathered, read_files


def noise(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


def write(path, arrays, **options):
    with h5py.File(path, "w", **options) as file:
        file.update(arrays)
    return path


def by_split(*paths):
    sources = grids.read([File.at(path) for path in paths], Options())
    return {source.split: Gathered(source) for source in sources}


def test_matching_imports_no_heavy_library():
    code = "import sys, datacheck.sources.formats.grids, datacheck.sources.formats.numpy_files;"
    code += "print({'h5py', 'netCDF4', 'xarray', 'cftime'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_it_is_recognised_by_content_after_a_user_block(tmp_path):
    path = write(tmp_path / "données [1].bin", {"x": noise(5, 3)}, userblock_size=512)
    assert grids.match(File.at(path)) == Match.CONTENT
    assert read_files(grids, path).size == 5


@pytest.mark.parametrize(
    ("pattern", "names"),
    [("{1}_{0}", ["x", "y"]), ("{0}/{1}", ["images", "labels"]), ("{0}_{1}", ["x", "y"])],
)
def test_names_give_splits(tmp_path, pattern, names):
    arrays = {"classes": ["cat", "dog"]}
    for split, size in [("train", 30), ("test", 10)]:
        arrays[pattern.format(split, names[0])] = noise(size, 8, 8)
        arrays[pattern.format(split, names[1])] = np.arange(size)
    splits = by_split(write(tmp_path / "a.h5", arrays))
    assert {split: (read.size, read.names) for split, read in splits.items()} == {
        "train": (30, names),
        "test": (10, names),
    }
    assert list(splits["train"].source.passed_over) == ["classes"]


def test_a_mask_of_training_rows_is_a_feature(tmp_path):
    arrays = {"x": noise(30, 4), "y": np.arange(30), "train_mask": np.ones(30, bool)}
    assert sorted(read_files(grids, write(tmp_path / "a.h5", arrays)).names) == sorted(arrays)


def test_fewer_labels_than_inputs(tmp_path):
    read = read_files(grids, write(tmp_path / "a.h5", {"x": noise(100, 4), "y": np.arange(60)}))
    assert [damage.problem for damage in read.damage] == ["x has 100 samples but y has 60"]


def test_like_groups_are_runs_of_the_same_features(tmp_path):
    arrays = {}
    for n in (1, 2, 10):
        arrays |= {f"data/run_{n}/obs/image": noise(n, 9, 9, 3), f"data/run_{n}/action": [n] * n}
    read = read_files(grids, write(tmp_path / "a.h5", arrays))
    assert sorted(read.names) == ["action", "obs/image"]
    assert read["action"].values.tolist() == [1, 2, 2] + [10] * 10


def test_numbered_arrays_are_samples(tmp_path):
    arrays = {f"image_{n}": noise(16, 16) for n in range(20)}
    read = read_files(grids, write(tmp_path / "a.h5", arrays))
    assert read["image"].values.shape == (20, 16, 16)


def test_files_of_one_picture_each(tmp_path):
    arrays = {"image": noise(32, 32), "label": np.zeros((32, 32), "u1")}
    read = read_files(grids, *(write(tmp_path / f"slice{n}.h5", arrays) for n in range(3)))
    assert read["image"].values.shape == read["label"].values.shape == (3, 32, 32)


def test_a_place_in_a_table_is_data(tmp_path):
    arrays = {"latitude": noise(9), "longitude": noise(9), "price": noise(9)}
    assert read_files(grids, write(tmp_path / "a.h5", arrays)).names == list(arrays)


def test_declared_fills_mask_and_netcdfs_default_does_not(tmp_path):
    values = np.array([[1, 7], [65535, 3]], ">u2")
    path = write(tmp_path / "a.h5", {"a": values, "b": values})
    with h5py.File(path, "a") as file:
        file["a"].attrs.update({"_FillValue": [7], "scale_factor": 0.5})
    read = read_files(grids, path)
    assert read["a"].values.tolist() == [[0.5, 7], [32767.5, 1.5]]
    assert read["a"].mask.tolist() == [[False, True], [False, False]]
    assert read["b"].mask is None


def test_text_ragged_and_compound_arrays(tmp_path):
    table = np.array([(1, "é"), (2, "b")], [("n", "i4"), ("word", h5py.string_dtype())])
    path = write(tmp_path / "a.h5", {"name": ["chat", "été"], "table": table})
    with h5py.File(path, "a") as file:
        ragged = file.create_dataset("ragged", (2,), h5py.vlen_dtype("f4"))
        ragged[0], ragged[1] = [1, 2, 3], [4]
    read = read_files(grids, path)
    assert read["name"].sample(1).tobytes().decode() == "été"
    assert read["table.word"].sample(0).tobytes().decode() == "é"
    assert read["ragged"].offsets.tolist() == [0, 3, 4]


@pytest.mark.parametrize("shuffle", [True, False])
@pytest.mark.parametrize("dtype", ["u1", ">i2", "<f8"])
def test_compressed_and_unwritten_chunks_read_as_in_h5py(tmp_path, dtype, shuffle):
    storage = {"chunks": (4, 128, 128), "compression": "gzip", "shuffle": shuffle, "fillvalue": 9}
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("x", (10, 150, 130), dtype, **storage)[:7] = noise(7, 150, 130) * 200
        expected = file["x"][:]
    np.testing.assert_array_equal(read_files(grids, tmp_path / "a.h5")["x"].values, expected)


@pytest.mark.parametrize("width", [100, 10_000])
def test_a_corrupt_chunk_costs_only_its_samples(tmp_path, width):
    path, values = tmp_path / "a.h5", noise(20, width)
    with h5py.File(path, "w") as file:
        dataset = file.create_dataset("x", data=values, chunks=(3, width), compression="gzip")
        offset = dataset.id.get_chunk_info_by_coord((6, 0)).byte_offset
    with path.open("r+b") as stream:
        stream.seek(offset + 200)
        stream.write(bytes(8))
    read = read_files(grids, path)
    [damage] = read.damage
    assert (damage.file, damage.at, damage.records) == (str(path), f"byte {offset:,}", 3)
    np.testing.assert_array_equal(read["x"].values, np.delete(values, [6, 7, 8], axis=0))


def test_other_files_are_never_opened(tmp_path):
    other = write(tmp_path / "other.h5", {"x": noise(4, 2)})
    arrays = {"y": np.arange(4), "linked": h5py.ExternalLink(str(other), "x")}
    path = write(tmp_path / "a.h5", arrays | {"alias": h5py.SoftLink("/linked")})
    with h5py.File(path, "a") as file:
        layout = h5py.VirtualLayout((4, 2), "f4")
        layout[:] = h5py.VirtualSource(other, "x", (4, 2))
        file.create_virtual_dataset("virtual", layout)
        file["loop"] = file["/"]
    read = read_files(grids, path)
    assert read.names == ["y"]
    assert [damage.problem.split()[0] for damage in read.damage] == ["linked", "virtual"]


def test_a_file_that_a_writer_holds_open_is_read(tmp_path):
    path = write(tmp_path / "a.h5", {"x": noise(4, 2)})
    with h5py.File(path, "a"):
        assert read_files(grids, path).size == 4


def test_an_empty_file_and_a_vast_sample_are_damage(tmp_path):
    path = write(tmp_path / "a.h5", {})
    assert [damage.problem for damage in read_files(grids, path).damage] == ["it holds no arrays"]
    with h5py.File(path, "w") as file:
        file.create_dataset("x", (2, 40_000, 40_000), "f4", chunks=(1, 100, 100))
    [damage] = read_files(grids, path).damage
    assert "limit is 4 GiB" in damage.problem


@pytest.mark.parametrize(
    "names",
    [
        ["delay", "train_speed"],
        ["action", "left/image", "right/image", "top/image"],
        ["y", *(f"band{n}" for n in range(20))],
    ],
)
def test_arrays_with_the_same_rows_are_all_features(tmp_path, names):
    path = write(tmp_path / "a.h5", dict.fromkeys(names, noise(30, 2)))
    read = read_files(grids, path)
    assert (read.size, sorted(read.names), read.source.split) == (30, sorted(names), None)
