import pickle
import tracemalloc

import numpy as np
import pytest

import datacheck
from datacheck.options import Options
from datacheck.sources.block import Column
from datacheck.sources.file import File, Match
from datacheck.sources.formats import numpy_files
from datacheck.sources.formats.grids import flat, stream
from tests.reading import Gathered, read_files

SAVERS = {
    "npy": lambda file, x: np.save(file, x),
    "npz": lambda file, x: np.savez(file, x),
    "compressed": lambda file, x: np.savez_compressed(file, x),
}


def noise(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


def save(folder, saver, array):
    with (folder / "saved").open("wb") as file:
        SAVERS[saver](file, array)
    return folder / "saved"


def read_folder(root, arrays, **options):
    files = []
    for name, array in sorted(arrays.items()):
        path = root / f"{name}.npy"
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, array)
        files.append(File.at(path, path.relative_to(root).parts[:-1]))
    [source] = numpy_files.read(files, Options(**options))
    return Gathered(source)


def shapes(read):
    return {name: (len(read[name]), *read[name].shape) for name in read.names}


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(stream, "BLOCK_BYTES", 100)
    monkeypatch.setattr(stream, "SHARD_BYTES", 300)
    monkeypatch.setattr(flat, "_WINDOW_BYTES", 200)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("saver", SAVERS)
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    "dtype", ["f2", ">f8", ">i2", "u8", "?", "c8", "U3", "S3", "M8[s]", "m8[s]"]
)
def test_every_dtype_and_order_reads_as_it_was_saved(tmp_path, dtype, order, saver):
    array = np.arange(120).reshape(20, 2, 3).astype(dtype, order=order)
    path = save(tmp_path, saver, array)
    assert numpy_files.match(File.at(path)) == Match.CONTENT
    read = read_files(numpy_files, path)
    assert (read.names, read.size, read.damage) == (["x"], 20, [])
    np.testing.assert_array_equal(read["x"].values, Column.of(array).values)
    assert read["x"].values.dtype.isnative
    assert pickle.loads(pickle.dumps(read.source.shards))


@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
@pytest.mark.parametrize("saver", SAVERS)
def test_a_structured_array_is_a_table(tmp_path, saver):
    table = np.array([(2**60 + 1, [1, 2]), (4, [5, 6])], [("雨", ">i8"), ("wind", "f4", 2)])
    read = read_files(numpy_files, save(tmp_path, saver, table))
    assert shapes(read) == {"雨": (2,), "wind": (2, 2)}
    assert read["雨"].values.tolist() == [2**60 + 1, 4]


def test_bfloat16(tmp_path):
    halves = np.array([1.5, -2, np.inf], "<f4").view("V2")[1::2]
    read = read_files(numpy_files, save(tmp_path, "npy", halves))
    assert read["x"].values.tolist() == [1.5, -2, np.inf]


@pytest.mark.parametrize("saver", SAVERS)
@pytest.mark.parametrize(("shape", "size"), [((0, 3), 0), ((3, 0), 3), ((1,), 1)])
def test_arrays_with_few_cells(tmp_path, saver, shape, size):
    read = read_files(numpy_files, save(tmp_path, saver, np.zeros(shape)))
    assert (read.size, read.damage) == (size, [])


@pytest.mark.parametrize(
    ("saved", "expected"),
    [
        ({"x_train": (9, 4), "y_train": (9,)}, {"x": (9, 4), "y": (9,)}),
        ({"X": (9, 4), "y": (9,), "classes": (3,), "mean": (4,)}, {"X": (9, 4), "y": (9,)}),
        ({"images": (9, 8, 8), "labels": (9,)}, {"images": (9, 8, 8), "labels": (9,)}),
        ({"rain": (9, 4), "wind": (9, 4)}, {"rain": (9, 4), "wind": (9, 4)}),
        ({"train": (9, 4)}, {"x": (9, 4)}),
        ({"cat": (9, 4), "dog": (5, 4)}, {"x": (14, 4)}),
        ({"part-000": (16, 16), "part-001": (16, 16)}, {"x": (32, 16)}),
        ({"0": (100, 8), "1": (100, 8)}, {"x": (200, 8)}),
        ({"x_0": (9, 9), "x_1": (9, 9), "y_0": (9,), "y_1": (9,)}, {"x": (18, 9), "y": (18,)}),
        ({"0001": (64, 64), "0002": (64, 64)}, {"x": (2, 64, 64)}),
        ({"a1": (3, 20, 20), "a2": (3, 30, 20)}, {"x": (2, 3, None, 20)}),
        ({f"clip{n}": (50 + n, 13) for n in range(40)}, {"x": (40, None, 13)}),
        ({"a/1": (7,), "a/2": (7,), "b/1": (7,)}, {"x": (3, 7), "label": (3,)}),
        (
            {f"{role}/{n}": (16, 16) for role in ("images", "masks") for n in "abc"},
            {"images": (3, 16, 16), "masks": (3, 16, 16)},
        ),
    ],
)
def test_folders(tmp_path, saved, expected):
    read = read_folder(tmp_path, {name: noise(*shape) for name, shape in saved.items()})
    assert (shapes(read), read.damage) == (expected, [])


def test_sample_dim_settles_what_shapes_cannot(tmp_path):
    squares = {"0": noise(64, 64), "1": noise(64, 64)}
    assert shapes(read_folder(tmp_path, squares, sample_dim="0")) == {"x": (128, 64)}
    tall = {"0": noise(64, 4), "1": noise(64, 4)}
    assert shapes(read_folder(tmp_path, tall, sample_dim="file")) == {"x": (2, 64, 4)}


def test_a_file_without_its_partner_is_damage(tmp_path):
    names = ["images/1", "images/2", "images/3", "masks/1", "masks/3"]
    read = read_folder(tmp_path, dict.fromkeys(names, noise(16, 16)))
    assert (read.size, [d.file for d in read.damage]) == (2, [str(tmp_path / "images/2.npy")])


def test_names_in_an_archive_give_splits(tmp_path):
    arrays = {"x_train": noise(9, 4, 4), "y_train": noise(9), "x_test": noise(3, 4, 4)}
    np.savez(tmp_path / "a.npz", **arrays, y_test=noise(3), mean=noise(4, 4), seed=1)
    sources = numpy_files.read([File.at(tmp_path / "a.npz")], Options())
    assert {source.split: shapes(Gathered(source)) for source in sources} == {
        "train": {"x": (9, 4, 4), "y": (9,)},
        "test": {"x": (3, 4, 4), "y": (3,)},
    }
    assert sources[0].passed_over == {"mean": "side arrays", "seed": "scalars"}


def test_a_missing_label_is_damage_and_class_names_are_not(tmp_path):
    np.savez(tmp_path / "a.npz", x=noise(1000, 4), y=noise(999), names=["a", "b"])
    read = read_files(numpy_files, tmp_path / "a.npz")
    assert [damage.problem for damage in read.damage] == ["x has 1,000 samples but y has 999"]
    assert (read.size, read.names) == (999, ["x", "y"])


def test_data_and_mask_are_a_masked_array_only_with_a_fill_value(tmp_path):
    pair = {"data": noise(4, 3), "mask": noise(4, 3) > 0.5}
    np.savez(tmp_path / "a.npz", **pair)
    assert read_files(numpy_files, tmp_path / "a.npz").names == ["data", "mask"]
    np.savez(tmp_path / "a.npz", **pair, fill_value=1e20)
    assert (read_files(numpy_files, tmp_path / "a.npz")["data"].mask == pair["mask"]).all()


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a pickle was loaded",)


def test_an_object_array_is_reported_and_never_loaded(tmp_path):
    objects = np.array([Trap()] * 4)
    np.savez(tmp_path / "a.npz", x=noise(4, 2), notes=objects)
    beside = read_folder(tmp_path, {"x": noise(4, 2), "notes": objects})
    for read in (read_files(numpy_files, tmp_path / "a.npz"), beside):
        [damage] = read.damage
        assert (damage.problem, damage.records) == ("notes is an array of Python objects", 0)
        assert shapes(read) == {"x": (4, 2)}


@pytest.mark.usefixtures("small_blocks")
def test_a_truncated_array_gives_its_whole_rows(tmp_path):
    path = save(tmp_path, "npy", noise(100, 5))
    path.write_bytes(path.read_bytes()[:1000])
    read = read_files(numpy_files, path)
    np.testing.assert_array_equal(read["x"].values, noise(100, 5)[:43])
    assert [(damage.at, damage.records) for damage in read.damage] == [("byte 1,000", 57)]


@pytest.mark.parametrize("saver", [np.savez, np.savez_compressed])
def test_a_truncated_archive_gives_what_is_left(tmp_path, saver):
    path = tmp_path / "a.npz"
    saver(path, y=np.arange(1000), x=noise(1000, 100))
    path.write_bytes(path.read_bytes()[:200_000])
    read = read_files(numpy_files, path)
    assert 450 < read.size < 600
    np.testing.assert_array_equal(read["x"].values, noise(1000, 100)[: read.size])
    assert [(d.at, d.records) for d in read.damage] == [("byte 200,000", 1000 - read.size)]


def test_appended_arrays_are_not_overlooked(tmp_path):
    path = save(tmp_path, "npy", noise(4))
    path.write_bytes(path.read_bytes() * 2)
    assert [damage.at for damage in read_files(numpy_files, path).damage] == ["byte 144"]


@pytest.mark.parametrize("rows", [10, 10_000])
def test_a_wrong_checksum_is_damage(tmp_path, rows):
    path = save(tmp_path, "npz", noise(rows, 4))
    data = bytearray(path.read_bytes())
    data[250] ^= 1
    path.write_bytes(data)
    assert [d.problem for d in read_files(numpy_files, path).damage] == ["arr_0 fails its checksum"]


@pytest.mark.parametrize("saver", SAVERS)
def test_a_file_cut_anywhere_is_damage(tmp_path, saver):
    whole = save(tmp_path, saver, noise(6, 2)).read_bytes()
    path = tmp_path / ("a.npy" if saver == "npy" else "a.npz")
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        assert read_files(numpy_files, path).damage, length


@pytest.mark.parametrize("saver", SAVERS)
def test_memory_is_bounded(tmp_path, saver):
    path = save(tmp_path, saver, np.zeros((1000, 100_000), np.uint8))
    [source] = numpy_files.read([File.at(path)], Options())
    tracemalloc.start()
    size = sum(block.size for shard in source.shards for block in shard())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert size == 1000
    assert peak < 30 << 20


@pytest.mark.parametrize(
    ("saved", "expected", "damaged"),
    [
        ({"cats": (40, 3), "dogs": (20, 3)}, {"x": (60, 3)}, False),
        ({"x": (40, 30), "y": (30,)}, {"x": (30, 30), "y": (30,)}, True),
        ({"x": (30, 28, 28), "mean": (28, 28)}, {"x": (30, 28, 28)}, False),
        ({"x": (40,), "y": (30,), "z": (40, 30)}, {"x": (40,), "z": (40, 30)}, False),
    ],
)
def test_arrays_of_other_lengths(tmp_path, saved, expected, damaged):
    np.savez(tmp_path / "a.npz", **{name: noise(*shape) for name, shape in saved.items()})
    read = read_files(numpy_files, tmp_path / "a.npz")
    assert (shapes(read), bool(read.damage)) == (expected, damaged)


@pytest.mark.parametrize("kind", ["csr", "csc", "coo"])
def test_a_sparse_matrix_is_read_as_rows(tmp_path, command, kind):
    sparse = pytest.importorskip("scipy.sparse")
    matrix = sparse.random(60, 40, 0.05, kind, rng=0)
    sparse.save_npz(tmp_path / "a.npz", matrix)
    read = read_files(numpy_files, tmp_path / "a.npz")
    np.testing.assert_array_equal(read["x"].values, matrix.toarray())
    status, _, error = command("split", "a.npz", "--out", "out")
    assert (status, "cannot write it" in error) == (2, True)


def test_integers_above_2_to_the_53_stay_apart(tmp_path):
    np.save(tmp_path / "a.npy", 2**62 + np.arange(180).reshape(60, 3))
    assert not datacheck.audit(tmp_path / "a.npy").findings
